import numpy as np
import pytest
from scipy.stats import wasserstein_distance

from qharbor.qugan import metrics
from qharbor.routes.datasets import load_dataset
from qharbor.routes.edges import is_valid, relabelled
from qharbor.routes.options import RouteOptions


@pytest.fixture(scope="module")
def data():
    return load_dataset(RouteOptions(), 1_000, seed=0)


@pytest.mark.parametrize("rows", [7, 50])
def test_w1_matches_scipy(rows):
    rng = np.random.default_rng(0)
    ours, theirs = rng.random((rows, 6)), rng.random((50, 6)) ** 2
    assert metrics.wasserstein(ours, theirs) == pytest.approx(wasserstein_distance(ours.ravel(), theirs.ravel()))


def test_js_spans_zero_to_one():
    low = np.random.default_rng(0).random((50, 6))
    assert metrics.jensen_shannon(low, low) == 0
    assert metrics.jensen_shannon(low, low + 5) == pytest.approx(1)


def test_independent_edges_have_the_right_pool_but_are_told_apart(data):
    baseline = metrics.kde_baseline(data.training, 10_000, np.random.default_rng(0))
    assert is_valid(baseline).mean() == pytest.approx(0.27, abs=0.02)
    assert metrics.c2st(baseline[:1_000], data.held_out) > 0.65


def test_replaying_the_training_set_fools_c2st_but_not_the_nearest_distance(data):
    replay = relabelled(data.training, np.random.default_rng(0))
    scores = metrics.scores(replay, data.held_out, data.training, relabel=True)
    assert scores["c2st"] == pytest.approx(0.5, abs=0.04)
    assert scores["nearest"] < 1e-6 < 0.01 < metrics.nearest_training(data.held_out, data.training, relabel=True)
    assert not scores["collapsed"]


def test_one_graph_is_valid_and_spread_but_collapsed(data):
    constant = relabelled(np.tile(data.training[0], (100, 1)), np.random.default_rng(0))
    scores = metrics.scores(constant, data.held_out, data.training, relabel=True)
    assert (scores["valid"], scores["collapsed"]) == (1, True)
    assert scores["c2st"] > 0.7
