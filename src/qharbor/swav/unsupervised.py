"""What the model learns with no labels, beside the training: its memory, its two clusters, and what is familiar."""

import numpy as np
import torch
from torch import Tensor

from qharbor.swav.model import Inspector, compute_device
from qharbor.swav.readings import Reading

MEMORY_POINTS = 2048
ROWS_AT_ONCE = 4096
# A tile is unfamiliar at this many times the oddness of the oddest training tiles. The very oddest do not count,
# since a training folder may itself hold a few strays.
MARGIN, STRAYS = 1.5, 0.005


def spread_out(count: int, most: int) -> Tensor:
    """The indices of an even sample."""
    return torch.from_numpy(np.linspace(0, count - 1, min(count, most)).astype(np.int64))


def scale_of(features: Tensor) -> Tensor:
    """Each feature's deviation, with a floor, so that one that hardly varies is not blown up."""
    deviation = features.std(0)
    return deviation + 0.1 * deviation.mean() + 1e-8


@torch.no_grad()
def read_all(model: Inspector, features: Tensor, exposures: Tensor) -> Reading:
    """One row for each tile."""
    device = compute_device()
    return Reading.joined(
        model.read(some.to(device), own.to(device))
        for some, own in zip(features.split(ROWS_AT_ONCE), exposures.split(ROWS_AT_ONCE), strict=True)
    )


def remember(model: Inspector, features: Tensor, exposures: Tensor) -> np.ndarray:
    """Fill the memory and the limits of the familiar from the training tiles. Gives each tile's anomaly."""
    memory = model.memory
    sample = features[spread_out(len(features), MEMORY_POINTS)].to(compute_device())
    memory.mean, memory.scale = sample.mean(0), scale_of(sample)
    memory.points = memory.standardise(sample)
    anomaly = read_all(model, features, exposures).anomaly
    rows = spread_out(len(features), ROWS_AT_ONCE)
    oddness = memory.oddness(*(values[rows].to(sample) for values in (features, exposures, anomaly)))
    model.limits.copy_(MARGIN * oddness.quantile(1 - STRAYS, dim=0))
    return anomaly.numpy()


@torch.no_grad()
def draw_boundary(model: Inspector, features: Tensor, anomaly: np.ndarray) -> None:
    """Divide the embeddings between the two prototypes, or by 2-means if there are more. Cluster 1 is the rarer."""
    embeddings, centres = model.head(features.to(compute_device())), model.head.prototypes.data
    if len(centres) > 2:
        from sklearn.cluster import KMeans

        means = KMeans(2, n_init=5, random_state=0).fit(embeddings.cpu().numpy()).cluster_centers_
        centres = torch.from_numpy(means).to(embeddings)
    lengths = centres.square().sum(1)
    boundary = torch.cat([centres[1] - centres[0], (lengths[:1] - lengths[1:]) / 2])
    margins = embeddings @ boundary[:-1] + boundary[-1]
    second = margins > 0
    if min(second.sum(), (~second).sum()) >= 2:
        # Sound images lie close together and defects are spread out, so the midpoint would miss the faint ones.
        # The boundary moves to as many deviations from one cluster as from the other.
        (low_spread, low), (high_spread, high) = (torch.std_mean(margins[side]) for side in (~second, second))
        boundary[-1] -= torch.lerp(low, high, (low_spread + 1e-9) / (low_spread + high_spread + 2e-9))
    is_commoner = second.any() and anomaly[second.cpu().numpy()].mean() < anomaly.mean()
    model.boundary.copy_(-boundary if is_commoner else boundary)
