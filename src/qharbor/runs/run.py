"""What a job is handed: somewhere to write, a way to speak, and a training loop that can be killed."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from qharbor.errors import InputError, JobError, Stopped
from qharbor.files import read_json
from qharbor.runs import console
from qharbor.runs.checkpoints import Checkpoint, load_checkpoint, save_checkpoint
from qharbor.runs.folder import CHECKPOINTS, MANIFEST, update_manifest
from qharbor.runs.ledger import Ledger, Usage
from qharbor.runs.page import Page

CHECKPOINT_SECONDS = 2.0
# Braket's metrics query reads at most 10,000 lines.
LOGGED_STEPS = 2_000


class Trainer(Protocol):
    """Work in numbered steps. A step's randomness follows from the seed and its number."""

    def step(self, index: int, /) -> Mapping[str, float]: ...

    def state_dict(self) -> dict[str, np.ndarray]: ...

    def load_state_dict(self, state: dict[str, np.ndarray], /) -> None: ...


class Run:
    say = staticmethod(console.say)
    track = staticmethod(console.track)

    def __init__(self, folder: Path, *, checkpoints: Path | None = None, ledger: Ledger | None = None) -> None:
        self.dir = folder
        self.checkpoints = checkpoints or folder / CHECKPOINTS
        self.ledger = ledger or Ledger()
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
        if not (self.dir / MANIFEST).exists() or "data" not in read_json(self.dir / MANIFEST):
            update_manifest(self.dir, data=fingerprint)

    def train(self, trainer: Trainer, steps: int, label: str) -> None:
        """Take the steps that no checkpoint holds yet. A job calls this once.

        At the cap or the deadline it returns early, with `stopped` set and the trainer as its last whole step left it.
        """
        done = self._restore(trainer)
        if not done:
            self._save(trainer, 0)
        saved, due = done, time.monotonic() + CHECKPOINT_SECONDS
        for index in self.track(range(done, steps), label, steps, done):
            billed = self.ledger.billed
            try:
                self.ledger.check_deadline()
            except Stopped as stop:
                self.stopped = str(stop)
                break
            try:
                self._log(index + 1, steps, trainer.step(index))
            except Stopped as stop:
                self.stopped = str(stop)
                self._restore(trainer, quietly=True)
                return
            done = index + 1
            if self.ledger.billed != billed or time.monotonic() > due:
                began = time.monotonic()
                self._save(trainer, done)
                # A large model's checkpoints take at most a twentieth of the time.
                saved, due = done, began + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - began))
        if saved != done:
            self._save(trainer, done)

    def _log(self, step: int, steps: int, metrics: Mapping[str, float]) -> None:
        values = {name: value if isinstance(value, int) else float(value) for name, value in metrics.items()}
        if broken := [name for name, value in values.items() if not math.isfinite(value)]:
            raise JobError(f"Training diverged: {broken[0]} is {values[broken[0]]} at step {step}. Lower the rates.")
        if values:
            self.metrics.append({"step": step, **values})
            if step == steps or step % math.ceil(steps / LOGGED_STEPS) == 0:
                console.log_metrics(step, values)

    def _save(self, trainer: Trainer, done: int) -> None:
        progress = {
            "steps": done,
            "data": self.data,
            "seconds": self.seconds,
            "usage": asdict(self.ledger.free),
            "metrics": self.metrics,
        }
        save_checkpoint(self.checkpoints, Checkpoint(trainer.state_dict(), progress))

    def _restore(self, trainer: Trainer, *, quietly: bool = False) -> int:
        checkpoint = load_checkpoint(self.checkpoints)
        if checkpoint is None:
            return 0
        progress = checkpoint.progress
        if progress["data"] != self.data:
            raise InputError("The data has changed since this run began. Put it back, or start a new run.")
        trainer.load_state_dict(checkpoint.arrays)
        self.metrics = progress["metrics"]
        if not quietly:
            self.ledger.free = Usage(**progress["usage"])
            self._started -= progress["seconds"]
            self.say(f"Resuming after step {progress['steps']}.")
        return progress["steps"]
