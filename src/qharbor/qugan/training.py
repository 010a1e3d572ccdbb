"""The GAN's training loop, the same for every preset and device."""

import numpy as np

from qharbor.devices.device import Device
from qharbor.qugan.blueprints import Blueprint
from qharbor.qugan.discriminator import Discriminator, TriangleDiscriminator
from qharbor.qugan.generators import build_generator
from qharbor.qugan.metrics import quick_scores
from qharbor.qugan.perceptron import Adam
from qharbor.qugan.settings import QuGAN
from qharbor.routes.datasets import Dataset

MONITORED_GRAPHS = 1_000
# Each use of the seed has a stream of its own. The data has the bare seed.
START, EPOCH, EVALUATION = 1, 2, 3


class GanTrainer:
    """A step, as `Run.train` counts them, is an epoch."""

    def __init__(self, settings: QuGAN, blueprint: Blueprint, data: Dataset, device: Device) -> None:
        self._settings, self._data = settings, data
        rng = np.random.default_rng([settings.seed, START])
        self.generator = build_generator(blueprint, device, settings.shots, settings.gradient)
        self.weights = self.generator.initial_weights(settings.init_scale, rng)
        if settings.paper_recipe:
            self.discriminator, betas = Discriminator([data.training.shape[1], 16], 0.01, rng), (0.9, 0.999)
        else:
            self.discriminator, betas = TriangleDiscriminator(data.training, not settings.relabel, rng), (0.5, 0.99)
        self._generator_adam = Adam(self.weights, betas)
        self._discriminator_adam = Adam(self.discriminator.weights, betas)
        self._monitor = build_generator(blueprint)
        self._monitor_noise = rng.standard_normal((MONITORED_GRAPHS, self.generator.noise_size), np.float32)

    def step(self, epoch: int) -> dict[str, float]:
        settings, rng = self._settings, np.random.default_rng([self._settings.seed, EPOCH, epoch])
        batches = enumerate(self._batches(rng), epoch * settings.epoch_steps)
        losses = [self.update(step, self._data.training[rows], rng) for step, rows in batches]
        discriminator_loss, generator_loss = np.mean(losses, axis=0)
        return {"generator_loss": generator_loss, "discriminator_loss": discriminator_loss, **self.monitor()}

    def update(self, step: int, real: np.ndarray, rng: np.random.Generator) -> tuple[float, float]:
        """One update of each player, on the same generated batch, so that a device runs each circuit once."""
        noise = rng.standard_normal((len(real), self.generator.noise_size), np.float32)
        fake, pullback = self.generator.differentiate(self.weights, noise, rng)

        discriminator_loss, gradient = self.discriminator.own_loss(real, fake, rng)
        self._discriminator_adam.update(gradient, self._settings.discriminator_rate, step + 1)

        generator_loss, slopes = self.discriminator.generator_loss(fake)
        self._generator_adam.update(pullback(slopes)[0], self._generator_rate(step), step + 1)
        return discriminator_loss, generator_loss

    def monitor(self) -> dict[str, float]:
        """Scores of the exact generator on the fast engine, which cost the device nothing."""
        graphs = self._monitor.expect(self.weights, self._monitor_noise)
        return quick_scores(graphs, self._data.fresh[:MONITORED_GRAPHS])

    def _batches(self, rng: np.random.Generator) -> np.ndarray:
        """(steps, batch): rows of the training graphs. None is repeated before all have been used."""
        count, size = len(self._data.training), self._settings.epoch_steps * self._settings.batch_size
        passes = [rng.choice(count, min(count, size - done), replace=False) for done in range(0, size, count)]
        return np.concatenate(passes).reshape(-1, self._settings.batch_size)

    def _generator_rate(self, step: int) -> float:
        """The paper's is constant. Ours falls to zero over the second half, which settles the game."""
        left = 1 - step / (self._settings.epochs * self._settings.epoch_steps)
        return self._settings.generator_rate * (1 if self._settings.paper_recipe else min(1, 2 * left))

    def model_arrays(self) -> dict[str, np.ndarray]:
        return {"generator": self.weights, **self.discriminator.arrays()}

    def state_dict(self) -> dict[str, np.ndarray]:
        optimisers = {"generator": self._generator_adam, "discriminator": self._discriminator_adam}
        return self.model_arrays() | {f"{name}_moments": adam.moments for name, adam in optimisers.items()}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        """Takes a checkpoint, or a model's arrays, which leave Adam's moments at zero."""
        for name, array in self.state_dict().items():
            array[...] = state.get(name, 0) if name.endswith("_moments") else state[name]
