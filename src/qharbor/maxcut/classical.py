"""Classical solvers of a whole graph. Each gives spins of +1 and -1."""

import math

import numpy as np
from numba import njit

from qharbor.maxcut.graph import Graph
from qharbor.maxcut.method import ROUNDS

_RANK, _ASCENTS, _HYPERPLANES = 64, 300, 256


def anneal(graph: Graph, rounds: int | None, rng: np.random.Generator) -> np.ndarray:
    """D-Wave's annealing with a sweep for each round (at least 100): the best of one run per 100 sweeps, up to 10."""
    from dimod import SPIN, BinaryQuadraticModel
    from dwave.samplers.sa import SimulatedAnnealingSampler

    if not graph.edges:
        return np.ones(graph.nodes)
    sweeps = ROUNDS if rounds is None else max(100, rounds)
    first, second, weights = graph.edge_list()
    couplings = first, second, weights / abs(weights).max()
    model = BinaryQuadraticModel.from_numpy_vectors(np.zeros(graph.nodes), couplings, 0.0, SPIN)
    # The default, Metropolis, takes every move that costs nothing, and on a cycle chases its own walls round for ever.
    found = SimulatedAnnealingSampler().sample(
        model,
        num_reads=min(10, sweeps // 100),
        num_sweeps=sweeps,
        seed=int(rng.integers(2**31)),
        proposal_acceptance_criteria="Gibbs",
    )
    spins = np.empty(graph.nodes)
    spins[list(found.variables)] = found.record.sample[found.record.energy.argmin()]
    return spins


def goemans_williamson(graph: Graph, rng: np.random.Generator) -> np.ndarray:
    """The semidefinite relaxation as unit vectors, then the best of many random hyperplanes through them."""
    from scipy.sparse import csr_array

    if not graph.edges:
        return np.ones(graph.nodes)
    # An optimum of rank sqrt(2 n) exists (Barvinok, Pataki); past 2,000 nodes the rank is capped to keep memory linear.
    vectors = rng.normal(size=(graph.nodes, min(_RANK, math.isqrt(2 * graph.nodes) + 1)))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    unit = graph._replace(weights=graph.weights / abs(graph.weights).max())
    _relax(unit, vectors)
    matrix = csr_array((unit.weights, unit.neighbours, unit.starts), shape=(graph.nodes,) * 2)
    roundings = (np.copysign(1.0, vectors @ normal) for normal in rng.normal(size=(_HYPERPLANES, vectors.shape[1])))
    return min(roundings, key=lambda spins: spins @ (matrix @ spins))


@njit(cache=True, nogil=True, fastmath=True)
def _relax(graph: Graph, vectors: np.ndarray) -> None:
    """Coordinate ascent (Wang, Chang and Kolter's mixing method): each vector turns against its neighbours' sum."""
    starts, neighbours, weights = graph
    rank = vectors.shape[1]
    for _ in range(_ASCENTS):
        for u in range(len(vectors)):
            field = np.zeros(rank)
            square = 0.0
            for edge in range(starts[u], starts[u + 1]):
                weight = weights[edge]
                other = vectors[neighbours[edge]]
                for axis in range(rank):
                    field[axis] += weight * other[axis]
            for axis in range(rank):
                square += field[axis] ** 2
            if square == 0:
                continue
            for axis in range(rank):
                vectors[u, axis] = -field[axis] / math.sqrt(square)
