"""The seam between jobs and whatever runs their circuits."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from qharbor.devices.specs import DeviceSpec, find_device
from qharbor.runs.ledger import Ledger, Usage

Observable = tuple[int, ...]
"""The wires of a product of Z."""


class Gate(NamedTuple):
    name: str
    """As PennyLane calls it."""
    wires: tuple[int, ...]
    angles: tuple[float, ...] = ()


class Circuit(NamedTuple):
    qubits: int
    gates: Sequence[Gate]


class Backend(Protocol):
    """Runs circuits gate by gate, and counts them in the ledger."""

    def sample(self, circuits: Sequence[Circuit], shots: int, rng: np.random.Generator) -> list[np.ndarray]: ...

    def exact(self, circuits: Sequence[Circuit], observables: Sequence[Observable]) -> np.ndarray: ...


class Device:
    """A device and the ledger of its use.

    The `fast` device has a kernel for each family of circuits, which that family's module calls before it `tally`s.
    Every other device runs gates, through `sample` and `expect`.
    """

    def __init__(
        self, spec: DeviceSpec, *, noise: float = 0.0, ledger: Ledger | None = None, env: dict[str, str] | None = None
    ) -> None:
        spec.check(noise=noise)
        self.spec, self.noise, self.ledger = spec, noise, ledger or Ledger()
        self._env = env
        self._backend: Backend | None = None

    @property
    def usage(self) -> Usage:
        return self.ledger.total

    def tally(self, circuits: int, shots: int | None) -> None:
        """Count circuits that a fast kernel ran, with `shots` each."""
        self.ledger.count(Usage(circuits, 0, circuits * (shots or 0)))

    def sample(self, circuits: Sequence[Circuit], shots: int, rng: np.random.Generator) -> list[np.ndarray]:
        """For each circuit its measured bits, uint8 of shape (shots, qubits), with wire 0 in column 0."""
        return self._ready(circuits, shots).sample(circuits, shots, rng) if circuits else []

    def expect(
        self,
        circuits: Sequence[Circuit],
        observables: Sequence[Observable],
        shots: int | None,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Expectations, of shape (circuits, observables). With shots, a circuit's all come from the same ones."""
        if shots is None and circuits:
            return self._ready(circuits, None).exact(circuits, observables)
        means = np.empty((len(circuits), len(observables)))
        for row, bits in enumerate(self.sample(circuits, shots or 0, rng)):
            signs = 1 - 2 * bits.astype(np.int8)
            means[row] = [signs[:, list(wires)].prod(axis=1).mean() for wires in observables]
        return means

    def _ready(self, circuits: Sequence[Circuit], shots: int | None) -> Backend:
        if self.spec.fast:
            raise TypeError("The fast device runs kernels, not lists of gates.")
        if self._backend is None and self.spec.billed:
            from qharbor.devices.cloud import Cloud

            self._backend = cloud = Cloud(self.spec, self.noise, self.ledger, self._env)
            self.spec = cloud.spec
        elif self._backend is None:
            from qharbor.devices.simulators import Simulator

            self._backend = Simulator(self.spec, self.noise, self.ledger)
        self.spec.check(qubits=max(circuit.qubits for circuit in circuits), shots=shots)
        return self._backend


def open_device(name: str = "fast", *, noise: float = 0.0, ledger: Ledger | None = None) -> Device:
    """A device by name. A billed one runs nothing unless `ledger` has a cap that allows it."""
    return Device(find_device(name), noise=noise, ledger=ledger)
