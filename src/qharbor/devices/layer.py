"""The fast engine as a torch layer."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import torch

from qharbor.devices.circuit import Observable
from qharbor.devices.differentiable import Pullback
from qharbor.errors import InputError
from qharbor.sim.circuits.statevector import Engine


class Differentiable(Protocol):
    def expect(self, weights: np.ndarray, noise: np.ndarray, /) -> np.ndarray: ...

    def differentiate(self, weights: np.ndarray, noise: np.ndarray, /) -> tuple[np.ndarray, Pullback]: ...


def _array(tensor: torch.Tensor) -> np.ndarray:
    return tensor.numpy(force=True).astype(np.float32, order="C")


class _Call(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, function: Differentiable, weights: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        values, context.pullback = function.differentiate(_array(weights), _array(noise))
        context.places = weights.device, noise.device
        return torch.from_numpy(values.copy()).to(noise.device, weights.dtype)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, upstream: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        gradients = zip(context.pullback(_array(upstream)), context.places, context.needs_input_grad[1:], strict=True)
        return None, *(
            torch.from_numpy(gradient).to(place) if needed else None for gradient, place, needed in gradients
        )


class Layer(torch.nn.Module):
    """Maps noise (batch, noise_size) to (batch, outputs), in float32, with gradients for `weights` and the noise."""

    def __init__(self, function: Differentiable, weights: np.ndarray, noise_size: int) -> None:
        super().__init__()
        self.function = function
        self.noise_size = noise_size
        self.weights = torch.nn.Parameter(torch.tensor(weights, dtype=torch.float32).flatten())

    def forward(self, noise: torch.Tensor) -> torch.Tensor:
        noise = torch.as_tensor(noise)
        if noise.shape[1:] != (self.noise_size,):
            raise InputError(f"`noise` must have the shape (batch, {self.noise_size}), not {tuple(noise.shape)}.")
        if torch.is_grad_enabled():
            return _Call.apply(self.function, self.weights, noise)
        values = self.function.expect(_array(self.weights), _array(noise))
        return torch.from_numpy(values).to(noise.device, self.weights.dtype)


def circuit_layer(
    circuit: Any, *, qubits: int, noise_size: int, weights: np.ndarray, observables: Sequence[Observable]
) -> Layer:
    """Make a torch layer of a PennyLane function. It runs on the fast engine, with adjoint gradients.

    Args:
        circuit: A function `circuit(noise, weights)` that applies gates, written for one noise vector. If it returns
            measurements of X or Y, those take the place of Z on their wires.
        qubits: The circuit's wires are 0 to `qubits` - 1.
        noise_size: The length of a noise vector, which is the layer's input.
        weights: The weights to start from, in the shape that `circuit` takes.
        observables: The wires of each product of Z to read: `[(0,), (0, 1)]` reads Z0 and Z0 Z1.

    Returns:
        A module from noise (batch, noise_size) to expectations (batch, observables).

    Example:
        >>> def circuit(noise, weights):
        ...     qml.RY(weights[0] * noise[0], 0)
        >>> layer = circuit_layer(circuit, qubits=1, noise_size=1, weights=np.ones(1), observables=[(0,)])
        >>> layer(torch.zeros(8, 1)).shape
        torch.Size([8, 1])
    """
    from qharbor.devices.tracing import trace

    table = trace(circuit, qubits=qubits, noise_size=noise_size, weight_shape=np.shape(weights), read=observables)
    return Layer(Engine(table, observables), np.asarray(weights), noise_size)
