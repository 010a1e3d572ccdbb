"""MaxCut from Python."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qharbor.devices.device import Device
from qharbor.devices.opening import as_device
from qharbor.errors import InputError
from qharbor.maxcut.graph import Graph, as_graph, as_real
from qharbor.maxcut.method import SAMPLE_SIZE, SHOTS, Angles, Merge, Method, Objective, Pick, Problem, Solver
from qharbor.maxcut.samplers import CutSampler
from qharbor.maxcut.search import Search
from qharbor.sim.qaoa import simulator
from qharbor.sim.qaoa.memory import qaoa_memory


@dataclass(frozen=True, eq=False)
class Cut:
    """What `solve` found."""

    sides: np.ndarray
    """0 or 1 for each node; the first node is on side 0."""
    value: float
    """The total weight of the edges between the sides."""
    optimal: bool
    """Whether every cut was tried, which proves that none is larger."""
    circuits: int
    """How many the device ran."""


def solve(
    weights: Any,
    solver: Solver = "qaoa",
    *,
    problem: Problem | None = None,
    layers: int = 1,
    sample_size: int = SAMPLE_SIZE,
    shots: int = SHOTS,
    rounds: int | None = None,
    seed: int | Sequence[int] = 0,
    device: Device | str = "fast",
    sampler: CutSampler | None = None,
    angles: Angles = "simulator",
    observable: Objective = "weighted",
    pick: Pick = "best",
    merge: Merge = "recursive",
) -> Cut:
    """Find sides s that make the sum of w_uv over the edges with s_u != s_v large.

    A graph with more than `sample_size` nodes is split into subproblems of that size. Their cuts are merged, and then
    refined in rounds. The search is classical, and a sampler proposes each of its moves.

    Args:
        weights: A symmetric array, a symmetric SciPy sparse matrix, or a NetworkX graph. Weights may be negative.
        solver: `qaoa` samples circuits, and `random` is its control, with uniformly random cuts. `exact` enumerates
            the whole graph up to 32 nodes, and subproblems beyond. `anneal` and `gw` (Goemans and Williamson's
            relaxation) solve the whole graph classically.
        problem: `maxcut` says that a diagonal, or biases on nodes, may be left out. They are otherwise refused.
        layers: The depth of the QAOA circuits.
        sample_size: The nodes in a subproblem, and so the qubits in a circuit.
        shots: The samples of each subproblem.
        rounds: The rounds of refinement. By default 400 to 1,000 on `fast`, and 1 or 2 on other devices.
        seed: The seed of every random choice.
        device: Where circuits run: a name from `qharbor devices`, or an open device.
        sampler: Your own source of cuts, in place of QAOA. `sampler(weights, shots, rng)` gets a batch of subproblems
            (subproblems, nodes, nodes), each scaled to a largest weight of 1, and a NumPy generator. It gives sides
            of 0 and 1, of shape (subproblems, samples, nodes), with any number of samples.
        angles: `simulator` finds them classically. `adagrad` takes the blog post's 15 steps on the device.
        observable: What those steps maximise: the cut, or as in the post the `unweighted` one.
        pick: Which sample is kept: the `best` cut, or as in the post the `likeliest`.
        merge: How parts are joined: by a `recursive` cut, or as in the post by their `average` distance.

    Example:
        >>> cut = solve([[0, 3, 1], [3, 0, 2], [1, 2, 0]])
        >>> cut.sides.tolist(), cut.value
        ([0, 1, 0], 5.0)
        >>> def coin_flips(weights, shots, rng):
        ...     return rng.integers(2, size=(len(weights), shots, weights.shape[1]))
        >>> solve([[0, 3, 1], [3, 0, 2], [1, 2, 0]], sampler=coin_flips).value
        5.0
    """
    if sampler is not None:
        if not callable(sampler):
            raise InputError(f"`sampler` must be a function of weights, shots and rng, not {type(sampler).__name__}.")
        if (solver, device, layers, angles) != ("qaoa", "fast", 1, "simulator"):
            raise InputError("A `sampler` takes the place of `solver`, `device`, `layers` and `angles`. Drop those.")
        solver = "random"  # The same search, with no circuits.
    method = Method(
        solver=solver,
        layers=layers,
        sample_size=sample_size,
        shots=shots,
        rounds=rounds,
        angles=angles,
        observable=observable,
        pick=pick,
        merge=merge,
    )
    return solve_with(method, as_graph(weights, problem), as_device(device), seed, sampler)


def solve_with(
    method: Method, weights: Any, device: Device, seed: int | Sequence[int], sampler: CutSampler | None = None
) -> Cut:
    """`solve`, for arguments that are already checked."""
    search = Search(as_graph(weights), method, device, seed, sampler)
    for step in range(search.steps):
        search.step(step)
    circuits = sum(call.circuits * call.repeats for call in search.calls)
    return Cut(search.sides, search.value, search.exhaustive, circuits)


def qaoa_energy(weights: Any, gammas: Any, betas: Any, *, problem: Problem | None = None) -> float:
    """Simulate QAOA, and give the expected cut.

    The state starts as |+>. Each layer applies exp(-i gamma C), where C is the weight of the cut, and then
    exp(-i beta sum X).

    Args:
        weights: A symmetric array, a symmetric SciPy sparse matrix, or a NetworkX graph.
        gammas: The phase angle of each layer, in radians.
        betas: The mixing angle of each layer, in radians.
        problem: `maxcut` says that a diagonal, or biases on nodes, may be left out. They are otherwise refused.

    Example:
        >>> round(qaoa_energy([[0, 1], [1, 0]], gammas=[np.pi / 2], betas=[np.pi / 8]), 5)
        1.0
    """
    matrix, gammas, betas = _checked_circuit(as_graph(weights, problem), gammas, betas, gradient=False)
    return float(simulator.energies(matrix[None], gammas[None], betas[None], matrix[None])[0])


def qaoa_gradient(
    weights: Any, gammas: Any, betas: Any, *, problem: Problem | None = None
) -> tuple[float, np.ndarray, np.ndarray]:
    """Give `qaoa_energy` with its exact gradient, by the adjoint method.

    Args:
        weights: A symmetric array, a symmetric SciPy sparse matrix, or a NetworkX graph.
        gammas: The phase angle of each layer, in radians.
        betas: The mixing angle of each layer, in radians.
        problem: `maxcut` says that a diagonal, or biases on nodes, may be left out. They are otherwise refused.

    Returns:
        The expected cut, its derivatives by the gammas, and those by the betas.

    Example:
        >>> energy, by_gammas, by_betas = qaoa_gradient([[0, 1], [1, 0]], gammas=[0.0], betas=[np.pi / 8])
        >>> round(float(by_gammas[0]), 5)
        0.5
    """
    return simulator.energy_and_gradient(*_checked_circuit(as_graph(weights, problem), gammas, betas, gradient=True))


def _checked_circuit(
    graph: Graph, gammas: Any, betas: Any, *, gradient: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    qaoa_memory(graph.nodes, gradient=gradient).check()
    gammas = np.atleast_1d(as_real(gammas, "`gammas`"))
    betas = np.atleast_1d(as_real(betas, "`betas`"))
    if gammas.ndim > 1 or gammas.shape != betas.shape or not np.isfinite([gammas, betas]).all():
        raise InputError("`gammas` and `betas` must each hold one finite number for every layer.")
    if not gammas.size:
        gammas = betas = np.zeros(1)  # A layer that does nothing leaves |+>.
    return graph.dense(), gammas, betas
