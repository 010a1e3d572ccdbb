"""Weighted QAOA for MaxCut: energies, adjoint gradients and samples.

The circuit is |+>, then for each layer exp(-i gamma C) and exp(-i beta sum X), where C is the weight of the cut.
`weights` are float64, symmetric, with a zero diagonal. In a batch they are (graphs, nodes, nodes), and the angles are
(graphs, layers). A cut is an int64 whose bit u is the side of node u.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from qharbor.sim.qaoa.memory import qaoa_memory
from qharbor.sim.qaoa.state import State, run_small

_SMALL_NODES = 18
"""Up to here a state stays in one core's cache, and a batch is split over the cores by graph."""


def _torch_device(nodes: int) -> str | None:
    """Where torch simulates this size, or None where the CPU kernels do."""
    return "cuda" if qaoa_memory(nodes).goes_to_gpu() else None


def _new_state(nodes: int) -> Any:
    if torch_device := _torch_device(nodes):
        from qharbor.sim.qaoa.torch_state import TorchState

        return TorchState(nodes, torch_device)
    return State(nodes)


def _evolve(weights: np.ndarray, gammas: Iterable[float], betas: Iterable[float]) -> Any:
    state = _new_state(len(weights))
    for gamma, beta in zip(gammas, betas, strict=True):
        state.layer(weights, gamma, beta)
    return state


def largest_weight(weights: np.ndarray) -> np.ndarray:
    """Each graph's largest absolute weight, or 1 if it has no edge. Dividing by it keeps float32 in range."""
    top = np.abs(weights).max(axis=(-2, -1), keepdims=True, initial=0)
    return np.where(top > 0, top, 1.0)


def energies(weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray, observables: np.ndarray) -> np.ndarray:
    """For each circuit of a batch, the expected cut under the weights in `observables`."""
    scales = largest_weight(observables)
    units = observables / scales
    if weights.shape[1] <= _SMALL_NODES:
        means, _ = run_small(weights, gammas, betas, units, np.empty((len(weights), 0)))
    else:
        means = np.array(
            [_evolve(*circuit).mean(unit) for *circuit, unit in zip(weights, gammas, betas, units, strict=True)]
        )
    return scales.ravel() * (units.sum(axis=(1, 2)) / 4 - means / 2)


def energy_and_gradient(
    weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """One graph's expected cut, and its derivatives by the gammas and by the betas.

    The adjoint method: the state and E times the state are run backwards together. For a gate exp(-i t G), the
    derivative of <E> by t is 2 Im <bra|G|state> beside that gate; and the cut is a constant less E / 2.
    """
    scale = largest_weight(weights).item()
    unit = weights / scale
    state = _evolve(weights, gammas, betas)
    energy = scale * (unit.sum() / 4 - state.mean(unit) / 2)
    bra = state.weighed(unit)
    overlaps = np.empty((len(gammas), 2))
    later_gamma = 0.0
    for layer in reversed(range(len(gammas))):
        state.layer(weights, -later_gamma, -betas[layer])
        bra.layer(weights, -later_gamma, -betas[layer])
        overlaps[layer] = state.overlaps(bra, unit)
        later_gamma = gammas[layer]
    return energy, scale * scale * overlaps[:, 0] / 2, -scale * overlaps[:, 1]


def sample(
    weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray, shots: int, rng: np.random.Generator
) -> np.ndarray:
    """Measured cuts, (graphs, shots). Of a cut and its complement, either may stand for both."""
    graphs, nodes = weights.shape[:2]
    quantiles = rng.random((graphs, shots))
    if nodes <= _SMALL_NODES:
        _, cuts = run_small(weights, gammas, betas, weights[:0], quantiles)
    else:
        cuts = np.array(
            [_evolve(*circuit).draw(row) for *circuit, row in zip(weights, gammas, betas, quantiles, strict=True)]
        )
    return cuts & (1 << nodes) - 1
