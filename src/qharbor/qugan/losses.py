"""A GAN's loss: what each of the two players minimises."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor
from torch.nn import functional

Logits = Callable[[Tensor], Tensor]
"""A discriminator: graphs (batch, edges) in, one number for each out."""


@runtime_checkable
class GanLoss(Protocol):
    def discriminator_loss(self, discriminator: Logits, real: Tensor, fake: Tensor, /) -> Tensor: ...

    def generator_loss(self, discriminator: Logits, fake: Tensor, /) -> Tensor: ...


class CrossEntropyLoss:
    """The non-saturating GAN loss, and the default of `qugan.train`. A loss of your own has the same two methods.

    The discriminator minimises the mean of -log sigmoid(D(real)) and -log sigmoid(-D(fake)) over both batches, and the
    generator that of -log sigmoid(D(fake)).

    Example:
        >>> undecided = lambda graphs: torch.zeros(len(graphs))
        >>> round(CrossEntropyLoss().generator_loss(undecided, torch.rand(8, 6)).item(), 3)
        0.693
    """

    def discriminator_loss(self, discriminator: Logits, real: Tensor, fake: Tensor) -> Tensor:
        real_logits, fake_logits = discriminator(torch.cat([real, fake])).split([len(real), len(fake)])
        return -functional.logsigmoid(torch.cat([real_logits, -fake_logits])).mean()

    def generator_loss(self, discriminator: Logits, fake: Tensor) -> Tensor:
        return -functional.logsigmoid(discriminator(fake)).mean()
