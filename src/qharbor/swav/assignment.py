"""Targets from a cut: a batch becomes a complete graph, and the cut's two sides go to the two prototypes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from qharbor.devices.device import Device
from qharbor.maxcut import solve
from qharbor.swav.loss import sinkhorn
from qharbor.swav.settings import SwAV


def edge_weights(embeddings: Tensor, edges: str) -> np.ndarray:
    """The symmetric weights between unit vectors (batch, width), scaled by their maximum."""
    cosines = (embeddings @ embeddings.T).cpu().numpy().astype(np.float64)
    cosines = (cosines + cosines.T) / 2
    weights = np.abs(cosines) if edges == "similar" else (1 - cosines) / 2
    np.fill_diagonal(weights, 0)
    weights /= max(weights.max(), 1e-12)
    if edges == "centred":
        # Positive weights reward the number of edges cut, and so equal halves. With a mean of zero they do not.
        weights -= weights.sum() / (weights.size - len(weights))
        np.fill_diagonal(weights, 0)
    return weights


class Assigner:
    def __init__(self, settings: SwAV, device: Device) -> None:
        self.settings, self.device = settings, device
        self._last: tuple[np.ndarray, float, Sequence[int]] | None = None

    def targets(self, embeddings: Tensor, scores: Tensor, epoch: int, seed: Sequence[int]) -> Tensor:
        """One view's targets (batch, prototypes)."""
        if self.settings.assign == "sinkhorn" or epoch < self.settings.warmup:
            return sinkhorn(scores)
        weights = edge_weights(embeddings, self.settings.edges)
        cut = solve(weights, **self.settings.method().model_dump(), seed=seed, device=self.device)
        self._last = weights, cut.value, seed
        targets = torch.eye(2)[cut.sides.tolist()].to(scores.device)
        # A cut does not say which side is which, so take the order that the scores already favour.
        return targets if (targets * scores).sum() >= (targets.flip(1) * scores).sum() else targets.flip(1)

    def control(self) -> dict[str, float]:
        """The latest cut beside the same search with as many random samples, as shares of the positive weight."""
        if self._last is None:
            return {}
        weights, value, seed = self._last
        method = self.settings.method().model_copy(update={"solver": "random", "angles": "simulator"}).model_dump()
        positive = max(float(weights.clip(min=0).sum()) / 2, 1e-12)
        return {"cut": value / positive, "random_cut": solve(weights, **method, seed=seed).value / positive}
