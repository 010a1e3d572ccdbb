"""What labels add after the training: which of them fit and which test, and the probe with its threshold."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit
from torch import Tensor

from qharbor.swav.data.dataset import Dataset
from qharbor.swav.inspection import probe
from qharbor.swav.inspection.config import logit
from qharbor.swav.inspection.probe import Bags, FeatureSpace

# With fewer held-out labels of either kind, they are worth more to the probe than to its test.
ENOUGH_TO_TEST = 10


@dataclass(frozen=True)
class LabelSplit:
    """Which images' labels do what. The indices are those of the data set's images."""

    bags: Bags
    """Every image, labelled or not."""
    train: np.ndarray
    """The probe's; none unless there are both sound and defective ones."""
    test: np.ndarray
    """The evaluation's; none unless there are both kinds."""
    test_is_held_out: bool
    """If not, the test images that the probe was fitted on are cross-validated."""

    @property
    def train_bags(self) -> Bags:
        return self.bags[self.train]

    @property
    def test_bags(self) -> Bags:
        return self.bags[self.test]

    @property
    def can_test_probe(self) -> bool:
        """Whether every test image gets a score from a probe that did not see it."""
        if not len(self.train) or not len(self.test):
            return False
        return self.test_is_held_out or probe.can_cross_validate(self.train_bags)


@dataclass(frozen=True)
class FittedProbe:
    defect_map: Tensor
    """From the encoder's features to a defect's logit at even shares."""
    class_map: Tensor
    classes: list[str]
    sound: list[str]
    threshold: float
    defect_rate: float
    train_logits: np.ndarray
    """Of the images that it was fitted on, by cross-validation where there are enough for that."""


def split_labels(dataset: Dataset, *, labels_per_class: int | None, seed: int) -> LabelSplit:
    images = dataset.images
    ends = np.cumsum(dataset.tile_counts)
    bags = Bags(np.split(np.arange(ends[-1]), ends[:-1]), np.array([dataset.is_defective(each) for each in images]))
    is_labelled = np.array([image.label is not None for image in images])
    is_held_out = np.array([image.held_out for image in images])

    held_out = np.flatnonzero(is_labelled & is_held_out)
    test_is_held_out = bags[held_out].rarer_count >= (1 if dataset.given_test else ENOUGH_TO_TEST)
    may_train = is_labelled & ~is_held_out if test_is_held_out or dataset.given_test else is_labelled
    by_class = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(np.flatnonzero(may_train)):
        by_class[images[index].label].append(index)
    train = np.array(sorted(index for own in by_class.values() for index in own[:labels_per_class]), dtype=np.int64)
    test = held_out if test_is_held_out else np.flatnonzero(is_labelled)

    def if_both_kinds(indices: np.ndarray) -> np.ndarray:
        return indices if bags[indices].rarer_count else indices[:0]

    return LabelSplit(bags, if_both_kinds(train), if_both_kinds(test), test_is_held_out)


def fit_probe(
    space: FeatureSpace,
    features: Tensor,
    anomaly: np.ndarray,
    bags: Bags,
    labels: Sequence[str],
    *,
    sound: Collection[str],
    recall: float,
    defect_rate: float | None,
) -> FittedProbe:
    """Fit and calibrate the probe on the labelled `bags`. `features` and `anomaly` have a row for every tile."""
    points = space.transform(features)
    defect_map = probe.fit(points, anomaly, bags)
    tile_logits = probe.apply(defect_map, points)
    logits = (
        probe.cross_validate(points, anomaly, bags) if probe.can_cross_validate(bags) else bags.highest(tile_logits)
    )

    slope, offset = probe.calibrate(logits, bags.defective)
    logits = slope * logits + offset
    defect_map = slope * defect_map
    defect_map[-1] += offset

    defect_rate = defect_rate or float(bags.defective.mean())
    threshold_logit = probe.choose_threshold(logits, bags.defective, recall)
    classes = sorted(set(labels))
    class_map = probe.fit_classes(points[bags.worst_tiles(tile_logits)], np.searchsorted(classes, labels))
    return FittedProbe(
        defect_map=space.on_features(defect_map),
        class_map=space.on_features(class_map),
        classes=classes,
        sound=[name for name in classes if name in sound],
        threshold=float(expit(threshold_logit + logit(defect_rate))),
        defect_rate=defect_rate,
        train_logits=logits,
    )
