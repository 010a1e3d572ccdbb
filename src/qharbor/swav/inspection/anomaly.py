"""The label-free anomaly score: a tile's distance to the nearest training tiles."""

import torch
from torch import Tensor, nn

MEMORY_POINTS = 2048
NEIGHBOURS = 10
# In deviations of a feature: above what rounding leaves, and far below the distance between two photographs.
SAME_TILE = 0.05


def exposure(tiles: Tensor) -> Tensor:
    """Each tile's brightness and contrast: the mean and the deviation of its grey levels, of shape (tiles, 2)."""
    grey = (tiles[:, 0] + tiles[:, 1] + tiles[:, 2]).flatten(1) / 3
    brightness = grey.mean(1, keepdim=True)
    contrast = (grey - brightness).square().mean(1, keepdim=True).sqrt()
    return torch.cat([brightness, contrast], dim=1)


def feature_scale(features: Tensor) -> Tensor:
    """Each feature's deviation, with a floor, so that one that hardly varies is not blown up."""
    deviation = features.std(0)
    return deviation + 0.1 * deviation.mean() + 1e-8


class MemoryBank(nn.Module):
    """The training tiles' mean and scale, and a sample of their deepest stage. What lies far from those is rare."""

    mean: Tensor
    scale: Tensor
    points: Tensor

    def __init__(self, width: int, deepest_width: int) -> None:
        super().__init__()
        self.deepest_width = deepest_width
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.zeros(width))
        self.register_buffer("points", torch.zeros(0, deepest_width))

    def fit(self, sample: Tensor) -> None:
        self.mean = sample.mean(0)
        self.scale = feature_scale(sample)
        self.points = self.standardise(sample)

    def forward(self, features: Tensor) -> Tensor:
        distances, _ = self.nearest(features)
        return distances.mean(1)

    def standardise(self, features: Tensor) -> Tensor:
        """The deepest stage, which is the end of the last axis."""
        deepest = slice(-self.deepest_width, None)
        return (features[..., deepest] - self.mean[deepest]) / self.scale[deepest]

    def nearest(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The distances (tiles, neighbours) to the nearest points, and their indices. No tile is its own neighbour."""
        queries = self.standardise(features)
        squares = queries.square().sum(1, keepdim=True) + self.points.square().sum(1) - 2 * queries @ self.points.T
        squares, indices = (squares / self.deepest_width).topk(min(NEIGHBOURS + 1, len(self.points)), largest=False)
        found_itself = squares[:, :1] < SAME_TILE**2
        squares = torch.where(found_itself, squares[:, 1:], squares[:, :-1])
        indices = torch.where(found_itself, indices[:, 1:], indices[:, :-1])
        return squares.clamp(min=0).sqrt(), indices

    def novelty(self, features: Tensor, exposures: Tensor, anomaly: Tensor) -> Tensor:
        """(tiles, 3): how unlike the training tiles each is in content, in any stage (noise), and in dullness."""
        deviation = ((features - self.mean) / self.scale).square().mean(1).sqrt()
        dullness = (exposures[:, 1] + 0.01).rsqrt()
        return torch.stack([anomaly, deviation, dullness], dim=1)
