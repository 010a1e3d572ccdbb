"""A complete graph as a row of edges: the upper triangle of its distance matrix, row by row."""

import math
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from qharbor.errors import InputError
from qharbor.routes.options import MAX_PORTS, MIN_PORTS

# Real graphs lie so close to the boundary that 2% fail a strict triangle test by rounding alone.
TOLERANCE = 1e-6


def port_pairs(ports: int) -> list[tuple[int, int]]:
    return list(combinations(range(ports), 2))


def edge_names(ports: int) -> list[str]:
    return [f"d_{first}_{second}" for first, second in port_pairs(ports)]


def port_count(graphs: np.ndarray) -> int:
    """The number of ports of graphs (..., edges)."""
    return (1 + math.isqrt(1 + 8 * graphs.shape[-1])) // 2


@cache
def edge_index(ports: int) -> np.ndarray:
    """(ports, ports): the column of the edge between two different ports."""
    index = np.zeros((ports, ports), np.int64)
    index[np.triu_indices(ports, 1)] = range(math.comb(ports, 2))
    return index + index.T


@cache
def triangles(ports: int) -> np.ndarray:
    """(triangles, 3): the columns of each triangle's sides."""
    index = edge_index(ports)
    return np.array([(index[a, b], index[a, c], index[b, c]) for a, b, c in combinations(range(ports), 3)])


def matrices(graphs: np.ndarray) -> np.ndarray:
    """Give graphs as symmetric distance matrices, of shape (..., ports, ports).

    Args:
        graphs: An array (..., edges), with each graph's upper triangle row by row.

    Example:
        >>> matrices(np.array([3, 4, 5])).tolist()
        [[0, 3, 4], [3, 0, 5], [4, 5, 0]]
    """
    graphs = np.asarray(graphs.detach().cpu() if hasattr(graphs, "detach") else graphs)
    if not graphs.ndim or graphs.shape[-1] != math.comb(ports := port_count(graphs), 2):
        raise InputError(f"`graphs` has the shape {graphs.shape}. An upper triangle has 3, 6, 10, ... edges.")
    return graphs[..., edge_index(ports)] * ~np.eye(ports, dtype=bool)


def normalised(graphs: np.ndarray) -> np.ndarray:
    """Each graph divided by the sum of its edges' sizes. A graph of zeros stays as it is."""
    return graphs / np.maximum(np.abs(graphs).sum(axis=-1, keepdims=True), np.finfo(np.float32).tiny)


def as_graphs(values: Any, name: str, *, fewest: int = 1) -> np.ndarray:
    """A caller's array or tensor, called `name`, as normalised float32 graphs (count, edges)."""
    try:
        graphs = np.asarray(values.detach().cpu().double() if hasattr(values, "detach") else values, float)
    except (TypeError, ValueError):
        raise InputError(
            f"`{name}` must be an array of numbers, and this {type(values).__name__} is not one."
        ) from None
    edge_counts = [math.comb(ports, 2) for ports in range(MIN_PORTS, MAX_PORTS + 1)]
    if graphs.ndim != 2 or graphs.shape[1] not in edge_counts or len(graphs) < fewest:
        raise InputError(
            f"`{name}` has the shape {graphs.shape}. It needs {fewest} or more rows, each with a graph's upper "
            f"triangle: {', '.join(map(str, edge_counts[:3]))}, ... or {edge_counts[-1]} edges."
        )
    if not np.isfinite(graphs).all():
        raise InputError(f"`{name}` holds NaN or infinity.")
    return normalised(graphs).astype(np.float32, order="C")


def is_metric(graphs: np.ndarray) -> np.ndarray:
    """Whether each of the graphs (count, edges) obeys the triangle inequality, to `TOLERANCE` of its total."""
    sides = np.ascontiguousarray(graphs.T)
    slack = np.full(len(graphs), np.inf, graphs.dtype)
    for a, b, c in triangles(port_count(graphs)):
        np.minimum(slack, sides[c] - np.abs(sides[a] - sides[b]), out=slack)
        np.minimum(slack, sides[a] + sides[b] - sides[c], out=slack)
    return slack >= -TOLERANCE * sides.sum(axis=0)


def is_valid(graphs: np.ndarray) -> np.ndarray:
    """Whether each graph is a routing instance: metric, with every edge positive."""
    return is_metric(graphs) & (graphs.min(axis=1) > 0)


def relabelled(graphs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each graph with its ports in a random order."""
    ports = port_count(graphs)
    orders = rng.permuted(np.tile(np.arange(ports), (len(graphs), 1)), axis=1)
    first, second = np.triu_indices(ports, 1)
    return np.take_along_axis(graphs, edge_index(ports)[orders[:, first], orders[:, second]], axis=1)
