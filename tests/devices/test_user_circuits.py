"""A user's function gets its arguments by name, and what it measures is what is read."""

import numpy as np
import pennylane as qml
import pytest
import torch

from qharbor import circuit_layer, qugan
from qharbor.errors import InputError

WEIGHTS, NOISE = np.array([0.3, -1.1, 0.7]), np.array([0.9, 0.2, -0.5])
SINGLES = [(0,), (1,), (2,)]


def gates(noise, weights):
    qml.AngleEmbedding(noise, range(3), rotation="Y")
    qml.CNOT([0, 1])
    qml.CZ([1, 2])
    qml.AngleEmbedding(weights, range(3), rotation="X")


def values(circuit, observables=SINGLES):
    layer = circuit_layer(circuit, qubits=3, noise_size=3, weights=WEIGHTS, observables=observables)
    return layer(torch.tensor(NOISE)[None])[0].detach().numpy()


def measuring(measurements):
    @qml.qnode(qml.device("default.qubit", wires=3))
    def circuit(noise, weights):
        gates(noise, weights)
        return measurements()

    return circuit


@pytest.mark.parametrize(
    "circuit",
    [
        lambda weights, noise: gates(noise, weights),
        lambda weights, z: gates(z, weights),
        lambda params, noise: gates(noise, params),
        lambda weights, noise, /: gates(noise, weights),
        lambda z, *, weights: gates(z, weights),
        lambda z, theta, scale=1: gates(z, theta),
        lambda inputs, params, noise=0: gates(inputs, params),
        lambda angles, params: gates(angles, params),
        lambda *arguments: gates(*arguments),
        measuring(lambda: qml.probs(range(3))),
    ],
)
def test_arguments_are_bound_by_name(circuit):
    np.testing.assert_array_equal(values(circuit), values(gates))


@pytest.mark.parametrize("circuit", [lambda params, x: None, lambda q_weights, noise_vec: None, lambda theta, r: None])
def test_names_that_suggest_the_other_order_are_refused(circuit):
    with pytest.raises(InputError, match="Call them noise and weights"):
        values(circuit)


@pytest.mark.parametrize(
    ("observables", "wires"),
    [([qml.X(0), qml.Y(1), qml.Z(2)], SINGLES), ([qml.X(0) @ qml.Y(1), qml.Y(1) @ qml.X(2)], [(0, 1), (1, 2)])],
)
def test_a_returned_measurement_is_used(observables, wires):
    circuit = measuring(lambda: list(map(qml.expval, observables)))
    np.testing.assert_allclose(values(circuit, wires), circuit(NOISE, WEIGHTS), atol=1e-5)


def test_a_generator_reads_its_edges_in_the_basis_that_it_measures():
    circuit = measuring(lambda: [qml.expval(qml.X(wire)) for wire in range(3)])
    generator = qugan.generator(
        qugan.generator_circuit(qubits=3, noise_size=3, weight_shape=3, readout="qubit")(circuit)
    )
    edges = 1 + np.array(circuit(NOISE, generator.weights.detach().numpy()))
    np.testing.assert_allclose(generator(NOISE[None])[0].detach(), edges / edges.sum(), atol=1e-5)


@pytest.mark.parametrize(
    "measurements",
    [
        lambda: qml.expval(qml.X(0)),
        lambda: [qml.expval(qml.Z(wire)) for wire in (2, 1, 0)],
        lambda: [qml.var(qml.Z(wire)) for wire in range(3)],
        lambda: [qml.expval(-qml.Z(wire)) for wire in range(3)],
        lambda: [qml.expval(qml.H(wire)) for wire in range(3)],
        lambda: [qml.expval(each) for each in (qml.Z(0), qml.Z(1), qml.Z(2), qml.X(0))],
        lambda: [qml.expval(qml.Z("a") @ qml.Z(0))],
        lambda: qml.probs([2, 1, 0]),
        lambda: qml.probs(op=qml.X(0)),
    ],
)
def test_any_other_is_refused(measurements):
    with pytest.raises(InputError, match="The circuit returns"):
        values(measuring(measurements))
