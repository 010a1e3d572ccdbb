import numpy as np
import pytest
import torch
from scipy.special import expit

from qharbor.swav.inspection import probe
from qharbor.swav.inspection.clusters import cluster_accuracy, name_clusters
from qharbor.swav.inspection.probe import Bags, FeatureSpace
from qharbor.workloads.swav.evaluation import rate_with_interval


@pytest.mark.parametrize("recall", [0.8, 0.95])
def test_the_threshold_gives_its_recall_on_new_defects(recall):
    rng, defective = np.random.default_rng(0), np.arange(200) < 100
    thresholds = [probe.choose_threshold(rng.normal(defective * 1.0), defective, recall) for _ in range(200)]
    caught = (rng.normal(1, 1, (200, 500)) >= np.array(thresholds)[:, None]).mean()
    assert recall - 0.005 < caught < recall + 0.02


def test_calibration_recovers_the_true_odds_from_unequal_classes():
    defective = np.arange(20_000) < 2_000
    values = np.random.default_rng(0).normal(np.where(defective, 1, -1))  # the true log odds are 2 x
    slope, offset = probe.calibrate(5 * values + 3, defective)
    assert expit(slope * (5 * np.array([-1, 0, 1]) + 3) + offset) == pytest.approx(expit([-2, 0, 2]), abs=0.02)


def test_a_reader_of_the_space_reads_the_features_alike():
    torch.manual_seed(0)
    features = torch.randn(50, 6) * torch.arange(6) + 3
    space, reader = FeatureSpace.fit(features, features[:, None] + torch.randn(50, 2, 6), 20), np.arange(7.0)
    folded = space.on_features(reader)
    assert (features @ folded[:-1] + folded[-1]).numpy() == pytest.approx(
        probe.apply(reader, space.transform(features)), abs=1e-3
    )


def test_what_views_change_is_shrunk_until_labels_are_many():
    torch.manual_seed(0)
    features = torch.randn(300, 2)
    views = features[:, None] + torch.randn(300, 2, 2) * torch.tensor([2.0, 0.0])
    moved, steady = np.linalg.norm(FeatureSpace.fit(features, views, 20).matrix, axis=1)
    assert moved < steady / 2
    assert np.array_equal(FeatureSpace.fit(features, views, 200).matrix, FeatureSpace.fit(features).matrix)


def test_frame_labels_teach_which_tile_is_defective():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(30 * 16, 5))
    defects = np.arange(15) * 16 + rng.integers(16, size=15)
    points[defects, 0] += 6
    anomaly = np.linalg.norm(points, axis=1)
    anomaly[defects[:4]] = 0  # the first guess is wrong for some frames
    frames = Bags(np.split(np.arange(len(points)), 30), np.arange(30) < 15)
    assert np.array_equal(frames.worst_tiles(probe.apply(probe.fit(points, anomaly, frames), points))[:15], defects)


def test_cross_validation_cannot_memorise():
    points = np.random.default_rng(0).normal(size=(60, 200))
    frames = Bags(list(np.arange(60)[:, None]), np.arange(60) < 30)
    assert ((probe.cross_validate(points, np.zeros(60), frames) > 0) == frames.defective).mean() < 0.7


def test_measures_against_known_values():
    assert rate_with_interval("missed", np.zeros(10, bool))["missed_interval"] == pytest.approx([0, 1 - 0.025**0.1])
    defective = np.array([True, False, False, False, False])
    assert cluster_accuracy(np.array([0, 1, 1, 1, 0]), defective) == 0.875
    assert name_clusters(np.array([0, 1, 1, 1, 0]), defective) == ["defective", "sound"]
    assert name_clusters(np.array([0, 0, 0, 1, 0]), defective) is None
