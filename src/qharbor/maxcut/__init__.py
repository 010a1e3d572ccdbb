"""Weighted MaxCut of any size, by QAOA in a divide and conquer, with classical solvers beside it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
