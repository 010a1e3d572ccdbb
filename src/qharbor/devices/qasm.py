"""Circuits as OpenQASM 3, in the gates that a device takes."""

from collections.abc import Collection, Sequence

import pennylane as qml

from qharbor.devices.circuit import Circuit, Observable
from qharbor.devices.simulators import operations

# PennyLane's names and Braket's, for gates whose angles mean the same in both.
NAMES = {
    "Hadamard": "h",
    "PauliX": "x",
    "PauliY": "y",
    "PauliZ": "z",
    "S": "s",
    "T": "t",
    "RX": "rx",
    "RY": "ry",
    "RZ": "rz",
    "CNOT": "cnot",
    "CZ": "cz",
    "SWAP": "swap",
    "IsingXX": "xx",
    "IsingYY": "yy",
    "IsingZZ": "zz",
}


def to_qasm(circuit: Circuit, gates: Collection[str], noise: float, observables: Sequence[Observable] | None) -> str:
    """A program that gives `observables` exactly or, without them, measures every qubit."""
    allowed = {name for name, spelt in NAMES.items() if spelt in gates} | {"DepolarizingChannel", "GlobalPhase"}
    tape = qml.tape.QuantumScript(list(operations(circuit, noise)))
    [tape], _ = qml.transforms.decompose(tape, gate_set=allowed)
    lines = ["OPENQASM 3.0;", f"qubit[{circuit.qubits}] q;"]
    for operation in tape.operations:
        wires = ", ".join(f"q[{wire}]" for wire in operation.wires)
        angle = f"({float(operation.data[0]):.9f})" if operation.data else ""
        if operation.name == "DepolarizingChannel":
            lines.append(f"#pragma braket noise depolarizing{angle} {wires}")
        elif operation.name != "GlobalPhase":
            lines.append(f"{NAMES[operation.name]}{angle} {wires};")
    if observables is None:
        lines.insert(1, f"bit[{circuit.qubits}] b;")
        lines += [f"b[{wire}] = measure q[{wire}];" for wire in range(circuit.qubits)]
    else:
        products = (" @ ".join(f"z(q[{wire}])" for wire in wires) for wires in observables)
        lines += [f"#pragma braket result expectation {product}" for product in products]
    return "\n".join(lines)
