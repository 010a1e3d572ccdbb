"""Circuits on the stand-in's devices, through the real SDK."""

import numpy as np
import pytest
from standin.model import Refusal

from qharbor.devices import Circuit, Gate, open_device
from qharbor.devices.catalogue import find_device
from qharbor.devices.ledger import Ledger, read_ledger
from qharbor.devices.live import live_devices, live_spec
from qharbor.devices.work import Batch, Work
from qharbor.errors import InputError, JobError, Stopped

RNG = np.random.default_rng(0)
TILTED = Circuit(
    3,
    [
        Gate("RY", (0,), (0.4,)),
        Gate("RX", (2,), (1.9,)),
        Gate("IsingZZ", (0, 2), (0.7,)),
        Gate("CRX", (2, 1), (1.1,)),
        Gate("Rot", (0,), (0.3, 0.9, -0.5)),
        Gate("IsingYY", (0, 1), (0.6,)),
    ],
)
OBSERVABLES = [(0,), (2,), (0, 1), (1, 2)]


def basis_state(bits):
    return Circuit(len(bits), [Gate("PauliX", (wire,)) for wire, bit in enumerate(bits) if bit])


@pytest.fixture
def connect(cloud, tmp_path):
    def connect(name, cap=1e6, noise=0.0, seconds=None):
        spec = find_device(name)
        env = {"AMZN_BRAKET_TASK_RESULTS_S3_URI": f"s3://{cloud.deploy(spec.region or 'us-east-1')}/tasks"}
        ledger = Ledger(tmp_path / "ledger", cap=cap, seconds=seconds)
        return open_device(spec, noise=noise, ledger=ledger, environment=env)

    return connect


@pytest.mark.parametrize("name", ["garnet", "forte-1", "sv1"])
def test_each_wire_of_each_circuit_is_read_in_its_place(connect, name):
    states = [[0, 0, 1], [1, 1, 0], [0, 1, 0, 0], [1, 0]]
    samples = connect(name).sample([basis_state(bits) for bits in states], 100, RNG)
    assert [bits.tolist() for bits in samples] == [[state] * 100 for state in states]


@pytest.mark.parametrize(("name", "local", "noise"), [("sv1", "default.qubit", 0), ("dm1", "default.mixed", 0.05)])
def test_exact_values_match_pennylane(connect, name, local, noise):
    expected = open_device(local, noise=noise).expect([TILTED], OBSERVABLES, None, RNG)
    assert connect(name, noise=noise).expect([TILTED], OBSERVABLES, None, RNG) == pytest.approx(expected, abs=1e-7)


def test_gates_that_a_qpu_lacks_are_decomposed(connect):
    expected = open_device("default.qubit").expect([TILTED], OBSERVABLES, None, RNG)
    assert connect("cepheus").expect([TILTED], OBSERVABLES, 10_000, RNG) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize(("circuits", "shots", "sizes"), [(101, 2, [100, 1]), (11, 200, [10, 1])])
def test_program_sets_are_split_by_circuits_and_by_shots(cloud, connect, circuits, shots, sizes):
    cloud.braket.devices[find_device("garnet").arn].sets["maximumTotalShots"] = 2_000
    device = connect("garnet")
    device.sample([basis_state([1])] * circuits, shots, RNG)
    assert [task["circuits"] for task in cloud.braket.tasks.values()] == sizes
    assert device.usage == Work([Batch(circuits, shots, 1)]).usage(device.spec)
    assert device.usage.cost == pytest.approx(0.6 + circuits * shots * 0.00145) == pytest.approx(cloud.braket.bill)


def test_a_program_set_is_raised_to_the_devices_minimum(cloud, connect):
    cloud.braket.devices[find_device("garnet").arn].sets["minimumTotalShots"] = 25
    device = connect("garnet")
    assert [len(bits) for bits in device.sample([basis_state([1])] * 2, 5, RNG)] == [5, 5]
    assert device.usage.shots == 26


def test_a_call_past_the_cap_buys_nothing(cloud, connect):
    with pytest.raises(Stopped, match="cap"):
        connect("forte-1", cap=20).sample([basis_state([1])] * 3, 100, RNG)
    assert not cloud.braket.tasks


def test_a_device_without_a_cap_runs_nothing(cloud):
    with pytest.raises(InputError, match="cap"):
        open_device("sv1").sample([basis_state([1])], 10, RNG)
    assert not cloud.calls


def test_throttling_and_a_lost_reply_make_one_task(cloud, connect):
    cloud.faults["CreateQuantumTask"] = [Refusal("ThrottlingException", "Slow down", 429), "drop"]
    device = connect("garnet")
    device.sample([basis_state([1])], 10, RNG)
    assert len(cloud.braket.tasks) == device.usage.tasks == 1


def test_a_failed_task_is_sent_once_more_and_counted(cloud, connect):
    cloud.braket.failing_tasks = {0, 2, 3}
    device = connect("garnet")
    assert device.sample([basis_state([1])], 10, RNG)[0].all()
    with pytest.raises(JobError, match="calibration"):
        device.sample([basis_state([1])], 10, RNG)
    assert len(cloud.braket.tasks) == device.usage.tasks == 4


def test_a_failed_task_is_not_sent_again_past_the_cap(cloud, connect):
    cloud.braket.failing_tasks = {0}
    with pytest.raises(Stopped):
        connect("garnet", cap=0.5).sample([basis_state([1])], 10, RNG)
    assert len(cloud.braket.tasks) == 1


def test_the_deadline_cancels_queued_tasks_and_refunds_unsent_ones(cloud, connect, tmp_path, monkeypatch):
    cloud.braket.hold_tasks_after = 0
    device = connect("forte-1")

    def check_deadline():
        if cloud.braket.tasks:
            raise Stopped("late")

    monkeypatch.setattr(device.ledger, "check_deadline", check_deadline)
    with pytest.raises(Stopped):
        device.sample([basis_state([1])] * 13, 100, RNG)
    assert [task["status"] for task in cloud.braket.tasks.values()] == ["CANCELLED"] * 10
    assert read_ledger(tmp_path / "ledger").tasks == 10


def test_a_slow_simulator_task_is_billed_by_its_time(cloud, connect):
    cloud.braket.devices[find_device("sv1").arn].milliseconds = 60_000
    device = connect("sv1")
    device.sample([basis_state([1])], 10, RNG)
    assert device.usage.cost == pytest.approx(0.075)


def test_live_properties_win_over_the_built_in_list(cloud):
    garnet = cloud.braket.devices[find_device("garnet").arn]
    garnet.price = 0.002
    assert live_spec(find_device("garnet"), "eu-north-1").shot_price == 0.002
    assert {spec.name for spec in live_devices()} == {"sv1", "dm1", "garnet", "cepheus-1-108q", "forte-1"}
    garnet.status = "OFFLINE"
    with pytest.raises(InputError, match="offline"):
        live_spec(find_device("garnet"), "eu-north-1")
