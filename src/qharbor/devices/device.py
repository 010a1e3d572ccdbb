"""The interface between everything that has circuits and everything that runs them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from qharbor.devices.catalogue import DeviceSpec
from qharbor.devices.circuit import Circuit, Observable, qaoa_circuit, table_circuit
from qharbor.devices.ledger import Ledger, Usage
from qharbor.errors import InputError

if TYPE_CHECKING:
    from qharbor.sim.circuits.statevector import Engine, Pullback


def _check_wires(circuit: Circuit, wire_lists: Iterable[tuple[int, ...]], what: str) -> None:
    if outside := set().union(*wire_lists).difference(range(circuit.qubits)):
        raise InputError(f"{what} is on wire {outside.pop()!r}, and the circuit has wires 0 to {circuit.qubits - 1}.")


class Device(ABC):
    """Runs circuits, and counts them in its ledger. `open_device` gives one by name.

    Each method is one call to the device, which on a QPU shares tasks among its circuits. A device implements `_sample`
    and `_exact`. The methods for a family of circuits come down to those two, unless the device has a faster way.

    >>> bell = Circuit(2, [Gate("Hadamard", (0,)), Gate("CNOT", (0, 1))])
    >>> [bits] = open_device("fast").sample([bell], shots=100, rng=np.random.default_rng(0))
    """

    def __init__(self, spec: DeviceSpec, *, noise: float = 0.0, ledger: Ledger | None = None) -> None:
        spec.check(noise=noise)
        self.spec = spec
        self.noise = noise
        self.ledger = ledger or Ledger()

    @property
    def usage(self) -> Usage:
        return self.ledger.total

    def sample(self, circuits: Sequence[Circuit], shots: int, rng: np.random.Generator) -> list[np.ndarray]:
        """For each circuit its measured bits: uint8 of shape (shots, qubits), with wire 0 in column 0."""
        if not circuits:
            return []
        self._check(circuits, shots)
        return self._sample(circuits, shots, rng)

    def expect(
        self,
        circuits: Sequence[Circuit],
        observables: Sequence[Observable],
        shots: int | None,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Expectations of products of Z, of shape (circuits, observables).

        Without `shots` they are exact. With them, all of a circuit's come from the same shots.
        """
        for circuit in circuits:
            _check_wires(circuit, observables, "An observable")
        means = np.empty((len(circuits), len(observables)))
        if shots is not None:
            for row, bits in enumerate(self.sample(circuits, shots, rng)):
                signs = 1 - 2 * bits.astype(np.int8)
                means[row] = [signs[:, list(wires)].prod(axis=1).mean() for wires in observables]
        elif circuits:
            self._check(circuits, None)
            means[:] = self._exact(circuits, observables)
        return means

    def sample_qaoa(
        self, weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Measured cuts (graphs, shots) of weights (graphs, nodes, nodes) at angles (graphs, layers).

        A cut is an int64 whose bit u is the side of node u.
        """
        bits = self.sample(list(map(qaoa_circuit, weights, gammas, betas)), shots, rng)
        return np.stack(bits) @ (1 << np.arange(weights.shape[1]))

    def expect_qaoa(
        self,
        weights: np.ndarray,
        gammas: np.ndarray,
        betas: np.ndarray,
        measured_weights: np.ndarray,
        shots: int | None,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Each circuit's expected cut (graphs,) of the graph in `measured_weights`, which may differ from its own."""
        first, second = np.triu_indices(weights.shape[1], 1)
        pairs = list(zip(first.tolist(), second.tolist(), strict=True))
        correlations = self.expect(list(map(qaoa_circuit, weights, gammas, betas)), pairs, shots, rng)
        return (measured_weights[:, first, second] * (1 - correlations)).sum(axis=1) / 2

    def expect_table(
        self, engine: "Engine", weights: np.ndarray, noise: np.ndarray, shots: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        """The engine's observables (batch, observables) after its gate table, for noise (batch, noise_size)."""
        circuits = [table_circuit(engine.table, angles) for angles in engine.table.angles(weights, noise).tolist()]
        return self.expect(circuits, engine.observables, shots, rng).astype(np.float32)

    def differentiate_table(
        self, engine: "Engine", weights: np.ndarray, noise: np.ndarray, shots: int | None, rng: np.random.Generator
    ) -> tuple[np.ndarray, "Pullback"]:
        """`expect_table`, and the pullback of the exact values, which the engine simulates at no cost."""
        _, pullback = engine.differentiate(weights, noise)
        return self.expect_table(engine, weights, noise, shots, rng), pullback

    def _check(self, circuits: Sequence[Circuit], shots: int | None) -> None:
        for circuit in circuits:
            _check_wires(circuit, (gate.wires for gate in circuit.gates), "A gate")
        self.spec.check(qubits=max(circuit.qubits for circuit in circuits), shots=shots)

    @abstractmethod
    def _sample(self, circuits: Sequence[Circuit], shots: int, rng: np.random.Generator) -> list[np.ndarray]: ...

    @abstractmethod
    def _exact(self, circuits: Sequence[Circuit], observables: Sequence[Observable]) -> np.ndarray: ...
