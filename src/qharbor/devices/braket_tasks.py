"""Circuits as Braket tasks. Every task is in the ledger before it is created, and the SDK resubmits nothing."""

import os
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from botocore.exceptions import BotoCoreError, ClientError
from braket.aws import AwsQuantumTask
from braket.ir.openqasm import Program, ProgramSet

from qharbor.aws.addresses import split_uri
from qharbor.aws.clients import braket_session, home_region
from qharbor.aws.errors import explained
from qharbor.devices.catalogue import DeviceSpec
from qharbor.devices.circuit import Circuit, Observable
from qharbor.devices.device import Device
from qharbor.devices.ledger import Ledger, Usage
from qharbor.devices.live import live_spec
from qharbor.devices.qasm import to_qasm
from qharbor.devices.work import circuits_per_task, simulator_cost, task_shots, task_usage
from qharbor.errors import InputError, JobError
from qharbor.notices import notify

IN_FLIGHT = 10
ATTEMPTS = 2
_RESULTS_URI = "AMZN_BRAKET_TASK_RESULTS_S3_URI"


@dataclass
class _Task:
    circuits: Sequence[Circuit]
    usage: Usage
    handle: Any = None
    attempts: int = 0
    values: list[np.ndarray] | None = None


class BraketDevice(Device):
    """A managed simulator or a QPU. AWS is first called when there are circuits to run."""

    def __init__(
        self,
        spec: DeviceSpec,
        *,
        noise: float = 0.0,
        ledger: Ledger | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(spec, noise=noise, ledger=ledger)
        self._environment = {**os.environ, **(environment or {})}
        self._session: Any = None
        self._position: str | None = None

    def _check(self, circuits: Sequence[Circuit], shots: int | None) -> None:
        """Against the device's live limits."""
        if _RESULTS_URI not in self._environment:
            raise InputError(
                f"{self.spec.name} costs money, so it needs a cap. Open it with qharbor.capped_device and a `max_cost`."
            )
        if self._session is None:
            region = self.spec.region or self._environment.get("AWS_REGION") or home_region()
            self.spec = live_spec(self.spec, region)
            self._session = braket_session(region)
        super()._check(circuits, shots)

    def _sample(self, circuits: Sequence[Circuit], shots: int, rng: np.random.Generator) -> list[np.ndarray]:
        samples = self._run(circuits, shots, None)
        if short := [len(bits) for bits in samples if len(bits) < shots]:
            notify(f"{self.spec.name} returned as few as {min(short)} of {shots} shots, so some are used twice.")
        return [bits[np.arange(shots) % len(bits)] for bits in samples]

    def _exact(self, circuits: Sequence[Circuit], observables: Sequence[Observable]) -> np.ndarray:
        return np.array(self._run(circuits, None, observables))

    @explained()
    def _run(
        self, circuits: Sequence[Circuit], shots: int | None, observables: Sequence[Observable] | None
    ) -> list[np.ndarray]:
        size = circuits_per_task(self.spec, shots)
        qubits = max(circuit.qubits for circuit in circuits)
        groups = [circuits[start : start + size] for start in range(0, len(circuits), size)]
        tasks = [_Task(group, task_usage(self.spec, len(group), shots, qubits)) for group in groups]
        # All or nothing: half of a step's circuits would be money spent for no result.
        self.ledger.charge(sum((task.usage for task in tasks), Usage()))
        unsent = deque(tasks)
        sent: list[_Task] = []
        pause = 0.02
        try:
            while unsent or sent:
                while unsent and len(sent) < IN_FLIGHT:
                    sent.append(unsent.popleft())
                    self._submit(sent[-1], shots, observables)
                time.sleep(pause)
                self.ledger.check_deadline()
                ended = [task for task in sent if self._has_ended(task)]
                pause = 0.02 if ended else min(1.5 * pause, 1.0)
                for task in ended:
                    sent.remove(task)
                    if not self._collect(task, shots):
                        self.ledger.charge(task.usage)
                        unsent.append(task)
        except BaseException:
            for task in sent:
                if task.handle:
                    with suppress(ClientError, BotoCoreError):  # One that is already running cannot be cancelled.
                        task.handle.cancel()
            if unsent:
                self.ledger.record(sum((task.usage for task in unsent), Usage()) * -1)
            raise
        return [values for task in tasks for values in task.values or ()]

    def _submit(self, task: _Task, shots: int | None, observables: Sequence[Observable] | None) -> None:
        programs = [Program(source=to_qasm(each, self.spec.gates, self.noise, observables)) for each in task.circuits]
        action = ProgramSet(programs=programs) if len(programs) > 1 else programs[0]
        total_shots = len(programs) * task_shots(self.spec, len(programs), shots)
        task.attempts += 1
        destination = split_uri(self._environment[_RESULTS_URI])
        task.handle = AwsQuantumTask.create(self._session, self.spec.arn, action, destination, total_shots)

    def _has_ended(self, task: _Task) -> bool:
        state = task.handle.metadata()
        position = state.get("queueInfo", {}).get("position")
        if state["status"] == "QUEUED" and position not in (None, "None", self._position):
            self._position = position
            notify(f"Waiting for {self.spec.name}: position {position} in its queue.")
        return state["status"] in ("COMPLETED", "FAILED", "CANCELLED")

    def _collect(self, task: _Task, shots: int | None) -> bool:
        """Keep an ended task's values. False if it failed and may be tried again."""
        state = task.handle.metadata(use_cached_value=True)
        if state["status"] == "COMPLETED":
            result = task.handle.result()
            entries = [entry[0] for entry in result] if len(task.circuits) > 1 else [result]
            if self.spec.kind == "simulator":
                seconds = result.additional_metadata.simulatorMetadata.executionDuration / 1000
                if abs(extra := simulator_cost(seconds) - task.usage.cost) > 1e-9:
                    self.ledger.record(Usage(cost=extra))
            if shots is None:
                task.values = [np.array(result.values, dtype=float)]
            elif all(len(getattr(entry, "measurements", ())) for entry in entries):
                task.values = [
                    entry.measurements[:, np.argsort(entry.measured_qubits)].astype(np.uint8) for entry in entries
                ]
        if task.values is None:
            reason = state.get("failureReason") or "No reason was given."
            text = f"The task {task.handle.id} gave no result ({state['status'].lower()}). {reason}"
            if task.attempts >= ATTEMPTS or state["status"] == "CANCELLED":
                raise JobError(text)
            notify(f"{text} It is sent once more, within the cap.")
        return task.values is not None
