"""The blog post's choices, for study: AdaGrad on the device, the likeliest cut, merging by average distance."""

import numpy as np

from qharbor.devices.device import Device
from qharbor.maxcut.graph import Graph
from qharbor.maxcut.method import Method
from qharbor.maxcut.plan import ADAGRAD_STEPS

# The post states neither; they are those of the PennyLane tutorial that it starts from.
_RATE, _START = 0.5, 0.01


def adagrad_angles(
    weights: np.ndarray, method: Method, device: Device, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Gammas and betas for a batch, by central differences on the device: one call for each step."""
    graphs, angle_count = len(weights), 2 * method.layers
    shots = None if device.spec.analytic else method.shots
    step = 0.01 if shots is None else 0.1  # Shot noise needs the longer step.
    shifts = step * np.concatenate([np.eye(angle_count), -np.eye(angle_count)])
    repeated = np.repeat(weights, len(shifts), axis=0)
    measured = repeated if method.observable == "weighted" else (repeated != 0).astype(float)
    angles = _START * rng.random((graphs, angle_count))
    squared_gradients = np.zeros((graphs, angle_count))
    for _ in range(ADAGRAD_STEPS):
        gammas, betas = np.hsplit((angles[:, None] + shifts).reshape(-1, angle_count), 2)
        energies = device.expect_qaoa(repeated, gammas, betas, measured, shots, rng).reshape(graphs, 2, angle_count)
        gradient = (energies[:, 0] - energies[:, 1]) / (2 * step)
        squared_gradients += gradient**2
        angles += _RATE * gradient / np.sqrt(squared_gradients + 1e-8)
    return angles[:, : method.layers], angles[:, method.layers :]


def most_frequent(samples: np.ndarray, nodes: int) -> np.ndarray:
    """The commonest cut in each row, counting a cut and its complement as one."""
    last_nodes_side = samples >> (nodes - 1)
    complements = samples ^ ((1 << nodes) - 1)
    samples = np.where(last_nodes_side, complements, samples)
    tallies = (np.unique(row, return_counts=True) for row in samples)
    return np.array([cuts[counts.argmax()] for cuts, counts in tallies])


def merge_by_average(graph: Graph, spins: np.ndarray, size: int) -> np.ndarray:
    """Join each run of `size` nodes to those before it, so that the sides that are closer on average go together."""
    sides, owners = (spins < 0).astype(int), graph.owners()
    counts = np.bincount(sides[:size], minlength=2)
    for start in range(size, graph.nodes, size):
        block = sides[start : start + size]
        edges = slice(graph.starts[start], graph.starts[start + len(block)])
        others = graph.neighbours[edges]
        # Row: the side of the block's node. Column: that of the earlier node.
        pair_of_sides = 2 * sides[owners[edges]] + sides[others]
        totals = np.bincount(pair_of_sides, graph.weights[edges] * (others < start), minlength=4)
        means = totals.reshape(2, 2) / np.maximum(1, np.outer(np.bincount(block, minlength=2), counts))
        block ^= means[0, 0] + means[1, 1] > means[0, 1] + means[1, 0]
        counts += np.bincount(block, minlength=2)
    return 1.0 - 2 * sides
