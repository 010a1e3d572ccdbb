"""The batched state-vector engine: a gate table's Z products over a batch of noise vectors, and their gradient."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from qharbor.sim import adjoint
from qharbor.sim.gates import GateTable
from qharbor.sim.givens import compile_table
from qharbor.sim.lanes import WIDTH, aligned_empty
from qharbor.sim.threads import THREADS, spread

_SECONDS_PER_PAIR = 0.5e-9
_FLOATS_AT_ONCE = 1 << 20

# upstream (batch, observables) -> the gradients of sum(upstream * values) for the weights and for the noise
Pullback = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


class Engine:
    """Runs one gate table in float32. Results do not depend on the number of threads.

    An observable is a tuple of wires, and stands for the product of Z on them.
    """

    def __init__(self, table: GateTable, observables: Sequence[Sequence[int]]) -> None:
        self._table = table
        self._program = compile_table(table, observables)
        self._seconds_per_tile = _SECONDS_PER_PAIR * int(self._program.pairs.sum())

    def expect(
        self, weights: np.ndarray, noise: np.ndarray, shots: int | None = None, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """As `differentiate`, but the values alone, in working memory that does not grow with the batch."""
        rows = max(_FLOATS_AT_ONCE // self._program.size, WIDTH * THREADS)
        parts = (noise[first : first + rows] for first in range(0, max(len(noise), 1), rows))
        return np.concatenate([self.differentiate(weights, part, shots, rng)[0] for part in parts])

    def differentiate(
        self, weights: np.ndarray, noise: np.ndarray, shots: int | None = None, rng: np.random.Generator | None = None
    ) -> tuple[np.ndarray, Pullback]:
        """The values (batch, observables) for noise (batch, noise_size), and the pullback of the exact values.

        With `shots`, all values of one noise vector are estimated from the same outcomes.
        """
        program, table = self._program, self._table
        weights, noise = np.array(weights, np.float32), np.array(noise, np.float32, order="C")
        if weights.shape != (table.parameters,) or noise.shape[1:] != (table.noise_size,):
            raise ValueError(
                f"The circuit takes weights ({table.parameters},) and noise (batch, {table.noise_size}), "
                f"not {weights.shape} and {noise.shape}."
            )
        tiles = -(-len(noise) // WIDTH)
        seconds = tiles * self._seconds_per_tile
        states = aligned_empty(tiles, program.size * WIDTH)
        values = np.empty((len(noise), len(program.masks)), np.float32)
        spread(adjoint.forward, tiles, seconds, program, weights, noise, states, values)

        def pullback(upstream: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            upstream = np.array(upstream, np.float32, order="C").reshape(values.shape)
            by_tile, by_noise = np.zeros((tiles, len(weights)), np.float32), np.empty_like(noise)
            spread(adjoint.backward, tiles, 2 * seconds, program, weights, noise, states, upstream, by_tile, by_noise)
            return by_tile.sum(axis=0), by_noise

        return values if shots is None else self._sampled(states, len(noise), shots, rng), pullback

    def _sampled(self, states: np.ndarray, batch: int, shots: int, rng: np.random.Generator | None) -> np.ndarray:
        size = self._program.size
        amplitudes = states.reshape(-1, size, WIDTH).transpose(0, 2, 1).reshape(-1, size)[:batch]
        chances = np.square(amplitudes, dtype=np.float64)
        counts = np.random.default_rng(rng).multinomial(shots, chances / chances.sum(axis=1, keepdims=True))
        return counts.astype(np.float32) @ self._eigenvalues / np.float32(shots)

    @cached_property
    def _eigenvalues(self) -> np.ndarray:
        """(entries, observables)."""
        odd = np.bitwise_count(np.arange(self._program.size)[:, None] & self._program.masks) % 2
        return np.where(odd, -self._program.signs, self._program.signs)
