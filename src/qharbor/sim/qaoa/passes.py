"""The passes over memory that make up a QAOA simulation.

Mathematics. With spins s = 1 - 2 bit, the cut is C = (sum of weights - E) / 2, where E = sum over u < v of
w_uv s_u s_v. A layer is exp(i gamma E / 2), then exp(-i beta X) = cos(beta) (1 - i tan(beta) X) on every qubit. The
cosines are folded into the phase, which leaves one multiply-add for each real number and qubit.

Layout. A cut and its complement have the same amplitude, so the last node's bit is held at 0, and X on that node
reverses the array. Bit u of an amplitude's index is node u. `state` is (rows, 32) float32: the real and then the
imaginary parts of 16 amplitudes. So nodes 0-3 pick a lane, the next ones a row of a tile that fits in the cache, and
the others the tile. The mean squared amplitude is 1. E is never stored, but rebuilt for each tile in `table`, which is
(rows of a tile, 16).
"""

import math
from typing import Any

import numpy as np
from numba import njit

from qharbor.sim.lanes import WIDTH, lane_sum, load, sincos, splat, store, swap, where_positive

ROW = 2 * WIDTH
LANE_NODES = 4
ZERO: Any = np.intp(0)
"""As an argument, a literal 0 would make Numba compile the function a second time."""
_LANE_BITS = (np.arange(WIDTH) >> np.arange(LANE_NODES)[:, None] & 1).astype(np.float32)


@njit(forceinline=True)
def _bits(count: int) -> int:
    """log2 of a power of two."""
    bits = 0
    while count >> bits > 1:
        bits += 1
    return bits


@njit(cache=True)
def _fill_table(weights: np.ndarray, tile: int, table: np.ndarray) -> None:
    """E of every amplitude in a tile, by doubling: rows with node u flipped are the rows so far plus a linear term."""
    row_nodes = LANE_NODES + _bits(len(table))
    index = tile << row_nodes
    first_row = splat(0)
    for u in range(len(weights)):
        later = 0.0
        for v in range(max(u + 1, LANE_NODES), len(weights)):
            later += weights[u, v] * (1 - 2 * (index >> v & 1))
        field = splat(later)
        for v in range(u + 1, LANE_NODES):
            field += weights[u, v] * (1 - 2 * load(_LANE_BITS, v * WIDTH))
        first_row += field * (1 - 2 * (load(_LANE_BITS, u * WIDTH) if u < LANE_NODES else splat(index >> u & 1)))
    store(table, 0, first_row)

    for u in range(LANE_NODES, row_nodes):
        rest = 0.0
        for v in range(len(weights)):
            rest += weights[u, v] * (1 - 2 * (index >> v & 1))
        change = splat(-2 * rest)
        for v in range(LANE_NODES):
            change += 4 * weights[u, v] * load(_LANE_BITS, v * WIDTH)
        done = 1 << u
        store(table, done, change)
        for v in range(LANE_NODES, u):
            step = splat(4 * weights[u, v])
            for at in range(done, done + (1 << v), WIDTH):
                store(table, at + (1 << v), load(table, at) + step)
        for at in range(0, done, WIDTH):
            store(table, done + at, load(table, done + at) + load(table, at))


@njit(forceinline=True)
def _tangent(beta: float) -> float:
    """tan(beta), at most 1: a turn by pi / 2 flips every qubit, which leaves these states as they are."""
    return math.tan(beta - math.pi / 2 * np.rint(beta * 2 / math.pi))


@njit(forceinline=True)
def _turn(real: Any, imaginary: Any, tangent: Any) -> tuple[Any, Any]:
    """1 - i t X couples the real part of an amplitude with the imaginary part of its partner, and with nothing else."""
    return real + tangent * imaginary, imaginary - tangent * real


