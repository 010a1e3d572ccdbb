"""How the weights of a circuit that runs on a device get their gradient, and how many more circuits that takes."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from qharbor.sim.circuits.gates import GateTable

GradientMethod = Literal["simulator", "shift", "spsa"]
Measure = Callable[[np.ndarray], np.ndarray]
"""Runs one circuit for each row of angles (circuits, gates) in one call, and gives (circuits, observables)."""

# Large enough for the difference to stand out of shot noise; the bias grows with its square.
SPSA_RADIANS = 0.1


def circuits_per_sample(method: GradientMethod, trained_gates: int) -> int:
    """The circuits that the gradient adds to the one that gives a sample's value."""
    return {"simulator": 0, "shift": 2 * trained_gates, "spsa": 2}[method]


def parameter_shift(table: GateTable, angles: np.ndarray, upstream: np.ndarray, measure: Measure) -> np.ndarray:
    """The exact gradient of sum(upstream * values) for `angles` (batch, gates): each rotation at +-pi/2."""
    moves = np.zeros((len(table.trainable), angles.shape[1]))
    moves[range(len(moves)), table.trainable] = np.pi / 2
    return _differences(angles, moves[None], upstream, measure) @ np.sign(moves) / 2


def spsa(
    table: GateTable, angles: np.ndarray, upstream: np.ndarray, measure: Measure, rng: np.random.Generator
) -> np.ndarray:
    """An estimate of the same gradient from one random direction, drawn anew for each sample of the batch."""
    signs = np.zeros(angles.shape)
    signs[:, table.trainable] = rng.choice([-1, 1], (len(angles), len(table.trainable)))
    return _differences(angles, SPSA_RADIANS * signs[:, None], upstream, measure) * signs / (2 * SPSA_RADIANS)


def _differences(angles: np.ndarray, moves: np.ndarray, upstream: np.ndarray, measure: Measure) -> np.ndarray:
    """(batch, moves): upstream . (f(angles + move) - f(angles - move)), for moves (batch or 1, moves, gates)."""
    moved = angles[:, None] + np.stack([moves, -moves])
    ahead, behind = measure(moved.reshape(-1, angles.shape[1])).reshape(*moved.shape[:3], -1)
    return np.einsum("bmo,bo->bm", ahead - behind, upstream)
