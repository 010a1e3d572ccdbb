"""A weighted graph in compressed rows, from the forms in which Python users hold one."""

from typing import Any, NamedTuple

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.method import Problem

MAX_NODES = 5_000_000  # as many as the longest table can name
_SYMMETRY_TOLERANCE = 1e-5  # of the largest weight: a product of float32 features is only that symmetric


class Graph(NamedTuple):
    """Node u's edges are `starts[u]` to `starts[u + 1]` of the others. Each edge is there from both of its ends."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray

    @property
    def nodes(self) -> int:
        return len(self.starts) - 1

    @property
    def edges(self) -> int:
        return len(self.weights) // 2

    def owners(self) -> np.ndarray:
        """The node that each entry of `neighbours` belongs to."""
        return np.repeat(np.arange(self.nodes), np.diff(self.starts))

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum() / 2)

    def edge_list(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each edge once: its lower node, its higher node and its weight."""
        owners = self.owners()
        once = owners < self.neighbours
        return owners[once], self.neighbours[once], self.weights[once]

    def linked_nodes(self) -> np.ndarray:
        """The nodes that have an edge."""
        return (self.starts[1:] > self.starts[:-1]).nonzero()[0]

    def restricted_to(self, linked: np.ndarray) -> "Graph":
        """Without its isolated nodes, given its `linked_nodes`."""
        if len(linked) == self.nodes:
            return self
        starts = np.append(self.starts[linked], len(self.weights))
        return Graph(starts, np.searchsorted(linked, self.neighbours), self.weights)

    def dense(self) -> np.ndarray:
        matrix = np.zeros((self.nodes, self.nodes))
        matrix[self.owners(), self.neighbours] = self.weights
        return matrix


