"""What a model computes for tiles and for images, and how that becomes a verdict."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from qharbor.swav.inspection.config import ModelConfig


class Outputs(NamedTuple):
    """One row for each tile, or for each image."""

    cluster_margin: Tensor
    """Above 0 in cluster 1."""
    anomaly: Tensor
    novelty_margin: Tensor
    """Above 0 where it is unlike anything in training."""
    defect_logit: Tensor
    """As if defects were as common as sound parts."""
    class_logits: Tensor
    """(rows, classes)."""
    embedding: Tensor

    def of_image(self) -> "Outputs":
        """An image's one row, from those of its tiles: the worst tile counts."""
        has_probe = self.class_logits.shape[1] > 0
        worst = (self.defect_logit if has_probe else self.anomaly).argmax(0, keepdim=True)
        return Outputs(
            cluster_margin=self.cluster_margin.amax(0, keepdim=True),
            anomaly=self.anomaly.amax(0, keepdim=True),
            novelty_margin=self.novelty_margin.amax(0, keepdim=True),
            defect_logit=self.defect_logit.amax(0, keepdim=True),
            class_logits=self.class_logits[worst],
            embedding=self.embedding[worst],
        )

    def of_images(self, tile_counts: list[int]) -> "Outputs":
        """One row for each image, given how many tiles each has."""
        if max(tile_counts) == 1:
            return self
        by_image = zip(*(column.split(tile_counts) for column in self), strict=True)
        return Outputs.concatenate(Outputs._make(tiles).of_image() for tiles in by_image)

    @staticmethod
    def concatenate(parts: Iterable["Outputs"]) -> "Outputs":
        """On the CPU."""
        return Outputs._make(torch.cat(column).cpu() for column in zip(*parts, strict=True))


class Verdict(NamedTuple):
    status: str
    cluster: int
    anomaly: float
    label: str | None = None
    score: float | None = None


def verdicts_of(images: Outputs, config: ModelConfig) -> list[Verdict]:
    """Outputs as a user gets them. An unfamiliar image can be called defective, but never sound."""
    statuses = ["unfamiliar" if margin > 0 else "ok" for margin in images.novelty_margin.tolist()]
    clusters = (images.cluster_margin > 0).int().tolist()
    verdicts = list(map(Verdict, statuses, clusters, images.anomaly.tolist()))
    if config.threshold is None:
        return verdicts

    # The score decides between sound and defective, and the class logits choose within that side.
    scores = config.score(images.defect_logit.double())
    is_defective = scores >= config.threshold
    is_sound_class = torch.tensor([name in config.sound for name in config.classes])
    on_other_side = is_sound_class == is_defective[:, None]
    classes = images.class_logits.masked_fill(on_other_side, -math.inf).argmax(1)
    labels = [config.classes[index] for index in classes.tolist()]
    return [
        verdict._replace(label=label if verdict.status == "ok" or label not in config.sound else None, score=score)
        for verdict, label, score in zip(verdicts, labels, scores.tolist(), strict=True)
    ]
