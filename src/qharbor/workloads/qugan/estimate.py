"""The circuits that a QuGAN run sends to its device."""

import math

from qharbor.devices.gradients import circuits_per_sample
from qharbor.devices.work import Batch, Work
from qharbor.qugan.architectures import CircuitArchitecture, qubits_read
from qharbor.qugan.presets import CLASSICAL_PRESETS, PAPER_CIRCUITS
from qharbor.workloads.qugan.architecture import architecture_for
from qharbor.workloads.qugan.settings import QuGAN

_START_SECONDS = 4.0
_SECONDS_PER_GRAPH = 1e-6
_SECONDS_PER_TRIANGLE = 2e-8
_SECONDS_PER_GATE_AMPLITUDE = 2e-11
_SECONDS_PER_OUTCOME = 1e-7
# A value with its adjoint gradient takes as long as this many circuits.
_ADJOINT_CIRCUITS = 3


def estimate(settings: QuGAN) -> Work:
    samples = settings.steps * settings.batch_size
    seconds = _START_SECONDS + samples * (_SECONDS_PER_GRAPH + _SECONDS_PER_TRIANGLE * math.comb(settings.ports, 3))
    if settings.preset in CLASSICAL_PRESETS:
        return Work(seconds=seconds)

    qubits, trained_gates = _circuit_size(settings)
    gradient_circuits = circuits_per_sample(settings.gradient, trained_gates)
    batches = [
        Batch(settings.batch_size, settings.shots, qubits, settings.steps),
        Batch(settings.batch_size * gradient_circuits, settings.shots, qubits, settings.steps),
        Batch(settings.eval_graphs, settings.shots, qubits),
    ]
    outcomes = min(2**qubits, settings.shots or 0)
    circuit_seconds = _SECONDS_PER_GATE_AMPLITUDE * trained_gates * 2**qubits + _SECONDS_PER_OUTCOME * outcomes
    seconds += samples * (_ADJOINT_CIRCUITS + gradient_circuits) * circuit_seconds
    return Work([batch for batch in batches if batch.circuits], seconds, width_setting="ports")


def _circuit_size(settings: QuGAN) -> tuple[int, int]:
    """The qubits and the trained gates. A preset's are known without tracing it, which would import PennyLane."""
    if settings.circuit or settings.init:
        architecture = architecture_for(settings)
        assert isinstance(architecture, CircuitArchitecture)
        return architecture.table.qubits, len(architecture.table.trainable)
    if settings.arcs:
        return settings.ports, settings.arcs
    qubits = qubits_read("qubit", settings.ports)
    return qubits, math.prod(PAPER_CIRCUITS[settings.preset].weight_shape(qubits))
