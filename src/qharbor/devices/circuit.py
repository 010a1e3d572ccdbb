"""A circuit with all its angles filled in, as every device takes it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from qharbor.sim.circuits.gates import ROTATIONS, GateTable

Observable = tuple[int, ...]
"""The wires of a product of Z."""


class Gate(NamedTuple):
    """A gate under its PennyLane name, with its angles in radians.

    >>> Gate("RY", wires=(0,), angles=(0.3,)).name
    'RY'
    """

    name: str
    wires: tuple[int, ...]
    angles: tuple[float, ...] = ()


class Circuit(NamedTuple):
    """Gates on the wires 0 to `qubits` - 1, which all start at 0.

    >>> bell = Circuit(2, [Gate("Hadamard", (0,)), Gate("CNOT", (0, 1))])
    """

    qubits: int
    gates: Sequence[Gate]


def table_circuit(table: GateTable, angles: Sequence[float]) -> Circuit:
    """A gate table with one angle for each of its gates. Those of fixed gates are not read."""
    gates = [
        Gate(gate.name, gate.wires, (angle,) if gate.name in ROTATIONS else ())
        for gate, angle in zip(table.gates, angles, strict=True)
    ]
    return Circuit(table.qubits, gates)


def qaoa_circuit(weights: np.ndarray, gammas: np.ndarray, betas: np.ndarray) -> Circuit:
    """One graph's QAOA. Up to a global phase, exp(-i gamma C) is IsingZZ(-gamma w) on each edge."""
    wires = range(len(weights))
    edges = np.argwhere(np.triu(weights)).tolist()
    gates = [Gate("Hadamard", (wire,)) for wire in wires]
    for gamma, beta in zip(gammas, betas, strict=True):
        gates += [Gate("IsingZZ", (u, v), (float(-gamma * weights[u, v]),)) for u, v in edges]
        gates += [Gate("RX", (wire,), (float(2 * beta),)) for wire in wires]
    return Circuit(len(weights), gates)
