"""The discriminators of `qugan.discriminators` under binary cross-entropy, with their gradients written out.

Graphs are float32 of shape (rows, edges). A logit is high for a real graph. The flat `weights` lie in the order of the
torch module's parameters.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numba import njit

from qharbor.qugan.fused import triangles
from qharbor.qugan.fused.perceptron import Perceptron
from qharbor.routes import edges
from qharbor.sim.lanes import WIDTH
from qharbor.sim.threads import spread

DENSE_HIDDEN_UNITS, DENSE_LEAK = 16, 0.01
TRIANGLE_UNITS, TRIANGLE_HIDDEN_UNITS, TRIANGLE_LEAK = 32, 64, 0.2
# Noise on the standardised features, while the discriminator learns, keeps it smooth. A generator of a few hundred
# weights cannot match every detail, and against a sharp discriminator it gives up variety instead.
INSTANCE_NOISE = 0.2

_NOISE_ROWS = 16_384
_STANDARDISING_GRAPHS = 1_024
_LEAST_DEVIATION = 0.05
_SECONDS_PER_TRIANGLE_UNIT = 0.5e-9


class _Forward(NamedTuple):
    logits: np.ndarray
    """(rows, 1)."""
    weight_gradient: Callable[[np.ndarray], np.ndarray]
    """From the loss's gradient for the logits, that for the weights."""
    graph_gradient: Callable[[np.ndarray], np.ndarray]


@njit(cache=True)
def _cross_entropy(logits: np.ndarray, real_rows: int) -> tuple[float, np.ndarray]:
    """The mean loss of calling the first `real_rows` logits (rows, 1) real and the others fake, and its gradient."""
    loss, gradient = 0.0, np.empty(logits.shape, np.float32)
    for row in range(len(logits)):
        sign = -1.0 if row < real_rows else 1.0
        wrongness = sign * logits[row, 0]
        small = math.exp(-min(abs(wrongness), 40.0))  # further out, the gradient would be slow subnormal numbers
        loss += max(wrongness, 0.0) + math.log1p(small)
        gradient[row, 0] = sign * (1 if wrongness > 0 else small) / (1 + small) / len(logits)
    return loss / len(logits), gradient


class FusedDiscriminator:
    """Dense layers that end in one logit."""

    def __init__(self, widths: Sequence[int], leak: float, rng: np.random.Generator) -> None:
        self._dense = Perceptron([*widths, 1], leak)
        self.weights = self._dense.initial_weights(rng)

    def discriminator_loss(
        self, real: np.ndarray, fake: np.ndarray, rng: np.random.Generator
    ) -> tuple[float, np.ndarray]:
        forward = self._forward(np.concatenate([real, fake]), rng)
        loss, by_logit = _cross_entropy(forward.logits, len(real))
        return loss, forward.weight_gradient(by_logit)

    def generator_loss(self, fake: np.ndarray) -> tuple[float, np.ndarray]:
        forward = self._forward(fake, None)
        loss, by_logit = _cross_entropy(forward.logits, len(fake))
        return loss, forward.graph_gradient(by_logit)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"discriminator": self.weights}

    def _forward(self, graphs: np.ndarray, noise_rng: np.random.Generator | None) -> _Forward:
        logits, pullback = self._dense(self.weights, graphs)
        return _Forward(logits, lambda by_logit: pullback(by_logit)[0], lambda by_logit: pullback(by_logit)[1])


class FusedDenseDiscriminator(FusedDiscriminator):
    def __init__(self, edge_count: int, rng: np.random.Generator) -> None:
        super().__init__([edge_count, DENSE_HIDDEN_UNITS], DENSE_LEAK, rng)


class FusedTriangleDiscriminator(FusedDiscriminator):
    def __init__(self, real: np.ndarray, ordered: bool, rng: np.random.Generator) -> None:
        edge_count = real.shape[1]
        feature_count = TRIANGLE_UNITS + (edge_count if ordered else 0)
        super().__init__([feature_count, TRIANGLE_HIDDEN_UNITS], TRIANGLE_LEAK, rng)
        self._ordered = ordered
        self._sides = edges.triangles(edges.port_count(real))
        self._scale = np.float32(edge_count)  # It makes the mean edge 1.
        scaled_real = real[:_STANDARDISING_GRAPHS] * self._scale
        unit_weights = triangles.initial_weights(TRIANGLE_UNITS, self._sides, scaled_real, rng)
        self.weights = np.concatenate([unit_weights.ravel(), self.weights], dtype=np.float32)
        real_features = self._features(scaled_real)
        self._mean = real_features.mean(axis=0)
        self._gain = 1 / (real_features.std(axis=0) + np.float32(_LEAST_DEVIATION))
        # Drawn once: fresh numbers for each step would take a third of its time.
        self._noise = np.float32(INSTANCE_NOISE) * rng.standard_normal((_NOISE_ROWS, feature_count), np.float32)

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | {"feature_mean": self._mean, "feature_gain": self._gain}

    def _features(self, graphs: np.ndarray) -> np.ndarray:
        units = np.empty((len(graphs), TRIANGLE_UNITS), np.float32)
        self._run_kernel(triangles.forward, graphs, units)
        return np.hstack([units, graphs]) if self._ordered else units

    def _forward(self, graphs: np.ndarray, noise_rng: np.random.Generator | None) -> _Forward:
        graphs = graphs * self._scale
        features = (self._features(graphs) - self._mean) * self._gain
        if noise_rng:
            first_row = noise_rng.integers(_NOISE_ROWS - len(graphs))
            features += self._noise[first_row : first_row + len(graphs)]
        logits, pullback = self._dense(self.weights[TRIANGLE_UNITS * triangles.UNIT_WEIGHTS :], features)

        def weight_gradient(by_logit: np.ndarray) -> np.ndarray:
            by_dense_weight, by_feature = pullback(by_logit)
            by_tile = np.empty((-(-len(graphs) // WIDTH), TRIANGLE_UNITS, triangles.UNIT_WEIGHTS), np.float32)
            self._run_kernel(triangles.weight_gradients, graphs, self._by_unit(by_feature), by_tile)
            return np.concatenate([by_tile.sum(axis=0).ravel(), by_dense_weight])

        def graph_gradient(by_logit: np.ndarray) -> np.ndarray:
            _, by_feature = pullback(by_logit)
            by_edge = np.empty_like(graphs)
            self._run_kernel(triangles.graph_gradient, graphs, self._by_unit(by_feature), by_edge)
            if self._ordered:
                by_edge += by_feature[:, TRIANGLE_UNITS:] * self._gain[TRIANGLE_UNITS:]
            return by_edge * self._scale

        return _Forward(logits, weight_gradient, graph_gradient)

    def _by_unit(self, by_feature: np.ndarray) -> np.ndarray:
        return by_feature[:, :TRIANGLE_UNITS] * self._gain[:TRIANGLE_UNITS]

    def _run_kernel(self, kernel: Callable[..., None], graphs: np.ndarray, *arrays: np.ndarray) -> None:
        unit_weights = self.weights[: TRIANGLE_UNITS * triangles.UNIT_WEIGHTS].reshape(TRIANGLE_UNITS, -1)
        tiles = -(-len(graphs) // WIDTH)
        seconds = tiles * len(self._sides) * TRIANGLE_UNITS * _SECONDS_PER_TRIANGLE_UNIT
        spread(kernel, tiles, seconds, self._sides, unit_weights, graphs, *arrays)
