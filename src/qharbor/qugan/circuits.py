"""The presets' circuits, in PennyLane. This is their only definition: everything else runs their traced tables."""

import math
from itertools import pairwise
from typing import Any

import pennylane as qml

from qharbor.qugan.arcs import ArcLayer
from qharbor.qugan.declaration import GeneratorCircuit, generator_circuit
from qharbor.qugan.presets import WEIGHTS_PER_ARC, Ansatz


def paper_circuit(ports: int, ansatz: Ansatz, embedding: str) -> GeneratorCircuit:
    """Qiskit's EfficientSU2 after an angle embedding, with one qubit for each edge."""
    qubits = math.comb(ports, 2)

    @generator_circuit(qubits=qubits, noise_size=qubits, weight_shape=ansatz.weight_shape(qubits), readout="qubit")
    def circuit(noise: Any, weights: Any) -> None:
        qml.AngleEmbedding(noise, range(qubits), rotation=embedding)
        for block, angles in enumerate(weights):
            if block:
                for wire in range(qubits):  # the wrap-around CNOT comes first
                    qml.CNOT([(wire - 1) % qubits, wire])
            for wire in range(qubits):
                qml.RX(angles[0, wire], wire)
                if ansatz.trains_y:
                    qml.RY(angles[1, wire], wire)
                else:
                    qml.Y(wire)

    return circuit


def tuned_circuit(ports: int, layers: list[ArcLayer], entangle: bool) -> GeneratorCircuit:
    """One qubit for each port, and one rotation for each arc, which flips the arc's ports together.

    While a layer runs, a qubit says whether its port is on the other side from the port before it in the ring. An arc
    flips two of these, and a ladder of CNOTs then turns them back into sides.
    """
    shape = (sum(len(layer.arcs) for layer in layers), WEIGHTS_PER_ARC)

    def cnots(*pairs: tuple[int, int]) -> None:
        for pair in pairs if entangle else ():
            qml.CNOT(pair)

    @generator_circuit(qubits=ports, noise_size=ports, weight_shape=shape, readout="cut")
    def circuit(noise: Any, weights: Any) -> None:
        rows, ring = iter(weights), layers[0].ring
        for layer in layers:
            if layer.ring != ring:
                cnots(*pairwise(ring), *reversed(list(pairwise(layer.ring))))
                ring = layer.ring
            for first, second in layer.arcs:
                cnots((ring[first], ring[second]))
                qml.RY(next(rows) @ [1, noise[first], noise[second]], ring[first])
                cnots((ring[first], ring[second]))
        cnots(*pairwise(ring))

    return circuit
