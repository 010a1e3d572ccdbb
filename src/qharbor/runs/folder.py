"""The run folder's format. `docs/run-folder.md` describes each file."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from qharbor.catalog import find_job
from qharbor.errors import InputError
from qharbor.files import read_json, write_json, write_text
from qharbor.runs.console import metrics_in, warn

FORMAT = 1
MANIFEST = "run.json"
SETTINGS = "settings.json"
RESULTS = "results.json"
METRICS_FILE = "metrics.jsonl"
REPORT = "report.html"
LOG = "log.txt"
LOCK = ".lock"
INPUTS = "inputs"
CHECKPOINTS = "checkpoints"
LEDGER = "ledger.jsonl"
SWEEP = "sweep.json"
USAGE = ("seconds", "circuits", "tasks", "shots", "cost")
"""The keys that every result has, beside `run_dir` and `status`."""


@contextmanager
def locked(folder: Path, *, wait: float = 10.0) -> Iterator[None]:
    """Hold the folder for writing. The wait lets a job whose parent was killed end first."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        raise InputError(f"{folder} is in use by a running job. Wait for it, or end it.") from None
    try:
        yield
    finally:
        lock.release()


def is_locked(folder: Path) -> bool:
    try:
        with locked(folder, wait=0):
            return False
    except InputError:
        return True


def update_manifest(folder: Path, **entries: Any) -> None:
    path = folder / MANIFEST
    write_json(path, {**(read_json(path) if path.exists() else {"format": FORMAT}), **entries})


def write_results(folder: Path, result: Mapping[str, Any]) -> None:
    """Write what Braket's `save_job_result` would."""
    header = {"name": "braket.jobs_data.persisted_job_data", "version": "1"}
    write_json(folder / RESULTS, {"braketSchemaHeader": header, "dataDictionary": result, "dataFormat": "plaintext"})


def write_metrics(folder: Path, rows: list[dict[str, Any]]) -> None:
    write_text(folder / METRICS_FILE, "".join(json.dumps(row) + "\n" for row in rows))


class RunFolder:
    """Reads a run folder, finished or not."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path).absolute()
        if not (self.path / MANIFEST).is_file():
            cause = f"it has no {MANIFEST}" if self.path.exists() else "it does not exist"
            raise InputError(f"{path} is not a run folder: {cause}.")
        if not isinstance(self.manifest, dict) or not isinstance(found := self.manifest.get("format"), int):
            raise InputError(f"{path} is not a run folder: its {MANIFEST} is not qharbor's.")
        if found > FORMAT:
            raise InputError(f"{path} has format {found}, and this qharbor reads up to {FORMAT}. Upgrade qharbor.")

    @classmethod
    def for_use(cls, path: Path | str, job: str) -> Self:
        """A run of `job` whose model can be used. Says so if it was stopped early."""
        folder = cls(path)
        if folder.job != job:
            raise InputError(f"{path} is a {folder.job} run, and a {job} run is needed.")
        if folder.status == "stopped":
            warn(f"{path} was stopped before its end. {folder.result()['reason']}")
        elif folder.status == "failed":
            raise InputError(f"{path} failed, so it has no model. {folder.result()['reason']}")
        elif folder.status != "completed":
            raise InputError(f"{path} has not finished. Wait for it, or continue it with `qharbor resume`.")
        return folder

    @property
    def manifest(self) -> dict[str, Any]:
        return self.read(MANIFEST)

    @cached_property
    def job(self) -> str:
        return self.manifest["job"]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Every setting, as JSON holds it."""
        return self.read(SETTINGS) if (self.path / SETTINGS).exists() else {}

    @property
    def status(self) -> str:
        """`completed`, `stopped` or `failed`; `unfinished` while it runs, or after it was killed."""
        return self.result()["status"] if (self.path / RESULTS).exists() else "unfinished"

    def result(self) -> dict[str, Any]:
        return {**self.read(RESULTS)["dataDictionary"], "run_dir": str(self.path)}

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each step, with its number as `step`. Until the run ends, the rows that its log shows."""
        if (self.path / METRICS_FILE).exists():
            return [json.loads(line) for line in (self.path / METRICS_FILE).read_bytes().splitlines()]
        return metrics_in(self.log().splitlines())

    def log(self) -> str:
        return (self.path / LOG).read_text("utf-8", "replace") if (self.path / LOG).exists() else ""

    def sources(self) -> list[Path]:
        """The files that the run read, and those that make up its model and its record."""
        given = [self.settings.get(name) for name in find_job(self.job).settings.path_fields()]
        own = [*self.path.glob("*.json*"), *self.path.glob("*.safetensors"), self.path / LOG]
        return own + [self.path / text for text in given if text]

    def read(self, name: str) -> Any:
        """One of the folder's JSON files."""
        try:
            return read_json(self.path / name)
        except (FileNotFoundError, ValueError):
            raise InputError(f"{self.path / name} is missing or damaged.") from None
