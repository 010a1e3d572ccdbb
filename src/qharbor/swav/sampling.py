"""Which tiles are looked at: a training batch's, and even samples of a large set."""

from typing import NamedTuple

import numpy as np

RARITY_POWER = 6


class BatchShape(NamedTuple):
    batches: int
    """In an epoch."""
    size: int


def sampling_probabilities(anomaly: np.ndarray, oversample: float) -> np.ndarray:
    """How often each tile is drawn. With 3% defects, an even batch holds too few for a cut to find them."""
    rarity = np.minimum(anomaly, np.quantile(anomaly, 0.99)).astype(np.float64) ** RARITY_POWER + 1e-30
    return (1 - oversample) / len(anomaly) + oversample * rarity / rarity.sum()


def draw_batches(probabilities: np.ndarray, shape: BatchShape, rng: np.random.Generator) -> np.ndarray:
    """An epoch's tiles, of shape (batches, size). Systematic sampling: at even probabilities, no tile comes twice."""
    count = shape.batches * shape.size
    order = rng.permutation(len(probabilities))
    picks = np.searchsorted(np.cumsum(probabilities[order])[:-1], (np.arange(count) + rng.random()) / count)
    return rng.permutation(order[picks]).reshape(shape)


def even_sample(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices of `count`."""
    return np.linspace(0, count - 1, min(count, most)).astype(np.int64)
