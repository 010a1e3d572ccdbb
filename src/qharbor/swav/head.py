"""SwAV's projection and its prototypes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from qharbor.errors import InputError

HIDDEN_WIDTH, EMBEDDING_WIDTH = 256, 64


class SwAVHead(nn.Module):
    """Projects an encoder's features to 64-dimensional unit embeddings, and scores those against the prototypes.

    Args:
        width: The features that the encoder gives for an image.
        prototypes: The number of clusters. `MaxCutAssignment` needs 2.

    Example:
        >>> head = SwAVHead(width=128)
        >>> embeddings = head(torch.randn(2, 32, 128))  # (views, batch, features)
        >>> head.scores(embeddings).shape
        torch.Size([2, 32, 2])
    """

    def __init__(self, width: int, prototypes: int = 2) -> None:
        super().__init__()
        self.width = width
        self.project = nn.Sequential(
            nn.BatchNorm1d(width, affine=False),
            nn.Linear(width, HIDDEN_WIDTH),
            nn.BatchNorm1d(HIDDEN_WIDTH),
            nn.ReLU(),
            nn.Linear(HIDDEN_WIDTH, EMBEDDING_WIDTH),
        )
        self.prototypes = nn.Parameter(functional.normalize(torch.randn(prototypes, EMBEDDING_WIDTH), dim=1))

    def forward(self, features: Tensor) -> Tensor:
        """Embeddings (..., 64) of unit length, for features (..., width)."""
        if features.ndim < 2 or features.shape[-1] != self.width:
            raise InputError(f"`features` must be (..., batch, {self.width}), not {tuple(features.shape)}.")
        projected = self.project(features.flatten(0, -2))
        return functional.normalize(projected, dim=1).reshape(*features.shape[:-1], EMBEDDING_WIDTH)

    def scores(self, embeddings: Tensor) -> Tensor:
        """The cosines (..., prototypes) between embeddings and prototypes."""
        return embeddings @ self.prototypes.T

    def normalise_prototypes(self) -> None:
        """Give the prototypes unit length again. Call it after each step of the optimiser."""
        self.prototypes.data = functional.normalize(self.prototypes.data, dim=1)
