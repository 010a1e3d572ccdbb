"""What differs between the two services that run jobs: the request, and four calls."""

from dataclasses import dataclass
from datetime import datetime
from pkgutil import resolve_name
from typing import Any, Literal, Protocol

from qharbor.launch.order import Order


@dataclass(frozen=True)
class JobState:
    name: str
    job: str
    """Which of qharbor's jobs it runs."""
    state: Literal["queued", "running", "completed", "failed", "cancelled"]
    detail: str
    """Its place in the queue, or why it ended."""
    started: datetime | None
    ended: datetime | None
    hourly: float
    archive: str
    checkpoints: str | None
    channels: dict[str, str]
    hyperparameters: dict[str, str]


class Service(Protocol):
    """A module: `launch.braket` or `launch.sagemaker`."""

    LOG_GROUP: str

    def build_request(self, order: Order) -> dict[str, Any]:
        """The request as boto3 takes it. Pure."""

    def check(self, request: dict[str, Any]) -> None: ...

    def create(self, request: dict[str, Any], region: str) -> str:
        """The job's ARN. Sending one request twice makes one job."""

    def find(self, name: str, region: str) -> str | None: ...

    def describe(self, arn: str, region: str) -> JobState: ...

    def cancel(self, arn: str, region: str) -> None: ...


def service(name: str) -> Service:
    return resolve_name(f"qharbor.launch.{name}")
