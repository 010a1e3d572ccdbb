"""A batch of QAOA circuits on any device, in one call. Shapes and conventions are those of `qharbor.sim.qaoa`."""

import numpy as np

from qharbor.devices.device import Circuit, Device, Gate
from qharbor.sim import qaoa


def circuit(weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray) -> Circuit:
    """One graph's gates. Up to a global phase, exp(-i gamma C) is IsingZZ(-gamma w) on each edge."""
    wires, edges = range(len(weights)), np.argwhere(np.triu(weights)).tolist()
    gates = [Gate("Hadamard", (wire,)) for wire in wires]
    for gamma, beta in zip(gammas, betas, strict=True):
        gates += [Gate("IsingZZ", (u, v), (float(-gamma * weights[u, v]),)) for u, v in edges]
        gates += [Gate("RX", (wire,), (float(2 * beta),)) for wire in wires]
    return Circuit(len(weights), gates)


def sample(
    device: Device, weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray, shots: int, rng: np.random.Generator
) -> np.ndarray:
    """Measured cuts, (graphs, shots)."""
    if device.spec.fast:
        device.tally(len(weights), shots)
        return qaoa.sample(weights, gammas, betas, shots, rng)
    bits = device.sample(list(map(circuit, weights, gammas, betas)), shots, rng)
    return np.stack(bits) @ (1 << np.arange(weights.shape[1]))


def energies(
    device: Device,
    weights: np.ndarray,
    gammas: np.ndarray,
    betas: np.ndarray,
    observables: np.ndarray,
    shots: int | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Each circuit's expected cut under the weights in `observables`. `shots` is for devices that are not analytic."""
    if device.spec.fast:
        device.tally(len(weights), None)
        return qaoa.energies(weights, gammas, betas, observables)
    first, second = np.triu_indices(weights.shape[1], 1)
    pairs = list(zip(first.tolist(), second.tolist(), strict=True))
    correlations = device.expect(list(map(circuit, weights, gammas, betas)), pairs, shots, rng)
    return (observables[:, first, second] * (1 - correlations)).sum(axis=1) / 2
