"""SwAV's swapped prediction (Caron et al., arXiv 2006.09882)."""

import torch
from torch import Tensor, nn

from qharbor.errors import InputError

TEMPERATURE = 0.1


def swapped_prediction_loss(scores: Tensor, targets: Tensor, temperature: float = TEMPERATURE) -> Tensor:
    log_probabilities = torch.log_softmax(scores.float() / temperature, dim=-1)
    # Row t, column v: the cross-entropy of view v's prediction of view t's targets.
    with torch.autocast(scores.device.type, enabled=False):
        cross_entropies = -torch.einsum("tbk,vbk->tv", targets, log_probabilities) / scores.shape[1]
    swapped_pairs = cross_entropies.numel() - len(targets)
    return (cross_entropies.sum() - cross_entropies.diagonal().sum()) / swapped_pairs


class SwAVLoss(nn.Module):
    """How badly each view of an image predicts the cluster that another view of it was assigned to.

    The loss is the mean of -sum_k q_t[k] log softmax(s_v / temperature)[k] over the images, the views t that have
    targets q_t, and the other views v, whose scores are s_v.

    Args:
        temperature: The softmax's temperature.

    Example:
        >>> scores = torch.rand(6, 32, 2, requires_grad=True)  # (views, batch, prototypes)
        >>> targets = SinkhornAssignment()(scores[:2])
        >>> SwAVLoss()(scores, targets).backward()
    """

    def __init__(self, temperature: float = TEMPERATURE) -> None:
        super().__init__()
        if not temperature > 0:
            raise InputError(f"`temperature={temperature!r}`: it must be above 0.")
        self.temperature = temperature

    def forward(self, scores: Tensor, targets: Tensor) -> Tensor:
        """Give the loss.

        Args:
            scores: Each view's cosines with the prototypes, of shape (views, batch, prototypes).
            targets: The assignments of the first views, of shape (assigned views, batch, prototypes).
        """
        if not (isinstance(scores, Tensor) and isinstance(targets, Tensor)):
            raise InputError("`scores` and `targets` must each be one tensor. Join the views with torch.stack.")
        if scores.ndim != 3 or len(scores) < 2:
            raise InputError(f"`scores` must be (2 or more views, batch, prototypes), not {tuple(scores.shape)}.")
        if targets.shape[1:] != scores.shape[1:] or not 1 <= len(targets) <= len(scores):
            raise InputError(
                f"`targets` must be for the first views of `scores`, which is {tuple(scores.shape)}; "
                f"it is {tuple(targets.shape)}."
            )
        return swapped_prediction_loss(scores, targets.float(), self.temperature)
