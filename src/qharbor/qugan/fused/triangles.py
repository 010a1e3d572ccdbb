"""A layer that describes a graph by its triangles, whatever the order of its ports.

A triangle with sides a <= b <= c, in units of the graph's mean edge, has the shape

    (a + b - c,  c - b,  b - a,  1 / (NEAR + a / NEAR)):

its slack, how far it is from isosceles, and a magnified view of a short side. Without that last view, training may
put two ports of every graph on one spot. Unit u of the layer is the mean over the triangles of
relu(weights[u, :4] . shape + weights[u, 4]). Sixteen graphs run at once, one in each lane.
"""

from typing import Any

import numpy as np
from numba import njit

from qharbor.sim.lanes import WIDTH, lane_sum, load, splat, store, where_positive
from qharbor.sim.tiles import new_tile, read_tile, write_tile

NEAR = 0.2
UNIT_WEIGHTS = 5
_SHAPE = 4 * WIDTH  # the floats of one triangle in a tile of shapes


@njit(forceinline=True)
def _ordered(a: Any, b: Any) -> tuple[Any, Any]:
    return where_positive(a - b, b, a), where_positive(a - b, a, b)


@njit(cache=True)
def _describe(sides: np.ndarray, graphs: np.ndarray, tile: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For one tile of `graphs`, tiles of its edges, of each triangle's shape, and of each one's middle side."""
    edges = new_tile(graphs.shape[1])
    shapes = new_tile(4 * len(sides))
    middles = new_tile(len(sides))
    read_tile(graphs, tile * WIDTH, edges)
    for triangle in range(len(sides)):
        low, high = _ordered(load(edges, sides[triangle, 0] * WIDTH), load(edges, sides[triangle, 1] * WIDTH))
        middle, high = _ordered(high, load(edges, sides[triangle, 2] * WIDTH))
        low, middle = _ordered(low, middle)
        store(middles, triangle * WIDTH, middle)
        for column, value in enumerate((low + middle - high, high - middle, middle - low, NEAR / (NEAR**2 + low))):
            store(shapes, triangle * _SHAPE + column * WIDTH, value)
    return edges, shapes, middles


def initial_weights(units: int, sides: np.ndarray, graphs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Weights (units, 5) that put each unit's kink through a triangle of the first `WIDTH` graphs."""
    _, tile, _ = _describe(sides, graphs, 0)
    shapes = rng.choice(tile.reshape(-1, 4, WIDTH).transpose(0, 2, 1).reshape(-1, 4), units)
    directions = rng.normal(0, 0.5, shapes.shape)
    return np.column_stack([directions, -(directions * shapes).sum(axis=1)])


@njit(forceinline=True)
def _shape(shapes: np.ndarray, at: int) -> tuple[Any, Any, Any, Any]:
    return load(shapes, at), load(shapes, at + WIDTH), load(shapes, at + 2 * WIDTH), load(shapes, at + 3 * WIDTH)


@njit(forceinline=True)
def _unit(weights: np.ndarray, unit: int) -> tuple[Any, ...]:
    return weights[unit, 0], weights[unit, 1], weights[unit, 2], weights[unit, 3], weights[unit, 4]


@njit(forceinline=True)
def _response(row: Any, shape: Any) -> Any:
    return row[0] * shape[0] + (row[1] * shape[1] + (row[2] * shape[2] + (row[3] * shape[3] + row[4])))


@njit(forceinline=True)
def _added(totals: Any, factor: Any, values: Any) -> tuple[Any, Any, Any, Any]:
    a, b, c, d = totals
    return a + factor * values[0], b + factor * values[1], c + factor * values[2], d + factor * values[3]


@njit(cache=True, nogil=True)
def forward(start: int, stop: int, sides: np.ndarray, weights: np.ndarray, graphs: np.ndarray, units: Any) -> None:
    """For tiles `start` to `stop` of `graphs` (rows, edges), fill `units` (rows, units)."""
    means = new_tile(len(weights))
    for tile in range(start, stop):
        _, shapes, _ = _describe(sides, graphs, tile)
        for unit in range(len(weights)):
            row, total = _unit(weights, unit), splat(0)
            for at in range(0, len(shapes), _SHAPE):
                response = _response(row, _shape(shapes, at))
                total += where_positive(response, response, 0)
            store(means, unit * WIDTH, total * (1 / len(sides)))
        write_tile(units, tile * WIDTH, means)


@njit(cache=True, nogil=True)
def weight_gradients(
    start: int, stop: int, sides: np.ndarray, weights: np.ndarray, graphs: np.ndarray, slopes: Any, gradients: Any
) -> None:
    """From the loss's `slopes` (rows, units), fill each tile's share of `gradients` (tiles, units, 5)."""
    upstream, zero = new_tile(len(weights)), splat(0)
    for tile in range(start, stop):
        _, shapes, _ = _describe(sides, graphs, tile)
        read_tile(slopes, tile * WIDTH, upstream)
        for unit in range(len(weights)):
            row = _unit(weights, unit)
            totals = (zero, zero, zero, zero)
            count = zero
            for at in range(0, len(shapes), _SHAPE):
                shape = _shape(shapes, at)
                active = where_positive(_response(row, shape), 1, 0)
                totals, count = _added(totals, active, shape), count + active
            slope = load(upstream, unit * WIDTH) * (1 / len(sides))
            for column, total in enumerate((*totals, count)):
                gradients[tile, unit, column] = lane_sum(slope * total)


@njit(cache=True, nogil=True)
def graph_gradient(
    start: int, stop: int, sides: np.ndarray, weights: np.ndarray, graphs: np.ndarray, slopes: Any, gradient: Any
) -> None:
    """From the loss's `slopes` (rows, units), fill `gradient` (rows, edges)."""
    upstream, zero = new_tile(len(weights)), splat(0)
    for tile in range(start, stop):
        edges, shapes, middles = _describe(sides, graphs, tile)
        read_tile(slopes, tile * WIDTH, upstream)
        by_edge = new_tile(graphs.shape[1])
        for triangle in range(len(sides)):
            shape = _shape(shapes, triangle * _SHAPE)
            totals = (zero, zero, zero, zero)
            for unit in range(len(weights)):
                row = _unit(weights, unit)
                totals = _added(totals, where_positive(_response(row, shape), load(upstream, unit * WIDTH), 0), row)
            by_slack, by_upper, by_lower, by_near = totals
            by_low = by_slack - by_lower - by_near * shape[3] * shape[3] * (1 / NEAR)
            by_middle = by_slack - by_upper + by_lower
            by_high = by_upper - by_slack
            for side in range(3):
                at = sides[triangle, side] * WIDTH
                rank = load(edges, at) - load(middles, triangle * WIDTH)
                slope = where_positive(rank, by_high, where_positive(-rank, by_low, by_middle))
                store(by_edge, at, load(by_edge, at) + slope * (1 / len(sides)))
        write_tile(gradient, tile * WIDTH, by_edge)
