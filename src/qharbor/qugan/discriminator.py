"""The discriminator: features of a graph, then dense layers, then one logit, which is high for a real graph."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numba import njit

from qharbor.qugan import triangles
from qharbor.qugan.perceptron import Perceptron
from qharbor.routes import edges
from qharbor.sim.lanes import WIDTH
from qharbor.sim.threads import spread

_SECONDS_PER_TRIANGLE_UNIT = 0.5e-9
_TRIANGLE_UNITS, _HIDDEN_UNITS = 32, 64
# Noise on the standardised features, while the discriminator learns, keeps it smooth. A generator of a few hundred
# weights cannot match every detail, and against a sharp discriminator it gives up variety instead.
_BLUR = 0.2
_BLUR_ROWS = 16_384
_LEAST_DEVIATION = 0.05

_Pullback = Callable[[np.ndarray], np.ndarray]


@njit(cache=True)
def _cross_entropy(logits: np.ndarray, real_rows: int) -> tuple[float, np.ndarray]:
    """The mean loss of calling the first `real_rows` logits (rows, 1) real and the others fake, and its slopes."""
    loss, slopes = 0.0, np.empty(logits.shape, np.float32)
    for row in range(len(logits)):
        sign = -1.0 if row < real_rows else 1.0
        wrongness = sign * logits[row, 0]
        small = math.exp(-min(abs(wrongness), 40.0))  # further out, the slopes would be slow subnormal numbers
        loss += max(wrongness, 0.0) + math.log1p(small)
        slopes[row, 0] = sign * (1 if wrongness > 0 else small) / (1 + small) / len(logits)
    return loss / len(logits), slopes


class Discriminator:
    """The paper's: dense layers on the raw edges. Graphs are float32 (rows, edges)."""

    def __init__(self, widths: Sequence[int], leak: float, rng: np.random.Generator) -> None:
        self._dense = Perceptron([*widths, 1], leak)
        self.weights = self._dense.initial_weights(rng)

    def own_loss(self, real: np.ndarray, fake: np.ndarray, rng: np.random.Generator) -> tuple[float, np.ndarray]:
        """Binary cross-entropy over both batches, and its gradient for the weights."""
        logits, by_weights, _ = self._logits(np.concatenate([real, fake]), rng)
        loss, slopes = _cross_entropy(logits, len(real))
        return loss, by_weights(slopes)

    def generator_loss(self, fake: np.ndarray) -> tuple[float, np.ndarray]:
        """The cross-entropy of calling `fake` real, and its gradient for those graphs."""
        logits, _, by_graphs = self._logits(fake, None)
        loss, slopes = _cross_entropy(logits, len(fake))
        return loss, by_graphs(slopes)

    def arrays(self) -> dict[str, np.ndarray]:
        """The live arrays that make up its state."""
        return {"discriminator": self.weights}

    def _logits(self, graphs: np.ndarray, rng: np.random.Generator | None) -> tuple[np.ndarray, _Pullback, _Pullback]:
        """The logits (rows, 1), and the pullbacks of their slopes to the weights and to the graphs."""
        logits, pullback = self._dense(self.weights, graphs)
        return logits, lambda slopes: pullback(slopes)[0], lambda slopes: pullback(slopes)[1]


class TriangleDiscriminator(Discriminator):
    """Sees a graph through its triangles, so that it need not learn each order of the ports anew.

    Where the order means something (`ordered`), it sees the edges too. All features are standardised on `real`.
    """

    def __init__(self, real: np.ndarray, ordered: bool, rng: np.random.Generator) -> None:
        features = _TRIANGLE_UNITS + ordered * real.shape[1]
        super().__init__([features, _HIDDEN_UNITS], 0.2, rng)
        self._sides, self._ordered = edges.triangles(edges.port_count(real)), ordered
        self._scale = np.float32(real.shape[1])  # makes the mean edge 1
        real = real[:1024] * self._scale
        layer = triangles.initial_weights(_TRIANGLE_UNITS, self._sides, real, rng)
        self.weights = np.concatenate([layer.ravel(), self.weights], dtype=np.float32)
        self._layer, self._head = self.weights[: layer.size].reshape(layer.shape), self.weights[layer.size :]
        seen = self._features(real)
        self._mean, self._gain = seen.mean(axis=0), 1 / (seen.std(axis=0) + np.float32(_LEAST_DEVIATION))
        # Drawn once: fresh numbers for each step would take a third of its time.
        self._blur = np.float32(_BLUR) * rng.standard_normal((_BLUR_ROWS, features), np.float32)

    def arrays(self) -> dict[str, np.ndarray]:
        return super().arrays() | {"feature_mean": self._mean, "feature_gain": self._gain}

    def _features(self, graphs: np.ndarray) -> np.ndarray:
        units = np.empty((len(graphs), _TRIANGLE_UNITS), np.float32)
        self._call(triangles.forward, graphs, units)
        return np.hstack([units, graphs]) if self._ordered else units

    def _logits(self, graphs: np.ndarray, rng: np.random.Generator | None) -> tuple[np.ndarray, _Pullback, _Pullback]:
        graphs = graphs * self._scale
        features = (self._features(graphs) - self._mean) * self._gain
        if rng:
            features += self._blur[rng.integers(_BLUR_ROWS - len(graphs)) :][: len(graphs)]
        logits, pullback = self._dense(self._head, features)

        def by_weights(slopes: np.ndarray) -> np.ndarray:
            by_head, by_feature = pullback(slopes)
            by_tile = np.empty((-(-len(graphs) // WIDTH), *self._layer.shape), np.float32)
            self._call(triangles.weight_gradients, graphs, self._by_unit(by_feature), by_tile)
            return np.concatenate([by_tile.sum(axis=0).ravel(), by_head])

        def by_graphs(slopes: np.ndarray) -> np.ndarray:
            by_feature, by_edge = pullback(slopes)[1], np.empty_like(graphs)
            self._call(triangles.graph_gradient, graphs, self._by_unit(by_feature), by_edge)
            if self._ordered:
                by_edge += by_feature[:, _TRIANGLE_UNITS:] * self._gain[_TRIANGLE_UNITS:]
            return by_edge * self._scale

        return logits, by_weights, by_graphs

    def _by_unit(self, by_feature: np.ndarray) -> np.ndarray:
        return by_feature[:, :_TRIANGLE_UNITS] * self._gain[:_TRIANGLE_UNITS]

    def _call(self, kernel: Callable[..., None], graphs: np.ndarray, *arrays: np.ndarray) -> None:
        tiles = -(-len(graphs) // WIDTH)
        seconds = tiles * len(self._sides) * _TRIANGLE_UNITS * _SECONDS_PER_TRIANGLE_UNIT
        spread(kernel, tiles, seconds, self._sides, self._layer, graphs, *arrays)