def check_nodes(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise InputError(f"The graph has {nodes:,} nodes, and the limit is {MAX_NODES:,}.")


def require_maxcut(problem: Problem | None, finding: str) -> None:
    """For what a cut ignores, and a QUBO or an Ising model does not."""
    if problem is None:
        raise InputError(
            f"{finding}, so it may be a QUBO or an Ising model with linear terms. qharbor cuts graphs, and solves "
            "neither. If this is a graph, say so with `problem='maxcut'`, which leaves out such terms."
        )
    if problem != "maxcut":
        raise InputError(f"`problem={problem!r}`: qharbor solves maxcut only.")


def from_edges(nodes: int, first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> Graph:
    """Parallel edges add up. Self-loops, which no cut crosses, and edges of weight 0 are left out.

    NumPy alone builds it, because importing SciPy would slow every estimate.
    """
    check_nodes(nodes)
    first = first.astype(np.int64)
    second = second.astype(np.int64)
    _check_weights(weights)
    keys, entry = np.unique(np.concatenate([first * nodes + second, second * nodes + first]), return_inverse=True)
    sums = np.bincount(entry, np.tile(weights, 2), len(keys)).astype(float)
    owners, neighbours = np.divmod(keys, max(nodes, 1))
    kept = (owners != neighbours) & (sums != 0)
    return Graph(np.searchsorted(owners[kept], np.arange(nodes + 1)), neighbours[kept], sums[kept])


def as_graph(weights: Any, problem: Problem | None = None) -> Graph:
    """A symmetric array, a symmetric SciPy sparse matrix, or a NetworkX graph (in the order of its nodes)."""
    if isinstance(weights, Graph):
        return weights
    if isinstance(getattr(weights, "graph", None), Graph):  # What `read_graph` gives.
        return weights.graph
    if hasattr(weights, "is_directed"):
        return from_networkx(weights, problem)
    if hasattr(weights, "tocoo"):
        return _from_sparse(weights, problem)
    matrix = _checked_matrix(weights, problem)
    entries = np.flatnonzero(matrix != 0)
    row_starts = np.arange(len(matrix) + 1) * len(matrix)
    starts = entries.searchsorted(row_starts)
    neighbours = entries - row_starts[:-1].repeat(starts[1:] - starts[:-1])
    return Graph(starts, neighbours, matrix.ravel()[entries])


def _checked_matrix(weights: Any, problem: Problem | None) -> np.ndarray:
    """A checked float64 copy of an array, exactly symmetric and with a zero diagonal."""
    matrix = as_real(weights)
    if matrix.shape == (0,):
        return np.zeros((0, 0))
    _check_square(matrix.shape)
    _check_weights(matrix)
    _check_diagonal(matrix, problem)
    mirrored = matrix.T.copy()
    if (matrix != mirrored).any():
        _check_symmetric(matrix)
        mirrored = (matrix + mirrored) / 2
    np.fill_diagonal(mirrored, 0)
    return mirrored


def _from_sparse(matrix: Any, problem: Problem | None) -> Graph:
    _check_square(matrix.shape)
    check_nodes(matrix.shape[0])
    entries = matrix.tocoo()
    weights = as_real(entries.data)
    graph = from_edges(matrix.shape[0], entries.row, entries.col, weights / 2)
    if len(weights):
        _check_diagonal(entries, problem)
        _check_symmetric(matrix.astype(float).tocsr())
    return graph


def from_networkx(graph: Any, problem: Problem | None, weight: str | None = "weight") -> Graph:
    """An edge without the attribute `weight` weighs 1. dimod's graphs have a `bias` in its place, and on the nodes."""
    if graph.is_directed():
        raise InputError("The graph is directed, and a cut has no direction. Use NetworkX's to_undirected().")
    edges = list(graph.edges(data=True))
    if any(bias for _, bias in graph.nodes(data="bias")) or any("bias" in data for *_, data in edges):
        require_maxcut(problem, "The graph has biases")
    index = {node: number for number, node in enumerate(graph)}
    first, second = (np.array([index[edge[end]] for edge in edges]) for end in (0, 1))
    weights = [data.get(weight, data.get("bias", 1.0)) if weight else 1.0 for *_, data in edges]
    return from_edges(len(index), first, second, as_real(weights))


def as_real(values: Any, what: str = "The weights") -> np.ndarray:
    try:
        array = np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)
        if array.dtype.kind != "c":
            return array.astype(float, copy=False)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{what} must be an array of real numbers, and this {type(values).__name__} is not one.")


def _check_square(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"The weights must be a square matrix, with a row for each node; their shape is {shape}.")


def _check_diagonal(matrix: Any, problem: Problem | None) -> None:
    """Rounding leaves small numbers on the diagonal of a matrix of distances."""
    diagonal = matrix.diagonal()
    if np.count_nonzero(diagonal) and abs(diagonal).max() > _SYMMETRY_TOLERANCE * abs(matrix).max():
        require_maxcut(problem, "The matrix has numbers on its diagonal")


def _check_weights(weights: np.ndarray) -> None:
    if not -1e150 < weights.min(initial=0) <= weights.max(initial=0) < 1e150:
        bad = weights[~(abs(weights) < 1e150)][0]
        raise InputError(f"A weight is {bad}. Weights must be finite and below 1e150; give a missing edge 0.")


def asymmetry(matrix: Any) -> tuple[int, int] | None:
    """The row and column where a dense or sparse matrix differs most from its transpose, if by more than rounding."""
    gaps = abs(matrix - matrix.T)
    row, column = divmod(int(gaps.argmax()), matrix.shape[0])
    return (row, column) if gaps[row, column] > _SYMMETRY_TOLERANCE * abs(matrix).max() else None


def _check_symmetric(matrix: Any) -> None:
    if place := asymmetry(matrix):
        row, column = place
        raise InputError(
            f"The matrix is not symmetric: counting from 0, row {row}, column {column} holds {matrix[row, column]:g} "
            f"and its mirror image {matrix[column, row]:g}. If each edge is there once, add the transpose."
        )
