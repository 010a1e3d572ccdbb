"""The hand-written gradients and the training step, held to torch's autograd and PennyLane."""

from itertools import combinations

import numpy as np
import pennylane as qml
import pytest
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from qharbor import QuGAN
from qharbor.devices import open_device
from qharbor.qugan import CrossEntropyLoss, DenseDiscriminator, TriangleDiscriminator, generator
from qharbor.qugan.fused import discriminators as fused
from qharbor.qugan.generators import CUT_FLOOR, build_generator
from qharbor.qugan.torch_training import AutogradDiscriminator
from qharbor.routes.datasets import GraphDataset
from qharbor.routes.edges import is_valid, normalised, relabelled
from qharbor.workloads.qugan.architecture import architecture_for
from qharbor.workloads.qugan.run import build_trainer


def random_graphs(count, ports=4, seed=0):
    return normalised(np.random.default_rng(seed).uniform(0.05, 1, (count, ports * (ports - 1) // 2))).astype("f")


def perceptron(weights, inputs, hidden, outputs, leak):
    network = nn.Sequential(nn.Linear(inputs, hidden), nn.LeakyReLU(leak), nn.Linear(hidden, outputs))
    nn.utils.vector_to_parameters(torch.tensor(weights), network.parameters())
    return network


def flat(tensors):
    return torch.cat([tensor.flatten() for tensor in tensors]).detach().numpy()


def paper_reference(weights, noise):
    @qml.qnode(qml.device("default.qubit"))
    def circuit():
        for wire in range(6):
            qml.RX(noise[:, wire], wire)
        for block, (x_angles, *y_angles) in enumerate(weights):
            for pair in [(5, 0), (0, 1), (1, 2), (2, 3), (3, 4), (4, 5)] if block else []:
                qml.CNOT(pair)
            for wire in range(6):
                qml.RX(x_angles[wire], wire)
                qml.RY(y_angles[0][wire], wire) if y_angles else qml.Y(wire)
        return [qml.probs(wires=wire) for wire in range(6)]

    zeros = torch.stack(circuit(), 1)[..., 0]
    return zeros / zeros.sum(1, keepdim=True)


@pytest.mark.parametrize(
    ("name", "shape"),
    [("paper-36", (6, 1, 6)), ("paper-66", (11, 1, 6)), ("paper-72", (6, 2, 6)), ("paper-132", (11, 2, 6))],
)
def test_the_papers_circuits(name, shape):
    model, noise = generator(name), torch.randn(3, 6, generator=torch.manual_seed(0))
    assert sum(weights.numel() for weights in model.parameters()) == int(name.removeprefix("paper-"))
    ours, theirs = model(noise), paper_reference(model.weights.double().reshape(shape), noise.double())
    np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-5)
    np.testing.assert_allclose(
        *(torch.autograd.grad(x[:, 1].sum(), model.weights)[0] for x in (ours, theirs)), atol=1e-5
    )


def test_the_papers_steps_are_those_of_torch():
    settings, real = QuGAN(preset="paper-classical", discriminator_rate=0.03, seed=1), random_graphs(32)
    trainer = build_trainer(
        settings, architecture_for(settings), GraphDataset(real, real, np.ones(32), None), open_device()
    )
    assert (len(trainer.weights), len(trainer.discriminator.weights)) == (136, 129)
    maker, judge = (
        perceptron(trainer.weights, 6, 10, 6, 0.01),
        perceptron(trainer.discriminator.weights, 6, 16, 1, 0.01),
    )
    makers, judges = torch.optim.Adam(maker.parameters(), 0.001), torch.optim.Adam(judge.parameters(), 0.03)
    labels = torch.cat([torch.ones(32, 1), torch.zeros(32, 1)])
    for step in range(6):
        raw = maker(torch.tensor(np.random.default_rng(step).standard_normal((32, 6), "f"))).relu() + 1e-6
        fake = raw / raw.sum(1, keepdim=True)
        judges.zero_grad()
        (own := cross_entropy(judge(torch.cat([torch.tensor(real), fake.detach()])), labels)).backward()
        judges.step()
        makers.zero_grad()
        (fooled := cross_entropy(judge(fake), labels[:32])).backward()
        makers.step()
        losses = trainer.update(step, real, np.random.default_rng(step))
        assert losses == pytest.approx((own.item(), fooled.item()), abs=1e-4)
    np.testing.assert_allclose(trainer.weights, flat(maker.parameters()), atol=1e-4)
    np.testing.assert_allclose(trainer.discriminator.weights, flat(judge.parameters()), atol=1e-3)


@pytest.mark.parametrize(("ports", "ordered"), [(3, False), (4, True), (7, False), (4, None), (6, None)])
def test_each_compiled_discriminator_matches_its_torch_module(monkeypatch, ports, ordered):
    monkeypatch.setattr(fused, "INSTANCE_NOISE", 0)
    real, fake, rng = random_graphs(21, ports), random_graphs(21, ports, seed=1), np.random.default_rng(0)
    known = random_graphs(50, ports, seed=2)
    module = DenseDiscriminator(ports) if ordered is None else TriangleDiscriminator(known, ordered=ordered)
    with torch.no_grad():  # The twin must follow the module, and not its own first weights.
        for tensor in module.state_dict().values():
            tensor *= 1.1
    compiled, autograd = module.to_fused(), AutogradDiscriminator(module, CrossEntropyLoss())
    for ours, theirs in [
        (compiled.discriminator_loss(real, fake, rng), autograd.discriminator_loss(real, fake, rng)),
        (compiled.generator_loss(fake), autograd.generator_loss(fake)),
    ]:
        assert ours[0] == pytest.approx(theirs[0], abs=1e-5)
        np.testing.assert_allclose(ours[1], theirs[1], atol=1e-5)
    in_another_order = compiled.generator_loss(np.ascontiguousarray(relabelled(fake, rng)))[0]
    assert (abs(in_another_order - compiled.generator_loss(fake)[0]) < 1e-6) == (ordered is False)


def test_the_classical_control_matches_autograd():
    model, architecture = (
        generator("classical", ports=5, init_scale=1),
        architecture_for(QuGAN(preset="classical", ports=5)),
    )
    noise = torch.randn(9, 5, generator=torch.manual_seed(0), requires_grad=True)
    weights, inputs = model.weights.reshape(-1, 3), noise[:, torch.tensor(architecture.inputs)]
    cuts = torch.tensor([[(a in cut) != (b in cut) for a, b in combinations(range(5), 2)] for cut in architecture.cuts])
    raw = (weights[:, 0] + (weights[:, 1:] * inputs).sum(-1)).softmax(1) @ cuts.float() + CUT_FLOOR
    both = model(noise), raw / raw.sum(1, keepdim=True)
    torch.testing.assert_close(*both)
    torch.testing.assert_close(*(torch.autograd.grad(x[:, 2].log().sum(), [model.weights, noise]) for x in both))


@pytest.mark.parametrize("relabel", [True, False])
def test_each_rotation_of_tuned_is_a_cut_of_its_control(relabel):
    tuned, control = (QuGAN(preset=name, ports=5, relabel=relabel, parameters=75) for name in ("tuned", "classical"))
    tuned, control = (build_generator(architecture_for(settings)) for settings in (tuned, control))
    assert tuned.parameters == control.parameters == 75
    for one_offset in np.eye(75, dtype="f")[::3]:
        noise = np.zeros((1, 5), "f")
        np.testing.assert_allclose(
            tuned.expect(np.pi * one_offset, noise), control.expect(40 * one_offset, noise), atol=1e-5
        )


@pytest.mark.parametrize("ports", range(3, 13))
def test_default_sizes(ports):
    assert (
        QuGAN(ports=ports).parameters == QuGAN(ports=ports, preset="classical").parameters <= (500 if ports > 4 else 36)
    )


@pytest.mark.parametrize("scale", [0, 1e-3, 0.3, 3])
@pytest.mark.parametrize(("ports", "shots"), [(3, 1), (4, None), (4, 1), (4, 100), (7, None), (7, 10)])
def test_the_cut_readout_is_valid_whatever_the_weights_and_shots(ports, shots, scale):
    rng, model = np.random.default_rng(ports), build_generator(architecture_for(QuGAN(ports=ports)), shots=shots)
    graphs = model.expect(rng.normal(0, scale, model.parameters), rng.normal(size=(500, ports)), rng)
    assert is_valid(graphs).all()
    np.testing.assert_allclose(graphs.sum(axis=1), 1, atol=1e-6)


def test_the_cut_readout_is_valid_under_noise():
    rng = np.random.default_rng(0)
    model = build_generator(architecture_for(QuGAN()), open_device("braket-dm", noise=0.01), shots=100)
    assert is_valid(model.expect(rng.normal(0, 0.3, 36), rng.normal(size=(4, 4)), rng)).all()


def test_the_ablation_has_no_two_qubit_gate():
    table = architecture_for(QuGAN(entangle=False)).table
    assert table.parameters == 36
    assert {len(gate.wires) for gate in table.gates} == {1}
