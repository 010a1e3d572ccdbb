"""The handle on a run, the same wherever it runs."""

import html
import os
from abc import ABC, abstractmethod
from contextlib import closing
from pathlib import Path
from typing import Any, Self

from qharbor.errors import JobError, QharborError
from qharbor.launch.progress import ProgressDisplay
from qharbor.notices import notify
from qharbor.runtime.folder import LOG, REPORT, RunFolder
from qharbor.runtime.manifest import ACTIVE, Status
from qharbor.runtime.registry import find_job

LOCAL_POLL_SECONDS = 0.02


def cloud_poll_seconds() -> float:
    return float(os.environ.get("QHARBOR_POLL_SECONDS", 5))


class RunHandle(ABC):
    """A run, as `qharbor.run` and `qharbor.open_run` give it. It stands for its folder wherever a path is taken.

    `status` and `repr` only look. `wait`, `result` and `report` bring a cloud job's files here when it has ended.
    """

    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder
        self.path = folder.path

    @abstractmethod
    def status(self) -> Status:
        """`queued`, `running`, `completed`, `stopped`, `failed`, or `unfinished` after a kill or a cancel."""

    @abstractmethod
    def cancel(self) -> None:
        """End the job. `qharbor.resume` continues it from its last checkpoint."""

    @abstractmethod
    def fetch(self) -> None:
        """Bring the files of a job that has ended into the run folder. Until it ends, this does nothing."""

    def wait(self, *, quiet: bool = False) -> Self:
        """Show the job's progress, unless `quiet`, until it ends. Raises `JobError` or `InputError` if it failed."""
        self._collect(quiet=quiet)
        if failure := self._failure():
            raise failure
        return self

    def result(self) -> dict[str, Any]:
        """The result, once the job has ended. Its `status` is `completed`, `stopped` or `failed`."""
        self._collect(quiet=self.status() not in ACTIVE)
        if self.folder.status == "unfinished" and (failure := self._failure()):
            raise failure
        result = self.folder.result()
        if result["status"] != "completed":
            notify(f"{self.path.name} {result['status']}. {result['reason']}")
        return result

    def metrics(self) -> list[dict[str, Any]]:
        """One row for each step so far."""
        return self.folder.metrics()

    def logs(self) -> str:
        """All that the job has printed so far."""
        return self.folder.log()

    def report(self) -> Path:
        """The path of the run's HTML report, once the job has ended."""
        from qharbor.runtime.pages.html import write_report

        self.result()
        return self.path / REPORT if (self.path / REPORT).exists() else write_report(self.folder)

    @abstractmethod
    def _follow(self, display: ProgressDisplay | None) -> None:
        """Return when the job has ended and its files are in the run folder."""

    @abstractmethod
    def _known_status(self) -> str:
        """What can be said without the network."""

    def _failure(self) -> QharborError | None:
        """Why a run that has ended has no result, if it has none."""
        if self.folder.status == "failed":
            return JobError(f"The job failed. {self.folder.result()['reason']} Its log is {self.path / LOG}.")
        if self.folder.status == "unfinished":
            return JobError(f"The job was ended before it finished. Continue it with `qharbor resume {self.path}`.")
        return None

    def _collect(self, *, quiet: bool) -> None:
        if quiet:
            self._follow(None)
        else:
            with closing(ProgressDisplay()) as display:
                self._follow(display)
        if self.folder.status == "completed" and not self.folder.manifest.published:
            publish = find_job(self.folder.job).publish
            if publish:
                publish(self.folder)
                self.folder.save(self.folder.manifest.after_publishing())

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<{self.folder.job} run, {self._known_status()}, in {self.path}>"

    def _repr_html_(self) -> str:
        from qharbor.runtime.pages.html import run_html

        if self._known_status() != self.folder.status:
            return f"<code>{html.escape(repr(self))}</code>"
        page = html.escape(run_html(self.folder))
        return f'<div><iframe sandbox srcdoc="{page}" style="width: 100%; height: 40rem; border: 0"></iframe></div>'
