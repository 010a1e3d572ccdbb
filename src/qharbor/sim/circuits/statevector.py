"""The batched state-vector engine: a gate table's Z products over a batch of noise vectors, and their gradient."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from qharbor.sim.circuits import adjoint
from qharbor.sim.circuits.gates import MAX_QUBITS, GateTable
from qharbor.sim.circuits.givens import compile_table
from qharbor.sim.lanes import WIDTH, aligned_empty
from qharbor.sim.memory import StateMemory
from qharbor.sim.threads import THREADS, spread

_SECONDS_PER_PAIR = 0.5e-9
_FLOATS_AT_ONCE = 1 << 20

# upstream (batch, observables) -> the gradients of sum(upstream * values) for the weights and for the noise
Pullback = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def engine_memory(qubits: int) -> StateMemory:
    """One tile of complex64 states, and their probabilities and quotients in float64."""
    return StateMemory(qubits, bytes_per_amplitude=WIDTH * 32)


class Engine:
    """Runs one gate table in float32. Results do not depend on the number of threads.

    An observable is a tuple of wires, and stands for the product of Z on them.
    """

    def __init__(self, table: GateTable, observables: Sequence[tuple[int, ...]]) -> None:
        self.table = table
        self.observables = observables
        self._program = compile_table(table, observables)
        self._seconds_per_tile = _SECONDS_PER_PAIR * int(self._program.pairs.sum())

    def expect(
        self, weights: np.ndarray, noise: np.ndarray, shots: int | None = None, rng: np.random.Generator | None = None
    ) -> np.ndarray:
        """As `differentiate`, but the values alone, in working memory that does not grow with the batch."""
        return np.concatenate([self.differentiate(weights, part, shots, rng)[0] for part in self._in_parts(noise)])

    def differentiate(
        self, weights: np.ndarray, noise: np.ndarray, shots: int | None = None, rng: np.random.Generator | None = None
    ) -> tuple[np.ndarray, Pullback]:
        """The values (batch, observables) for noise (batch, noise_size), and the pullback of the exact values.

        With `shots`, all values of one noise vector are estimated from the same outcomes.
        """
        weights, noise = self._checked(weights, noise)
        states, values = self._forward(weights, noise)

        def pullback(upstream: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            upstream = np.array(upstream, np.float32, order="C").reshape(values.shape)
            tiles = len(states)
            by_tile = np.zeros((tiles, len(weights)), np.float32)
            by_noise = np.empty_like(noise)
            arguments = self._program, weights, noise, states, upstream, by_tile, by_noise
            spread(adjoint.backward, tiles, 2 * tiles * self._seconds_per_tile, *arguments)
            return by_tile.sum(axis=0), by_noise

        if shots is None:
            return values, pullback
        counts = np.random.default_rng(rng).multinomial(shots, self._probabilities(states, len(noise)))
        return counts.astype(np.float32) @ self._all_eigenvalues / np.float32(shots), pullback

    def sample(self, weights: np.ndarray, noise: np.ndarray, shots: int, rng: np.random.Generator) -> np.ndarray:
        """The observables' eigenvalues, +1 or -1, in each shot: int8 of shape (batch, shots, observables)."""
        samples = []
        for part in self._in_parts(noise):
            states, _ = self._forward(*self._checked(weights, part))
            for probabilities in self._probabilities(states, len(part)):
                entries = rng.choice(len(probabilities), shots, p=probabilities)
                samples.append(self._eigenvalues(entries).astype(np.int8))
        return np.stack(samples)

    def _in_parts(self, noise: np.ndarray) -> Iterator[np.ndarray]:
        tiles = THREADS if self.table.qubits <= MAX_QUBITS else 1
        rows = max(_FLOATS_AT_ONCE // self._program.size, WIDTH * tiles)
        return (noise[first : first + rows] for first in range(0, max(len(noise), 1), rows))

    def _checked(self, weights: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Float32 copies, since a pullback reads them after the caller may have changed its own."""
        weights = np.array(weights, np.float32)
        noise = np.array(noise, np.float32, order="C")
        if weights.shape != (self.table.parameters,) or noise.shape[1:] != (self.table.noise_size,):
            raise ValueError(
                f"The circuit takes weights ({self.table.parameters},) and noise (batch, {self.table.noise_size}), "
                f"not {weights.shape} and {noise.shape}."
            )
        return weights, noise

    def _forward(self, weights: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The final states (tiles, entries * lanes), and the exact values (batch, observables)."""
        tiles = -(-len(noise) // WIDTH)
        states = aligned_empty(tiles, self._program.size * WIDTH)
        values = np.empty((len(noise), len(self._program.masks)), np.float32)
        spread(adjoint.forward, tiles, tiles * self._seconds_per_tile, self._program, weights, noise, states, values)
        return states, values

    def _probabilities(self, states: np.ndarray, batch: int) -> np.ndarray:
        """(batch, entries)."""
        size = self._program.size
        amplitudes = states.reshape(-1, size, WIDTH).transpose(0, 2, 1).reshape(-1, size)[:batch]
        squares = np.square(amplitudes, dtype=np.float64)
        return squares / squares.sum(axis=1, keepdims=True)

    def _eigenvalues(self, entries: np.ndarray) -> np.ndarray:
        """(entries, observables)."""
        odd = np.bitwise_count(entries[:, None] & self._program.masks) % 2
        return np.where(odd, -self._program.signs, self._program.signs)

    @cached_property
    def _all_eigenvalues(self) -> np.ndarray:
        return self._eigenvalues(np.arange(self._program.size))
