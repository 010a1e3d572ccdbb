"""State-vector kernels."""
