"""A parameterised circuit on any device: its Z products over a batch of noise vectors, and their gradient."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np

from qharbor.devices import gradients
from qharbor.devices.circuit import Observable
from qharbor.devices.device import Device
from qharbor.sim.circuits.gates import GateTable, angle_table
from qharbor.sim.circuits.statevector import Engine

Pullback = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray | None]]
"""upstream -> the gradients of sum(upstream * values) for the weights and, where it is free, for the noise."""


class DifferentiableCircuit:
    """Each use is one call of the device, with one circuit for each noise vector. A pullback may make one more."""

    def __init__(
        self,
        table: GateTable,
        observables: Sequence[Observable],
        device: Device,
        shots: int | None = None,
        gradient: gradients.GradientMethod = "simulator",
    ) -> None:
        self._engine = Engine(table, observables)
        self._device = device
        self._shots = shots
        self._gradient = gradient

    def expect(self, weights: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The values (batch, observables) for noise (batch, noise_size)."""
        return self._device.expect_table(self._engine, weights, noise, self._shots, rng)

    def differentiate(
        self, weights: np.ndarray, noise: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, Pullback]:
        """The device's values, and their pullback by the chosen method."""
        if self._gradient == "simulator":
            return self._device.differentiate_table(self._engine, weights, noise, self._shots, rng)
        return self.expect(weights, noise, rng), partial(self._pullback_on_device, weights, noise, rng)

    def _pullback_on_device(
        self, weights: np.ndarray, noise: np.ndarray, rng: np.random.Generator, upstream: np.ndarray
    ) -> tuple[np.ndarray, None]:
        def measure(angles: np.ndarray) -> np.ndarray:
            return self._device.expect_table(self._angle_engine, np.empty(0), angles, self._shots, rng)

        table = self._engine.table
        angles = table.angles(weights, noise)
        if self._gradient == "shift":
            angle_gradient = gradients.parameter_shift(table, angles, upstream, measure)
        else:
            angle_gradient = gradients.spsa(table, angles, upstream, measure, rng)
        return table.weight_gradient(noise, angle_gradient).astype(np.float32), None

    @cached_property
    def _angle_engine(self) -> Engine:
        table = self._engine.table
        gates = [(gate.name, gate.wires) for gate in table.gates]
        return Engine(angle_table(table.qubits, gates), self._engine.observables)
