"""SwAV's swapped prediction and its Sinkhorn assignment (Caron et al., arXiv 2006.09882)."""

import torch
from torch import Tensor

TEMPERATURE = 0.1
EPSILON, SINKHORN_ROUNDS = 0.05, 3


def sinkhorn(scores: Tensor) -> Tensor:
    """Soft targets (batch, prototypes) whose rows sum to 1, and which use the prototypes about equally."""
    targets = torch.exp(scores.float() / EPSILON)
    for _ in range(SINKHORN_ROUNDS):
        targets = targets / targets.sum(0)
        targets = targets / targets.sum(1, keepdim=True)
    return targets


def swav_loss(scores: Tensor, targets: Tensor) -> Tensor:
    """How badly the other views predict each large view's targets.

    `scores` is (views, batch, prototypes) with the large views first; `targets` is (large views, batch, prototypes).
    """
    log_odds = torch.log_softmax(scores.float() / TEMPERATURE, dim=-1)
    pairs = -torch.einsum("tbk,vbk->tv", targets, log_odds) / scores.shape[1]
    return (pairs.sum() - pairs.diagonal().sum()) / (pairs.numel() - len(targets))
