"""The gate table: a parameterised circuit as plain data, which jobs and run folders carry as JSON."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

MAX_QUBITS = 16
MAX_GATES = 100_000

# exp(-i angle P / 2) for the Pauli string P, one letter for each wire.
ROTATIONS = {"RX": "X", "RY": "Y", "RZ": "Z", "IsingXX": "XX", "IsingYY": "YY", "IsingZZ": "ZZ"}
FIXED_GATE_WIRES = {"PauliX": 1, "PauliY": 1, "PauliZ": 1, "Hadamard": 1, "CNOT": 2, "CZ": 2}

ABSENT = -1


class Term(NamedTuple):
    """`coefficient * weights[weight] * noise[noise]`, where an `ABSENT` factor counts as 1."""

    coefficient: FiniteFloat
    weight: int = ABSENT
    noise: int = ABSENT


class TableGate(NamedTuple):
    """A gate under its PennyLane name. A rotation's angle is the sum of its terms."""

    name: str
    wires: tuple[int, ...]
    angle: tuple[Term, ...] = ()


def _check_gate(name: str, wires: tuple[int, ...], qubits: int) -> None:
    needed = len(ROTATIONS[name]) if name in ROTATIONS else FIXED_GATE_WIRES.get(name)
    if len(wires) != needed or len(set(wires) & set(range(qubits))) != needed:
        raise ValueError(f"{name} on wires {list(wires)} is no gate of a {qubits}-qubit table")


class GateTable(BaseModel):
    """A circuit on `qubits` wires that start at 0, as a function of a noise vector and a flat weight vector."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    qubits: Annotated[int, Field(ge=1, le=MAX_QUBITS)]
    noise_size: Annotated[int, Field(ge=0, le=MAX_GATES)]
    parameters: Annotated[int, Field(ge=0, le=MAX_GATES)]
    gates: Annotated[tuple[TableGate, ...], Field(max_length=MAX_GATES)]

    @model_validator(mode="after")
    def _check_gates(self) -> Self:
        # The kernels check no bounds, and a table may come from a file.
        for name, wires, angle in self.gates:
            _check_gate(name, wires, self.qubits)
            if not all(ABSENT <= t.weight < self.parameters and ABSENT <= t.noise < self.noise_size for t in angle):
                raise ValueError(f"the angle of {name} on wires {list(wires)} uses a weight or noise that is not there")
        return self

    @cached_property
    def trainable(self) -> tuple[int, ...]:
        """The positions of the gates whose angle depends on a weight."""
        return tuple(at for at, gate in enumerate(self.gates) if any(term.weight != ABSENT for term in gate.angle))

    def angles(self, weights: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Every gate's angle, (batch, gates), for noise (batch, noise_size). Fixed gates get 0."""
        angles = np.zeros((len(noise), len(self.gates)))
        weights = np.append(weights, 1.0)
        for at, term, factor in self._factors(noise):
            angles[:, at] += factor * weights[term.weight]
        return angles

    def weight_gradient(self, noise: np.ndarray, angle_gradient: np.ndarray) -> np.ndarray:
        """The chain rule through `angles`: a gradient (batch, gates) becomes one of shape (parameters,)."""
        gradient = np.zeros(self.parameters + 1)
        for at, term, factor in self._factors(noise):
            gradient[term.weight] += factor @ angle_gradient[:, at]
        return gradient[:ABSENT]

    def _factors(self, noise: np.ndarray) -> list[tuple[int, Term, np.ndarray]]:
        """For each term: its gate's position, itself, and its value over the batch apart from the weight."""
        padded = np.column_stack([noise, np.ones(len(noise))])
        terms = [(at, term) for at, gate in enumerate(self.gates) for term in gate.angle]
        return [(at, term, term.coefficient * padded[:, term.noise]) for at, term in terms]


def angle_table(qubits: int, gates: Sequence[tuple[str, tuple[int, ...]]]) -> GateTable:
    """A table of named gates on their wires, with no weights, whose noise vector holds each gate's angle.

    It is never stored, so memory alone limits its size.
    """
    for name, wires in gates:
        _check_gate(name, wires, qubits)
    rows = tuple(TableGate(name, wires, (Term(1, noise=at),)) for at, (name, wires) in enumerate(gates))
    return GateTable.model_construct(qubits=qubits, noise_size=len(rows), parameters=0, gates=rows)
