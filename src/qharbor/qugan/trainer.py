"""The GAN's training loop, the same for every generator, discriminator, loss and device."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import Protocol

import numpy as np

from qharbor.qugan.fused.adam import Adam
from qharbor.qugan.generators import Generator
from qharbor.qugan.options import Schedule

BETAS = (0.5, 0.99)


class Stream(IntEnum):
    """Each use of a seed has random numbers of its own. The data has the bare seed."""

    START = 1
    EPOCH = 2
    EVALUATION = 3
    SCORING = 4


class Discriminator(Protocol):
    """A discriminator together with its loss. Graphs are float32 of shape (rows, edges)."""

    weights: np.ndarray
    """Flat, and updated in place."""

    def discriminator_loss(
        self, real: np.ndarray, fake: np.ndarray, rng: np.random.Generator
    ) -> tuple[float, np.ndarray]:
        """Its own loss, and the gradient for its weights."""

    def generator_loss(self, fake: np.ndarray) -> tuple[float, np.ndarray]:
        """The generator's loss, and the gradient for the graphs."""

    def arrays(self) -> dict[str, np.ndarray]:
        """The live arrays that make up its state."""


class GanTrainer:
    """Trains the generator's `weights` and the discriminator in place. A `step` is one epoch.

    With `decay`, the generator's rate falls to zero over the second half, which settles the game. `monitor` gives
    further metrics from the weights after each epoch.
    """

    def __init__(
        self,
        generator: Generator,
        weights: np.ndarray,
        discriminator: Discriminator,
        real: np.ndarray,
        schedule: Schedule,
        *,
        betas: tuple[float, float] = BETAS,
        decay: bool = True,
        seed: int = 0,
        monitor: Callable[[np.ndarray], Mapping[str, float]] = lambda _: {},
    ) -> None:
        self.generator = generator
        self.weights = weights
        self.discriminator = discriminator
        self.monitor = monitor
        self._real = real
        self._schedule = schedule
        self._decay = decay
        self._seed = seed
        self._generator_adam = Adam(weights, betas)
        self._discriminator_adam = Adam(discriminator.weights, betas)

    def step(self, epoch: int) -> dict[str, float]:
        rng = np.random.default_rng([self._seed, Stream.EPOCH, epoch])
        batches = enumerate(self._batches(rng), epoch * self._schedule.epoch_steps)
        losses = [self.update(step, self._real[rows], rng) for step, rows in batches]
        discriminator_loss, generator_loss = np.mean(losses, axis=0).tolist()
        return {
            "generator_loss": generator_loss,
            "discriminator_loss": discriminator_loss,
            **self.monitor(self.weights),
        }

    def update(self, step: int, real: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
        """One update of each player, on the same generated batch, so that a device runs each circuit once."""
        noise = rng.standard_normal((len(real), self.generator.noise_size), np.float32)
        fake, pullback = self.generator.differentiate(self.weights, noise, rng)

        discriminator_loss, gradient = self.discriminator.discriminator_loss(real, fake, rng)
        self._discriminator_adam.update(gradient, self._schedule.discriminator_rate, step + 1)

        generator_loss, by_graph = self.discriminator.generator_loss(fake)
        gradient, _ = pullback(by_graph)
        self._generator_adam.update(gradient, self._generator_rate(step), step + 1)
        return discriminator_loss, generator_loss

    def _batches(self, rng: np.random.Generator) -> np.ndarray:
        """(steps, batch): rows of the training graphs. None is repeated before all have been used."""
        available = len(self._real)
        needed = self._schedule.epoch_steps * self._schedule.batch_size
        passes = [
            rng.choice(available, min(available, needed - done), replace=False) for done in range(0, needed, available)
        ]
        return np.concatenate(passes).reshape(-1, self._schedule.batch_size)

    def _generator_rate(self, step: int) -> float:
        share_left = 1 - step / self._schedule.steps
        return self._schedule.generator_rate * (min(1, 2 * share_left) if self._decay else 1)

    def model_arrays(self) -> dict[str, np.ndarray]:
        return {"generator": self.weights, **self.discriminator.arrays()}

    def state_dict(self) -> dict[str, np.ndarray]:
        return self.model_arrays() | {
            "generator_moments": self._generator_adam.moments,
            "discriminator_moments": self._discriminator_adam.moments,
        }

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        """Takes a checkpoint, or a model's arrays, which leave Adam's moments at zero."""
        for name, array in self.state_dict().items():
            array[...] = state.get(name, 0) if name.endswith("_moments") else state[name]
