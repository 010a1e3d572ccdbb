import numpy as np
import pytest
import torch
from torch.nn.functional import normalize

from qharbor.devices import open_device
from qharbor.errors import InputError
from qharbor.swav import MaxCutAssignment, SinkhornAssignment, SwAVLoss
from qharbor.swav.assignment import edge_weights


@pytest.mark.parametrize(("prototypes", "small"), [(2, 0), (2, 4), (64, 3)])
@pytest.mark.parametrize(("temperature", "epsilon", "iterations"), [(0.1, 0.05, 3), (0.3, 0.2, 7)])
def test_loss_and_gradient_match_lightly(prototypes, small, temperature, epsilon, iterations):
    lightly = pytest.importorskip("lightly.loss")
    torch.manual_seed(0)
    scores = (2 * torch.rand(2 + small, 24, prototypes) - 1).requires_grad_()
    ours = SwAVLoss(temperature)(scores, SinkhornAssignment(epsilon=epsilon, iterations=iterations)(scores[:2]))
    reference = lightly.SwaVLoss(temperature, sinkhorn_iterations=iterations, sinkhorn_epsilon=epsilon)
    theirs = reference(list(scores[:2]), list(scores[2:]))[0]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, scores)[0] for loss in (ours, theirs)))


@pytest.mark.parametrize("assignment", [SinkhornAssignment(), MaxCutAssignment()], ids=["sinkhorn", "maxcut"])
@pytest.mark.parametrize(("dtype", "scale"), [(torch.float16, 1), (torch.bfloat16, 1), (torch.float64, 100)])
def test_any_precision_and_scale_give_a_finite_loss(assignment, dtype, scale):
    scores = scale * torch.tensor([[[1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]]] * 2, dtype=dtype)
    targets = assignment(scores, scores)
    assert targets.argmax(-1).tolist() == [[0, 0, 1]] * 2
    assert SwAVLoss()(scores, targets).isfinite()


def two_groups(rare, common):
    torch.manual_seed(0)
    return normalize(torch.eye(8)[[0] * rare + [1] * common] + 0.05 * torch.randn(rare + common, 8), dim=1)


def test_identical_points_weigh_0_and_opposite_ones_1_except_in_the_post():
    points = torch.tensor([[1.0, 0], [3, 0], [0, 1], [-1, 0]])
    assert edge_weights(points, "dissimilar")[0].tolist() == [0, 0, 0.5, 1]
    assert edge_weights(points, "similar")[0].tolist() == [0, 1, 0, 1]
    centred = edge_weights(points, "centred")
    assert centred.sum() == pytest.approx(0)
    assert not centred.diagonal().any()


@pytest.mark.parametrize("solver", ["qaoa", "exact", "anneal", "random"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_cut_finds_unequal_groups_and_follows_the_scores(solver, side):
    points = two_groups(4, 36).requires_grad_()
    targets = MaxCutAssignment(solver, sample_size=8)(points[:, [side, 1 - side]], points)
    assert np.array_equal(targets[:, side], [1] * 4 + [0] * 36)
    assert not targets.requires_grad


def test_cuts_differ_from_call_to_call_and_repeat_from_a_saved_state():
    points = torch.randn(40, 8, generator=torch.manual_seed(0))
    first, second = MaxCutAssignment(shots=2), MaxCutAssignment(shots=2)
    earlier = first(points[:, :2], points)
    second.load_state_dict(first.state_dict())
    later = first(points[:, :2], points)
    assert not torch.equal(earlier, later)
    assert torch.equal(second(points[:, :2], points), later)


def test_circuits_run_on_the_given_device_and_the_control_runs_none():
    device, points = open_device("lightning.qubit"), two_groups(2, 4)
    assignment = MaxCutAssignment(device=device, shots=50)
    assert assignment.control() == {}
    assignment(points[:, :2].expand(2, -1, -1), points.expand(2, -1, -1))
    assert assignment.control() == pytest.approx({"cut": 1, "random_cut": 1})
    assert (device.usage.circuits, device.usage.shots) == (2, 100)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MaxCutAssignment()(torch.ones(5, 3), torch.ones(5, 8)), "two sides"),
        (lambda: MaxCutAssignment()(torch.ones(5, 2), torch.ones(4, 8)), "`embeddings`"),
        (lambda: MaxCutAssignment()(torch.ones(5, 2), torch.ones(5, 8) / 0), "NaN or infinity"),
        (lambda: SwAVLoss()(torch.ones(5, 2), torch.ones(5, 2)), "`scores`"),
        (lambda: SwAVLoss()(torch.ones(2, 5, 2), torch.ones(5, 2)), "`targets`"),
    ],
)
def test_wrong_shapes_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
