import numpy as np
import pennylane as qml
import pytest
import torch

from qharbor.devices import open_device
from qharbor.devices.differentiable import DifferentiableCircuit
from qharbor.devices.gradients import circuits_per_sample
from qharbor.devices.layer import circuit_layer
from qharbor.devices.tracing import trace
from qharbor.sim.circuits.statevector import Engine

OBSERVABLES = [(0,), (2,), (0, 1), (1, 2)]
WEIGHTS = np.array([0.4, -1.1, 0.8, 0.3])
NOISE = np.array([[0.5, -1.2], [1.4, 0.7]])
UPSTREAM = np.array([[1.0, -2, 0.5, 1], [0.3, 1, -1, 2]])


def lopsided(noise, weights):
    qml.RX(noise[0], 0)
    qml.RY(weights[0] + weights[1] * noise[1], 1)
    qml.CNOT([1, 2])
    qml.IsingXX(2 * weights[2], [0, 2])
    qml.CRY(weights[3] * noise[0] - weights[0], [2, 1])


@pytest.fixture(scope="module")
def table():
    return trace(lopsided, qubits=3, noise_size=2, weight_shape=(4,))


@pytest.fixture(scope="module")
def exact(table):
    values, pullback = Engine(table, OBSERVABLES).differentiate(WEIGHTS, NOISE)
    return values, pullback(UPSTREAM)[0]


@pytest.mark.parametrize("gradient", ["simulator", "shift"])
@pytest.mark.parametrize("name", ["fast", "default.qubit", "lightning.qubit", "braket"])
def test_every_device_gives_the_same_values_and_gradient(table, exact, name, gradient):
    device = open_device(name)
    circuit = DifferentiableCircuit(table, OBSERVABLES, device, None, gradient)
    values, pullback = circuit.differentiate(WEIGHTS, NOISE, np.random.default_rng(0))
    assert device.usage.circuits == 2, "shifted circuits must wait for the backward pass"
    np.testing.assert_allclose(values, exact[0], atol=1e-5)
    np.testing.assert_allclose(pullback(UPSTREAM)[0], exact[1], atol=1e-4)
    assert device.usage.circuits == 2 * (1 + circuits_per_sample(gradient, len(table.trainable)))


@pytest.mark.parametrize("name", ["fast", "lightning.qubit", "braket"])
def test_shots_read_the_right_wires(table, exact, name):
    circuit = DifferentiableCircuit(table, OBSERVABLES, open_device(name), shots=3_000)
    np.testing.assert_allclose(circuit.expect(WEIGHTS, NOISE, np.random.default_rng(0)), exact[0], atol=0.1)


@pytest.mark.parametrize(
    ("name", "gradient", "shots", "copies"),
    [
        ("fast", "spsa", None, 200),
        ("fast", "spsa", 500, 200),
        ("fast", "shift", 500, 1),
        ("lightning.qubit", "spsa", None, 40),
    ],
)
def test_estimated_gradients_point_along_the_exact_one(table, exact, name, gradient, shots, copies):
    circuit = DifferentiableCircuit(table, OBSERVABLES, open_device(name), shots, gradient)
    _, pullback = circuit.differentiate(WEIGHTS, np.tile(NOISE, (copies, 1)), np.random.default_rng(0))
    estimate = pullback(np.tile(UPSTREAM, (copies, 1)))[0] / copies
    assert estimate @ exact[1] / np.linalg.norm(estimate) / np.linalg.norm(exact[1]) > 0.95
    assert np.linalg.norm(estimate) == pytest.approx(np.linalg.norm(exact[1]), rel=0.25)


def test_the_torch_layer_matches_backpropagation():
    layer = circuit_layer(lopsided, qubits=3, noise_size=2, weights=WEIGHTS, observables=OBSERVABLES)

    @qml.qnode(qml.device("default.qubit"))
    def reference(noise, weights):
        lopsided(noise.T, weights)
        return [qml.expval(qml.prod(*map(qml.Z, wires))) for wires in OBSERVABLES]

    noise, weights = torch.tensor(NOISE, requires_grad=True), torch.tensor(WEIGHTS, requires_grad=True)
    expected = torch.autograd.grad(torch.stack(reference(noise, weights), 1).sin().sum(), [noise, weights])
    loss = layer(noise).sin().sum()
    for _ in range(2):
        ours = torch.autograd.grad(loss, [noise, layer.weights], retain_graph=True)
        torch.testing.assert_close(ours, expected, atol=1e-4, rtol=0, check_dtype=False)
    with torch.no_grad():
        assert layer(noise).sin().sum() == loss
