"""The handle on a cloud job. All that it knows is in the run folder, so it survives the process that launched it."""

import re
import time
from pathlib import Path
from typing import Any

from qharbor.catalog import JOBS
from qharbor.devices.aws import client, error_code, explained
from qharbor.errors import InputError, JobError, QharborError
from qharbor.launch.fetch import fetch
from qharbor.launch.handle import ACTIVE, RunHandle, cloud_poll_seconds
from qharbor.launch.services import JobState, service
from qharbor.launch.staging import claim
from qharbor.launch.storage import download, objects
from qharbor.launch.watch import Display
from qharbor.runs.console import metrics_in, warn
from qharbor.runs.contract import SETTINGS_CHANNEL
from qharbor.runs.folder import MANIFEST, SETTINGS, RunFolder, update_manifest

_ARN = re.compile(r"arn:aws[a-z-]*:(?P<service>braket|sagemaker):(?P<region>[a-z0-9-]+):\d{12}:(training-)?job/.+")


class CloudRun(RunHandle):
    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        self.poll_seconds = cloud_poll_seconds()
        self.region = self._cloud["region"]
        self._service = service(self._cloud["service"])
        self._lines: list[str] = []
        self._tokens: dict[str, str] = {}
        self._shown, self._log_is_hidden = 0, False

    @property
    def _cloud(self) -> dict[str, Any]:
        return self.folder.manifest["cloud"]

    @property
    def arn(self) -> str | None:
        """None if no job was created."""
        cloud = self._cloud
        if not cloud["arn"] and not cloud.get("refused") and (arn := self._service.find(cloud["name"], self.region)):
            update_manifest(self.path, cloud=cloud | {"arn": arn})
        return self._cloud["arn"]

    def describe(self) -> JobState | None:
        """The job as the service sees it; None once its files have been fetched, or if it was never created."""
        arn = None if self._cloud.get("fetched") else self.arn
        return self._service.describe(arn, self.region) if arn else None

    def status(self) -> str:
        """Asking this of a job that has ended fetches its files."""
        job = self.describe()
        if job and job.state in ACTIVE:
            return job.state
        if job:
            fetch(self.folder, job, self._read_log())
            self.folder = RunFolder(self.path)
        return self.folder.status

    def cancel(self) -> None:
        if (job := self.describe()) and job.state in ACTIVE:
            self._service.cancel(str(self.arn), self.region)

    def follow(self, display: Display | None) -> None:
        said = ""
        try:
            while (job := self.describe()) and job.state in ACTIVE:
                if display and said != (said := job.detail if job.state == "queued" else "Running."):
                    display.note(said)
                self._show(display)
                time.sleep(self.poll_seconds)
            if job:
                self._show(display)
                self.status()
        except (KeyboardInterrupt, QharborError) as error:
            text = (
                f"The cloud job goes on, and is still billing. To end it: `qharbor jobs cancel {self.path}`. "
                f"To watch it again: `qharbor jobs wait {self.path}`."
            )
            raise type(error)(f"{error} {text}".strip()) from None

    def _show(self, display: Display | None) -> None:
        if display:
            for line in self._read_log()[self._shown :]:
                display.line(line)
            self._shown = len(self._lines)

    def _read_log(self) -> list[str]:
        try:
            return self._lines if self._log_is_hidden else self._read_new_lines()
        except InputError as error:
            if not error_code(error).startswith("AccessDenied"):
                raise
            warn(f"The job's log is left out. {error}")
            self._log_is_hidden = True
            return self._lines

    @explained()
    def _read_new_lines(self) -> list[str]:
        logs = client("logs", self.region)
        group = {"logGroupName": self._service.LOG_GROUP}
        try:
            streams = logs.describe_log_streams(**group, logStreamNamePrefix=f"{self._cloud['name']}/")["logStreams"]
        except logs.exceptions.ResourceNotFoundException:  # No job has logged in this region yet.
            return self._lines
        for name in (stream["logStreamName"] for stream in streams):
            while True:
                token = {"nextToken": self._tokens[name]} if name in self._tokens else {}
                page = logs.get_log_events(**group, logStreamName=name, startFromHead=True, **token)
                self._lines += [event["message"] for event in page["events"]]
                if page["nextForwardToken"] == self._tokens.get(name):
                    break
                self._tokens[name] = page["nextForwardToken"]
        return self._lines

    def logs(self) -> str:
        return super().logs() if self._cloud.get("fetched") else "".join(f"{line}\n" for line in self._read_log())

    def metrics(self) -> list[dict[str, Any]]:
        return metrics_in(self._read_log()) if self.status() in ACTIVE else super().metrics()

    def failure(self) -> QharborError | None:
        state, detail = self._cloud.get("state"), self._cloud.get("detail")
        if state == "cancelled" or (state == "failed" and self.folder.status != "failed"):
            ending = f"The job {'was cancelled' if state == 'cancelled' else 'failed'}. {detail}".strip()
            return JobError(f"{ending} Continue it with `qharbor resume {self.path}`.")
        return super().failure()


def adopt(arn: str, out: Path | None = None) -> CloudRun:
    """The handle on a job that is known by its ARN alone. Its folder is `out`, or named after it under `runs/`."""
    if not (parts := _ARN.fullmatch(arn)):
        raise InputError(f"{arn} is not the ARN of a Braket job or a SageMaker training job.")
    region = parts["region"]
    job = service(parts["service"]).describe(arn, region)
    if job.job not in JOBS:
        raise InputError(f"{job.name} is not a qharbor job.")
    path = out or Path("runs", job.name)
    if (path / MANIFEST).exists() and (RunFolder(path).manifest.get("cloud") or {}).get("name") == job.name:
        return CloudRun(RunFolder(path))
    with claim(path) as folder:
        if channel := job.channels.get(SETTINGS_CHANNEL):
            download(channel, objects(channel, region).keys() & {SETTINGS, MANIFEST}, folder, region)
        cloud = {"service": parts["service"], "region": region, "name": job.name, "channels": job.channels, "arn": arn}
        update_manifest(folder, job=job.job, cloud=cloud)
    return CloudRun(RunFolder(folder))
