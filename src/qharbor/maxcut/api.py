"""MaxCut from Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qharbor.devices.device import Device, open_device
from qharbor.devices.work import Work
from qharbor.errors import InputError
from qharbor.maxcut.graph import as_graph
from qharbor.maxcut.plan import batches
from qharbor.maxcut.search import Search
from qharbor.maxcut.settings import Method
from qharbor.runs.settings import build
from qharbor.sim import qaoa


@dataclass(frozen=True, eq=False)
class Cut:
    sides: np.ndarray
    """0 or 1 for each node; the first node is on side 0."""
    value: float
    """The total weight of the edges between the sides."""
    optimal: bool
    """Whether enumeration proved that no cut is larger."""
    circuits: int


def solve(
    weights: Any,
    solver: str = "qaoa",
    layers: int = 1,
    sample_size: int = 16,
    shots: int = 1000,
    rounds: int | None = None,
    seed: int | Sequence[int] = 0,
    *,
    device: Device | str = "fast",
    **options: str,
) -> Cut:
    """Find a large cut."""
    values = {"solver": solver, "layers": layers, "sample_size": sample_size, "shots": shots, "rounds": rounds}
    method, graph = build(Method, values | options), as_graph(weights)
    device = device if isinstance(device, Device) else open_device(device or "fast")
    calls = Work(batches(graph.nodes, method, device.spec))
    calls.check(device.spec)
    search = Search(graph, method, device, seed)
    for step in range(search.steps):
        search.step(step)
    sides = (search.best != search.best[:1]).astype(np.uint8)
    return Cut(
        sides,
        search.value,
        solver == "exact" and search.plan.size == graph.nodes,
        sum(b.circuits * b.repeats for b in calls.batches),
    )


def qaoa_energy(weights: Any, gammas: Any, betas: Any) -> float:
    matrix = as_graph(weights).dense()[None]
    return float(qaoa.energies(matrix, np.atleast_1d(gammas)[None], np.atleast_1d(betas)[None], matrix)[0])
