"""The self-supervised training. It is handed features or pixels, and never a label or a file's name."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from qharbor.errors import JobError, Stopped
from qharbor.swav.assignment import Assignment, SinkhornAssignment
from qharbor.swav.compute import compute_device, mixed_precision
from qharbor.swav.distributed import ProcessGroup
from qharbor.swav.head import SwAVHead
from qharbor.swav.sampling import BatchShape, draw_batches
from qharbor.swav.views import LARGE_VIEWS, MultiCrop

_FINISHED = -1
_PRETRAINED_RATE_SHARE = 0.1


class TrainedEncoder(NamedTuple):
    """An encoder that trains with the head, on new views of the pixels in each epoch."""

    module: nn.Module
    multi_crop: MultiCrop
    pretrained: bool
    """If so, it learns at a tenth of the rate, and keeps the momentum of its batch norms."""


class SwAVTrainer:
    """Trains the head, and the encoder if it is given one. A `step` is one epoch.

    With an encoder, `inputs` holds each tile's pixels (tiles, 3, size, size). Without one, it holds the features of
    each tile's fixed views (tiles, views, width). The first `warmup_epochs` take Sinkhorn in place of `assignment`.
    `monitor` gives further metrics after each epoch.
    """

    def __init__(
        self,
        inputs: Tensor,
        *,
        encoder: TrainedEncoder | None,
        head: SwAVHead,
        loss: Callable[[Tensor, Tensor], Tensor],
        assignment: Assignment,
        probabilities: np.ndarray,
        batch_shape: BatchShape,
        rate: float,
        warmup_epochs: int = 0,
        seed: int = 0,
        group: ProcessGroup | None = None,
        monitor: Callable[[], Mapping[str, float]] = dict,
    ) -> None:
        self._inputs = inputs
        self._encoder = encoder
        self._head = head
        self._loss = loss
        self._assignment = assignment
        self._probabilities = probabilities
        self._batch_shape = batch_shape
        self._warmup_epochs = warmup_epochs
        self._seed = seed
        self._group = group or ProcessGroup()
        self._monitor = monitor
        self._trained = nn.ModuleDict({"head": head} | ({"encoder": encoder.module} if encoder else {}))
        self._optimiser = self._make_optimiser(rate)

    def step(self, epoch: int) -> dict[str, float]:
        started = time.perf_counter()
        self._group.broadcast_number(epoch)
        metrics = self._train_epoch(epoch)
        return {**metrics, "epoch_seconds": time.perf_counter() - started, **self._monitor()}

    def follow(self) -> None:
        """Take part in the epochs that the leader calls, which alone knows where a resumed run goes on."""
        while (epoch := self._group.broadcast_number()) != _FINISHED:
            with suppress(Stopped):
                self._train_epoch(epoch)

    def release_followers(self) -> None:
        self._group.broadcast_number(_FINISHED)

    def state_dict(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self._state().items()}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        for name, tensor in self._state().items():
            tensor.copy_(torch.from_numpy(state[name]))

    def _train_epoch(self, epoch: int) -> dict[str, float]:
        self._group.broadcast(self._state().values())
        rng = np.random.default_rng([self._seed, epoch])
        torch.manual_seed(int(rng.integers(2**32)))
        totals = torch.zeros(2, device=compute_device())
        self._trained.train()
        try:
            for number, batch in enumerate(draw_batches(self._probabilities, self._batch_shape, rng)):
                totals += self._update(batch, epoch, number, rng)
        finally:
            self._trained.eval()
        self._group.all_reduce([totals])
        loss, smallest_share = (totals / self._batch_shape.batches).tolist()
        return {"loss": loss, "smallest_share": smallest_share}

    def _update(self, batch: np.ndarray, epoch: int, number: int, rng: np.random.Generator) -> Tensor:
        """One step of the optimiser. Gives this process's part of the loss, and of the smallest cluster's share."""
        self._settle_batch_norms(steps_done=epoch * self._batch_shape.batches + number)
        deepest_features = self._view_features(batch, rng)[..., -self._head.width :]
        embeddings = self._head(deepest_features)
        scores = self._head.scores(embeddings)
        targets = self._targets(embeddings[:LARGE_VIEWS], epoch, number)
        loss = self._loss(scores, targets[:, self._group.shard]) * scores.shape[1] / len(batch)

        self._optimiser.zero_grad()
        loss.backward()
        if epoch == 0:
            self._head.prototypes.grad = None  # Frozen at first, as in the paper.
        self._group.all_reduce(each.grad for each in self._trained.parameters() if each.grad is not None)
        self._optimiser.step()
        self._head.normalise_prototypes()

        smallest_share = targets.mean(dim=1).amin(dim=1).mean()
        return torch.stack([loss.detach(), smallest_share / self._group.size])

    def _view_features(self, batch: np.ndarray, rng: np.random.Generator) -> Tensor:
        """This process's shard, as (views, tiles, width) with the two large views first."""
        shard = self._group.shard
        inputs = self._inputs[torch.from_numpy(batch[shard])].to(compute_device())
        if self._encoder is None:
            return inputs.transpose(0, 1)
        module, multi_crop, _ = self._encoder
        views_by_size = multi_crop.make(inputs.float(), multi_crop.draw(len(batch), rng)[shard])
        with mixed_precision():
            features = [module(views).unflatten(0, (len(inputs), -1)) for views in views_by_size]
        return torch.cat(features, dim=1).transpose(0, 1)

    @torch.no_grad()
    def _targets(self, own_embeddings: Tensor, epoch: int, number: int) -> Tensor:
        """The whole batch's targets (large views, batch, prototypes), from every process's embeddings."""
        embeddings = own_embeddings.new_zeros(LARGE_VIEWS, self._batch_shape.size, own_embeddings.shape[2])
        embeddings[:, self._group.shard] = own_embeddings
        self._group.all_reduce([embeddings])
        scores = self._head.scores(embeddings)
        if not scores.isfinite().all():
            raise JobError(f"Training diverged in epoch {epoch + 1}: the embeddings are not finite. Lower `rate`.")
        assign: Assignment = SinkhornAssignment() if epoch < self._warmup_epochs else self._assignment
        seed = [self._seed, epoch, number]
        return self._group.compute_on_leader(lambda: assign(scores, embeddings, seed=seed), torch.empty_like(scores))

    def _settle_batch_norms(self, steps_done: int) -> None:
        """New batch norms average their first steps evenly, so that even a very short run leaves them right."""
        new = self._head if self._encoder and self._encoder.pretrained else self._trained
        for layer in new.modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = max(0.1, 1 / (steps_done + 1))

    def _make_optimiser(self, rate: float) -> torch.optim.Adam:
        groups = [{"params": self._head.parameters(), "lr": rate}]
        if self._encoder:
            share = _PRETRAINED_RATE_SHARE if self._encoder.pretrained else 1
            groups.append({"params": self._encoder.module.parameters(), "lr": rate * share})
        optimiser = torch.optim.Adam(groups, foreach=True)
        # Adam makes its moments at its first step. Checkpoints and broadcasts need them from the start.
        for parameter in self._trained.parameters():
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            optimiser.state[parameter] = {"step": torch.tensor(0.0), **moments}
        return optimiser

    def _state(self) -> dict[str, Tensor]:
        """Everything that training changes, sharing its memory."""
        moments = {
            f"adam.{name}.{key}": value
            for name, parameter in self._trained.named_parameters()
            for key, value in self._optimiser.state[parameter].items()
        }
        return self._trained.state_dict() | moments
