"""Adam, on a flat float32 weight vector."""

import math

import numpy as np
from numba import njit


@njit(cache=True, fastmath={"contract", "reassoc"}, error_model="numpy")
def _adam(weights: np.ndarray, gradient: np.ndarray, moments: np.ndarray, betas: tuple, rate: float, step: int) -> None:
    """`moments` is (2, weights): the running means of the gradient and of its square."""
    first, second = np.float32(betas[0]), np.float32(betas[1])
    size = np.float32(rate / (1 - math.pow(betas[0], step)))
    correction = np.float32(1 / (1 - math.pow(betas[1], step)))
    for at in range(len(weights)):
        # The tiny terms keep a dead unit's moments from decaying into subnormal numbers, which are slow.
        moments[0, at] = first * moments[0, at] + (np.float32(1) - first) * gradient[at] + np.float32(1e-30)
        moments[1, at] = second * moments[1, at] + (np.float32(1) - second) * gradient[at] ** 2 + np.float32(1e-30)
        weights[at] -= size * moments[0, at] / (np.sqrt(moments[1, at] * correction) + np.float32(1e-8))


class Adam:
    """Updates `weights` in place."""

    def __init__(self, weights: np.ndarray, betas: tuple[float, float]) -> None:
        self.weights = weights
        self.moments = np.zeros((2, len(weights)), np.float32)
        self._betas = betas

    def update(self, gradient: np.ndarray, rate: float, step: int) -> None:
        """`step` counts the updates, from 1."""
        _adam(self.weights, gradient, self.moments, self._betas, rate, step)