@njit(cache=True)
def _mix_rows(state: np.ndarray, start: int, low: int, high: int, first: int, last: int, tangent: float) -> None:
    """Mix row bits `low` to `high` - 1, three in a pass, in columns `first` to `last` - 1 of the rows from `start`."""
    for bit in range(low, high, 3):
        base = min(bit, high - 3)  # a short last pass reaches back, with a tangent of 0 on the bits that are done
        tangents = splat(tangent * (base == bit)), splat(tangent * (base + 1 >= bit)), splat(tangent)
        step = ROW << base
        for block in range(start * ROW, (start + (1 << high)) * ROW, 8 * step):
            for offset in range(block, block + step, ROW << low):
                for at in range(offset + first * ROW, offset + last * ROW, ROW):
                    _mix_eight(state, at, at + WIDTH, step, tangents[0], tangents[1], tangents[2])
                    _mix_eight(state, at + WIDTH, at, step, -tangents[0], -tangents[1], -tangents[2])


@njit(forceinline=True)
def _mix_eight(state: np.ndarray, even: int, odd: int, step: int, t0: Any, t1: Any, t2: Any) -> None:
    """Three qubits on eight rows: one part of the rows whose number has even parity, and the other part of the rest."""
    v0, v1 = _turn(load(state, even), load(state, odd + step), t0)
    v3, v2 = _turn(load(state, even + 3 * step), load(state, odd + 2 * step), t0)
    v5, v4 = _turn(load(state, even + 5 * step), load(state, odd + 4 * step), t0)
    v6, v7 = _turn(load(state, even + 6 * step), load(state, odd + 7 * step), t0)
    (v0, v2), (v3, v1), (v6, v4), (v5, v7) = _turn(v0, v2, t1), _turn(v3, v1, t1), _turn(v6, v4, t1), _turn(v5, v7, t1)
    (v0, v4), (v5, v1), (v6, v2), (v3, v7) = _turn(v0, v4, t2), _turn(v5, v1, t2), _turn(v6, v2, t2), _turn(v3, v7, t2)
    store(state, even, v0)
    store(state, odd + step, v1)
    store(state, odd + 2 * step, v2)
    store(state, even + 3 * step, v3)
    store(state, odd + 4 * step, v4)
    store(state, even + 5 * step, v5)
    store(state, even + 6 * step, v6)
    store(state, odd + 7 * step, v7)


