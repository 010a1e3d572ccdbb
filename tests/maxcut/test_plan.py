from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qaoa_oracles import signed_graph

from qharbor import MaxCut
from qharbor.devices import Device, open_device
from qharbor.devices.catalogue import find_device
from qharbor.maxcut import solve
from qharbor.maxcut.method import Method
from qharbor.maxcut.plan import solve_work

METHODS = st.builds(
    Method,
    sample_size=st.integers(2, 6),
    layers=st.integers(1, 2),
    shots=st.integers(1, 5),
    rounds=st.integers(0, 3),
    angles=st.sampled_from(["simulator", "adagrad"]),
    merge=st.sampled_from(["recursive", "average"]),
)


class NoiseDevice(Device):
    """A QPU that returns coin flips, and lists its calls."""

    def __init__(self):
        super().__init__(replace(find_device("garnet"), arn=None))
        self.calls = Counter()

    def _exact(self, circuits, observables):
        raise AssertionError("A QPU gives samples only")

    def _sample(self, circuits, shots, rng):
        self.calls[len(circuits), shots, max(circuit.qubits for circuit in circuits)] += 1
        return [rng.integers(2, size=(shots, circuit.qubits), dtype=np.uint8) for circuit in circuits]


@given(st.integers(0, 30), METHODS, st.sampled_from([0.0, 0.3]))
def test_the_plan_is_exactly_what_runs(nodes, method, density):
    weights, qpu, fast = signed_graph(nodes, 0, density), NoiseDevice(), open_device("fast")
    nodes = int(weights.any(axis=1).sum())
    solve(weights, device=qpu, **dict(method))
    planned = Counter()
    for batch in solve_work(nodes, method, qpu.spec).batches:
        planned[batch.circuits, batch.shots, batch.qubits] += batch.repeats
    assert qpu.calls == planned
    assert solve(weights, device=fast, **dict(method)).circuits == fast.usage.circuits
    assert fast.usage == solve_work(nodes, method, fast.spec).usage(fast.spec)


def test_256_nodes_take_three_tasks_on_a_qpu():
    garnet = find_device("garnet")
    assert solve_work(256, Method(), garnet).usage(garnet).tasks == 3


def test_a_graph_that_fits_takes_one_circuit():
    assert solve(signed_graph(16, 0), layers=2, rounds=50).circuits == 1


@pytest.mark.parametrize("solver", ["exact", "anneal", "gw", "random"])
def test_classical_solvers_leave_the_device_alone(solver):
    device = NoiseDevice()
    assert solve(signed_graph(40, 0), solver, device=device).circuits == 0
    assert not device.calls


def test_a_device_that_returns_noise_does_no_better_than_the_random_control():
    graphs = [signed_graph(14, seed) for seed in range(30)]
    noise, control, qaoa = (
        np.mean([solve(weights, shots=20, **options).value for weights in graphs])
        for options in ({"device": NoiseDevice()}, {"solver": "random"}, {})
    )
    assert abs(noise - control) < (qaoa - control) / 3


@pytest.mark.parametrize(
    ("device", "size", "rounds"), [("fast", 16, 1000), ("braket", 16, 2), ("braket-dm", 8, 2), ("ibex", 12, 1)]
)
def test_defaults_follow_the_device(device, size, rounds):
    settings = MaxCut(data="graph.csv", device=device)
    assert (settings.sample_size, settings.rounds_on(find_device(device), 500), settings.shots) == (size, rounds, 1000)
