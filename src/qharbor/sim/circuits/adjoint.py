"""The state-vector kernels: expectation values of a compiled circuit over a batch, and their adjoint gradient.

Sixteen samples run at once, one in each lane: entry n of their states is the 16 floats at `state[n * WIDTH]`.
`givens.py` says why a circuit is only plane rotations of a real vector. All Z products come from one Walsh-Hadamard
transform of the squared entries.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros

from qharbor.sim.circuits.givens import Program
from qharbor.sim.lanes import WIDTH, lane_sum, load, sincos, splat, store
from qharbor.sim.tiles import new_tile, read_tile, write_tile


@njit(cache=True)
def _angles(program: Program, weights: np.ndarray, noise: np.ndarray, first: int) -> tuple[Any, Any]:
    """Tiles of the noise, with a last column of ones, and of each rotation's angle."""
    inputs = new_tile(noise.shape[1] + 1)
    angles = new_tile(len(program.pairs))
    read_tile(noise, first, inputs)
    store(inputs, noise.shape[1] * WIDTH, splat(1))
    terms = program.terms
    for term in range(len(terms)):
        at = terms[term, 0] * WIDTH
        weight = terms[term, 1]
        column = terms[term, 2] * WIDTH
        factor = program.coefficients[term] * (weights[weight] if weight < len(weights) else 1)
        store(angles, at, load(angles, at) + factor * load(inputs, column))
    return inputs, angles


@njit(forceinline=True)
def _turn(vector: np.ndarray, low: int, high: int, sine: Any, cosine: Any) -> tuple[Any, Any]:
    """Rotate one pair of entries, and return what they were."""
    a, b = load(vector, low), load(vector, high)
    store(vector, low, cosine * a - sine * b)
    store(vector, high, cosine * b + sine * a)
    return a, b


@njit(forceinline=True)
def _step(steps: Any, rotation: int, pair: int) -> int:
    """What takes a pair's first entry to the next pair's. An unsigned index spares the test for a negative one."""
    return steps[rotation, np.uint64(trailing_zeros(pair + 1))]  # type: ignore[call-arg]


@njit(cache=True)
def _walsh_hadamard(vector: np.ndarray) -> None:
    """vector[m] becomes the sum over n of (-1)^popcount(m & n) vector[n]."""
    stride = WIDTH
    while stride < len(vector):
        for pair in range(0, len(vector) // 2, WIDTH):
            low = pair + (pair & -stride)
            a, b = load(vector, low), load(vector, low + stride)
            store(vector, low, a + b)
            store(vector, low + stride, a - b)
        stride *= 2


@njit(cache=True, nogil=True)
def forward(
    start: int, stop: int, program: Program, weights: np.ndarray, noise: np.ndarray, states: Any, values: Any
) -> None:
    """For tiles `start` to `stop`, fill the final `states` (tiles, size * WIDTH) and `values` (batch, observables)."""
    length, steps = program.size * WIDTH, program.steps
    spectrum = new_tile(program.size)
    read = new_tile(len(program.masks))
    for tile in range(start, stop):
        first, state = tile * WIDTH, states[tile]
        _, angles = _angles(program, weights, noise, first)
        for at in range(0, length, WIDTH):
            store(state, at, splat(1 if at == 0 else 0))
        for rotation in range(len(program.pairs)):
            sine, cosine = sincos(load(angles, rotation * WIDTH))
            entry, flip = 0, program.flips[rotation]
            for pair in range(program.pairs[rotation]):
                _turn(state, entry * WIDTH, (entry ^ flip) * WIDTH, sine, cosine)
                entry ^= _step(steps, rotation, pair)
        for at in range(0, length, WIDTH):
            store(spectrum, at, load(state, at) * load(state, at))
        _walsh_hadamard(spectrum)
        for observable in range(len(program.masks)):
            value = load(spectrum, program.masks[observable] * WIDTH) / load(spectrum, 0)  # undoes the norm's drift
            store(read, observable * WIDTH, program.signs[observable] * value)
        write_tile(values, first, read)


@njit(cache=True, nogil=True)
def backward(
    start: int,
    stop: int,
    program: Program,
    weights: np.ndarray,
    noise: np.ndarray,
    states: np.ndarray,
    upstream: np.ndarray,
    weight_gradients: np.ndarray,
    noise_gradient: np.ndarray,
) -> None:
    """Differentiate sum(upstream * values): into each tile's row of `weight_gradients`, and `noise_gradient`.

    With H the sum of the observables weighted by `upstream`, the state psi and the adjoint 2 H psi are turned back
    through the circuit together. A rotation's derivative is the sum over its pairs of their cross product.
    """
    length = program.size * WIDTH
    steps = program.steps
    terms = program.terms
    state = new_tile(program.size)
    read = new_tile(len(program.masks))
    for tile in range(start, stop):
        first = tile * WIDTH
        inputs, angles = _angles(program, weights, noise, first)
        adjoint = new_tile(program.size)
        input_slopes = new_tile(noise.shape[1] + 1)
        read_tile(upstream, first, read)
        for observable in range(len(program.masks)):
            at = program.masks[observable] * WIDTH
            store(adjoint, at, load(adjoint, at) + 2 * program.signs[observable] * load(read, observable * WIDTH))
        _walsh_hadamard(adjoint)
        for at in range(0, length, WIDTH):
            store(state, at, load(states, tile * length + at))
            store(adjoint, at, load(adjoint, at) * load(state, at))
        for rotation in range(len(program.pairs) - 1, -1, -1):
            sine, cosine = sincos(-load(angles, rotation * WIDTH))
            entry = 0
            flip = program.flips[rotation]
            slope = splat(0)
            for pair in range(program.pairs[rotation]):
                a, b = _turn(state, entry * WIDTH, (entry ^ flip) * WIDTH, sine, cosine)
                c, d = _turn(adjoint, entry * WIDTH, (entry ^ flip) * WIDTH, sine, cosine)
                slope += a * d - b * c
                entry ^= _step(steps, rotation, pair)
            store(angles, rotation * WIDTH, slope)  # this angle is not needed again
        for term in range(len(terms)):
            weight, column = terms[term, 1], terms[term, 2] * WIDTH
            slope = program.coefficients[term] * load(angles, terms[term, 0] * WIDTH)
            if weight < len(weights):
                weight_gradients[tile, weight] += lane_sum(slope * load(inputs, column))
                slope *= weights[weight]
            store(input_slopes, column, load(input_slopes, column) + slope)
        write_tile(noise_gradient, first, input_slopes)
