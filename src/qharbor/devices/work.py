"""Counting a job's circuits, and what they come to on a device. Estimates and real submissions share this."""

from collections.abc import Sequence
from dataclasses import dataclass

from qharbor.devices.specs import QPU_TASK_FEE, SIMULATOR_MINIMUM_SECONDS, SIMULATOR_PER_MINUTE, DeviceSpec, find_device
from qharbor.errors import InputError
from qharbor.runs.ledger import Usage


@dataclass(frozen=True)
class Batch:
    """Circuits that go to the device in one call, `repeats` times in the job."""

    circuits: int
    shots: int | None
    qubits: int
    """Of the widest circuit."""
    repeats: int = 1
    device: str | None = None
    """A local device, where it is not the job's own."""


@dataclass(frozen=True)
class Work:
    batches: Sequence[Batch] = ()
    seconds: float = 0.0
    """Roughly how long the job takes on two cores with the `fast` device."""

    def on(self, spec: DeviceSpec) -> list[tuple[DeviceSpec, Batch]]:
        """Each batch that holds any work, with its device."""
        batches = [batch for batch in self.batches if batch.circuits and batch.repeats]
        return [(find_device(batch.device) if batch.device else spec, batch) for batch in batches]

    def check(self, spec: DeviceSpec) -> None:
        for device, batch in self.on(spec):
            device.check(qubits=batch.qubits, shots=batch.shots)

    def check_memory(self, spec: DeviceSpec, copies: int = 1) -> None:
        """Refuse simulations that this machine cannot hold. Only QAOA's circuits are wide enough for that."""
        for device, batch in self.on(spec):
            if amplitudes(device, batch.qubits) < 2**20:
                continue
            from qharbor.sim import memory, qaoa

            if device.fast or copies > 1:  # Deeper circuits get their angles from the fast engine.
                qaoa.check_memory(batch.qubits, copies)
            needed = 32 * amplitudes(device, batch.qubits)
            if device.slow and not device.billed and needed > memory.available_bytes():
                raise InputError(
                    f"{device.name} needs about {needed / 1e9:.0f} GB for {batch.qubits} qubits, which is more than is "
                    "free. Lower --sample-size, or use --device fast."
                )

    def usage(self, spec: DeviceSpec) -> Usage:
        return sum((batch_usage(device, batch) * batch.repeats for device, batch in self.on(spec)), Usage())

    def total_seconds(self, spec: DeviceSpec) -> float:
        """Roughly how long the job takes on the device, without time in a queue."""
        return self.seconds + sum(_batch_seconds(device, batch) * batch.repeats for device, batch in self.on(spec))

    def state_gib(self, spec: DeviceSpec) -> float:
        """The memory that simulators inside the job need."""
        local = [(device, batch) for device, batch in self.on(spec) if not device.billed]
        return max((amplitudes(d, batch.qubits) * (12 if d.fast else 64) / 2**30 for d, batch in local), default=0.0)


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


def amplitudes(spec: DeviceSpec, qubits: int) -> int:
    return 4**qubits if spec.noisy else 2**qubits


def _simulator_seconds(spec: DeviceSpec, qubits: int) -> float:
    """An allowance for one task on SV1 or DM1: the billed minimum up to 2^24 amplitudes, and doubling from there."""
    return SIMULATOR_MINIMUM_SECONDS * max(1.0, amplitudes(spec, qubits) / 2**24)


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
    per_gate = (5e-4 if spec.kind == "braket" else 1e-4) + 3e-9 * amplitudes(spec, batch.qubits)
    return batch.circuits * gates * per_gate
