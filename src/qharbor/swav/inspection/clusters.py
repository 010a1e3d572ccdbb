"""The two clusters that the training leaves: their boundary, their names, and their accuracy."""

import numpy as np
import torch
from torch import Tensor


def cluster_boundary(embeddings: Tensor, prototypes: Tensor, anomaly: np.ndarray) -> Tensor:
    """A hyperplane, bias last, between two prototypes or else 2-means' centres. Its positive side is the rarer."""
    centres = prototypes if len(prototypes) == 2 else _two_means(embeddings)
    squared_lengths = centres.square().sum(1)
    normal = centres[1] - centres[0]
    bias = (squared_lengths[0] - squared_lengths[1]) / 2
    margins = embeddings @ normal + bias
    in_second = margins > 0
    if min(in_second.sum(), (~in_second).sum()) >= 2:
        # Sound images lie close together and defects are spread out, so the midpoint would miss the faint ones.
        # The boundary moves to as many deviations from one cluster as from the other.
        first_spread, first_mean = torch.std_mean(margins[~in_second])
        second_spread, second_mean = torch.std_mean(margins[in_second])
        bias = bias - torch.lerp(first_mean, second_mean, (first_spread + 1e-9) / (first_spread + second_spread + 2e-9))
    boundary = torch.cat([normal, bias[None]])
    second_is_commoner = in_second.any() and anomaly[in_second.cpu().numpy()].mean() < anomaly.mean()
    return -boundary if second_is_commoner else boundary


def _two_means(embeddings: Tensor) -> Tensor:
    from sklearn.cluster import KMeans

    centres = KMeans(2, n_init=5, random_state=0).fit(embeddings.cpu().numpy()).cluster_centers_
    return torch.from_numpy(centres).to(embeddings)


def name_clusters(clusters: np.ndarray, defective: np.ndarray) -> list[str] | None:
    """Names, if most defects are in one cluster and most sound images in the other."""
    defects_in_second = clusters[defective].mean()
    sound_in_second = clusters[~defective].mean()
    if (defects_in_second - 0.5) * (sound_in_second - 0.5) >= 0:
        return None
    return ["sound", "defective"] if defects_in_second > 0.5 else ["defective", "sound"]


def cluster_accuracy(clusters: np.ndarray, defective: np.ndarray) -> float:
    """Balanced accuracy, under the better of the two ways to name the clusters."""
    accuracy = (clusters[defective].mean() + 1 - clusters[~defective].mean()) / 2
    return float(max(accuracy, 1 - accuracy))
