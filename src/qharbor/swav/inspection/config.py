"""A model's description, as `model.json` holds it."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor

from qharbor.errors import InputError
from qharbor.swav.data.levels import FULL_16_BITS, Levels, Range


def logit(probability: float) -> float:
    return math.log(probability / (1 - probability))


@dataclass(frozen=True)
class ModelConfig:
    encoder: str
    image_size: int
    """The side in pixels at which the encoder sees a tile."""
    tile: int
    tile_above: int
    prototypes: int
    black: float = FULL_16_BITS[0]
    white: float = FULL_16_BITS[1]
    """The levels of black and white in images of more than 8 bits."""
    float_range: Range | None = None
    """The same in images of floating point."""
    classes: list[str] = field(default_factory=list)
    """The labelled classes; none if the model has no probe."""
    sound: list[str] = field(default_factory=list)
    threshold: float | None = None
    """A score of this or more is a defect."""
    defect_rate: float | None = None
    """The share of defects that the scores and the threshold allow for."""
    cluster_names: list[str] | None = None

    @property
    def levels(self) -> Levels:
        return Levels((self.black, self.white), self.float_range)

    def score(self, defect_logits: Tensor) -> Tensor:
        """The probability of a defect, from its logit at even shares."""
        return torch.sigmoid(defect_logits + logit(self.defect_rate or 0.5))

    def adjusted(self, threshold: float | None, defect_rate: float | None) -> Self:
        """For another line. A new rate alone moves the threshold along with the scores, so no label changes."""
        if threshold is None and defect_rate is None:
            return self
        if self.threshold is None or self.defect_rate is None:
            raise InputError(
                "This model had no labels, so it has no scores for `threshold` or `defect_rate` to act on."
            )
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"`threshold={threshold}`: a threshold is a probability, from 0 to 1.")
        if defect_rate is not None and not 0 < defect_rate < 1:
            raise InputError(f"`defect_rate={defect_rate}`: give a share between 0 and 1, such as 0.02 for 2%.")
        moved = replace(self, defect_rate=defect_rate or self.defect_rate)
        at_even_shares = torch.tensor(self.threshold, dtype=torch.float64).logit() - logit(self.defect_rate)
        return replace(moved, threshold=float(moved.score(at_even_shares)) if threshold is None else threshold)
