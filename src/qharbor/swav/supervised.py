"""What labels add after the training: names for the clusters, and the probe with its threshold."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from qharbor.swav import probe
from qharbor.swav.dataset import Dataset
from qharbor.swav.model import Inspector
from qharbor.swav.probe import Frames, Space
from qharbor.swav.readings import log_odds
from qharbor.swav.settings import SwAV

# With fewer held-out labels of either kind, they are worth more to the probe than to its test.
ENOUGH_TO_TEST = 10


@dataclass
class Labelling:
    """Which images' labels do what. The indices are those of the data set's photos."""

    frames: Frames
    taught: np.ndarray
    """The probe's; none unless there are both sound and defective ones."""
    judged: np.ndarray
    """The evaluation's; none unless there are both kinds."""
    held_out: bool
    """Whether the judged images are held-out ones. If not, the taught ones among them are cross-validated."""


def divide_labels(dataset: Dataset, settings: SwAV) -> Labelling:
    photos = dataset.photos
    ends = np.cumsum([photo.tiles for photo in photos])
    labelled = np.array([photo.label is not None for photo in photos])
    defective = labelled & np.array([photo.label not in dataset.sound for photo in photos])
    held = np.array([photo.held_out for photo in photos])

    def fewest(chosen: np.ndarray) -> int:
        return int(min(defective[chosen].sum(), (~defective[chosen]).sum()))

    held_out = fewest(labelled & held) >= (1 if dataset.given_test else ENOUGH_TO_TEST)
    by_class = defaultdict(list)
    pool = np.flatnonzero(labelled & ~held if held_out or dataset.given_test else labelled)
    for index in np.random.default_rng(settings.seed).permutation(pool):
        by_class[photos[index].label].append(index)
    taught = np.array(sorted(index for own in by_class.values() for index in own[: settings.labels]), dtype=np.int64)
    judged = np.flatnonzero(labelled & held if held_out else labelled)
    frames = Frames(np.split(np.arange(ends[-1]), ends[:-1]), defective)
    return Labelling(
        frames, taught if fewest(taught) else taught[:0], judged if fewest(judged) else judged[:0], held_out
    )


def teach(
    model: Inspector,
    dataset: Dataset,
    labelling: Labelling,
    space: Space,
    points: np.ndarray,
    anomaly: np.ndarray,
    settings: SwAV,
) -> np.ndarray:
    """Give the model its probe and its threshold. Returns the taught images' cross-validated log odds."""
    frames = labelling.frames[labelling.taught]
    reader = probe.fit(points, anomaly, frames)
    values = probe.apply(reader, points)
    worst = frames.worst(values)
    odds = probe.cross_validate(points, anomaly, frames) if probe.can_validate(frames) else values[worst]
    slope, offset = probe.calibrate(odds, frames.defective)
    odds, reader = slope * odds + offset, slope * reader
    reader[-1] += offset

    card, labels = model.card, [str(dataset.photos[index].label) for index in labelling.taught]
    card.classes = sorted(set(labels))
    card.sound = [name for name in card.classes if name in dataset.sound]
    card.defect_rate = settings.defect_rate or float(frames.defective.mean())
    threshold = probe.choose_threshold(odds, frames.defective, settings.recall)
    card.threshold = float(expit(threshold + log_odds(card.defect_rate)))
    model.probe.copy_(space.on_features(reader))
    kinds = probe.fit_classes(points[worst], np.searchsorted(card.classes, labels))
    model.class_probe = space.on_features(kinds).to(model.probe.device)
    return odds


def name_clusters(clusters: np.ndarray, defective: np.ndarray) -> list[str] | None:
    """Names, if most defects are in one cluster and most sound images in the other."""
    of_defects, of_sound = clusters[defective].mean(), clusters[~defective].mean()
    if (of_defects - 0.5) * (of_sound - 0.5) >= 0:
        return None
    return ["sound", "defective"] if of_defects > 0.5 else ["defective", "sound"]
