"""The probe: a logistic regression on standardised features, with its threshold from cross-validation.

A linear map is an array of coefficients with the bias last.
"""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from torch import Tensor

from qharbor.swav.inspection.anomaly import feature_scale
from qharbor.swav.sampling import even_sample

FOLDS = 5
FEW_LABELS, MANY_LABELS = 20, 200
SAMPLE_TILES = 4096
WITNESS_ROUNDS = 3
SOUND_TILES = 20_000


@dataclass
class Bags:
    """Images as bags of tiles, as in multiple-instance learning: of a defective image's tiles, most may be sound."""

    tiles: list[np.ndarray]
    """Each image's rows in the features."""
    defective: np.ndarray

    def __len__(self) -> int:
        return len(self.tiles)

    def __getitem__(self, indices: np.ndarray) -> "Bags":
        return Bags([self.tiles[index] for index in indices], self.defective[indices])

    @property
    def rarer_count(self) -> int:
        """How many there are of the rarer kind, sound or defective."""
        return int(min(self.defective.sum(), (~self.defective).sum()))

    def worst_tiles(self, values: np.ndarray) -> np.ndarray:
        """The row of each image's tile with the highest value."""
        return np.array([rows[values[rows].argmax()] for rows in self.tiles], dtype=np.int64)

    def highest(self, values: np.ndarray) -> np.ndarray:
        """Each image's highest value."""
        return values[self.worst_tiles(values)]


@dataclass
class FeatureSpace:
    """The coordinates in which probes are fitted. No label shapes them."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def fit(cls, features: Tensor, view_features: Tensor | None = None, label_count: int = 0) -> "FeatureSpace":
        """Standardised training features. With those of their views, directions in which views differ are shrunk.

        Crops and lighting move an image along those directions and leave its class alone. A handful of labels cannot
        show that, and the unlabelled images can. The more labels, the less is shrunk.
        """
        rows = even_sample(len(features), SAMPLE_TILES)
        sample = features[rows].double()
        scale = feature_scale(sample)
        matrix = torch.diag(1 / scale)
        if view_features is not None and label_count < MANY_LABELS:
            displacements = ((view_features[rows] - sample[:, None]) / scale).flatten(0, 1)
            variances, directions = torch.linalg.eigh(displacements.T.cov())
            knee = variances.mean() * max(label_count, FEW_LABELS) / (3 * FEW_LABELS) + 1e-12
            matrix = matrix @ directions * (knee / (variances + knee)).sqrt()
        return cls(sample.mean(0).numpy(), matrix.numpy())

    def transform(self, features: Tensor) -> np.ndarray:
        points = features.numpy() - self.mean.astype(np.float32)
        matrix = self.matrix.astype(np.float32)
        for start in range(0, len(points), SAMPLE_TILES):  # In place, since there may be millions.
            points[start : start + SAMPLE_TILES] @= matrix
        return points

    def on_features(self, linear_map: np.ndarray) -> Tensor:
        """A linear map of these coordinates as one of the features themselves."""
        coefficients = self.matrix @ linear_map[:-1]
        bias = linear_map[-1:] - self.mean @ coefficients
        return torch.from_numpy(np.concatenate([coefficients, bias])).float()


def _regress(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """One column for each class (one column in all for two), as if all classes were as common."""
    fitted = LogisticRegression(class_weight="balanced", max_iter=1000).fit(points, classes)
    return np.vstack([fitted.coef_.T, fitted.intercept_])


def apply(linear_map: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ linear_map[:-1].astype(points.dtype) + linear_map[-1]


def fit(points: np.ndarray, anomaly: np.ndarray, bags: Bags) -> np.ndarray:
    """The linear map to a defect's logit.

    Each defective image has one witness tile: at first its rarest, and then the one that the last fit scored highest.
    """
    sound_tiles = np.concatenate(bags[np.flatnonzero(~bags.defective)].tiles)
    sound_tiles = sound_tiles[even_sample(len(sound_tiles), SOUND_TILES)]
    defective_bags = bags[np.flatnonzero(bags.defective)]
    witnesses = defective_bags.worst_tiles(anomaly)
    for _ in range(WITNESS_ROUNDS):
        rows = np.concatenate([sound_tiles, witnesses])
        linear_map = _regress(points[rows], np.arange(len(rows)) >= len(sound_tiles))[:, 0]
        new_witnesses = defective_bags.worst_tiles(apply(linear_map, points))
        if np.array_equal(new_witnesses, witnesses):
            break
        witnesses = new_witnesses
    return linear_map


def fit_classes(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The linear map to each class's logit."""
    linear_map = _regress(points, classes)
    return np.hstack([-linear_map, linear_map]) if linear_map.shape[1] == 1 else linear_map


def can_cross_validate(bags: Bags) -> bool:
    return bags.rarer_count >= 2


def cross_validate(points: np.ndarray, anomaly: np.ndarray, bags: Bags) -> np.ndarray:
    """Each image's logit from a probe that did not see it."""
    logits = np.empty(len(bags))
    for seen, unseen in StratifiedKFold(min(FOLDS, bags.rarer_count)).split(logits, bags.defective):
        logits[unseen] = bags[unseen].highest(apply(fit(points, anomaly, bags[seen]), points))
    return logits


def calibrate(logits: np.ndarray, defective: np.ndarray) -> tuple[float, float]:
    """Platt's slope and offset, at even class shares. Soft targets keep a few labels from giving certainty."""
    class_sizes = np.where(defective, defective.sum(), (~defective).sum())
    targets = np.where(defective, class_sizes + 1, 1) / (class_sizes + 2)

    def loss(line: np.ndarray) -> float:
        calibrated = line[0] * logits + line[1]
        return float(((np.logaddexp(0, calibrated) - targets * calibrated) / class_sizes).sum())

    slope, offset = minimize(loss, np.array([1.0, 0.0]), bounds=[(0.01, 10), (None, None)]).x
    return float(slope), float(offset)


def choose_threshold(logits: np.ndarray, defective: np.ndarray, recall: float) -> float:
    """The logit at which `recall` of new defects can be expected to be caught.

    A new defect falls below the k-th lowest of n with probability k / (n + 1). The threshold then moves halfway down to
    the next sound image, which rejects no more of them.
    """
    defect_logits = np.sort(logits[defective])
    rank = max(1, math.floor((1 - recall) * (len(defect_logits) + 1) + 1e-9))
    lowest_caught = defect_logits[rank - 1]
    passed = logits[~defective & (logits < lowest_caught)]
    return float((lowest_caught + passed.max()) / 2 if len(passed) else lowest_caught - 1e-3)
