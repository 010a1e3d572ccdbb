"""Calling a user's PennyLane function: its arguments by their names, and its measurement as a change of basis."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pennylane as qml
from pennylane.measurements import CountsMP, ExpectationMP, ProbabilityMP, SampleMP, StateMP

from qharbor.devices.circuit import Observable
from qharbor.errors import InputError

CircuitFunction = Callable[..., Any]

_WORDS = {
    "weights": {"weights", "weight", "w", "params", "param", "parameters", "theta", "thetas", "phi"},
    "noise": {"noise", "z", "x", "input", "inputs", "latent", "features", "data"},
}


def record(circuit: CircuitFunction, noise: np.ndarray, weights: np.ndarray, read: Sequence[Observable]) -> list[Any]:
    """The circuit's gates, and then those that turn what it measures into the products of Z that are `read`."""
    function = circuit.func if isinstance(circuit, qml.QNode) else circuit
    in_order, by_name = _arguments(function, {"noise": noise, "weights": weights})
    try:
        tape = qml.tape.make_qscript(function)(*in_order, **by_name)
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"The circuit cannot be traced: {type(error).__name__}: {error}") from error
    return tape.operations + _change_of_basis(tape.measurements, [tuple(sorted(wires)) for wires in read])


def _arguments(function: CircuitFunction, values: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """A parameter called `noise` or `weights` gets that. With neither name, the order is noise and then weights."""
    parameters = inspect.signature(function).parameters.values()
    first_two = [each.name for each in parameters if each.kind != each.KEYWORD_ONLY][:2]
    keywords = {each.name for each in parameters if each.kind == each.KEYWORD_ONLY and each.default is each.empty}
    by_name = {name: value for name, value in values.items() if name in keywords}
    unnamed = [value for name, value in values.items() if name not in (*first_two, *by_name)]
    if values.keys() & set(first_two):
        return [
            values[name] if name in values else unnamed.pop() for name in first_two if name in values or unnamed
        ], by_name
    if len(first_two) == 2 and not by_name:
        first, second = ({role for role in _WORDS if _WORDS[role] & set(name.lower().split("_"))} for name in first_two)
        if first != second and (first == {"weights"} or second == {"noise"}):
            raise InputError(f"The circuit takes {' and '.join(first_two)}. Call them noise and weights, in any order.")
    return unnamed, by_name


def _change_of_basis(measurements: Sequence[Any], read: list[Observable]) -> list[Any]:
    """A measurement is of the products that are read, or of their wires one by one, with one axis for each wire."""
    wires = sorted({wire for product in read for wire in product})
    if not measurements or (len(measurements) == 1 and _reads_bits(measurements[0], wires)):
        return []
    words = list(map(_pauli_word, measurements))
    measured = [tuple(sorted(word)) for word in words]
    axes = {(wire, axis) for word in words for wire, axis in word.items() if wire in wires}
    is_what_is_read = measured[: len(read)] == read or measured[: len(wires)] == [(wire,) for wire in wires]
    if not is_what_is_read or len(axes) != len(wires):
        raise InputError(
            f"The circuit returns other measurements than qharbor reads, which are on wires {wires}. Return nothing, "
            "or the expectation of X, Y or Z on each of those wires in turn."
        )
    to_z = {"X": qml.Hadamard, "Y": lambda wire: qml.RX(math.pi / 2, wire)}
    return [to_z[axis](wire) for wire, axis in sorted(axes) if axis != "Z"]


def _reads_bits(measurement: Any, wires: list[int]) -> bool:
    is_of_bits = isinstance(measurement, ProbabilityMP | SampleMP | CountsMP | StateMP) and measurement.obs is None
    return is_of_bits and measurement.wires.tolist()[: len(wires)] in ([], wires)


def _pauli_word(measurement: Any) -> dict[int, str]:
    """Each wire's axis."""
    has_expectation = isinstance(measurement, ExpectationMP | SampleMP) and measurement.obs is not None
    terms = measurement.obs.pauli_rep if has_expectation else None
    if not terms or list(terms.values()) != [1] or any(isinstance(wire, str) for wire in measurement.wires):
        raise InputError(
            f"The circuit returns {measurement}, which qharbor cannot read. Return nothing, or the expectation of X, Y "
            "or Z on each wire in turn."
        )
    return dict(next(iter(terms)))
