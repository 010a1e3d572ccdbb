"""Counting a job's circuits, and what they come to on a device. Estimates and real submissions share this."""

from collections.abc import Sequence
from dataclasses import dataclass

from qharbor.devices.catalogue import (
    QPU_TASK_FEE,
    SIMULATOR_MINIMUM_SECONDS,
    SIMULATOR_PER_MINUTE,
    DeviceSpec,
    find_device,
)
from qharbor.devices.ledger import Usage
from qharbor.errors import InputError
from qharbor.sim.memory import StateMemory


@dataclass(frozen=True)
class Batch:
    """Circuits that go to the device in one call.

    Args:
        circuits: How many there are in the call.
        shots: The shots of each, or None for exact expectations.
        qubits: The width of the widest.
        repeats: How often the job makes such a call.
        device: A local device, where it is not the job's own.

    Example:
        >>> Batch(circuits=32, shots=100, qubits=4, repeats=50).repeats
        50
    """

    circuits: int
    shots: int | None
    qubits: int
    repeats: int = 1
    device: str | None = None


@dataclass(frozen=True)
class Work:
    """All that a job will ask of its device and its machine. Estimates and the cap follow from this.

    Args:
        batches: Its calls to the device.
        seconds: Roughly how long it takes on two cores with the `fast` device.
        states: The largest states that qharbor's own kernels hold for it. Other simulators' follow from `batches`.
        width_setting: The setting that decides the number of qubits, which a refusal then names.

    Example:
        >>> work = Work([Batch(circuits=32, shots=100, qubits=4, repeats=50)], seconds=3)
    """

    batches: Sequence[Batch] = ()
    seconds: float = 0.0
    states: Sequence[StateMemory] = ()
    width_setting: str | None = None

    def check(self, spec: DeviceSpec) -> None:
        """Refuse circuits that the device cannot run."""
        for device, batch in self._by_device(spec):
            device.check(qubits=batch.qubits, shots=batch.shots, narrower=self._narrower)

    def check_memory(self, spec: DeviceSpec) -> None:
        """Refuse simulations that this machine cannot hold."""
        for state in self._all_states(spec):
            state.check(f"{self._narrower}.")

    def usage(self, spec: DeviceSpec) -> Usage:
        return sum((batch_usage(device, batch) * batch.repeats for device, batch in self._by_device(spec)), Usage())

    def total_seconds(self, spec: DeviceSpec) -> float:
        """Roughly how long the job takes on the device, without time in a queue."""
        on_device = sum(_batch_seconds(device, batch) * batch.repeats for device, batch in self._by_device(spec))
        return self.seconds + on_device

    def state_gib(self, spec: DeviceSpec) -> float:
        """The memory of the largest state that is simulated inside the job."""
        return max((state.bytes / 2**30 for state in self._all_states(spec)), default=0.0)

    @property
    def _narrower(self) -> str:
        return f"Lower `{self.width_setting}`" if self.width_setting else "Use fewer"

    def _by_device(self, spec: DeviceSpec) -> list[tuple[DeviceSpec, Batch]]:
        """Each batch that holds any work, with its device."""
        batches = [batch for batch in self.batches if batch.circuits and batch.repeats]
        return [(find_device(batch.device) if batch.device else spec, batch) for batch in batches]

    def _all_states(self, spec: DeviceSpec) -> list[StateMemory]:
        on_simulators = (device.state_memory(batch.qubits) for device, batch in self._by_device(spec))
        return [*self.states, *filter(None, on_simulators)]


def circuits_per_task(spec: DeviceSpec, shots: int | None) -> int:
    return max(1, min(spec.set_circuits, spec.set_shots[1] // shots)) if shots else 1


def task_shots(spec: DeviceSpec, circuits: int, shots: int | None) -> int:
    """The shots for each circuit of one task: more than asked where a program set would be too small."""
    return max(shots, -(-spec.set_shots[0] // circuits)) if shots and circuits > 1 else shots or 0


def task_usage(spec: DeviceSpec, circuits: int, shots: int | None, qubits: int) -> Usage:
    total_shots = circuits * task_shots(spec, circuits, shots)
    if spec.shot_price is None:
        raise InputError(f"The price of {spec.arn} is not in the built-in list. With AWS credentials it is looked up.")
    if spec.kind == "qpu":
        cost = QPU_TASK_FEE + total_shots * spec.shot_price
    else:
        cost = simulator_cost(_simulator_seconds(spec, qubits)) if spec.billed else 0.0
    return Usage(circuits, 1, total_shots, cost)


def batch_usage(spec: DeviceSpec, batch: Batch) -> Usage:
    if not spec.billed:
        return Usage(batch.circuits, 0, batch.circuits * (batch.shots or 0))
    size = circuits_per_task(spec, batch.shots)
    full, rest = divmod(batch.circuits, size)
    usage = task_usage(spec, size, batch.shots, batch.qubits) * full
    return usage + task_usage(spec, rest, batch.shots, batch.qubits) if rest else usage


def simulator_cost(seconds: float) -> float:
    return max(seconds, SIMULATOR_MINIMUM_SECONDS) * SIMULATOR_PER_MINUTE / 60


def _simulator_seconds(spec: DeviceSpec, qubits: int) -> float:
    """An allowance for one task on SV1 or DM1: the billed minimum up to 2^24 amplitudes, and doubling from there."""
    return SIMULATOR_MINIMUM_SECONDS * max(1.0, spec.amplitudes(qubits) / 2**24)


def _batch_seconds(spec: DeviceSpec, batch: Batch) -> float:
    if spec.fast:
        return 0.0
    if spec.kind == "qpu":
        usage = batch_usage(spec, batch)
        # Trapped ions are the devices that charge by the cent, and take about as many seconds a shot.
        return 10.0 * usage.tasks + usage.shots * (0.1 if (spec.shot_price or 0) > 0.01 else 0.001)
    if spec.kind == "simulator":
        return -(-batch.circuits // 10) * (2.0 + _simulator_seconds(spec, batch.qubits))
    gates = 3 * batch.qubits**2
    per_gate = (5e-4 if spec.kind == "braket" else 1e-4) + 3e-9 * spec.amplitudes(batch.qubits)
    return batch.circuits * gates * per_gate
