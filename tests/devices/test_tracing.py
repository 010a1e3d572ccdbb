import math

import numpy as np
import pennylane as qml
import pytest

from qharbor.devices.tracing import trace
from qharbor.errors import InputError
from qharbor.sim.circuits.gates import GateTable, Term
from qharbor.sim.circuits.statevector import Engine

WIRES = range(3)


def usual_gates(noise, weights):
    qml.BasisState(np.array([1, 0, 1]), WIRES)
    qml.AngleEmbedding(np.pi * noise, WIRES, rotation="Y")
    for at, gate in enumerate([qml.H, qml.S, qml.T, qml.SX, qml.adjoint(qml.S), qml.Y, qml.Identity]):
        gate(wires=at % 3)
    for at, gate in enumerate([qml.CY, qml.CH, qml.SWAP, qml.ISWAP, qml.SISWAP, qml.ECR]):
        gate(wires=[at % 3, (at + 1) % 3])
    controlled = [qml.CRX, qml.CRY, qml.CRZ, qml.ControlledPhaseShift, qml.IsingXY, qml.SingleExcitation, qml.MultiRZ]
    for at, gate in enumerate(controlled):
        gate(weights[at] - noise[at % 3] / 2, wires=[at % 3, (at + 2) % 3])
    qml.Rot(*weights[7:10], wires=0)
    qml.U3(*weights[10:13], wires=1)
    qml.CRot(*weights[13:16], wires=[2, 0])
    qml.Toffoli(WIRES)
    qml.PauliRot(weights[16:19] @ noise, "XYZ", WIRES)
    qml.adjoint(qml.RX(1 - weights[19], 2))
    qml.ctrl(qml.RY, 0)(weights[0] * noise.sum(), 1)
    qml.QubitUnitary(qml.matrix(qml.Rot(1, 2, 3, 0)), 1)
    qml.Barrier(WIRES)
    qml.H(0)


def templates(noise, weights):
    qml.AngleEmbedding(noise, WIRES)
    qml.StronglyEntanglingLayers(weights[:2], WIRES)
    qml.BasicEntanglerLayers(weights[2] * noise, WIRES, rotation=qml.RY)
    qml.SimplifiedTwoDesign(weights[3, 0], weights[3, 1:, :2].reshape(1, 2, 2), WIRES)
    qml.QAOAEmbedding(noise, weights[4, :2].reshape(1, 6), WIRES)
    qml.RandomLayers(weights[4, 2:], WIRES, seed=3)
    qml.QFT(WIRES)


@pytest.mark.parametrize(("circuit", "shape"), [(usual_gates, (20,)), (templates, (5, 3, 3))])
def test_gates_and_templates_keep_their_values_and_gradients(circuit, shape):
    table = trace(circuit, qubits=3, noise_size=3, weight_shape=shape)
    table = GateTable.model_validate_json(table.model_dump_json())

    @qml.qnode(qml.device("default.qubit"))
    def reference(noise, weights):
        circuit(noise, weights)
        return qml.expval(0.7 * qml.Z(1) - qml.Z(0) @ qml.Z(2))

    rng = np.random.default_rng(5)
    noise, weights = rng.normal(size=3), rng.normal(size=shape)
    values, pullback = Engine(table, [(1,), (0, 2)]).differentiate(weights.ravel(), noise[None])
    assert values[0] @ [0.7, -1] == pytest.approx(reference(noise, weights), abs=1e-5)
    expected = qml.grad(reference, argnums=1)(noise, weights).ravel()
    np.testing.assert_allclose(pullback([[0.7, -1]])[0], expected, atol=1e-4)


def test_an_angle_becomes_its_terms():
    table = trace(lambda z, w: qml.RY(2 + w[1] * (z[0] - 3), 0), qubits=1, noise_size=1, weight_shape=(2,))
    assert set(table.gates[0].angle) == {Term(2), Term(1, 1, 0), Term(-3, 1)}


@pytest.mark.parametrize(
    ("circuit", "message"),
    [
        (lambda z, w: qml.RY(np.sin(z[0]), 1), r"RY on wires \[1\] uses sin"),
        (lambda z, w: qml.AngleEmbedding(np.arctan(z), [0, 1]), "AngleEmbedding .* uses arctan"),
        (lambda z, w: qml.CRX(w[0] * w[1], [0, 1]), "CRX .* multiplies two weights"),
        (lambda z, w: qml.RX(z[0] ** 2, 0), "takes a power"),
        (lambda z, w: qml.RX(z[0] / w[0], 0), "divides by"),
        (lambda z, w: qml.RX(math.cos(z[0]), 0), "not tested or converted"),
        (lambda z, w: qml.X(0) if z[0] > 0 else None, "not tested or converted"),
        (lambda z, w: qml.RX(z, 0), "one noise vector"),
        (lambda z, w: qml.RX(w[7], 0), "IndexError"),
        (lambda z, w: qml.RX(math.inf, 0), "not finite"),
        (lambda z, w: qml.X(2), "outside the circuit's wires"),
        (lambda z, w: qml.BitFlip(0.1, 0), "cannot express BitFlip"),
        (lambda z, w: qml.measure(0), "cannot express MidMeasure"),
        (lambda z, w: qml.RX(0.5 if z.dtype == object else 2, 0), "differs from default.qubit"),
    ],
)
def test_what_the_table_cannot_express_is_named(circuit, message):
    with pytest.raises(InputError, match=message):
        trace(circuit, qubits=2, noise_size=2, weight_shape=(2,))
