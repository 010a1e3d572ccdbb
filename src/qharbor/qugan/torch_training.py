"""The job's training loop, around any torch discriminator and any loss."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import nn

from qharbor.devices.layer import Layer
from qharbor.errors import InputError, JobError
from qharbor.options import check_seed
from qharbor.qugan.discriminators import DenseDiscriminator, ShippedDiscriminator, TriangleDiscriminator
from qharbor.qugan.generators import Generator
from qharbor.qugan.losses import CrossEntropyLoss, GanLoss
from qharbor.qugan.options import Schedule
from qharbor.qugan.trainer import BETAS, Discriminator, GanTrainer
from qharbor.routes.edges import as_graphs

_USUAL = Schedule.model_construct()


class AutogradDiscriminator:
    """A torch module and a loss, as the trainer takes them. `weights` shares its memory with the module."""

    def __init__(self, module: nn.Module, loss: GanLoss) -> None:
        self._module = module
        self._loss = loss
        self._parameters = [parameter for parameter in module.parameters() if parameter.requires_grad]
        flat = nn.utils.parameters_to_vector(self._parameters).detach() if self._parameters else torch.empty(0)
        nn.utils.vector_to_parameters(flat, self._parameters)
        self.weights = flat.numpy()

    def discriminator_loss(
        self, real: np.ndarray, fake: np.ndarray, rng: np.random.Generator
    ) -> tuple[float, np.ndarray]:
        self._module.train()
        loss = self._loss.discriminator_loss(self._module, torch.tensor(real), torch.tensor(fake))
        if not self._parameters:
            return loss.item(), self.weights
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return loss.item(), torch.cat([gradient.flatten() for gradient in gradients]).numpy()

    def generator_loss(self, fake: np.ndarray) -> tuple[float, np.ndarray]:
        self._module.eval()
        graphs = torch.tensor(fake, requires_grad=True)
        loss = self._loss.generator_loss(self._module, graphs)
        [gradient] = torch.autograd.grad(loss, graphs)
        return loss.item(), gradient.contiguous().numpy()

    def arrays(self) -> dict[str, np.ndarray]:
        return {"discriminator": self.weights}


def train(
    generator: Layer,
    discriminator: nn.Module,
    real: Any,
    *,
    loss: GanLoss | None = None,
    epochs: int = _USUAL.epochs,
    epoch_steps: int = _USUAL.epoch_steps,
    batch_size: int = _USUAL.batch_size,
    generator_rate: float = _USUAL.generator_rate,
    discriminator_rate: float = _USUAL.discriminator_rate,
    betas: tuple[float, float] = BETAS,
    seed: int = 0,
) -> list[dict[str, float]]:
    """Train a generator and a discriminator in place, by the steps that the `qugan` job takes.

    A step updates each of them once with Adam, on the same generated batch. The generator's rate falls to zero over the
    second half. qharbor's own discriminators, unchanged and under the default loss, run compiled. Anything else runs
    through autograd.

    Args:
        generator: A module from `qugan.generator`.
        discriminator: A float32 module on the CPU, from graphs (batch, edges) to one number for each. It is in
            training mode for its own update, and in evaluation mode for the generator's.
        real: The training graphs (count, edges), in any unit. Each is scaled to sum to 1.
        loss: An object with the two methods of `CrossEntropyLoss`, which is the default.
        epochs: The epochs.
        epoch_steps: The steps in an epoch.
        batch_size: The real graphs, and the generated ones, in a step.
        generator_rate: Adam's rate for the generator.
        discriminator_rate: Adam's rate for the discriminator.
        betas: Adam's decay rates, for both.
        seed: The seed of the batches, of the generator's noise, and of torch's random numbers during the call.

    Returns:
        For each epoch, the mean `generator_loss` and `discriminator_loss`.

    Example:
        >>> real = qharbor.routes.sample(ports=4, count=1000)
        >>> losses = train(qharbor.qugan.generator("tuned"), TriangleDiscriminator(real), real, epochs=2)
        >>> len(losses)
        2
    """
    schedule = Schedule(
        epochs=epochs,
        epoch_steps=epoch_steps,
        batch_size=batch_size,
        generator_rate=generator_rate,
        discriminator_rate=discriminator_rate,
    )
    if not (len(betas) == 2 and all(0 <= beta < 1 for beta in betas)):
        raise InputError(f"`betas={betas!r}`: they are two numbers, each from 0 to below 1.")
    if loss is not None and not isinstance(loss, GanLoss):
        raise InputError("`loss` must be an object with the methods discriminator_loss and generator_loss.")
    graphs = as_graphs(real, "real")
    history = []
    with torch.random.fork_rng(devices=[]), threadpool_limits(1, "blas"), _modes_kept(discriminator):
        function = _check_players(generator, discriminator, graphs)
        torch.manual_seed(check_seed(seed))
        weights = generator.weights.detach().numpy()
        opponent = _for_trainer(discriminator, loss)
        trainer = GanTrainer(function, weights, opponent, graphs, schedule, betas=betas, seed=seed)
        for epoch in range(epochs):
            history.append(trainer.step(epoch))
            if not np.isfinite(list(history[-1].values())).all():
                raise JobError(
                    f"Training diverged in epoch {epoch + 1}. Lower `generator_rate` or `discriminator_rate`."
                )
    return history


def _check_players(generator: Layer, discriminator: nn.Module, real: np.ndarray) -> Generator:
    """The compiled kernels check no shapes, so this does. Gives the generator's own function."""
    function = getattr(generator, "function", None)
    if not isinstance(function, Generator):
        raise InputError("`generator` must be a module from qharbor.qugan.generator.")
    for name, module in (("generator", generator), ("discriminator", discriminator)):
        if any(each.dtype != torch.float32 or not each.is_cpu for each in module.parameters()):
            raise InputError(f"`{name}` must hold float32 weights on the CPU.")
    if not generator.weights.requires_grad:
        raise InputError("`generator` is frozen, and this trains it. Call generator.requires_grad_() first.")
    with torch.no_grad():
        fake = generator(torch.zeros(2, generator.noise_size))
        if fake.shape[1] != real.shape[1]:
            raise InputError(f"`generator` makes graphs of {fake.shape[1]} edges, and `real` has {real.shape[1]}.")
        try:
            logits = discriminator.eval()(fake)
        except (InputError, RuntimeError) as error:
            raise InputError(f"`discriminator` cannot take graphs of {real.shape[1]} edges. {error}") from None
    if logits.shape not in ((2,), (2, 1)):
        raise InputError(f"`discriminator` must give one number for each graph, and for 2 gives {tuple(logits.shape)}.")
    return function


@contextmanager
def _modes_kept(discriminator: nn.Module) -> Iterator[None]:
    if not isinstance(discriminator, nn.Module):
        raise InputError(f"`discriminator` must be a torch module, not {type(discriminator).__name__}.")
    modes = {module: module.training for module in discriminator.modules()}
    try:
        yield
    finally:
        for module, is_training in modes.items():
            module.training = is_training


def _for_trainer(module: nn.Module, loss: GanLoss | None) -> Discriminator:
    # Exact types, since a subclass may compute something else.
    has_twin = type(module) in (DenseDiscriminator, TriangleDiscriminator)
    has_default_loss = loss is None or type(loss) is CrossEntropyLoss
    if isinstance(module, ShippedDiscriminator) and has_twin and has_default_loss and module.is_as_built():
        return module.to_fused()
    return AutogradDiscriminator(module, loss or CrossEntropyLoss())
