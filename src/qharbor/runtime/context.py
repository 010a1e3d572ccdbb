"""What a job is handed: a device, somewhere to write, a way to speak, and a training loop that can be killed."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from qharbor.devices.device import Device
from qharbor.devices.ledger import Usage
from qharbor.errors import InputError, JobError, Stopped
from qharbor.runtime import log
from qharbor.runtime.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from qharbor.runtime.folder import CHECKPOINTS
from qharbor.runtime.interrupts import raise_if_interrupted
from qharbor.runtime.pages.page import Page

CHECKPOINT_SECONDS = 2.0
# A large model's checkpoints take at most this share of the time.
_CHECKPOINT_SHARE = 1 / 20
# Braket's metrics query reads at most 10,000 lines.
LOGGED_STEPS = 2_000


class Trainer(Protocol):
    """Work in numbered steps. A step's randomness follows from the seed and its number."""

    def step(self, index: int, /) -> Mapping[str, float]:
        """Take one step, and give its metrics."""

    def state_dict(self) -> dict[str, np.ndarray]:
        """All that the steps change."""

    def load_state_dict(self, state: dict[str, np.ndarray], /) -> None: ...


class JobContext:
    """The second argument of a job's `run`. A test can make one to call `run` directly.

    Args:
        folder: Where the job's files go. It is `dir` afterwards.
        device: Where its circuits run. The device's ledger holds the cap and the deadline.
        checkpoints: Where its checkpoints go. By default, inside `folder`.
        processes: How many of torchrun's processes share the run.

    Example:
        >>> context = JobContext(Path("runs/trial"), open_device("fast"))
        >>> context.page.text("This sentence goes into the report.")
    """

    say = staticmethod(log.say)
    track = staticmethod(log.track)

    def __init__(self, folder: Path, device: Device, *, checkpoints: Path | None = None, processes: int = 1) -> None:
        self.dir = folder
        self.device = device
        self.ledger = device.ledger
        self.checkpoints = checkpoints or folder / CHECKPOINTS
        self.processes = processes
        self.page = Page(folder)
        self.metrics: list[dict[str, Any]] = []
        """One row for each step so far that gave any, with its number (from 1) as `step`."""
        self.stopped: str | None = None
        """Why the run ended early, if it did."""
        self.data: str | None = None
        """The fingerprint of the data."""
        self._started = time.monotonic()

    @property
    def seconds(self) -> float:
        """The time spent so far, with that of the checkpoint that it resumed from."""
        return time.monotonic() - self._started

    def record_data(self, fingerprint: str) -> None:
        """Note which data the job read. Call it before `train`, which refuses to resume on other data."""
        self.data = fingerprint

    def train(self, trainer: Trainer, steps: int, label: str) -> None:
        """Take the steps that no checkpoint holds yet, with a progress bar called `label`. A job calls this once.

        At the cap or the deadline it returns early, with `stopped` set and the trainer as its last whole step left it.
        """
        done = saved = self._resume(trainer)
        if not done:
            self._save(trainer, 0)
        checkpoint_due = time.monotonic() + CHECKPOINT_SECONDS
        for index in self.track(range(done, steps), label, steps, done):
            raise_if_interrupted()
            if self._is_past_deadline():
                break
            billed_before = self.ledger.billed
            try:
                self._record_metrics(index + 1, steps, trainer.step(index))
            except Stopped as stop:
                self.stopped = str(stop)
                self._restore(trainer)
                return
            done = index + 1
            if self.ledger.billed != billed_before or time.monotonic() > checkpoint_due:
                began = time.monotonic()
                self._save(trainer, done)
                saved = done
                checkpoint_due = began + max(CHECKPOINT_SECONDS, (time.monotonic() - began) / _CHECKPOINT_SHARE)
        if saved != done:
            self._save(trainer, done)

    def _is_past_deadline(self) -> bool:
        try:
            self.ledger.check_deadline()
        except Stopped as stop:
            self.stopped = str(stop)
        return self.stopped is not None

    def _record_metrics(self, step: int, steps: int, metrics: Mapping[str, float]) -> None:
        values = {name: value if isinstance(value, int) else float(value) for name, value in metrics.items()}
        if broken := [name for name, value in values.items() if not math.isfinite(value)]:
            raise JobError(f"Training diverged: {broken[0]} is {values[broken[0]]} at step {step}. Lower the rates.")
        if values:
            self.metrics.append({"step": step, **values})
            if step == steps or step % math.ceil(steps / LOGGED_STEPS) == 0:
                log.log_metrics(step, values)

    def _save(self, trainer: Trainer, done: int) -> None:
        progress = {
            "steps": done,
            "data": self.data,
            "seconds": self.seconds,
            "usage": asdict(self.ledger.free),
            "metrics": self.metrics,
        }
        save_checkpoint(self.checkpoints, Checkpoint(trainer.state_dict(), progress))

    def _resume(self, trainer: Trainer) -> int:
        """Take up an earlier attempt's work, time and usage. Gives the steps that it had done."""
        progress = self._restore(trainer)
        if progress is None:
            return 0
        self.ledger.free = Usage(**progress["usage"])
        self._started -= progress["seconds"]
        self.say(f"Resuming after step {progress['steps']}.")
        return progress["steps"]

    def _restore(self, trainer: Trainer) -> Mapping[str, Any] | None:
        """Put the trainer and the metrics back to the latest checkpoint, and give its progress."""
        checkpoint = load_checkpoint(self.checkpoints)
        if checkpoint is None:
            return None
        if checkpoint.progress["data"] != self.data:
            raise InputError("The data has changed since this run began. Put it back, or start a new run.")
        trainer.load_state_dict(checkpoint.arrays)
        self.metrics = checkpoint.progress["metrics"]
        return checkpoint.progress
