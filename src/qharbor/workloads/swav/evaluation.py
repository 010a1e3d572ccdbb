"""Measuring a model on labelled images, beside controls that show what its training added."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score
from torch import Tensor

from qharbor.swav.data.dataset import Dataset
from qharbor.swav.features import TileFeatures
from qharbor.swav.inspection import probe
from qharbor.swav.inspection.clusters import cluster_accuracy
from qharbor.swav.inspection.config import ModelConfig
from qharbor.swav.inspection.model import InspectionModel
from qharbor.swav.inspection.outputs import Outputs, Verdict, verdicts_of
from qharbor.swav.inspection.probe import Bags, FeatureSpace
from qharbor.swav.inspection.supervised import LabelSplit
from qharbor.swav.sampling import even_sample


@dataclass(frozen=True)
class DatasetOutputs:
    """What the trained model says of the data set."""

    dataset: Dataset
    labels: LabelSplit
    config: ModelConfig
    tiles: Outputs
    """One row for each tile, from before the labels."""
    images: Outputs
    """One row for each image. Where the probe was fitted on it, its `defect_logit` is from cross-validation."""

    @cached_property
    def verdicts(self) -> list[Verdict]:
        return verdicts_of(self.images, self.config)

    @property
    def clusters(self) -> np.ndarray:
        return np.array([verdict.cluster for verdict in self.verdicts])

    @property
    def rejected(self) -> np.ndarray:
        """Whether each image fails to be called sound."""
        return np.array([verdict.label not in self.config.sound for verdict in self.verdicts])


def evaluate(outputs: DatasetOutputs, untrained: TileFeatures, model: InspectionModel) -> dict[str, Any]:
    """The result's keys that need labels; none if there are no test images."""
    if not len(outputs.labels.test):
        return {}
    measured = _measure(outputs)
    controls = _controls(outputs, untrained, model.encoder.widths[-1])
    if "auc" in measured:
        measured["probe_gain"] = measured["auc"] - controls["untrained_probe_auc"]
    return measured | {"controls": controls}


def rate_with_interval(name: str, happened: np.ndarray) -> dict[str, Any]:
    """A share and its exact 95% interval (Clopper and Pearson's)."""
    low, high = binomtest(int(happened.sum()), len(happened)).proportion_ci()
    return {name: float(happened.mean()), f"{name}_interval": [float(low), float(high)]}


def _measure(outputs: DatasetOutputs) -> dict[str, Any]:
    test = outputs.labels.test
    defective = outputs.labels.test_bags.defective
    result: dict[str, Any] = {
        "evaluation": "held-out" if outputs.labels.test_is_held_out else "cross-validation",
        "evaluated_images": len(test),
        "cluster_accuracy": cluster_accuracy(outputs.clusters[test], defective),
        "anomaly_auc": roc_auc_score(defective, outputs.images.anomaly[test]),
    }
    if outputs.labels.can_test_probe:
        rejected = outputs.rejected[test]
        result["auc"] = roc_auc_score(defective, outputs.images.defect_logit[test])
        result |= rate_with_interval("missed", ~rejected[defective])
        result |= rate_with_interval("false_rejects", rejected[~defective])
        result["balanced_accuracy"] = 1 - (result["missed"] + result["false_rejects"]) / 2
    return result


def _controls(outputs: DatasetOutputs, untrained: TileFeatures, deepest_width: int) -> dict[str, float]:
    """The same test images, judged by simpler means."""
    bags = outputs.labels.test_bags
    brightness, contrast = untrained.exposures.numpy().T
    controls = {
        "brightness_auc": _auc_either_way(bags, brightness),
        "contrast_auc": _auc_either_way(bags, contrast),
        "two_means_accuracy": _two_means_accuracy(outputs, untrained.features[:, -deepest_width:]),
    }
    if outputs.labels.can_test_probe:
        controls["untrained_probe_auc"] = _plain_probe_auc(outputs, untrained.features)
        controls["embedding_probe_auc"] = _plain_probe_auc(outputs, outputs.tiles.embedding)
    return controls


def _auc_either_way(bags: Bags, tile_values: np.ndarray) -> float:
    return max(roc_auc_score(bags.defective, bags.highest(values)) for values in (tile_values, -tile_values))


def _standardised(outputs: DatasetOutputs, features: Tensor) -> np.ndarray:
    return FeatureSpace.fit(features[: outputs.dataset.train_tiles]).transform(features)


def _two_means_accuracy(outputs: DatasetOutputs, features: Tensor) -> float:
    points = _standardised(outputs, features)
    training_sample = points[even_sample(outputs.dataset.train_tiles, probe.SAMPLE_TILES)]
    clusters = KMeans(2, n_init=3, random_state=0).fit(training_sample).predict(points)
    in_rarer = clusters == clusters[outputs.tiles.anomaly.numpy().argmax()]
    bags = outputs.labels.test_bags
    return cluster_accuracy(bags.highest(in_rarer), bags.defective)


def _plain_probe_auc(outputs: DatasetOutputs, features: Tensor) -> float:
    labels = outputs.labels
    points = _standardised(outputs, features)
    anomaly = outputs.tiles.anomaly.numpy()
    logits = labels.bags.highest(probe.apply(probe.fit(points, anomaly, labels.train_bags), points))
    if not labels.test_is_held_out:
        logits[labels.train] = probe.cross_validate(points, anomaly, labels.train_bags)
    return roc_auc_score(labels.test_bags.defective, logits[labels.test])
