"""The `fast` device: qharbor's own simulators. Each family of circuits goes to the kernel that was made for it."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np

from qharbor.devices.circuit import Circuit, Gate, Observable
from qharbor.devices.device import Device
from qharbor.devices.ledger import Usage
from qharbor.errors import InputError
from qharbor.sim.circuits.gates import FIXED_GATE_WIRES, ROTATIONS, angle_table
from qharbor.sim.circuits.statevector import Engine, Pullback, engine_memory
from qharbor.sim.qaoa import simulator as qaoa

_NO_WEIGHTS = np.empty(0)

Structure = tuple[int, tuple[tuple[str, tuple[int, ...]], ...]]
"""A circuit apart from its angles: the qubits, and each gate's name and wires."""


class FastDevice(Device):
    def sample_qaoa(
        self, weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray, shots: int, rng: np.random.Generator
    ) -> np.ndarray:
        self._count(len(weights), shots)
        return qaoa.sample(weights, gammas, betas, shots, rng)

    def expect_qaoa(
        self,
        weights: np.ndarray,
        gammas: np.ndarray,
        betas: np.ndarray,
        measured_weights: np.ndarray,
        shots: int | None,
        rng: np.random.Generator,
    ) -> np.ndarray:
        if shots is not None:
            return super().expect_qaoa(weights, gammas, betas, measured_weights, shots, rng)
        self._count(len(weights), None)
        return qaoa.energies(weights, gammas, betas, measured_weights)

    def expect_table(
        self, engine: Engine, weights: np.ndarray, noise: np.ndarray, shots: int | None, rng: np.random.Generator
    ) -> np.ndarray:
        self._count(len(noise), shots)
        return engine.expect(weights, noise, shots, rng)

    def differentiate_table(
        self, engine: Engine, weights: np.ndarray, noise: np.ndarray, shots: int | None, rng: np.random.Generator
    ) -> tuple[np.ndarray, Pullback]:
        self._count(len(noise), shots)
        return engine.differentiate(weights, noise, shots, rng)

    def _sample(self, circuits: Sequence[Circuit], shots: int, rng: np.random.Generator) -> list[np.ndarray]:
        samples: list[np.ndarray] = []
        for structure, angles in self._batches(circuits, shots):
            each_wire = tuple((wire,) for wire in range(structure[0]))
            signs = _engine(structure, each_wire).sample(_NO_WEIGHTS, angles, shots, rng)
            samples.extend((signs < 0).astype(np.uint8))
        return samples

    def _exact(self, circuits: Sequence[Circuit], observables: Sequence[Observable]) -> np.ndarray:
        products = tuple(map(tuple, observables))
        batches = self._batches(circuits, None)
        return np.concatenate(
            [_engine(structure, products).expect(_NO_WEIGHTS, angles) for structure, angles in batches]
        )

    def _batches(self, circuits: Sequence[Circuit], shots: int | None) -> Iterator[tuple[Structure, np.ndarray]]:
        """Each run of circuits that share a structure, with their angles (circuits, gates)."""
        for structure, alike in groupby(map(_in_engine_gates, circuits), _structure):
            self.ledger.check_deadline()
            angles = np.array([[sum(gate.angles) for gate in circuit.gates] for circuit in alike])
            self._count(len(angles), shots)
            yield structure, angles

    def _count(self, circuits: int, shots: int | None) -> None:
        self.ledger.count(Usage(circuits=circuits, shots=circuits * (shots or 0)))


def _in_engine_gates(circuit: Circuit) -> Circuit:
    return Circuit(circuit.qubits, [part for gate in circuit.gates for part in _engine_gates(gate)])


def _engine_gates(gate: Gate) -> list[Gate]:
    if gate.name in (ROTATIONS if gate.angles else FIXED_GATE_WIRES) and len(gate.angles) <= 1:
        return [gate]
    from qharbor.devices.tracing import decompose

    return decompose(gate)


def _structure(circuit: Circuit) -> Structure:
    return circuit.qubits, tuple((gate.name, tuple(map(int, gate.wires))) for gate in circuit.gates)


@lru_cache(maxsize=64)
def _engine(structure: Structure, observables: tuple[Observable, ...]) -> Engine:
    qubits, gates = structure
    engine_memory(qubits).check()
    try:
        return Engine(angle_table(qubits, gates), observables)
    except ValueError as error:
        raise InputError(f"{error}.") from None
