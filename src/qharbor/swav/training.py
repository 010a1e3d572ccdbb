"""The self-supervised training. It is handed features or pixels, and never a label or a file's name."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from qharbor.errors import JobError, Stopped
from qharbor.swav.assignment import Assigner
from qharbor.swav.loss import swav_loss
from qharbor.swav.model import Inspector, compute_device, mixed_precision
from qharbor.swav.settings import SwAV
from qharbor.swav.team import Team
from qharbor.swav.views import LARGE_VIEWS, Crops

RARITY_POWER = 6
FINISHED = -1


def sampling_odds(anomaly: np.ndarray, oversample: float) -> np.ndarray:
    """How often each tile is drawn. With 3% defects, an even batch holds too few for a cut to find them."""
    rarity = np.minimum(anomaly, np.quantile(anomaly, 0.99)).astype(np.float64) ** RARITY_POWER + 1e-30
    return (1 - oversample) / len(anomaly) + oversample * rarity / rarity.sum()


def draw_batches(odds: np.ndarray, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """An epoch's tiles, of shape (batches, size). Systematic sampling: at even odds, no tile comes twice."""
    count, order = shape[0] * shape[1], rng.permutation(len(odds))
    picks = np.searchsorted(np.cumsum(odds[order])[:-1], (np.arange(count) + rng.random()) / count)
    return rng.permutation(order[picks]).reshape(shape)


class Trainer:
    """A step is one epoch. `inputs` holds each tile's views' features if the encoder is frozen, and else its pixels."""

    def __init__(
        self,
        model: Inspector,
        inputs: Tensor,
        odds: np.ndarray,
        shape: tuple[int, int],
        settings: SwAV,
        assigner: Assigner,
        team: Team,
        observe: Callable[[], dict[str, float]] = dict,
    ) -> None:
        self.model, self.inputs, self.odds, self.shape = model, inputs, odds, shape
        self.settings, self.assigner, self.team, self.observe = settings, assigner, team, observe
        self.frozen = settings.tune == "frozen"
        self.crops = Crops(settings.small_crops, model.encoder.fixed_size)
        self.trained = nn.ModuleDict({"head": model.head} | ({} if self.frozen else {"encoder": model.encoder}))
        rates = {"head": settings.rate, "encoder": settings.rate * (0.1 if settings.tune == "finetune" else 1)}
        groups = [{"params": part.parameters(), "lr": rates[name]} for name, part in self.trained.items()]
        self.optimiser = torch.optim.Adam(groups, foreach=True)
        for parameter in self.trained.parameters():
            moments = {name: torch.zeros_like(parameter) for name in ("exp_avg", "exp_avg_sq")}
            self.optimiser.state[parameter] = {"step": torch.tensor(0.0), **moments}

    def _epoch(self, epoch: int) -> dict[str, float]:
        head, part, size = self.model.head, self.team.part, self.shape[1]
        rng = np.random.default_rng([self.settings.seed, epoch])
        torch.manual_seed(int(rng.integers(2**32)))
        totals = torch.zeros(2, device=compute_device())
        for number, batch in enumerate(draw_batches(self.odds, self.shape, rng)):
            self._settle_statistics(epoch * self.shape[0] + number)
            features = self._features(batch, rng)  # (views, batch, width), the two large views first
            embeddings = head(features.flatten(0, 1)).unflatten(0, features.shape[:2])
            scores = embeddings @ head.prototypes.T
            targets = self._targets(embeddings[:LARGE_VIEWS].detach(), epoch, number)
            loss = swav_loss(scores, targets[:, part]) * scores.shape[1] / size

            self.optimiser.zero_grad()
            loss.backward()
            if epoch == 0:
                head.prototypes.grad = None  # frozen at first, as in the paper
            self.team.add_up(p.grad for p in self.trained.parameters() if p.grad is not None)
            self.optimiser.step()
            head.prototypes.data = functional.normalize(head.prototypes.data, dim=1)
            totals += torch.stack([loss.detach(), targets.mean(1).amin(1).mean() / self.team.size])
        self.team.add_up([totals])
        return dict(zip(("loss", "smallest_share"), (totals / self.shape[0]).tolist(), strict=True))

    def _features(self, batch: np.ndarray, rng: np.random.Generator) -> Tensor:
        device, part = compute_device(), self.team.part
        own = self.inputs[torch.from_numpy(batch[part])].to(device)
        if self.frozen:
            return own.transpose(0, 1)
        views = self.crops.make(own.float(), self.crops.draw(len(batch), rng)[part])
        with mixed_precision():
            features = [self.model.encoder(kind).unflatten(0, (len(own), -1)) for kind in views]
        return torch.cat(features, dim=1).transpose(0, 1)

    @torch.no_grad()
    def _targets(self, own: Tensor, epoch: int, number: int) -> Tensor:
        """The whole batch's targets (large views, batch, prototypes), from every process's embeddings."""
        embeddings = own.new_zeros(LARGE_VIEWS, self.shape[1], own.shape[2])
        embeddings[:, self.team.part] = own
        self.team.add_up([embeddings])
        scores = embeddings @ self.model.head.prototypes.T
        if not scores.isfinite().all():
            raise JobError(f"Training diverged in epoch {epoch + 1}: the embeddings are not finite. Lower --rate.")

        def assign() -> Tensor:
            seeds = ([self.settings.seed, epoch, number, view] for view in range(LARGE_VIEWS))
            views = zip(embeddings, scores, seeds, strict=True)
            return torch.stack([self.assigner.targets(z, s, epoch, seed) for z, s, seed in views])

        return self.team.leader_computes(assign, torch.empty_like(scores))

    def _settle_statistics(self, steps_done: int) -> None:
        """New batch norms average their first steps evenly, so that even a very short run leaves them right."""
        for layer in (self.model.head if self.settings.tune == "finetune" else self.trained).modules():
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                layer.momentum = max(0.1, 1 / (steps_done + 1))

    def step(self, epoch: int) -> dict[str, float]:
        started = time.perf_counter()
        self.team.leader_says(epoch)
        metrics = self._take_part(epoch)
        return metrics | {"epoch_seconds": time.perf_counter() - started} | self.assigner.control() | self.observe()

    def follow(self) -> None:
        """Take part in the epochs that the leader calls, which alone knows where a resumed run goes on."""
        while (epoch := self.team.leader_says()) != FINISHED:
            with suppress(Stopped):
                self._take_part(epoch)

    def finish(self) -> None:
        self.team.leader_says(FINISHED)

    def _take_part(self, epoch: int) -> dict[str, float]:
        self.team.copy_leader(self._tensors().values())
        self.trained.train()
        try:
            return self._epoch(epoch)
        finally:
            self.trained.eval()

    def _tensors(self) -> dict[str, Tensor]:
        """Everything that training changes, sharing its memory."""
        moments = {
            f"adam.{name}.{key}": value
            for name, parameter in self.trained.named_parameters()
            for key, value in self.optimiser.state[parameter].items()
        }
        return self.trained.state_dict() | moments

    def state_dict(self) -> dict[str, np.ndarray]:
        return {name: tensor.cpu().numpy() for name, tensor in self._tensors().items()}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        for name, tensor in self._tensors().items():
            tensor.copy_(torch.from_numpy(state[name]))
