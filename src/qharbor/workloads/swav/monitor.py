"""What is measured after each epoch, for the curves alone. Nothing here reaches the training."""

import numpy as np
import torch
from torch import Tensor, nn

from qharbor.swav.assignment import MaxCutAssignment
from qharbor.swav.compute import CHUNK, encode, in_threads
from qharbor.swav.features import TileFeatures
from qharbor.swav.inspection.clusters import cluster_accuracy
from qharbor.swav.inspection.model import InspectionModel
from qharbor.swav.inspection.probe import Bags
from qharbor.swav.sampling import even_sample

# Tiles that are looked at after each epoch, where that takes a pass of the encoder.
WATCHED_TILES = 512


class ClusterMonitor:
    """The latest cut beside its control, and the clusters' accuracy on the labelled test images.

    `pixels` are given where the encoder trains, and so has to see the tiles again. `anomaly` is the training tiles'.
    """

    def __init__(
        self,
        model: InspectionModel,
        assignment: nn.Module,
        test_bags: Bags,
        untrained: TileFeatures,
        pixels: Tensor | None,
        anomaly: np.ndarray,
    ) -> None:
        self._model = model
        self._assignment = assignment
        self._bags = test_bags if pixels is None else _fewer(test_bags)
        self._untrained = untrained
        self._pixels = pixels
        self._anomaly = anomaly

    def __call__(self) -> dict[str, float]:
        metrics = self._assignment.control() if isinstance(self._assignment, MaxCutAssignment) else {}
        if len(self._bags):
            metrics["cluster_accuracy"] = self._cluster_accuracy()
        return metrics

    def _cluster_accuracy(self) -> float:
        training_sample = even_sample(len(self._anomaly), WATCHED_TILES)
        self._model.fit_clusters(self._features(training_sample), self._anomaly[training_sample])
        rows = np.concatenate(self._bags.tiles)
        margins = self._model.tile_outputs(self._features(rows), self._untrained.exposures[rows]).cluster_margin
        first_rows = np.cumsum([0, *map(len, self._bags.tiles[:-1])])
        return cluster_accuracy(np.maximum.reduceat(margins.numpy(), first_rows) > 0, self._bags.defective)

    def _features(self, rows: np.ndarray) -> Tensor:
        pixels = self._pixels
        if pixels is None:
            return self._untrained.features[rows]
        chunks = torch.from_numpy(rows).split(CHUNK)
        return torch.cat(list(in_threads(lambda chunk: encode(self._model.encoder, pixels[chunk].float()), chunks)))


def _fewer(bags: Bags) -> Bags:
    """About `WATCHED_TILES` tiles' worth of images, of both kinds."""
    if not len(bags):
        return bags
    most_images = max(2, WATCHED_TILES * len(bags) // sum(map(len, bags.tiles)))
    sound_first = np.argsort(bags.defective, kind="stable")
    return bags[sound_first[even_sample(len(bags), most_images)]]
