"""The handle on a run, the same wherever it runs."""

import html
import os
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from qharbor.catalog import find_job
from qharbor.errors import JobError, QharborError
from qharbor.launch.watch import Display
from qharbor.runs.console import warn
from qharbor.runs.folder import LOG, REPORT, RunFolder, update_manifest

ACTIVE = ("queued", "running")


def cloud_poll_seconds() -> float:
    return float(os.environ.get("QHARBOR_POLL_SECONDS", 5))


class RunHandle(ABC):
    poll_seconds = 0.02

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.path = folder.path

    @abstractmethod
    def status(self) -> str:
        """`queued`, `running`, `completed`, `stopped`, `failed`, or `unfinished` after a kill or a cancel."""

    @abstractmethod
    def cancel(self) -> None:
        """End the job. `qharbor.resume` continues it from its last checkpoint."""

    @abstractmethod
    def follow(self, display: Display | None) -> None:
        """Return when the job has ended and its files are in the run folder."""

    def failure(self) -> QharborError | None:
        """Why a run that has ended has no result, if it has none."""
        if self.folder.status == "failed":
            return JobError(f"The job failed. {self.folder.result()['reason']} Its log is {self.path / LOG}.")
        if self.folder.status == "unfinished":
            return JobError(f"The job was ended before it finished. Continue it with `qharbor resume {self.path}`.")
        return None

    def wait(self, *, quiet: bool = False) -> Self:
        """Show the job's progress until it ends. Raises `JobError` or `InputError` if it failed."""
        self._wait(quiet)
        if failure := self.failure():
            raise failure
        return self

    def _wait(self, quiet: bool) -> None:
        if quiet:
            self.follow(None)
        else:
            with closing(Display()) as display:
                self.follow(display)
        job = find_job(self.folder.job)
        if job.publisher and self.folder.status == "completed" and not self.folder.manifest.get("published"):
            job.load(job.publisher)(self.folder)
            update_manifest(self.path, published=True)

    def result(self) -> dict[str, Any]:
        """The result, once the job has ended. Its `status` is `completed`, `stopped` or `failed`."""
        self._wait(quiet=self.status() not in ACTIVE)
        if self.folder.status == "unfinished" and (failure := self.failure()):
            raise failure
        result = self.folder.result()
        if result["status"] != "completed":
            warn(f"{self.path.name} {result['status']}. {result['reason']}")
        return result

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each step so far."""
        return self.folder.metrics()

    def logs(self) -> str:
        return self.folder.log()

    def report(self) -> Path:
        """The path of the run's HTML report, once the job has ended."""
        from qharbor.report.html import write_report

        self.result()
        return self.path / REPORT if (self.path / REPORT).exists() else write_report(self.folder)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<{self.folder.job} run, {self.status()}, in {self.path}>"

    def _repr_html_(self) -> str:
        from qharbor.report.html import run_html

        if self.status() in ACTIVE:
            return f"<code>{html.escape(repr(self))}</code>"
        self.follow(None)
        page = html.escape(run_html(self.folder))
        return f'<div><iframe sandbox srcdoc="{page}" style="width: 100%; height: 40rem; border: 0"></iframe></div>'
