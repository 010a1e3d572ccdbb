"""The generators: noise (batch, noise_size) and a flat weight vector in, normalised graphs (batch, edges) out."""

import math
from abc import ABC, abstractmethod

import numpy as np
from numba import njit

from qharbor.devices.device import Device
from qharbor.devices.differentiable import DifferentiableCircuit, Pullback
from qharbor.devices.gradients import GradientMethod
from qharbor.devices.opening import open_device
from qharbor.qugan.architectures import Architecture, CircuitArchitecture, DenseArchitecture, MixtureArchitecture
from qharbor.qugan.fused.perceptron import Perceptron
from qharbor.qugan.presets import WEIGHTS_PER_ARC
from qharbor.routes.edges import port_pairs
from qharbor.sim.circuits.gates import ABSENT

# Added to every edge. It keeps a metric a metric, keeps edges positive however few the shots, and is far above float
# error and far below a real edge (a raw edge of 0.3 stands for about 6,000 nautical miles).
CUT_FLOOR = 1e-3
# The paper has none; this one only keeps the sum from being zero.
PAPER_FLOOR = 1e-6

Rng = np.random.Generator | None


@njit(cache=True, fastmath=True)
def _normalise(values: np.ndarray, offset: float, slope: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of offset + slope * values, divided by their sums; and slope / sum for each row."""
    graphs = np.empty(values.shape, np.float32)
    gains = np.empty(len(values), np.float32)
    for row in range(len(values)):
        total = 0.0
        for value in values[row]:
            total += offset + slope * value
        for edge in range(values.shape[1]):
            graphs[row, edge] = (offset + slope * values[row, edge]) / total
        gains[row] = slope / total
    return graphs, gains


@njit(cache=True, fastmath=True)
def _normalise_pullback(graphs: np.ndarray, gains: np.ndarray, upstream: np.ndarray) -> np.ndarray:
    slopes = np.empty(graphs.shape, np.float32)
    for row in range(len(graphs)):
        mean = np.float32(0)
        for edge in range(graphs.shape[1]):
            mean += graphs[row, edge] * upstream[row, edge]
        for edge in range(graphs.shape[1]):
            slopes[row, edge] = gains[row] * (upstream[row, edge] - mean)
    return slopes


class Generator(ABC):
    """A raw edge is `offset + slope * value`, for the values that a subclass computes."""

    noise_size: int
    parameters: int
    _scales_noise: np.ndarray
    _offset, _slope = CUT_FLOOR, 1.0

    def initial_weights(self, scale: float | None, rng: np.random.Generator) -> np.ndarray:
        """Uniform within `scale`. By default they are small enough not to scramble the state, and those that multiply
        noise are ten times smaller, so that training starts as the paper's does: from graphs that are all alike.
        """
        bounds = scale or math.sqrt(12 / self.parameters) * np.where(self._scales_noise, 0.1, 1)
        return (bounds * rng.uniform(-1, 1, self.parameters)).astype(np.float32)

    def expect(self, weights: np.ndarray, noise: np.ndarray, rng: Rng = None) -> np.ndarray:
        return _normalise(self._values(weights, noise, rng), self._offset, self._slope)[0]

    def differentiate(self, weights: np.ndarray, noise: np.ndarray, rng: Rng = None) -> tuple[np.ndarray, Pullback]:
        values, pullback = self._differentiate(weights, noise, rng)
        graphs, gains = _normalise(values, self._offset, self._slope)
        return graphs, lambda upstream: pullback(_normalise_pullback(graphs, gains, upstream))

    def _values(self, weights: np.ndarray, noise: np.ndarray, rng: Rng) -> np.ndarray:
        return self._differentiate(weights, noise, rng)[0]

    @abstractmethod
    def _differentiate(self, weights: np.ndarray, noise: np.ndarray, rng: Rng) -> tuple[np.ndarray, Pullback]: ...


class CircuitGenerator(Generator):
    """An edge is (1 - <Zi Zj>) / 2 with the cut readout, and (1 + <Z>) / 2 with the paper's."""

    def __init__(
        self, architecture: CircuitArchitecture, device: Device, shots: int | None, gradient: GradientMethod
    ) -> None:
        table = architecture.table
        pairs = port_pairs(architecture.ports)
        self.noise_size = table.noise_size
        self.parameters = table.parameters
        noisy = [term.weight for gate in table.gates for term in gate.angle if term.noise != ABSENT]
        self._unseeded = np.random.default_rng()  # For callers that ask for no shots, and so give no generator.
        self._scales_noise = np.isin(range(table.parameters), noisy)
        if architecture.readout == "cut":
            self._circuit = DifferentiableCircuit(table, pairs, device, shots, gradient)
            self._offset, self._slope = 0.5 + CUT_FLOOR, -0.5
        else:
            self._circuit = DifferentiableCircuit(
                table, [(wire,) for wire in range(len(pairs))], device, shots, gradient
            )
            self._offset, self._slope = 0.5 + PAPER_FLOOR, 0.5

    def _values(self, weights: np.ndarray, noise: np.ndarray, rng: Rng) -> np.ndarray:
        return self._circuit.expect(weights, noise, rng or self._unseeded)

    def _differentiate(self, weights: np.ndarray, noise: np.ndarray, rng: Rng) -> tuple[np.ndarray, Pullback]:
        return self._circuit.differentiate(weights, noise, rng or self._unseeded)


class MixtureGenerator(Generator):
    """The classical control: an edge is the total share of the cuts that separate its ports."""

    def __init__(self, architecture: MixtureArchitecture) -> None:
        self.noise_size = architecture.ports
        self.parameters = WEIGHTS_PER_ARC * len(architecture.cuts)
        pairs = port_pairs(architecture.ports)
        self._cuts = np.array([[(a in cut) != (b in cut) for a, b in pairs] for cut in architecture.cuts], np.float32)
        # Where each weight stands in the matrix that takes (noise, 1) to the logits.
        self._rows = np.array([(self.noise_size, *inputs) for inputs in architecture.inputs]).ravel()
        self._columns = np.arange(self.parameters) // WEIGHTS_PER_ARC
        self._scales_noise = self._rows < self.noise_size

    def _differentiate(self, weights: np.ndarray, noise: np.ndarray, rng: Rng) -> tuple[np.ndarray, Pullback]:
        inputs = np.column_stack([noise, np.ones(len(noise), np.float32)])
        matrix = np.zeros((self.noise_size + 1, len(self._cuts)), np.float32)
        matrix[self._rows, self._columns] = weights
        logits = inputs @ matrix
        shares, gains = _normalise(np.exp(logits - logits.max(axis=1, keepdims=True)), 0.0, 1.0)

        def pullback(upstream: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            slopes = shares * _normalise_pullback(shares, np.ones_like(gains), upstream @ self._cuts.T)
            return (inputs.T @ slopes)[self._rows, self._columns], slopes @ matrix[:-1].T

        return shares @ self._cuts, pullback


class DenseGenerator(Generator):
    _offset = PAPER_FLOOR

    def __init__(self, architecture: DenseArchitecture) -> None:
        self.noise_size = edges = math.comb(architecture.ports, 2)
        self._dense = Perceptron([edges, architecture.hidden, edges], leak=0.01)
        self.parameters = self._dense.parameters

    def initial_weights(self, scale: float | None, rng: np.random.Generator) -> np.ndarray:
        return self._dense.initial_weights(rng)

    def _differentiate(self, weights: np.ndarray, noise: np.ndarray, rng: Rng) -> tuple[np.ndarray, Pullback]:
        outputs, pullback = self._dense(weights, noise)
        return np.maximum(outputs, 0), lambda upstream: pullback(upstream * (outputs > 0))


def build_generator(
    architecture: Architecture,
    device: Device | None = None,
    shots: int | None = None,
    gradient: GradientMethod = "simulator",
) -> Generator:
    """With no `device`, a circuit runs on a fast engine of its own, and no job's ledger counts it."""
    if isinstance(architecture, CircuitArchitecture):
        return CircuitGenerator(architecture, device or open_device(), shots, gradient)
    return (
        MixtureGenerator(architecture)
        if isinstance(architecture, MixtureArchitecture)
        else DenseGenerator(architecture)
    )
