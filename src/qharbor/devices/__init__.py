"""The one way to run a circuit: on the fast engine, on a PennyLane simulator, or as Braket tasks."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
