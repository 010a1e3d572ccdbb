"""QAOA energy and gradient on a complete weighted graph, beside other simulators, in one run.

    python benchmarks/qaoa_speed.py --nodes 8 12 16 20 --peers lightning qulacs aer

qulacs and qiskit-aer are not dependencies: install them to name them. Every side uses all cores and its default
precision. Ours is timed from the weight matrix, checks and diagonal included; the peers' observables are built before.
"""

import argparse
import time
from itertools import combinations

import numpy as np
from timing import best_of, print_table

from qharbor.maxcut import qaoa_energy, qaoa_gradient


def lightning(weights, edges, gammas, betas):
    import pennylane as qml

    observable = qml.Hamiltonian([-weights[edge] / 2 for edge in edges], [qml.Z(u) @ qml.Z(v) for u, v in edges])

    @qml.qnode(qml.device("lightning.qubit", wires=len(weights)), diff_method="adjoint")
    def circuit(angles):
        for wire in range(len(weights)):
            qml.Hadamard(wire)
        for gamma, beta in zip(*angles, strict=True):
            for edge in edges:
                qml.IsingZZ(-gamma * weights[edge], edge)
            for wire in range(len(weights)):
                qml.RX(2 * beta, wire)
        return qml.expval(observable)

    angles = np.array([gammas, betas])
    return lambda: circuit(angles), lambda: qml.grad(circuit)(qml.numpy.array(angles))


def qulacs(weights, edges, gammas, betas):
    import qulacs as peer

    nodes = len(weights)
    circuit, observable = peer.ParametricQuantumCircuit(nodes), peer.Observable(nodes)
    for u, v in edges:
        observable.add_operator(-weights[u, v] / 2, f"Z {u} Z {v}")
    for wire in range(nodes):
        circuit.add_H_gate(wire)
    for gamma, beta in zip(gammas, betas, strict=True):
        for edge in edges:
            circuit.add_parametric_multi_Pauli_rotation_gate(edge, [3, 3], gamma * weights[edge])
        for wire in range(nodes):
            circuit.add_parametric_RX_gate(wire, -2 * beta)

    def energy():
        state = peer.QuantumState(nodes)
        circuit.update_quantum_state(state)
        return observable.get_expectation_value(state)

    def gradient():
        by_gate = np.reshape(circuit.backprop(observable), (len(gammas), -1))
        return by_gate[:, : len(edges)] @ [weights[edge] for edge in edges], -2 * by_gate[:, len(edges) :].sum(axis=1)

    return energy, gradient


def aer(weights, edges, gammas, betas):
    """It has no adjoint gradient."""
    from qiskit import QuantumCircuit
    from qiskit.quantum_info import SparsePauliOp
    from qiskit_aer import AerSimulator

    wires = range(len(weights))
    circuit, simulator = QuantumCircuit(len(wires)), AerSimulator(method="statevector")
    circuit.h(wires)
    for gamma, beta in zip(gammas, betas, strict=True):
        for edge in edges:
            circuit.rzz(-gamma * weights[edge], *edge)
        circuit.rx(2 * beta, wires)
    terms = [("ZZ", edge, -weights[edge] / 2) for edge in edges]
    circuit.save_expectation_value(SparsePauliOp.from_sparse_list(terms, len(wires)), wires)
    return lambda: simulator.run(circuit, shots=1).result().data()["expectation_value"], None


def timed(call, expected):
    """The best time of a call that must give `expected`; a call of more than five seconds is made once."""
    start = time.perf_counter()
    value = call()
    first = time.perf_counter() - start
    np.testing.assert_allclose(value, expected, atol=1e-4 * np.abs(expected).max())
    return first if first > 5 else min(first, best_of(call, repeats=2, warm=False))


def main():
    peers = {peer.__name__: peer for peer in (lightning, qulacs, aer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[8, 12, 16, 20])
    parser.add_argument("--layers", type=int, default=3)
    parser.add_argument("--peers", nargs="*", choices=peers, default=["lightning"])
    parser.add_argument("--no-gradient", action="store_true")
    options = parser.parse_args()
    rng, rows = np.random.default_rng(0), []
    for nodes in options.nodes:
        weights = np.triu(rng.random((nodes, nodes)), 1)
        problem = (weights + weights.T, *rng.uniform(0.1, 0.5, (2, options.layers)))
        energy, *gradient = qaoa_gradient(*problem)
        ours = [best_of(lambda call=call, problem=problem: call(*problem)) for call in (qaoa_energy, qaoa_gradient)]
        table = [{"nodes": nodes, "work": "energy"}, {"nodes": nodes, "work": "gradient"}][: 2 - options.no_gradient]
        for row, seconds in zip(table, ours, strict=False):
            row["qharbor ms"] = 1e3 * seconds
        for name in options.peers:
            calls = peers[name](problem[0], list(combinations(range(nodes), 2)), *problem[1:])
            for row, call, expected in zip(table, calls, (energy - weights.sum() / 2, gradient), strict=False):
                if call:
                    row[f"{name} ms"] = 1e3 * timed(call, expected)
                    row[f"{name} / ours"] = row[f"{name} ms"] / row["qharbor ms"]
        rows += table
    print_table(f"QAOA, complete weighted graph, {options.layers} layers", rows)


if __name__ == "__main__":
    main()
