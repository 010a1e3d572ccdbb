"""A QAOA state on the CPU: one large state over all cores, or many small ones with a core each."""

from collections.abc import Callable
from typing import Self

import numpy as np
from numba import njit

from qharbor.sim.lanes import WIDTH, aligned_empty
from qharbor.sim.qaoa import passes
from qharbor.sim.threads import spread

FEWEST_NODES = 11
"""Three qubits within a tile and three across tiles. Smaller graphs are padded with isolated nodes."""
_TILE_BITS = 11
_PASS_SECONDS_PER_ROW = 1e-8


def layer_seconds(nodes: int) -> float:
    """Roughly one core's time for a layer."""
    return 6e-10 * 2 ** (max(nodes, FEWEST_NODES) - 1)


def _padded(weights: np.ndarray) -> np.ndarray:
    nodes = weights.shape[-1]
    padded = np.zeros(weights.shape[:-2] + (max(nodes, FEWEST_NODES),) * 2)
    padded[..., :nodes, :nodes] = weights
    return padded


@njit(cache=True, nogil=True)
def half_angles(weights: np.ndarray, gamma: float) -> np.ndarray:
    """gamma * weights / 2, less whole half-turns: taken off in float64, they cost the float32 kernels no precision."""
    angles = np.empty_like(weights)
    for u in range(len(weights)):
        for v in range(len(weights)):
            half_turns = gamma * weights[u, v] / (2 * np.pi)
            angles[u, v] = np.pi * (half_turns - np.rint(half_turns))
    return angles


class State:
    """The amplitudes for one graph, starting as |+>. E stands for sum over u < v of w_uv Z_u Z_v."""

    def __init__(self, nodes: int) -> None:
        row_bits = max(nodes, FEWEST_NODES) - 1 - passes.LANE_NODES
        across = max(3, -(-(row_bits - _TILE_BITS) // 3) * 3)
        self.tiles = 1 << across
        self.tile_rows = 1 << (row_bits - across)
        self.amplitudes = aligned_empty(1 << row_bits, passes.ROW)
        self._fresh = True

    def table(self) -> np.ndarray:
        return aligned_empty(self.tile_rows, WIDTH)

    def _over_tiles(self, kernel: Callable[..., None], count: int, *arguments: object) -> None:
        def share(first: int, last: int) -> None:
            kernel(first, last, self.amplitudes, self.table(), *arguments)

        spread(share, count, _PASS_SECONDS_PER_ROW * len(self.amplitudes))

    def layer(self, weights: np.ndarray, gamma: float, beta: float) -> None:
        angles = half_angles(_padded(weights), gamma)
        self._over_tiles(passes.layer_in_tiles, self.tiles // 2, angles, beta, self._fresh)
        seconds = _PASS_SECONDS_PER_ROW * len(self.amplitudes)
        spread(passes.mix_across_tiles, self.tile_rows, seconds, self.amplitudes, self.tile_rows, beta)
        self._fresh = False

    def mean(self, weights: np.ndarray) -> float:
        """<E>."""
        sums = np.empty((self.tiles, 2))
        self._over_tiles(passes.measure, self.tiles, _padded(weights), sums)
        energy, norm = sums.sum(axis=0)
        return energy / norm

    def weighed(self, weights: np.ndarray) -> Self:
        """E applied to a copy of this state."""
        other = type(self)(len(weights))
        self._over_tiles(passes.weigh, self.tiles, _padded(weights), other.amplitudes)
        other._fresh = False
        return other

    def overlaps(self, bra: Self, weights: np.ndarray) -> np.ndarray:
        """Im <bra|E|self> and Im <bra|sum of X|self>."""
        sums = np.empty((self.tiles, 2))
        self._over_tiles(passes.overlap, self.tiles, _padded(weights), bra.amplitudes, sums)
        return sums.sum(axis=0) / (len(self.amplitudes) * WIDTH)

    def draw(self, quantiles: np.ndarray) -> np.ndarray:
        """The cuts at some quantiles of the distribution; bit u of each is node u's side."""
        cuts = np.empty(len(quantiles), np.int64)
        passes.draw(self.amplitudes, quantiles, cuts)
        return cuts


@njit(cache=True, nogil=True)
def _run_small(
    state: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    gammas: np.ndarray,
    betas: np.ndarray,
    observables: np.ndarray,
    sums: np.ndarray,
    quantiles: np.ndarray,
    cuts: np.ndarray,
) -> None:
    """What `State` does, graph after graph, with no return to Python in between."""
    tiles = len(state) // len(table)
    for graph in range(len(weights)):
        for layer in range(gammas.shape[1]):
            angles = half_angles(weights[graph], gammas[graph, layer])
            beta = betas[graph, layer]
            passes.layer_in_tiles(passes.ZERO, tiles // 2, state, table, angles, beta, layer == 0)
            passes.mix_across_tiles(passes.ZERO, len(table), state, len(table), beta)
        if len(observables):
            passes.measure(passes.ZERO, tiles, state, table, observables[graph], sums[graph])
        passes.draw(state, quantiles[graph], cuts[graph])


def run_small(
    weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray, observables: np.ndarray, quantiles: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For a batch of graphs: `State.mean` of each observable (there may be none), and `State.draw`."""
    graphs, nodes = weights.shape[:2]
    weights, observables = _padded(weights), _padded(observables)
    means = np.empty(len(observables))
    cuts = np.empty(quantiles.shape, np.int64)

    def share(first: int, last: int) -> None:
        state, part = State(nodes), slice(first, last)
        sums = np.empty((len(means[part]), state.tiles, 2))
        circuits = weights[part], np.array(gammas[part], float, order="C"), np.array(betas[part], float, order="C")
        _run_small(state.amplitudes, state.table(), *circuits, observables[part], sums, quantiles[part], cuts[part])
        if len(sums):
            means[part] = np.divide(*sums.sum(axis=1).T)

    spread(share, graphs, gammas.size * layer_seconds(nodes))
    return means, cuts
