"""MaxCut from Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qharbor.devices.device import Device, open_device
from qharbor.errors import InputError
from qharbor.maxcut.graph import as_graph, as_real
from qharbor.maxcut.search import Search
from qharbor.maxcut.settings import SAMPLE_SIZE, Method
from qharbor.runs.settings import build
from qharbor.sim import qaoa


@dataclass(frozen=True, eq=False)
class Cut:
    sides: np.ndarray
    """0 or 1 for each node; the first node is on side 0."""
    value: float
    """The total weight of the edges between the sides."""
    optimal: bool
    """Whether every cut was tried, which proves that none is larger."""
    circuits: int


def solve(
    weights: Any,
    solver: str = "qaoa",
    layers: int = 1,
    sample_size: int = SAMPLE_SIZE,
    shots: int = 1000,
    rounds: int | None = None,
    seed: int | Sequence[int] = 0,
    *,
    device: Device | str | None = None,
    **options: str,
) -> Cut:
    """Find a large cut of a symmetric array, a SciPy sparse matrix or a NetworkX graph.

    `Method` describes the arguments and the further `options`. The device is `fast` unless one is given.

    >>> cut = solve([[0, 3, 1], [3, 0, 2], [1, 2, 0]])
    >>> cut.sides.tolist(), cut.value
    ([0, 1, 0], 5.0)
    """
    values = {"solver": solver, "layers": layers, "sample_size": sample_size, "shots": shots, "rounds": rounds}
    device = device if isinstance(device, Device) else open_device(device or "fast")
    search = Search(as_graph(weights), build(Method, values | options), device, seed)
    for step in range(search.steps):
        search.step(step)
    return Cut(search.sides, search.value, search.exhaustive, sum(c.circuits * c.repeats for c in search.calls))


def qaoa_energy(weights: Any, gammas: Any, betas: Any) -> float:
    """The expected cut in the simulated state: |+>, then exp(-i gamma C) and exp(-i beta sum X) for each layer.

    >>> round(qaoa_energy([[0, 1], [1, 0]], [np.pi / 2], [np.pi / 8]), 5)
    1.0
    """
    matrix, gammas, betas = _circuit(weights, gammas, betas, copies=1)
    return float(qaoa.energies(matrix[None], gammas[None], betas[None], matrix[None])[0])


def qaoa_gradient(weights: Any, gammas: Any, betas: Any) -> tuple[float, np.ndarray, np.ndarray]:
    """`qaoa_energy`, and its derivatives by the gammas and by the betas."""
    return qaoa.energy_and_gradient(*_circuit(weights, gammas, betas, copies=2))


def _circuit(weights: Any, gammas: Any, betas: Any, *, copies: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    graph = as_graph(weights)
    qaoa.check_memory(graph.nodes, copies)
    gammas, betas = (np.atleast_1d(as_real(angles, "angles")) for angles in (gammas, betas))
    if gammas.ndim > 1 or gammas.shape != betas.shape or not np.isfinite([gammas, betas]).all():
        raise InputError("gammas and betas must each hold one finite number for every layer.")
    if not gammas.size:
        gammas = betas = np.zeros(1)  # a layer that does nothing leaves |+>
    return graph.dense(), gammas, betas
