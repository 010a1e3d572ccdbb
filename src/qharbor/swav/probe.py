"""The probe: a logistic regression on standardised features, with its threshold from cross-validation."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from torch import Tensor

from qharbor.swav.unsupervised import scale_of, spread_out

FOLDS = 5
FEW_LABELS, MANY_LABELS = 20, 200
SAMPLE = 4096
TILE_ROUNDS = 3
SOUND_TILES = 20_000


@dataclass
class Frames:
    """Labelled images. Only the frame has a label: of a defective one's tiles, most may be sound."""

    tiles: list[np.ndarray]
    """Each frame's rows in the features."""
    defective: np.ndarray

    def __getitem__(self, which: np.ndarray) -> "Frames":
        return Frames([self.tiles[index] for index in which], self.defective[which])

    def worst(self, values: np.ndarray) -> np.ndarray:
        """The row of each frame's tile with the highest value."""
        return np.array([rows[values[rows].argmax()] for rows in self.tiles], dtype=np.int64)


@dataclass
class Space:
    """The coordinates in which probes are fitted. No label shapes them."""

    mean: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, features: Tensor, views: Tensor | None = None, labels: int = 0) -> "Space":
        """Standardised training features. With their `views`, directions in which views differ are shrunk.

        Crops and lighting move an image along those directions and leave its class alone. A handful of `labels`
        cannot show that, and the unlabelled images can. The more labels, the less is shrunk.
        """
        rows = spread_out(len(features), SAMPLE)
        sample = features[rows].double()
        scale = scale_of(sample)
        matrix = torch.diag(1 / scale)
        if views is not None and labels < MANY_LABELS:
            moves = ((views[rows] - sample[:, None]) / scale).flatten(0, 1)
            variances, directions = torch.linalg.eigh(moves.T.cov())
            knee = variances.mean() * max(labels, FEW_LABELS) / (3 * FEW_LABELS) + 1e-12
            matrix = matrix @ directions * (knee / (variances + knee)).sqrt()
        return cls(sample.mean(0).numpy(), matrix.numpy())

    def place(self, features: Tensor) -> np.ndarray:
        points, matrix = features.numpy() - self.mean.astype(np.float32), self.matrix.astype(np.float32)
        for start in range(0, len(points), SAMPLE):  # in place, since there may be millions
            points[start : start + SAMPLE] @= matrix
        return points

    def on_features(self, reader: np.ndarray) -> Tensor:
        """A linear reader of these coordinates (bias last) as one of the features themselves."""
        weights = self.matrix @ reader[:-1]
        return torch.from_numpy(np.concatenate([weights, reader[-1:] - self.mean @ weights])).float()


def _regress(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Weights with the bias last, one column for each class (one column in all for two), as if all were as common."""
    fitted = LogisticRegression(class_weight="balanced", max_iter=1000).fit(points, classes)
    return np.vstack([fitted.coef_.T, fitted.intercept_])


def apply(reader: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ reader[:-1].astype(points.dtype) + reader[-1]


def fit(points: np.ndarray, anomaly: np.ndarray, frames: Frames) -> np.ndarray:
    """A reader of the log odds of a defect. A defective frame's defect is first sought in its rarest tile."""
    sound = np.concatenate(frames[np.flatnonzero(~frames.defective)].tiles)
    sound = sound[spread_out(len(sound), SOUND_TILES).numpy()]
    defects = frames[np.flatnonzero(frames.defective)]
    chosen = defects.worst(anomaly)
    for _ in range(TILE_ROUNDS):
        rows = np.concatenate([sound, chosen])
        reader = _regress(points[rows], np.arange(len(rows)) >= len(sound))[:, 0]
        before, chosen = chosen, defects.worst(apply(reader, points))
        if np.array_equal(before, chosen):
            break
    return reader


def fit_classes(points: np.ndarray, classes: np.ndarray) -> np.ndarray:
    reader = _regress(points, classes)
    return np.hstack([-reader, reader]) if reader.shape[1] == 1 else reader


def can_validate(frames: Frames) -> bool:
    return min(frames.defective.sum(), (~frames.defective).sum()) >= 2


def cross_validate(points: np.ndarray, anomaly: np.ndarray, frames: Frames) -> np.ndarray:
    """Each frame's log odds from a probe that did not see it."""
    folds = min(FOLDS, frames.defective.sum(), (~frames.defective).sum())
    odds = np.empty(len(frames.tiles))
    for seen, unseen in StratifiedKFold(folds).split(odds, frames.defective):
        values = apply(fit(points, anomaly, frames[seen]), points)
        odds[unseen] = values[frames[unseen].worst(values)]
    return odds


def calibrate(odds: np.ndarray, defective: np.ndarray) -> tuple[float, float]:
    """Platt's slope and offset, at even class shares. Soft targets keep a few labels from giving certainty."""
    counts = np.where(defective, defective.sum(), (~defective).sum())
    targets = np.where(defective, counts + 1, 1) / (counts + 2)

    def loss(line: np.ndarray) -> float:
        calibrated = line[0] * odds + line[1]
        return float(((np.logaddexp(0, calibrated) - targets * calibrated) / counts).sum())

    slope, offset = minimize(loss, np.array([1.0, 0.0]), bounds=[(0.01, 10), (None, None)]).x
    return float(slope), float(offset)


def choose_threshold(odds: np.ndarray, defective: np.ndarray, recall: float) -> float:
    """The log odds at which `recall` of new defects can be expected to be caught.

    A new defect falls below the k-th lowest of n with probability k / (n + 1). The threshold then moves halfway down to
    the next sound image, which rejects no more of them.
    """
    defects = np.sort(odds[defective])
    lowest_caught = defects[max(1, math.floor((1 - recall) * (len(defects) + 1) + 1e-9)) - 1]
    passed = odds[~defective & (odds < lowest_caught)]
    return float((lowest_caught + passed.max()) / 2 if len(passed) else lowest_caught - 1e-3)
