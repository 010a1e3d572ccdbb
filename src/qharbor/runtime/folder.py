"""The run folder's format. `docs/run-folder.md` describes each file."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from qharbor.errors import InputError
from qharbor.files import read_own_json, write_json, write_text
from qharbor.results import MANIFEST, SETTINGS, read_result
from qharbor.runtime.log import metrics_in
from qharbor.runtime.manifest import FORMAT, Manifest, Status

METRICS = "metrics.jsonl"
REPORT = "report.html"
LOG = "log.txt"
LOCK = ".lock"
INPUTS = "inputs"
CHECKPOINTS = "checkpoints"
LEDGER = "ledger.jsonl"
USAGE_KEYS = ("seconds", "circuits", "tasks", "shots", "cost")
"""The keys that every result has, beside `run_dir` and `status`."""


def in_use(folder: Path) -> InputError:
    return InputError(f"{folder} is in use by a running job. Wait for it, or end it.")


@contextmanager
def locked(folder: Path, *, wait_seconds: float = 10.0) -> Iterator[None]:
    """Hold the folder for writing. The wait lets a job whose parent was killed end first."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=wait_seconds)
    except Timeout:
        raise in_use(folder) from None
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    try:
        with locked(folder, wait_seconds=0):
            return False
    except InputError:
        return True


def write_metrics(folder: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    write_text(folder / METRICS, "".join(json.dumps(row) + "\n" for row in rows))


class RunFolder:
    """A run folder, finished or not. Reading one runs no code, and needs no job to be installed."""

    def __init__(self, path: os.PathLike[str] | str) -> None:
        self.path = Path(path).absolute()
        if not (self.path / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if self.path.exists() else "it does not exist"
            raise InputError(f"{os.fspath(path)} is not a run folder: {cause}.")
        self.job = self.manifest.job

    @classmethod
    def create(cls, path: Path, manifest: Manifest) -> Self:
        write_json(path / MANIFEST, manifest.to_json())
        return cls(path)

    @property
    def manifest(self) -> Manifest:
        """Read anew each time, since the launcher and the job both write it."""
        values = read_own_json(self.path / MANIFEST)
        foreign = InputError(f"{self.path} is not a run folder: its {MANIFEST} is not qharbor's.")
        if not isinstance(values, dict) or not isinstance(found := values.get("format"), int):
            raise foreign
        if found > FORMAT:
            raise InputError(f"{self.path} has format {found}, and this qharbor reads up to {FORMAT}. Upgrade qharbor.")
        try:
            return Manifest.from_json(values)
        except TypeError:
            raise foreign from None

    def save(self, manifest: Manifest) -> None:
        """Store the state that a transition gave."""
        write_json(self.path / MANIFEST, manifest.to_json())

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every setting, as JSON holds it."""
        return read_own_json(self.path / SETTINGS) if (self.path / SETTINGS).exists() else {}

    @property
    def status(self) -> Status:
        """`completed`, `stopped` or `failed`; `unfinished` until a job has ended here."""
        result = read_result(self.path)
        return result["status"] if result else "unfinished"

    def is_starting(self) -> bool:
        """Whether a local job has been started, and has yet to take the lock."""
        process = self.manifest.starting
        return process is not None and process.is_alive()

    def is_running(self) -> bool:
        # In this order: a job takes the lock before it stops being marked as starting.
        return self.is_starting() or is_locked(self.path)

    def result(self) -> dict[str, Any]:
        result = read_result(self.path)
        if result is None:
            raise InputError(f"{self.path} has no result yet.")
        return {**result, "run_dir": str(self.path)}

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each step, with its number as `step`. Until the run ends, the rows that its log shows."""
        if (self.path / METRICS).exists():
            return [json.loads(line) for line in (self.path / METRICS).read_bytes().splitlines()]
        return metrics_in(self.log().splitlines())

    def log(self) -> str:
        return (self.path / LOG).read_text("utf-8", "replace") if (self.path / LOG).exists() else ""
