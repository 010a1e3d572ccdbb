"""What a model says of an image, and how that becomes a verdict."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from qharbor.errors import InputError
from qharbor.swav.pixels import WHITE


@dataclass
class Card:
    """A model's description, as `model.json` holds it."""

    encoder: str
    image_size: int
    tile: int
    tile_above: int
    prototypes: int
    white: int = WHITE
    """The level of white in images of more than 8 bits."""
    classes: list[str] = field(default_factory=list)
    """The labelled classes; none if the model has no probe."""
    sound: list[str] = field(default_factory=list)
    threshold: float | None = None
    """A score of this or more is a defect."""
    defect_rate: float | None = None
    """The share of defects that the scores and the threshold allow for."""
    cluster_names: list[str] | None = None

    def score(self, defect: Tensor) -> Tensor:
        """The probability of a defect, from its log odds at even shares."""
        return torch.sigmoid(defect + log_odds(self.defect_rate or 0.5))

    def adjusted(self, threshold: float | None, defect_rate: float | None) -> Self:
        """For another line. A new rate alone moves the threshold along with the scores, so no label changes."""
        if threshold is None and defect_rate is None:
            return self
        if self.threshold is None or self.defect_rate is None:
            raise InputError(
                "This model had no labels, so it has no scores for --threshold or --defect-rate to act on."
            )
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"--threshold {threshold}: a threshold is a probability, from 0 to 1.")
        if defect_rate is not None and not 0 < defect_rate < 1:
            raise InputError(f"--defect-rate {defect_rate}: give a share between 0 and 1, such as 0.02 for 2%.")
        card = replace(self, defect_rate=defect_rate or self.defect_rate)
        at_even_shares = torch.tensor(self.threshold, dtype=torch.float64).logit() - log_odds(self.defect_rate)
        return replace(card, threshold=float(card.score(at_even_shares)) if threshold is None else threshold)


def log_odds(probability: float) -> float:
    return math.log(probability / (1 - probability))


class Reading(NamedTuple):
    """What the model says of each tile, or of each frame."""

    cluster: Tensor
    """Above 0 in cluster 1."""
    anomaly: Tensor
    unfamiliar: Tensor
    """Above 0 where the tile is unlike any in training."""
    defect: Tensor
    """The log odds of a defect, if defects were as common as sound parts."""
    classes: Tensor
    embedding: Tensor

    def of_frame(self) -> "Reading":
        """A frame's reading, of one row, from those of its tiles: the worst tile counts."""
        worst = (self.defect if self.classes.shape[1] else self.anomaly).argmax(0, keepdim=True)
        highest = (values.amax(0, keepdim=True) for values in self[:4])
        return Reading._make([*highest, self.classes[worst], self.embedding[worst]])

    def split(self, tiles: list[int]) -> list["Reading"]:
        return list(map(Reading._make, zip(*(values.split(tiles) for values in self), strict=True)))

    def of_frames(self, tiles: list[int]) -> "Reading":
        """One row for each frame, given how many tiles each has."""
        return self if max(tiles) == 1 else Reading.joined(own.of_frame() for own in self.split(tiles))

    @staticmethod
    def joined(parts: Iterable["Reading"]) -> "Reading":
        return Reading._make(torch.cat(values).cpu() for values in zip(*parts, strict=True))


class Verdict(NamedTuple):
    status: str
    cluster: int | None = None
    anomaly: float | None = None
    label: str | None = None
    score: float | None = None


def judge(frames: Reading, card: Card) -> list[Verdict]:
    """Readings as a user gets them. An unfamiliar image can be called defective, but never sound."""
    statuses = ["unfamiliar" if excess > 0 else "ok" for excess in frames.unfamiliar.tolist()]
    verdicts = list(map(Verdict, statuses, (frames.cluster > 0).int().tolist(), frames.anomaly.tolist()))
    if card.threshold is None:
        return verdicts
    scores = card.score(frames.defect.double())
    is_sound = torch.tensor([name in card.sound for name in card.classes])
    best = frames.classes.masked_fill(is_sound == (scores >= card.threshold)[:, None], -math.inf).argmax(1)
    labels = [card.classes[index] for index in best.tolist()]
    return [
        verdict._replace(label=label if verdict.status == "ok" or label not in card.sound else None, score=score)
        for verdict, label, score in zip(verdicts, labels, scores.tolist(), strict=True)
    ]
