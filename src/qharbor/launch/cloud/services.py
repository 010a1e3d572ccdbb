"""What differs between the two services that run jobs: the request, and four calls."""

import re
from dataclasses import dataclass
from datetime import datetime
from pkgutil import resolve_name
from typing import Any, Protocol

from qharbor.launch.cloud.job_spec import JobSpec
from qharbor.runtime.manifest import CloudState


@dataclass(frozen=True)
class JobDescription:
    name: str
    entry_point: str
    state: CloudState
    detail: str
    """Its place in the queue, or why it ended."""
    started: datetime | None
    ended: datetime | None
    hourly: float
    archive: str
    checkpoints: str | None
    channels: dict[str, str]
    hyperparameters: dict[str, str]

    @property
    def script_name(self) -> str:
        """The last part of `package.script:main` or of `folder/script.py`."""
        return re.split(r"[./]", self.entry_point.partition(":")[0].removesuffix(".py"))[-1]


class Service(Protocol):
    """A module: `launch.cloud.braket` or `launch.cloud.sagemaker`."""

    LOG_GROUP: str

    def build_request(self, spec: JobSpec) -> dict[str, Any]:
        """The request as boto3 takes it. Pure."""

    def check(self, request: dict[str, Any]) -> None: ...

    def create(self, request: dict[str, Any], region: str) -> str:
        """The job's ARN. Sending one request twice makes one job."""

    def find(self, name: str, region: str) -> str | None: ...

    def describe(self, arn: str, region: str) -> JobDescription: ...

    def cancel(self, arn: str, region: str) -> None: ...


def service(name: str) -> Service:
    return resolve_name(f"qharbor.launch.cloud.{name}")
