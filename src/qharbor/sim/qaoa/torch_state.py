"""`state.State` in torch, for a GPU. It keeps the same half of the amplitudes, normalised, in complex64."""

import copy
import math
from functools import reduce
from typing import Self

import numpy as np
import torch

from qharbor.sim.qaoa.state import half_angles

_QUBITS_AT_ONCE = 5


class TorchState:
    def __init__(self, nodes: int, device: str) -> None:
        size = 1 << nodes - 1
        self.amplitudes = torch.full((size,), size**-0.5, dtype=torch.complex64, device=device)

    def _diagonal(self, weights: np.ndarray) -> torch.Tensor:
        """E by doubling. `fields[v]` is what the nodes so far, and the last one, exert on each node v still to come."""
        matrix = torch.as_tensor(weights, dtype=torch.float32, device=self.amplitudes.device)
        energies, fields = matrix.new_zeros(1), matrix[-1, :-1, None]
        for u in range(len(weights) - 1):
            energies = torch.cat([energies + fields[0], energies - fields[0]])
            couplings = matrix[u, u + 1 : -1, None]
            fields = torch.cat([fields[1:] + couplings, fields[1:] - couplings], dim=1)
        return energies

    def layer(self, weights: np.ndarray, gamma: float, beta: float) -> None:
        self.amplitudes *= (1j * self._diagonal(half_angles(weights, gamma))).exp_()
        keep, flip = math.cos(beta), -1j * math.sin(beta)
        self.amplitudes = self.amplitudes.flip(0).mul_(flip).add_(self.amplitudes, alpha=keep)
        # Each product mixes the lowest qubits and makes them the highest, so that the last restores their order.
        for left in range(len(weights) - 1, 0, -_QUBITS_AT_ONCE):
            mixer = reduce(np.kron, [np.array([[keep, flip], [flip, keep]])] * min(left, _QUBITS_AT_ONCE))
            self.amplitudes = (self.amplitudes.new_tensor(mixer) @ self.amplitudes.view(-1, len(mixer)).T).ravel()

    def mean(self, weights: np.ndarray) -> float:
        probabilities = self.amplitudes.abs().square_()
        return float(self._diagonal(weights).mul_(probabilities).sum() / probabilities.sum())

    def weighed(self, weights: np.ndarray) -> Self:
        other = copy.copy(self)
        other.amplitudes = self.amplitudes * self._diagonal(weights)
        return other

    def overlaps(self, bra: Self, weights: np.ndarray) -> np.ndarray:
        def overlap(ket: torch.Tensor) -> float:
            return float(ket.mul_(bra.amplitudes.conj()).sum().imag)

        phase = overlap(self.amplitudes * self._diagonal(weights))
        flipped = self.amplitudes.flip(0)
        for qubit in range(len(weights) - 1):
            flipped += self.amplitudes.view(-1, 2, 1 << qubit).flip(1).ravel()
        return np.array([phase, overlap(flipped)])

    def draw(self, quantiles: np.ndarray) -> np.ndarray:
        running = self.amplitudes.abs().square_().cumsum(0, dtype=torch.float64)
        return torch.searchsorted(running[:-1], running.new_tensor(quantiles) * running[-1], right=True).cpu().numpy()
