"""Trace a PennyLane function `circuit(noise, weights)` into a gate table, and check the table against PennyLane.

The function is called once with arrays of symbols. Each angle that comes out must be a sum of terms of the form
constant * weight * noise, where either factor may be missing.
"""

import math
import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

import autoray
import numpy as np
import pennylane as qml

from qharbor.devices.circuit import Gate, Observable
from qharbor.devices.simulators import operation as pennylane_operation
from qharbor.devices.user_circuits import CircuitFunction, record
from qharbor.errors import InputError
from qharbor.sim.circuits.gates import (
    ABSENT,
    FIXED_GATE_WIRES,
    MAX_GATES,
    MAX_QUBITS,
    ROTATIONS,
    GateTable,
    TableGate,
    Term,
)
from qharbor.sim.circuits.statevector import Engine

_WITHOUT_EFFECT = {"Barrier", "GlobalPhase", "Identity", "Snapshot"}
_AGREEMENT = 1e-4


class Symbol:
    """An angle as {(weight, noise): coefficient}. `flaw` says why it has left that form, if it has."""

    def __init__(self, terms: dict[tuple[int, int], float], flaw: str = "") -> None:
        self.terms, self.flaw = terms, flaw

    @classmethod
    def of(cls, value: Any) -> "Symbol":
        value = np.asarray(value).item()
        return value if isinstance(value, cls) else cls({(ABSENT, ABSENT): float(value)})

    def __add__(self, other: Any) -> Any:
        if np.ndim(other):
            return NotImplemented
        other = Symbol.of(other)
        terms = {key: self.terms.get(key, 0) + other.terms.get(key, 0) for key in self.terms | other.terms}
        return Symbol(terms, self.flaw or other.flaw)

    def __mul__(self, other: Any) -> Any:
        if np.ndim(other):
            return NotImplemented
        other = Symbol.of(other)
        product = Symbol({}, self.flaw or other.flaw)
        for (weight, noise), coefficient in self.terms.items():
            for (other_weight, other_noise), factor in other.terms.items():
                if min(weight, other_weight) != ABSENT or min(noise, other_noise) != ABSENT:
                    return Symbol({}, "multiplies two weights or two noise values")
                product += Symbol({(max(weight, other_weight), max(noise, other_noise)): coefficient * factor})
        return product

    def __truediv__(self, other: Any) -> Any:
        return self.__rtruediv__(other) if isinstance(other, Symbol) else self * (1 / other)

    def __rtruediv__(self, other: Any) -> "Symbol":
        return Symbol({}, "divides by a weight or a noise value")

    def __neg__(self) -> "Symbol":
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __pow__(self, other: Any) -> "Symbol":
        return Symbol({}, "takes a power")

    def __mod__(self, other: Any) -> "Symbol":
        return Symbol({}, "takes a remainder")

    def __abs__(self) -> "Symbol":
        return Symbol({}, "takes an absolute value")

    def __getattr__(self, name: str) -> Callable[..., "Symbol"]:
        """NumPy applies `sin` to an object by calling its method of that name."""
        if not isinstance(getattr(np, name, None), np.ufunc):
            raise AttributeError(name)
        return lambda *_: Symbol({}, f"uses {name}")

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError("noise and weights may only be added and multiplied into angles, not tested or converted")

    __radd__, __rmul__ = __add__, __mul__
    __bool__ = __float__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse


autoray.register_backend(Symbol, "numpy")


