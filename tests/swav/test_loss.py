import numpy as np
import pytest
import torch
from swav_helpers import quick
from torch.nn.functional import normalize

from qharbor.devices.device import open_device
from qharbor.swav.assignment import Assigner, edge_weights
from qharbor.swav.loss import sinkhorn, swav_loss


@pytest.mark.parametrize(("prototypes", "small"), [(2, 0), (2, 4), (64, 3)])
def test_loss_and_gradient_match_lightly(prototypes, small):
    lightly = pytest.importorskip("lightly.loss")
    torch.manual_seed(0)
    scores = (2 * torch.rand(2 + small, 24, prototypes) - 1).requires_grad_()
    ours = swav_loss(scores, torch.stack([sinkhorn(view) for view in scores[:2].detach()]))
    theirs = lightly.SwaVLoss()(list(scores[:2]), list(scores[2:]))[0]
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, scores)[0] for loss in (ours, theirs)))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_scores_give_a_finite_loss(dtype):
    scores = torch.tensor([[[1.0, -1.0], [1.0, -1.0], [-1.0, 1.0]]] * 2, dtype=dtype)
    assert swav_loss(scores, torch.stack([sinkhorn(view) for view in scores])).isfinite()


def two_groups(rare, common):
    torch.manual_seed(0)
    return normalize(torch.eye(8)[[0] * rare + [1] * common] + 0.05 * torch.randn(rare + common, 8), dim=1)


def test_identical_points_weigh_0_and_opposite_ones_1_except_in_the_post():
    points = torch.tensor([[1.0, 0], [1, 0], [0, 1], [-1, 0]])
    assert edge_weights(points, "dissimilar")[0].tolist() == [0, 0, 0.5, 1]
    assert edge_weights(points, "similar")[0].tolist() == [0, 1, 0, 1]
    centred = edge_weights(points, "centred")
    assert centred.sum() == pytest.approx(0)
    assert not centred.diagonal().any()


@pytest.mark.parametrize("assign", ["qaoa", "exact", "anneal", "random"])
@pytest.mark.parametrize("side", [0, 1])
def test_a_cut_finds_unequal_groups_and_follows_the_scores(assign, side):
    points = two_groups(4, 36)
    scores = points[:, [side, 1 - side]]
    targets = Assigner(quick("x", assign=assign), open_device()).targets(points, scores, 0, [0])
    assert np.array_equal(targets[:, side], [1] * 4 + [0] * 36)


def test_warmup_uses_no_circuit():
    device, points = open_device(), two_groups(4, 12)
    assigner = Assigner(quick("x", warmup=1), device)
    assert torch.equal(assigner.targets(points, points[:, :2], 0, [0]), sinkhorn(points[:, :2]))
    assert (device.usage.circuits, assigner.control()) == (0, {})
