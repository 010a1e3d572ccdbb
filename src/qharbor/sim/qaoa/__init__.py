"""QAOA for MaxCut, with kernels of its own."""
