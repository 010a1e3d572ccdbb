import numpy as np
import pennylane as qml
import pytest
from pennylane import numpy as pnp
from pydantic import ValidationError

from qharbor.sim import threads
from qharbor.sim.circuits.gates import FIXED_GATE_WIRES, ROTATIONS, GateTable, TableGate, Term
from qharbor.sim.circuits.givens import compile_table
from qharbor.sim.circuits.statevector import Engine

WIRES = {**FIXED_GATE_WIRES, **{name: len(letters) for name, letters in ROTATIONS.items()}}


def random_table(rng, qubits, gates, names=tuple(WIRES)):
    def gate(name):
        terms = [Term(rng.normal(), int(rng.integers(-1, 9)), int(rng.integers(-1, 3))) for _ in range(2)]
        wires = rng.choice(qubits, WIRES[name], replace=False).tolist()
        return TableGate(name, wires, terms if name in ROTATIONS else ())

    fitting = [name for name in names if WIRES[name] <= qubits]
    return GateTable(qubits=qubits, noise_size=3, parameters=9, gates=map(gate, rng.choice(fitting, gates).tolist()))


def readouts(qubits):
    return [(a,) for a in range(qubits)] + [(a, b) for a in range(qubits) for b in range(a)]


def pennylane_values(table, weights, noise):
    @qml.qnode(qml.device("default.qubit"))
    def circuit():
        for name, wires, terms in table.gates:
            angle = sum(c * (weights[w] if w >= 0 else 1) * (noise[:, n] if n >= 0 else 1) for c, w, n in terms)
            getattr(qml, name)(*([angle + 0 * noise[:, 0]] if name in ROTATIONS else []), wires=wires)
        return [qml.expval(qml.prod(*map(qml.Z, wires))) for wires in readouts(table.qubits)]

    return pnp.stack(circuit(), axis=1)


@pytest.mark.parametrize(("seed", "qubits"), list(enumerate([1, 2, 3, 3, 4, 5, 7])))
@pytest.mark.parametrize("names", [tuple(WIRES), ("RY", "CNOT", "CZ", "PauliY", "Hadamard")], ids=["complex", "real"])
def test_values_and_gradients_match_pennylane(seed, qubits, names):
    rng = np.random.default_rng(seed)
    table = random_table(rng, qubits, 30, names)
    weights, noise = rng.normal(size=9), rng.normal(size=(19, 3))
    values, pullback = Engine(table, readouts(qubits)).differentiate(weights, noise)
    upstream = rng.normal(size=values.shape) / len(noise)
    expected = qml.grad(lambda w, z: (pennylane_values(table, w, z) * upstream).sum(), argnums=(0, 1))(weights, noise)
    np.testing.assert_allclose(values, pennylane_values(table, weights, noise), atol=2e-5)
    for ours, theirs in zip(pullback(upstream), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=5e-5)


def test_real_circuits_keep_no_imaginary_parts_and_fixed_gates_are_free():
    table = random_table(np.random.default_rng(0), 5, 80, ("RY", "CNOT"))
    program = compile_table(table, readouts(5))
    assert program.size == 2**5
    assert len(program.pairs) == sum(gate.name == "RY" for gate in table.gates)


def test_a_circuit_without_rotations():
    table = GateTable(qubits=2, noise_size=1, parameters=0, gates=[("PauliX", (1,))])
    assert Engine(table, readouts(2)).expect([], np.zeros((1, 1))).tolist() == [[1, -1, -1]]


def test_shots_are_unbiased_and_shared_by_the_observables():
    rng = np.random.default_rng(1)
    engine = Engine(random_table(rng, 3, 25), readouts(3))
    weights, noise = rng.normal(size=9), rng.normal(size=(40, 3))
    np.testing.assert_allclose(engine.expect(weights, noise, 10**6, rng), engine.expect(weights, noise), atol=5e-3)
    single = engine.expect(weights, noise, 1, rng)
    assert (single[:, 3] == single[:, 0] * single[:, 1]).all()


def test_results_do_not_depend_on_threads(monkeypatch):
    rng = np.random.default_rng(2)
    engine = Engine(random_table(rng, 11, 200), readouts(11))
    weights, noise = rng.normal(size=9), rng.normal(size=(70, 3))
    results = []
    for count in (1, 2):
        monkeypatch.setattr(threads, "THREADS", count)
        values, pullback = engine.differentiate(weights, noise)
        results.append(np.concatenate([values.ravel(), pullback(values)[0]]))
    assert (results[0] == results[1]).all()


@pytest.mark.parametrize(
    "gate", [("RX", (2,)), ("CNOT", (0, 0)), ("Toffoli", (0, 1)), ("RX", (0,), [(1, 5, 0)]), ("RX", (0,), [(1, 0, -2)])]
)
def test_a_table_that_would_read_out_of_bounds_is_refused(gate):
    with pytest.raises(ValidationError):
        GateTable(qubits=2, noise_size=1, parameters=1, gates=[gate])


def test_wrong_shapes_are_refused():
    engine = Engine(random_table(np.random.default_rng(0), 2, 5), readouts(2))
    with pytest.raises(ValueError, match=r"noise \(batch, 3\)"):
        engine.expect(np.zeros(9), np.zeros((4, 2)))
