"""A run's state, which its folder holds as `run.json`. It changes only by the transitions here.

    requested -> staged -> authorised -+-> started here -------------+-> entered -> read its data -> published
                                       +-> uploaded -> created ------+      (a cloud job is then fetched)
                                                    -> refused

Resuming authorises a run again, and goes on from there. How it ended is in its result.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any, Literal, Self

from qharbor.runtime.estimates import Estimate

FORMAT = 1

Status = Literal["queued", "running", "completed", "stopped", "failed", "unfinished"]
ACTIVE: tuple[Status, ...] = ("queued", "running")
CloudState = Literal["queued", "running", "completed", "failed", "cancelled"]


@dataclass(frozen=True)
class Request:
    """What the user asked for, kept until it is authorised. A run that ends before then resumes from this."""

    settings: Mapping[str, Any]
    launch: Mapping[str, Any]


@dataclass(frozen=True)
class LocalProcess:
    """A process, by its id and by the time at which it began, since ids are used again."""

    pid: int
    created: float

    @classmethod
    def with_pid(cls, pid: int) -> Self:
        import psutil

        return cls(pid, psutil.Process(pid).create_time())

    def is_alive(self) -> bool:
        import psutil

        try:
            process = psutil.Process(self.pid)
            return abs(process.create_time() - self.created) < 1 and process.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False


@dataclass(frozen=True)
class CloudJob:
    """The latest job in the cloud that works on this run."""

    service: str
    region: str
    name: str
    channels: Mapping[str, str]
    """Each input's address in S3."""
    request: Mapping[str, Any] | None = None
    """As it is sent, client token included. None for a job that was adopted by its ARN."""
    arn: str | None = None
    refused: bool = False
    fetched: bool = False
    state: CloudState | None = None
    """How the service says that it ended, once it is fetched."""
    detail: str = ""

    @property
    def may_exist_unseen(self) -> bool:
        """Whether its request may have gone through, with only the reply lost."""
        return self.arn is None and not self.refused


@dataclass(frozen=True)
class Manifest:
    job: str
    format: int = FORMAT

    # From the launcher.
    requested: Request | None = None
    given: Sequence[str] = ()
    """The settings that the user chose."""
    estimate: Estimate | None = None
    launch: Mapping[str, Any] | None = None
    """The launch options, with the cap that was authorised."""
    input_bytes: int = 0
    inner_jobs: Sequence[str] = ()
    starting: LocalProcess | None = None
    """A local job between its start and the moment at which it takes the folder's lock."""
    cloud: CloudJob | None = None

    # From the job itself.
    name: str | None = None
    started: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    instance: str | None = None
    headline: Sequence[str] = ()
    curves: Sequence[str] = ()
    data: str | None = None
    """The fingerprint of the data."""
    published: bool = False
    """Whether nothing is left to publish."""

    def after_staging(
        self,
        *,
        given: Sequence[str],
        estimate: Estimate,
        launch: Mapping[str, Any],
        input_bytes: int,
        inner_jobs: Sequence[str],
    ) -> Self:
        return replace(
            self, given=given, estimate=estimate, launch=launch, input_bytes=input_bytes, inner_jobs=inner_jobs
        )

    def after_authorisation(self, launch: Mapping[str, Any]) -> Self:
        return replace(self, launch=launch, requested=None)

    def after_local_start(self, process: LocalProcess) -> Self:
        return replace(self, starting=process, cloud=None)

    def after_upload(self, cloud: CloudJob, input_bytes: int) -> Self:
        return replace(self, cloud=cloud, input_bytes=input_bytes, starting=None)

    def after_adoption(self, cloud: CloudJob) -> Self:
        return replace(self, cloud=cloud)

    def after_creation(self, arn: str) -> Self:
        return replace(self, cloud=replace(self.cloud_job, arn=arn, refused=False))

    def after_refusal(self) -> Self:
        return replace(self, cloud=replace(self.cloud_job, refused=True))

    def after_entry(
        self,
        *,
        name: str,
        started: str,
        versions: Mapping[str, str],
        instance: str,
        headline: Sequence[str],
        curves: Sequence[str],
        publishes: bool,
    ) -> Self:
        entered = replace(self, name=name, started=started, versions=versions, instance=instance, starting=None)
        return replace(entered, headline=headline, curves=curves, published=not publishes)

    def after_reading_data(self, fingerprint: str | None) -> Self:
        return replace(self, data=fingerprint or self.data)

    def after_download(self, remote: "Manifest") -> Self:
        """With what a cloud job wrote in the manifest of its own."""
        own = ("name", "started", "versions", "instance", "headline", "curves", "published")
        return replace(self, **{name: getattr(remote, name) for name in own}).after_reading_data(remote.data)

    def after_fetch(self, state: CloudState, detail: str) -> Self:
        return replace(self, cloud=replace(self.cloud_job, fetched=True, state=state, detail=detail))

    def after_publishing(self) -> Self:
        return replace(self, published=True)

    @property
    def cloud_job(self) -> CloudJob:
        """`cloud`, for a run that is known to have one."""
        assert self.cloud is not None
        return self.cloud

    def for_another_machine(self) -> "Manifest":
        """What is needed to resume the run from its cloud job alone."""
        return Manifest(
            self.job, given=self.given, estimate=self.estimate, launch=self.launch, inner_jobs=self.inner_jobs
        )

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        """Raises TypeError for what is no manifest."""
        parts = {"requested": Request, "estimate": Estimate, "starting": LocalProcess, "cloud": CloudJob}
        known = {each.name: values[each.name] for each in fields(cls) if values.get(each.name) is not None}
        return cls(**known | {name: kind(**known[name]) for name, kind in parts.items() if name in known})
