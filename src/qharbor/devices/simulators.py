"""Local simulators, through PennyLane: its own, and Braket's by way of the plugin."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pennylane as qml

from qharbor.devices.catalogue import DeviceSpec
from qharbor.devices.circuit import Circuit, Gate, Observable
from qharbor.devices.device import Device
from qharbor.devices.ledger import Ledger, Usage
from qharbor.errors import InputError


def operation(gate: Gate) -> Any:
    """A gate as a PennyLane operation."""
    try:
        return getattr(qml, gate.name)(*map(float, gate.angles), wires=[int(wire) for wire in gate.wires])
    except (AttributeError, TypeError, ValueError, qml.wires.WireError) as error:
        raise InputError(f"{gate} is no gate of PennyLane's: {error}") from None


def operations(circuit: Circuit, noise: float = 0.0) -> Iterator[Any]:
    """A circuit as PennyLane operations, with depolarising noise on each wire that a gate touches."""
    for gate in circuit.gates:
        yield operation(gate)
        if noise:
            yield from (qml.DepolarizingChannel(noise, wires=int(wire)) for wire in gate.wires)
    # Braket leaves out the qubits that no gate names.
    idle = set(range(circuit.qubits)).difference(*(gate.wires for gate in circuit.gates))
    yield from (qml.RZ(0.0, wires=wire) for wire in sorted(idle))


class PennyLaneDevice(Device):
    def __init__(self, spec: DeviceSpec, *, noise: float = 0.0, ledger: Ledger | None = None) -> None:
        super().__init__(spec, noise=noise, ledger=ledger)
        self._braket: dict[int, Any] = {}

    def _sample(self, circuits: Sequence[Circuit], shots: int, rng: np.random.Generator) -> list[np.ndarray]:
        samples = []
        for circuit in circuits:
            wires, seed = range(circuit.qubits), int(rng.integers(2**31))
            if self.spec.kind == "braket":  # the plugin samples observables only, all from the same shots
                signs = self._execute(circuit, [qml.sample(qml.Z(wire)) for wire in wires], shots, seed)
                bits = np.transpose(signs) < 0
            else:
                [bits] = self._execute(circuit, [qml.sample(wires=wires)], shots, seed)
            samples.append(np.reshape(bits, (shots, circuit.qubits)).astype(np.uint8))
        return samples

    def _exact(self, circuits: Sequence[Circuit], observables: Sequence[Observable]) -> np.ndarray:
        products = [qml.prod(*(qml.Z(int(wire)) for wire in wires)) for wires in observables]
        measurements = [qml.expval(product) for product in products]
        return np.array([self._execute(circuit, measurements, None, 0) for circuit in circuits], dtype=float)

    def _execute(self, circuit: Circuit, measurements: list[Any], shots: int | None, seed: int) -> Sequence[Any]:
        self.ledger.check_deadline()
        tape = qml.tape.QuantumScript(list(operations(circuit, self.noise)), measurements, shots=shots)
        [result] = qml.execute([tape], self._device(circuit.qubits, seed), diff_method=None)
        self.ledger.count(Usage(circuits=1, shots=shots or 0))
        return result if len(measurements) > 1 else [result]

    def _device(self, qubits: int, seed: int) -> Any:
        if self.spec.kind == "pennylane":
            return qml.device(self.spec.name, wires=qubits, seed=seed)
        # Braket's simulator takes no seed.
        if qubits not in self._braket:
            backend = "braket_dm" if self.spec.noisy else "braket_sv"
            self._braket[qubits] = qml.device("braket.local.qubit", wires=qubits, backend=backend)
        return self._braket[qubits]
