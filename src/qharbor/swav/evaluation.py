"""Measuring a model on labelled images, beside controls that show what its training added."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score
from torch import Tensor

from qharbor.swav import probe
from qharbor.swav.dataset import Dataset
from qharbor.swav.features import Described
from qharbor.swav.probe import Space
from qharbor.swav.readings import Card, Reading, Verdict
from qharbor.swav.supervised import Labelling
from qharbor.swav.unsupervised import spread_out


@dataclass
class Findings:
    """What the trained model says of each of the data set's images."""

    dataset: Dataset
    labelling: Labelling
    card: Card
    reading: Reading
    """One row for each image. A taught image's `defect` is from cross-validation."""
    verdicts: list[Verdict]

    @property
    def clusters(self) -> np.ndarray:
        return np.array([verdict.cluster for verdict in self.verdicts])

    @property
    def rejected(self) -> np.ndarray:
        """Whether each image fails to be called sound."""
        return np.array([verdict.label not in self.card.sound for verdict in self.verdicts])


def cluster_accuracy(clusters: np.ndarray, defective: np.ndarray) -> float:
    """Balanced accuracy, under the better of the two ways to name the clusters."""
    accuracy = (clusters[defective].mean() + 1 - clusters[~defective].mean()) / 2
    return float(max(accuracy, 1 - accuracy))


def rate_with_interval(name: str, happened: np.ndarray) -> dict[str, Any]:
    """A share and its exact 95% interval (Clopper and Pearson's)."""
    low, high = binomtest(int(happened.sum()), len(happened)).proportion_ci()
    return {name: float(happened.mean()), f"{name}_interval": [float(low), float(high)]}


def measure(findings: Findings) -> dict[str, Any]:
    judged, reading = findings.labelling.judged, findings.reading
    defective = findings.labelling.frames.defective[judged]
    result: dict[str, Any] = {
        "evaluation": "held-out" if findings.labelling.held_out else "cross-validation",
        "evaluated_images": len(judged),
        "cluster_accuracy": cluster_accuracy(findings.clusters[judged], defective),
        "anomaly_auc": roc_auc_score(defective, reading.anomaly[judged]),
    }
    if has_probe_scores(findings.labelling):
        rejected = findings.rejected[judged]
        result["auc"] = roc_auc_score(defective, reading.defect[judged])
        result |= rate_with_interval("missed", ~rejected[defective])
        result |= rate_with_interval("false_rejects", rejected[~defective])
        result["balanced_accuracy"] = 1 - (result["missed"] + result["false_rejects"]) / 2
    return result


def has_probe_scores(labelling: Labelling) -> bool:
    """Whether every judged image has a score from a probe that did not see it."""
    if not len(labelling.taught) or not len(labelling.judged):
        return False
    return labelling.held_out or probe.can_validate(labelling.frames[labelling.taught])


def controls(
    labelling: Labelling, before: Described, deepest: int, embeddings: Tensor, anomaly: np.ndarray, train: int
) -> dict[str, float]:
    """The same images judged by simpler means. `before` is from the untrained encoder; `train` counts its tiles."""
    frames = labelling.frames[labelling.judged]

    def either_way(values: np.ndarray) -> float:
        return max(roc_auc_score(frames.defective, side[frames.worst(side)]) for side in (values, -values))

    def standardised(features: Tensor) -> np.ndarray:
        return Space.of(features[:train]).place(features)

    def probe_auc(features: Tensor) -> float:
        points, taught = standardised(features), labelling.frames[labelling.taught]
        values = probe.apply(probe.fit(points, anomaly, taught), points)
        odds = values[labelling.frames.worst(values)]
        if not labelling.held_out:
            odds[labelling.taught] = probe.cross_validate(points, anomaly, taught)
        return roc_auc_score(frames.defective, odds[labelling.judged])

    points = standardised(before.features[:, -deepest:])
    means = KMeans(2, n_init=3, random_state=0).fit(points[spread_out(train, probe.SAMPLE).numpy()]).predict(points)
    rarer = means == means[anomaly.argmax()]
    found = {
        "brightness_auc": either_way(before.exposures[:, 0].numpy()),
        "contrast_auc": either_way(before.exposures[:, 1].numpy()),
        "two_means_accuracy": cluster_accuracy(rarer[frames.worst(rarer)], frames.defective),
    }
    if has_probe_scores(labelling):
        found |= {"untrained_probe_auc": probe_auc(before.features), "embedding_probe_auc": probe_auc(embeddings)}
    return found
