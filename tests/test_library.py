"""The programs of the manual's page on the library, as they stand there, and what they give."""

import numpy as np
import pytest
import torch
from pages import blocks_of
from torch import nn

import qharbor
from qharbor import maxcut, qugan, routes, swav
from qharbor.errors import InputError
from qharbor.routes.datasets import load_dataset
from qharbor.routes.options import RouteOptions
from qharbor.swav.inspection.clusters import cluster_accuracy

SWAV, WGAN, HINGE, SAMPLER, CAPPED = (text for _, _, text in blocks_of("docs/library.md"))


def program(text):
    names = {}
    exec(text, names)
    return names


def test_a_plain_loop_trains_swav_with_a_cut(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    untrained, names = program(SWAV.replace("lr=1e-3", "lr=0")), program(SWAV)
    cracked = np.array(names["walls"].targets) == names["walls"].class_to_idx["cracked"]
    assert cluster_accuracy(names["clusters"].numpy(), cracked) >= 0.95
    assert names["loss"] < untrained["loss"] / 2
    assert not torch.equal(names["encoder"][0].weight, untrained["encoder"][0].weight)
    assert names["assignment"].circuit_device.usage.circuits == 60 * 2 * (4 + 1 + 5)


def test_a_plain_loop_trains_a_wgan_gp():
    scores = program(WGAN)["scores"]
    assert (scores["valid"], scores["collapsed"]) == (1, False)
    assert scores["w1"] < 0.004
    assert scores["c2st"] < 0.62


def test_train_takes_a_discriminator_and_a_loss_of_ones_own():
    names = program(HINGE)
    first, *_, last = (row["discriminator_loss"] for row in names["losses"])
    assert 2 > first != last


def test_a_sampler_of_ones_own_cuts_a_large_graph():
    names = program(SAMPLER)
    graph = names["nx"].random_regular_graph(3, 200, seed=0)
    assert names["cut"].value >= 0.95 * qharbor.maxcut.solve(graph, "anneal").value


def test_a_capped_device_buys_circuits_up_to_its_cap(cloud):
    cloud.deploy()
    assert (program(CAPPED)["cut"].value, len(cloud.braket.tasks)) == (12, 1)
    with pytest.raises(qharbor.Stopped, match="cap"):
        program(CAPPED.replace("0.50", "0.001"))
    with pytest.raises(InputError, match="`max_cost`"):
        program(CAPPED.replace(", max_cost=0.50", ""))
    with pytest.raises(InputError, match="capped_device"):
        qharbor.maxcut.solve([[0, 1], [1, 0]], device="sv1")
    assert len(cloud.braket.tasks) == 1


def test_sample_gives_the_graphs_that_a_run_trains_on():
    np.testing.assert_allclose(routes.sample(5, 30, seed=2), load_dataset(RouteOptions(ports=5), 30, 2).training, 1e-6)
    assert routes.sample(4, 50, units="nmi", min_distance=500, countries=["Japan"]).min() >= 500


def test_score_tells_real_graphs_from_copies_and_from_noise():
    real, training = routes.sample(4, 1_000, seed=1), routes.sample(4, 1_000, seed=2)

    def score(graphs):
        return qugan.score(graphs, real, training=training)

    new = score(torch.tensor(routes.sample(4, 1_000, seed=3, units="nmi"), requires_grad=True))
    assert new["c2st"] == pytest.approx(0.5, abs=0.04)
    assert new["nearest"] == pytest.approx(new["real_nearest"], rel=0.1)
    assert score(training)["nearest"] < 1e-6
    noise = score(np.random.default_rng(0).random((1_000, 6)))
    assert (noise["c2st"] > 0.65, noise["valid"] < 0.2) == (True, True)
    assert score(-training)["valid"] == 0
    assert "nearest" not in qugan.score(training[:20], real[:20])


class SameLoss(qugan.CrossEntropyLoss):
    """Not the default's own type, so that it takes the path through autograd."""


def test_the_compiled_step_and_autograd_train_the_same_weights():
    real = routes.sample(4, 200)
    trained = []
    for loss in (None, SameLoss()):
        generator, discriminator = qugan.generator("tuned"), qugan.DenseDiscriminator(4)
        losses = qugan.train(generator, discriminator, real, loss=loss, epochs=2, epoch_steps=10, batch_size=16)
        trained.append([torch.tensor(losses[-1]["generator_loss"]), generator.weights, *discriminator.parameters()])
    torch.testing.assert_close(*trained, atol=1e-4, rtol=0)
    assert not torch.equal(trained[0][1], qugan.generator("tuned").weights)
    assert not torch.equal(trained[0][2], next(qugan.DenseDiscriminator(4).parameters()))


def test_train_learns_the_real_graphs():
    real, generator = routes.sample(4, 5_000), qugan.generator("tuned")
    qugan.train(generator, qugan.TriangleDiscriminator(real), real, epochs=30)
    graphs = generator(torch.randn(2_000, generator.noise_size, generator=torch.manual_seed(0)))
    assert qugan.score(graphs, routes.sample(4, 2_000, seed=1))["w1"] < 0.005


CHANGES = {
    "activation": lambda layers: layers.__setitem__(1, nn.Tanh()),
    "slope": lambda layers: setattr(layers[1], "negative_slope", 0.9),
    "width": lambda layers: (layers.__setitem__(0, nn.Linear(6, 40)), layers.__setitem__(2, nn.Linear(40, 1))),
    "spectral norm": lambda layers: nn.utils.parametrizations.spectral_norm(layers[0]),
    "hook": lambda layers: layers.register_forward_hook(lambda _module, _inputs, logits: -logits),
    "frozen": lambda layers: layers[0].requires_grad_(False),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_shipped_discriminator_that_was_changed_trains_as_it_now_is(change):
    real = routes.sample(4, 200)
    histories = []
    for loss in (None, SameLoss()):
        torch.manual_seed(0)
        discriminator = qugan.DenseDiscriminator(4)
        CHANGES[change](discriminator.layers)
        histories.append(qugan.train(qugan.generator(), discriminator, real, loss=loss, epochs=1, epoch_steps=5))
        assert discriminator.training
    assert histories[0] == histories[1]


def test_score_reads_sorted_graphs_as_it_does_shuffled_ones():
    graphs = routes.sample(4, 12_000, seed=3)
    scores = qugan.score(graphs[graphs.max(axis=1).argsort()], routes.sample(4, 6_000, seed=1))
    assert scores["c2st"] == pytest.approx(0.5, abs=0.02)


def test_score_counts_negative_edges_in_its_histograms():
    real = routes.sample(4, 50)
    assert qugan.score(-real, real)["js"] > 0.9


def test_mixed_precision_changes_neither_the_targets_nor_the_loss():
    torch.manual_seed(0)
    embeddings, scores = 1 + 0.02 * torch.randn(2, 24, 16), torch.rand(2, 24, 2)

    def targets_and_loss():
        targets = swav.MaxCutAssignment()(scores, embeddings, seed=1)
        return targets, swav.SwAVLoss()(scores, targets)

    with torch.autocast("cpu"):
        mixed = targets_and_loss()
    torch.testing.assert_close(mixed, targets_and_loss(), rtol=0, atol=0)


def test_the_control_of_an_assignment_keeps_its_best_sample_whatever_the_pick():
    torch.manual_seed(0)
    embeddings = torch.randn(12, 4)
    controls = []
    for pick in ("best", "likeliest"):
        assignment = swav.MaxCutAssignment(pick=pick, rounds=0)
        assignment(embeddings[:, :2], embeddings)
        controls.append(assignment.control()["random_cut"])
    assert controls[0] == controls[1]


def test_the_libraries_take_one_anothers_outputs(tmp_path):
    (tmp_path / "graph.txt").write_text("a b 2\nb c 3\n")
    assert maxcut.solve(maxcut.read_graph(tmp_path / "graph.txt")).value == 5
    graphs = qugan.generator()(np.zeros((2, qugan.generator().noise_size)))
    assert maxcut.solve(torch.tensor(routes.matrices(graphs)[0], requires_grad=True)).value > 0.5
    assert routes.to_networkx(graphs[0]).size("weight") == pytest.approx(1)
    assert qugan.DenseDiscriminator(4)(torch.tensor(routes.sample(4, 3))).shape == (3,)