@njit(cache=True, nogil=True)
def layer_in_tiles(
    first: int, last: int, state: np.ndarray, table: np.ndarray, angles: np.ndarray, beta: float, fresh: bool
) -> None:
    """The phase, and the mixer on all qubits but those that pick a tile, for some pairs of mirrored tiles.

    `angles` is gamma * weights / 2. A `fresh` state is taken to be |+>, and is not read.
    """
    rows, tangent = len(table), _tangent(beta)
    t, scale = splat(tangent), splat((1 + tangent * tangent) ** (-len(angles) / 2))
    for pair in range(first, last):
        for tile in (pair, len(state) // rows - 1 - pair):
            _fill_table(angles, tile, table)
            for row in range(rows):
                at = (tile * rows + row) * ROW
                im, re = sincos(load(table, row * WIDTH))
                if not fresh:
                    old_re, old_im = load(state, at), load(state, at + WIDTH)
                    re, im = re * old_re - im * old_im, re * old_im + im * old_re
                re, im = scale * re, scale * im
                re, im = re + t * swap(im, 1), im - t * swap(re, 1)
                re, im = re + t * swap(im, 2), im - t * swap(re, 2)
                re, im = re + t * swap(im, 4), im - t * swap(re, 4)
                store(state, at, re + t * swap(im, 8))
                store(state, at + WIDTH, im - t * swap(re, 8))
            _mix_rows(state, tile * rows, ZERO, _bits(rows), ZERO, ZERO + 1, tangent)
        for at in range(pair * rows * ROW, (pair + 1) * rows * ROW, ROW):
            mirror = state.size - ROW - at
            for real, imaginary in ((at, mirror + WIDTH), (mirror, at + WIDTH)):
                re, im = _turn(load(state, real), swap(load(state, imaginary), 15), t)
                store(state, real, re)
                store(state, imaginary, swap(im, 15))


@njit(cache=True, nogil=True)
def mix_across_tiles(first: int, last: int, state: np.ndarray, tile_rows: int, beta: float) -> None:
    """The rest of the layer: the mixer on the qubits that pick a tile, for some rows of every tile."""
    _mix_rows(state, ZERO, _bits(tile_rows), _bits(len(state)), first, last, _tangent(beta))


@njit(forceinline=True)
def _probabilities(state: np.ndarray, row: int) -> Any:
    re, im = load(state, row * ROW), load(state, row * ROW + WIDTH)
    return re * re + im * im


@njit(cache=True, nogil=True)
def measure(first: int, last: int, state: np.ndarray, table: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """sums[tile] = (<psi|E|psi>, <psi|psi>) within the tile. Tiles are added in float64."""
    for tile in range(first, last):
        _fill_table(weights, tile, table)
        energy = norm = splat(0)
        for row in range(len(table)):
            probability = _probabilities(state, tile * len(table) + row)
            energy += probability * load(table, row * WIDTH)
            norm += probability
        sums[tile, 0], sums[tile, 1] = lane_sum(energy), lane_sum(norm)


@njit(cache=True, nogil=True)
def weigh(first: int, last: int, state: np.ndarray, table: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    """out = E psi."""
    for tile in range(first, last):
        _fill_table(weights, tile, table)
        for row in range(len(table)):
            at, energy = (tile * len(table) + row) * ROW, load(table, row * WIDTH)
            store(out, at, energy * load(state, at))
            store(out, at + WIDTH, energy * load(state, at + WIDTH))


@njit(cache=True, nogil=True)
def overlap(
    first: int, last: int, state: np.ndarray, table: np.ndarray, weights: np.ndarray, bra: np.ndarray, sums: np.ndarray
) -> None:
    """sums[tile] = (Im <bra|E|psi>, Im <bra|sum of X|psi>) within the tile."""
    for tile in range(first, last):
        _fill_table(weights, tile, table)
        phase = mixer = splat(0)
        for row in range(len(table)):
            at = (tile * len(table) + row) * ROW
            re, im = load(state, at), load(state, at + WIDTH)
            mirror = state.size - ROW - at
            flipped_re = swap(re, 1) + swap(re, 2) + swap(re, 4) + swap(re, 8) + swap(load(state, mirror), 15)
            flipped_im = swap(im, 1) + swap(im, 2) + swap(im, 4) + swap(im, 8) + swap(load(state, mirror + WIDTH), 15)
            step = ROW
            while step < state.size:
                flipped_re += load(state, at ^ step)
                flipped_im += load(state, (at ^ step) + WIDTH)
                step *= 2
            bra_re, bra_im = load(bra, at), load(bra, at + WIDTH)
            phase += (bra_re * im - bra_im * re) * load(table, row * WIDTH)
            mixer += bra_re * flipped_im - bra_im * flipped_re
        sums[tile, 0], sums[tile, 1] = lane_sum(phase), lane_sum(mixer)


@njit(cache=True, nogil=True)
def draw(state: np.ndarray, quantiles: np.ndarray, indices: np.ndarray) -> None:
    """The index at each quantile of the state's distribution: its row by bisection, then its lane by a prefix sum.

    The bisections advance together and have no branch, so the processor overlaps them.
    """
    before, total = np.empty(len(state)), 0.0
    for row in range(len(state) if len(quantiles) else 0):
        before[row] = total
        total += lane_sum(_probabilities(state, row))
    indices[:] = 0
    for bit in range(_bits(len(state)) - 1, -1, -1):
        for shot in range(len(quantiles)):
            indices[shot] += np.int64(before[np.uint64(indices[shot] + (1 << bit))] <= quantiles[shot] * total) << bit
    for shot in range(len(quantiles)):
        row = indices[shot]
        running = block = _probabilities(state, row)
        running, block = running + swap(block, 1) * load(_LANE_BITS, 0 * WIDTH), block + swap(block, 1)
        running, block = running + swap(block, 2) * load(_LANE_BITS, 1 * WIDTH), block + swap(block, 2)
        running, block = running + swap(block, 4) * load(_LANE_BITS, 2 * WIDTH), block + swap(block, 4)
        running += swap(block, 8) * load(_LANE_BITS, 3 * WIDTH)
        passed = int(lane_sum(where_positive(running - (quantiles[shot] * total - before[row]), 0, 1)))
        indices[shot] = row * WIDTH + min(passed, WIDTH - 1)  # rounding can leave a target just past the end
