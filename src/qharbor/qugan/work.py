"""The circuits that a QuGAN run sends to its device."""

import math

from qharbor.devices.gradients import circuits_per_sample
from qharbor.devices.work import Batch, Work
from qharbor.qugan.blueprints import CircuitBlueprint
from qharbor.qugan.choice import blueprint_for
from qharbor.qugan.declaration import qubits_read
from qharbor.qugan.presets import CLASSICAL_PRESETS, PAPER_CIRCUITS
from qharbor.qugan.settings import QuGAN

_START_SECONDS = 4.0


def work(settings: QuGAN) -> Work:
    steps, batch, shots = settings.epochs * settings.epoch_steps, settings.batch_size, settings.shots
    seconds = _START_SECONDS + steps * batch * (1e-6 + 2e-8 * math.comb(settings.ports, 3))
    if settings.preset in CLASSICAL_PRESETS:
        return Work(seconds=seconds)
    qubits, trained_gates = _circuit_size(settings)
    extra = circuits_per_sample(settings.gradient, trained_gates)
    batches = [Batch(batch, shots, qubits, steps), Batch(batch * extra, shots, qubits, steps)]
    batches.append(Batch(settings.eval_graphs, shots, qubits))
    seconds_per_circuit = 2e-11 * trained_gates * 2**qubits + (1e-7 * min(2**qubits, shots) if shots else 0)
    seconds += steps * batch * (3 + extra) * seconds_per_circuit
    return Work([each for each in batches if each.circuits], seconds)


def _circuit_size(settings: QuGAN) -> tuple[int, int]:
    """The qubits and the trained gates. A preset's are known without tracing it, which would import PennyLane."""
    if settings.circuit or settings.init:
        blueprint = blueprint_for(settings)
        assert isinstance(blueprint, CircuitBlueprint)
        return blueprint.table.qubits, len(blueprint.table.trainable)
    if settings.arcs:
        return settings.ports, settings.arcs
    qubits = qubits_read("qubit", settings.ports)
    return qubits, math.prod(PAPER_CIRCUITS[settings.preset].weight_shape(qubits))
