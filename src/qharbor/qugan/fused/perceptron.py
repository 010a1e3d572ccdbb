"""Dense layers with LeakyReLU between them, on flat float32 weight vectors.

The networks here are so small that torch would spend nine tenths of a step on dispatch. Each layer's weights are its
matrix (outputs, inputs) followed by its biases, as `torch.nn.utils.parameters_to_vector` lays them out.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numba import njit


@njit(cache=True, fastmath=True)
def _forward(widths: np.ndarray, leak: float, weights: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Every layer's outputs (rows, width), one after another in a flat array. The last layer is linear."""
    rows = len(inputs)
    layers = len(widths) - 1
    at = 0
    filled = 0
    activations = np.empty(rows * (widths.sum() - widths[0]), np.float32)
    for layer in range(layers):
        fan_in, width = widths[layer], widths[layer + 1]
        outputs = activations[filled : filled + rows * width].reshape(rows, width)
        np.dot(inputs, weights[at : at + width * fan_in].reshape(width, fan_in).T, outputs)
        biases = weights[at + width * fan_in :]
        slope = np.float32(leak if layer < layers - 1 else 1)
        for row in range(rows):
            for unit in range(width):
                value = outputs[row, unit] + biases[unit]
                outputs[row, unit] = value if value > 0 else slope * value
        inputs = outputs
        at += width * (fan_in + 1)
        filled += rows * width
    return activations


@njit(cache=True, fastmath=True)
def _backward(
    widths: np.ndarray,
    leak: float,
    weights: np.ndarray,
    inputs: np.ndarray,
    activations: np.ndarray,
    slopes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """From the loss's `slopes` (rows, outputs), its gradients for the weights and for the inputs."""
    rows = len(inputs)
    at = len(weights)
    filled = len(activations) - slopes.size
    gradient = np.zeros(len(weights), np.float32)
    for layer in range(len(widths) - 2, -1, -1):
        fan_in, width = widths[layer], widths[layer + 1]
        at, filled = at - width * (fan_in + 1), filled - rows * fan_in
        below = activations[filled : filled + rows * fan_in].reshape(rows, fan_in) if layer else inputs
        np.dot(slopes.T, below, gradient[at : at + width * fan_in].reshape(width, fan_in))
        biases = gradient[at + width * fan_in :]
        for row in range(rows):
            for unit in range(width):
                biases[unit] += slopes[row, unit]
        slopes = np.dot(slopes, weights[at : at + width * fan_in].reshape(width, fan_in))
        for row in range(rows if layer else 0):
            for unit in range(fan_in):
                slopes[row, unit] *= np.float32(1 if below[row, unit] > 0 else leak)
    return gradient, slopes


class Perceptron:
    def __init__(self, widths: Sequence[int], leak: float) -> None:
        self._widths, self._leak = np.array(widths, np.int64), leak
        self.parameters = sum(width * (fan_in + 1) for fan_in, width in pairwise(widths))

    def initial_weights(self, rng: np.random.Generator) -> np.ndarray:
        """As torch starts a linear layer: uniform within 1 / sqrt(inputs)."""
        layers = [rng.uniform(-1, 1, width * (fan_in + 1)) / fan_in**0.5 for fan_in, width in pairwise(self._widths)]
        return np.concatenate(layers, dtype=np.float32)

    def __call__(
        self, weights: np.ndarray, inputs: np.ndarray
    ) -> tuple[np.ndarray, Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]]:
        """The outputs, and the pullback from their slopes to the gradients for the weights and the inputs."""
        widths, leak = self._widths, self._leak
        activations = _forward(widths, leak, weights, inputs)
        outputs = activations[-len(inputs) * widths[-1] :].reshape(len(inputs), -1)
        return outputs, lambda slopes: _backward(widths, leak, weights, inputs, activations, slopes)