def trace(
    circuit: CircuitFunction,
    *,
    qubits: int,
    noise_size: int,
    weight_shape: Sequence[int],
    read: Sequence[Observable] | None = None,
) -> GateTable:
    """The table of `circuit`, which takes noise (noise_size,) and weights of `weight_shape`, and applies gates.

    `read` names the products of Z that will be read, by default Z on each wire. A returned measurement must suit them.
    """
    read = [(wire,) for wire in range(qubits)] if read is None else read
    parameters = math.prod(weight_shape)
    if not 1 <= qubits <= MAX_QUBITS:
        raise InputError(f"`qubits={qubits}`: a traced circuit has 1 to {MAX_QUBITS} qubits.")
    if not (0 <= noise_size <= MAX_GATES and parameters <= MAX_GATES):
        raise InputError(f"A traced circuit takes up to {MAX_GATES:,} noise values, and as many weights.")
    noise = np.array([Symbol({(ABSENT, at): 1}) for at in range(noise_size)], object)
    weights = np.array([Symbol({(at, ABSENT): 1}) for at in range(parameters)], object).reshape(weight_shape)
    gates: list[TableGate] = []
    for operation in record(circuit, noise, weights, read):
        if not all(isinstance(wire, numbers.Integral) and 0 <= int(wire) < qubits for wire in operation.wires):
            raise InputError(f"{_named(operation)} is outside the circuit's wires, 0 to {qubits - 1}. Raise `qubits`.")
        gates += _expanded(operation, _named(operation))
        if len(gates) > MAX_GATES:
            raise InputError(f"The circuit has more than {MAX_GATES:,} gates, which is the limit.")
    table = GateTable(qubits=qubits, noise_size=noise_size, parameters=parameters, gates=tuple(gates))
    _check(table, circuit, weight_shape, read)
    return table


def decompose(gate: Gate) -> list[Gate]:
    """Any unitary gate of PennyLane's, in the gates that the fast engine has."""
    operation = pennylane_operation(gate)
    parts = _expanded(operation, _named(operation))
    return [Gate(part.name, part.wires, tuple(term.coefficient for term in part.angle)) for part in parts]


def _named(operation: Any) -> str:
    return f"{operation.name} on wires {operation.wires.tolist()}"


def _expanded(operation: Any, source: str) -> Iterator[TableGate]:
    """`operation` in the table's gates; `source` names the gate that the user wrote."""
    name, wires = operation.name, tuple(map(int, operation.wires))
    if name in FIXED_GATE_WIRES:
        yield TableGate(name, wires)
    elif name in ROTATIONS:
        yield TableGate(name, wires, _terms(operation.data[0], source))
    elif name not in _WITHOUT_EFFECT:
        try:
            parts = operation.decomposition()
        except Exception as error:  # whatever PennyLane raises for a gate with no decomposition in symbols
            raise InputError(
                f"The fast engine cannot express {source}. Use unitary gates that decompose into rotations and CNOTs, "
                "with noise and weights as angles."
            ) from error
        for part in parts:
            yield from _expanded(part, source)


def _terms(value: Any, source: str) -> tuple[Term, ...]:
    if np.size(value) != 1:
        raise InputError(f"{source} has an angle of shape {np.shape(value)}. Write the circuit for one noise vector.")
    angle = Symbol.of(value)
    flaw = angle.flaw if all(map(math.isfinite, angle.terms.values())) else "is not finite"
    if flaw:
        raise InputError(
            f"The angle of {source} {flaw}. An angle must be a sum of constants, weights, noise values and products "
            "of one weight with one noise value."
        )
    return tuple(Term(coefficient, *key) for key, coefficient in angle.terms.items() if coefficient)


def _check(table: GateTable, circuit: CircuitFunction, weight_shape: Sequence[int], read: Sequence[Observable]) -> None:
    rng, wires = np.random.default_rng(0), range(table.qubits)
    observables = [(wire,) for wire in wires] + [(a, b) for a in wires for b in wires[:a]]
    # Small weights keep a deep circuit from scrambling every value to zero, where any two circuits agree.
    for scale in (1, 1 / math.sqrt(1 + table.parameters)):
        noise = rng.normal(size=table.noise_size)
        weights = rng.normal(0, scale, weight_shape)
        tape = qml.tape.QuantumScript(record(circuit, noise, weights, read), [qml.probs(wires=wires)])
        chances = qml.execute([tape], qml.device("default.qubit", wires=table.qubits), diff_method=None)[0]
        signs = 1 - 2 * (np.arange(len(chances))[:, None] >> np.array(wires[::-1]) & 1)
        expected = [chances @ signs[:, observable].prod(axis=1) for observable in observables]
        error = np.abs(Engine(table, observables).expect(weights.ravel(), noise[None]) - expected).max()
        if not error <= _AGREEMENT:
            raise InputError(
                f"The traced circuit differs from default.qubit by {error:.2g}. It must apply the same gates on every "
                "call, with no random choices of its own."
            )
