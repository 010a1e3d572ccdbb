"""The handle on a cloud job. All that it knows is in the run folder, so it survives the process that launched it."""

import re
import time
from pathlib import Path
from typing import Any

from qharbor.aws import s3
from qharbor.errors import InputError, JobError, QharborError
from qharbor.launch.cloud.fetch import fetch
from qharbor.launch.cloud.logs import CloudLog
from qharbor.launch.cloud.services import JobDescription, service
from qharbor.launch.handle import RunHandle, cloud_poll_seconds
from qharbor.launch.naming import claim_folder
from qharbor.launch.progress import ProgressDisplay
from qharbor.notices import notify
from qharbor.results import MANIFEST, SETTINGS
from qharbor.runtime.environment import SETTINGS_CHANNEL
from qharbor.runtime.folder import RunFolder
from qharbor.runtime.log import metrics_in
from qharbor.runtime.manifest import ACTIVE, CloudJob, Manifest, Status
from qharbor.runtime.registry import job_names

_ARN = re.compile(r"arn:aws[a-z-]*:(?P<service>braket|sagemaker):(?P<region>[a-z0-9-]+):\d{12}:(training-)?job/.+")


class CloudRun(RunHandle):
    def __init__(self, folder: RunFolder) -> None:
        super().__init__(folder)
        self.region = self._cloud.region
        self._service = service(self._cloud.service)
        self._log = CloudLog(self._service.LOG_GROUP, self._cloud.name, self.region)
        self._shown_lines = 0

    @property
    def _cloud(self) -> CloudJob:
        return self.folder.manifest.cloud_job

    @property
    def arn(self) -> str | None:
        """None if no job was created."""
        if self._cloud.may_exist_unseen and (arn := self._service.find(self._cloud.name, self.region)):
            self.folder.save(self.folder.manifest.after_creation(arn))
        return self._cloud.arn

    def describe(self) -> JobDescription | None:
        """The job as the service sees it; None once its files have been fetched, or if it was never created."""
        arn = None if self._cloud.fetched else self.arn
        return self._service.describe(arn, self.region) if arn else None

    def status(self) -> Status:
        job = self.describe()
        if job is None or job.state == "cancelled":
            return self.folder.status
        if job.state == "completed" and self._says_it_stopped(job):
            return "stopped"
        # A stopped run keeps its usable result when the attempt to continue it fails.
        return "stopped" if job.state == "failed" and self.folder.status == "stopped" else job.state

    def cancel(self) -> None:
        if (job := self.describe()) and job.state in ACTIVE:
            self._service.cancel(str(self.arn), self.region)

    def fetch(self) -> None:
        if (job := self.describe()) and job.state not in ACTIVE:
            self._fetch(job)

    def logs(self) -> str:
        return super().logs() if self._cloud.fetched else "".join(f"{line}\n" for line in self._log.lines())

    def metrics(self) -> list[dict[str, Any]]:
        self.fetch()
        return super().metrics() if self._cloud.fetched else metrics_in(self._log.lines())

    def _says_it_stopped(self, job: JobDescription) -> bool:
        uri = job.hyperparameters.get("stopped_uri")
        return uri is not None and s3.exists(uri, self.region)

    def _known_status(self) -> str:
        cloud = self._cloud
        return self.folder.status if cloud.fetched or cloud.refused else f"sent to {cloud.service} and not yet fetched"

    def _fetch(self, job: JobDescription) -> None:
        fetch(self.folder, job, self._log.lines())
        self.folder = RunFolder(self.path)

    def _follow(self, display: ProgressDisplay | None) -> None:
        last_said = ""
        try:
            while (job := self.describe()) and job.state in ACTIVE:
                news = job.detail if job.state == "queued" else "Running."
                if display and news != last_said:
                    notify(news)
                    last_said = news
                self._show(display)
                time.sleep(cloud_poll_seconds())
        except (KeyboardInterrupt, QharborError) as error:
            advice = (
                f"The cloud job goes on, and is still billing. To end it: `qharbor jobs cancel {self.path}`. "
                f"To watch it again: `qharbor jobs wait {self.path}`."
            )
            raise type(error)(f"{error} {advice}".strip()) from None
        if job:
            self._show(display)
            self._fetch(job)

    def _show(self, display: ProgressDisplay | None) -> None:
        if display:
            lines = self._log.lines()
            for line in lines[self._shown_lines :]:
                display.show_log_line(line)
            self._shown_lines = len(lines)

    def _failure(self) -> QharborError | None:
        cloud = self._cloud
        if cloud.state == "cancelled" or (cloud.state == "failed" and self.folder.status != "failed"):
            ending = f"The job {'was cancelled' if cloud.state == 'cancelled' else 'failed'}. {cloud.detail}".strip()
            return JobError(f"{ending} Continue it with `qharbor resume {self.path}`.")
        return super()._failure()


def adopt(arn: str, out: Path | None = None) -> CloudRun:
    """The handle on a job that is known by its ARN alone. Its folder is `out`, or named after it under `runs/`."""
    if not (parts := _ARN.fullmatch(arn)):
        raise InputError(f"{arn} is not the ARN of a Braket job or a SageMaker training job.")
    region = parts["region"]
    job = service(parts["service"]).describe(arn, region)
    if not job.entry_point.startswith("qharbor") and job.script_name not in job_names():
        raise InputError(f"{job.name} is not a qharbor job.")
    path = out or Path("runs", job.name)
    if (path / MANIFEST).exists() and (known := RunFolder(path).manifest.cloud) and known.name == job.name:
        return CloudRun(RunFolder(path))
    with claim_folder(path) as folder:
        if channel := job.channels.get(SETTINGS_CHANNEL):
            s3.download(channel, s3.objects(channel, region).keys() & {SETTINGS, MANIFEST}, folder, region)
        manifest = RunFolder(folder).manifest if (folder / MANIFEST).exists() else Manifest(job.script_name)
        cloud = CloudJob(parts["service"], region, job.name, job.channels, arn=arn)
        return CloudRun(RunFolder.create(folder, manifest.after_adoption(cloud)))
