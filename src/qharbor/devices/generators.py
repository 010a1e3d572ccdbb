"""A generator circuit on any device: its Z products over a batch of noise vectors, and their gradient."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from qharbor.devices import gradients
from qharbor.devices.device import Circuit, Device, Gate, Observable
from qharbor.sim.gates import ABSENT, ROTATIONS, GateTable, TableGate, Term
from qharbor.sim.statevector import Engine

Pullback = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]
"""upstream -> the gradients of sum(upstream * values) for the weights and, where it is free, for the noise."""


class DeviceCircuit:
    """Each use is one call of the device, with one circuit for each noise vector. A pullback may make one more."""

    def __init__(
        self,
        table: GateTable,
        observables: Sequence[Observable],
        device: Device,
        shots: int | None = None,
        gradient: gradients.Method = "simulator",
    ) -> None:
        self._table, self._observables = table, observables
        self._device, self._shots, self._gradient = device, shots, gradient
        self._engine = Engine(table, observables)

    def expect(self, weights: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The values (batch, observables) for noise (batch, noise_size)."""
        if not self._device.spec.fast:
            return self._measure(self._table.angles(weights, noise), rng)
        self._device.tally(len(noise), self._shots)
        return self._engine.expect(weights, noise, self._shots, rng)

    def differentiate(
        self, weights: np.ndarray, noise: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, Pullback]:
        """The device's values, and their pullback by the chosen method."""
        if self._gradient != "simulator":
            return self.expect(weights, noise, rng), lambda upstream: self._on_device(weights, noise, upstream, rng)
        if self._device.spec.fast:
            self._device.tally(len(noise), self._shots)
            return self._engine.differentiate(weights, noise, self._shots, rng)
        return self.expect(weights, noise, rng), self._engine.differentiate(weights, noise)[1]

    def _on_device(
        self, weights: np.ndarray, noise: np.ndarray, upstream: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, None]:
        table, angles = self._table, self._table.angles(weights, noise)
        if self._gradient == "shift":
            slopes = gradients.parameter_shift(table, angles, upstream, lambda moved: self._measure(moved, rng))
        else:
            slopes = gradients.spsa(table, angles, upstream, lambda moved: self._measure(moved, rng), rng)
        return table.weight_gradient(noise, slopes).astype(np.float32), None

    def _measure(self, angles: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self._device.spec.fast:
            self._device.tally(len(angles), self._shots)
            return self._angle_engine.expect(np.empty(0), angles, self._shots, rng)
        circuits = [self._bound(row) for row in angles.tolist()]
        return self._device.expect(circuits, self._observables, self._shots, rng).astype(np.float32)

    def _bound(self, angles: list[float]) -> Circuit:
        gates = zip(self._table.gates, angles, strict=True)
        bound = [Gate(name, wires, (angle,) if name in ROTATIONS else ()) for (name, wires, _), angle in gates]
        return Circuit(self._table.qubits, bound)

    @cached_property
    def _angle_engine(self) -> Engine:
        """The same circuit, with each gate's angle as one of its inputs."""
        gates = [
            TableGate(name, wires, (Term(1, ABSENT, at),)) for at, (name, wires, _) in enumerate(self._table.gates)
        ]
        table = GateTable(qubits=self._table.qubits, noise_size=len(gates), parameters=0, gates=tuple(gates))
        return Engine(table, self._observables)
