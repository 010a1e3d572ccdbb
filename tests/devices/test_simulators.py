"""Every local device, held to the same values through the one interface."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qharbor.devices import Circuit, Gate, open_device
from qharbor.devices.catalogue import find_device
from qharbor.devices.work import Batch, Work
from qharbor.errors import InputError

NAMES = ["fast", "default.qubit", "lightning.qubit", "default.mixed", "reference.qubit", "braket", "braket-dm"]
# Wire 1 is idle, and no two wires are alike.
CIRCUIT = Circuit(4, [Gate("RY", (0,), (0.8,)), Gate("PauliX", (3,)), Gate("CNOT", (0, 2)), Gate("RX", (2,), (0.5,))])
OBSERVABLES = [(0,), (1,), (2,), (3,), (0, 2), (2, 3)]
EXACT = [np.cos(0.8), 1, np.cos(0.8) * np.cos(0.5), -1, np.cos(0.5), -np.cos(0.8) * np.cos(0.5)]


@pytest.mark.parametrize("name", NAMES)
def test_exact_and_sampled_values(name):
    device, rng = open_device(name), np.random.default_rng(0)
    assert device.expect([CIRCUIT], OBSERVABLES, None, rng)[0] == pytest.approx(EXACT, abs=1e-6)
    assert device.expect([CIRCUIT], OBSERVABLES, 2_000, rng)[0] == pytest.approx(EXACT, abs=0.12)
    assert device.sample([CIRCUIT], 1, rng)[0].shape == (1, 4)
    assert (device.usage.circuits, device.usage.shots, device.usage.cost) == (3, 2_001, 0)


@pytest.mark.parametrize("name", ["default.mixed", "braket-dm"])
def test_noise_depolarises_after_each_gate(name):
    flip = Circuit(1, [Gate("PauliX", (0,))])
    assert open_device(name, noise=0.3).expect([flip], [(0,)], None, None)[0] == pytest.approx([-(1 - 4 * 0.3 / 3)])


GATES = {"Hadamard": (1, 0), "T": (1, 0), "RX": (1, 1), "Rot": (1, 3), "CNOT": (2, 0), "SWAP": (2, 0)}
GATES |= {"CRY": (2, 1), "IsingYY": (2, 1), "Toffoli": (3, 0), "PhaseShift": (1, 1), "PauliY": (1, 0)}


@given(st.lists(st.lists(st.sampled_from(list(GATES)), max_size=12), min_size=1, max_size=3), st.integers(0, 99))
def test_the_fast_device_matches_pennylane_on_any_gates(gate_names, seed):
    rng = np.random.default_rng(seed)

    def gate(name):
        wires, angles = GATES[name]
        return Gate(name, tuple(rng.permutation(4)[:wires].tolist()), tuple(rng.uniform(-4, 4, angles)))

    circuits = [Circuit(4, [gate(name) for name in names]) for names in gate_names]
    expected = open_device("default.qubit").expect(circuits, OBSERVABLES, None, rng)
    assert open_device("fast").expect(circuits, OBSERVABLES, None, rng) == pytest.approx(expected, abs=1e-5)
    assert open_device("fast").expect(circuits, OBSERVABLES, 4_000, rng) == pytest.approx(expected, abs=0.08)


def test_the_fast_device_samples_circuits_wider_than_a_stored_table():
    ghz = Circuit(22, [Gate("Hadamard", (0,)), *(Gate("CNOT", (wire, wire + 1)) for wire in range(21))])
    [bits] = open_device("fast").sample([ghz], 200, np.random.default_rng(0))
    assert set(bits.sum(axis=1)) == {0, 22}


@pytest.mark.parametrize("name", ["fast", "default.qubit"])
@pytest.mark.parametrize(
    ("gate", "observable", "message"),
    [
        (Gate("Hadamrd", (0,)), (0,), "Hadamrd"),
        (Gate("RX", (0,)), (0,), "RX"),
        (Gate("RX", (0,), (0.1, 0.2)), (0,), "RX"),
        (Gate("Hadamard", (0,), (0.1,)), (0,), "Hadamard"),
        (Gate("CNOT", (1, 1)), (0,), "CNOT"),
        (Gate("PauliX", (2,)), (0,), "wires 0 to 1"),
        (Gate("PauliX", (0,)), (2,), "wires 0 to 1"),
    ],
)
def test_a_wrong_gate_or_observable_is_named(name, gate, observable, message):
    with pytest.raises(InputError, match=message):
        open_device(name).expect([Circuit(2, [gate])], [observable], None, None)


@pytest.mark.parametrize("name", ["fast", "lightning.qubit"])
def test_samples_follow_the_seed(name):
    first, second = (open_device(name).sample([CIRCUIT], 50, np.random.default_rng(1)) for _ in range(2))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tn1", "retired"),
        ("arn:aws:braket:us-east-1::device/qpu/ionq/Aria-1", "retired"),
        ("aquila", "analog"),
        ("garnett", "Did you mean 'garnet'"),
        ("braket.aws.qubit", "could not be capped"),
        ("arn:aws:braket:us-east-1::device/qpu/iqm/Garnet", "eu-north-1"),
    ],
)
def test_a_device_that_cannot_be_used_is_refused_by_name(name, message):
    with pytest.raises(InputError, match=message):
        find_device(name)


@pytest.mark.parametrize(
    ("name", "batch", "message"),
    [
        ("ibex", Batch(1, 10, 16), "need 16 qubits"),
        ("forte", Batch(1, 10, 2), "100 to"),
        ("garnet", Batch(1, None, 2), "`shots`"),
    ],
)
def test_work_that_a_device_cannot_do_is_refused(name, batch, message):
    with pytest.raises(InputError, match=message):
        Work([batch]).check(find_device(name))


@pytest.mark.parametrize(
    ("name", "batch", "tasks", "cost"),
    [
        ("garnet", Batch(100, 2_500, 4), 2, 0.6 + 250_000 * 0.00145),
        ("forte-1", Batch(3, 100, 4, repeats=2), 6, 6 * 8.3),
        ("sv1", Batch(1_952, None, 4), 1_952, 7.32),
        ("braket", Batch(5, 10, 4), 0, 0),
    ],
)
def test_prices(name, batch, tasks, cost):
    usage = Work([batch]).usage(find_device(name))
    assert (usage.tasks, usage.cost) == (tasks, pytest.approx(cost))
