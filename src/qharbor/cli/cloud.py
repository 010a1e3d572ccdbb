"""The commands about AWS: `jobs` and `doctor`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from qharbor.cli.flags import with_flags
from qharbor.cli.output import Json, print_fields, print_rows
from qharbor.cli.runs import finish
from qharbor.cli.wording import as_flags
from qharbor.devices.catalogue import find_device
from qharbor.errors import InputError
from qharbor.launch.api import open_run
from qharbor.launch.handle import RunHandle
from qharbor.launch.options import LaunchOptions
from qharbor.notices import notify
from qharbor.runtime.manifest import ACTIVE

jobs = App(name="jobs")
JobArgument = Annotated[str, Parameter(help="A run folder, or a cloud job's name or ARN.")]
Out = Annotated[Path | None, Parameter(help="The run folder for a job named by its ARN. Default: under runs/.")]


def _open(job: str, out: Path | None = None) -> RunHandle:
    from qharbor.launch.cloud.listing import locate

    return open_run(locate(job), out=out)


@jobs.command(name="list")
def list_jobs(*, region: str | None = None, limit: int = 20, json: Json = False) -> None:
    """List qharbor's Braket jobs, newest first, in one region or in all."""
    from qharbor.launch.cloud.listing import list_jobs

    rows = list_jobs(region, limit)
    print_rows(rows, as_json=json)
    if not rows:
        notify("There are no jobs.")


@jobs.command
def status(job: JobArgument, /, *, json: Json = False) -> None:
    """Show a job's status, and its place in the queue. This fetches nothing."""
    from qharbor.launch.cloud.handle import CloudRun

    run = _open(job)
    fields: dict[str, Any] = {"status": run.status(), "run_dir": run.path}
    if isinstance(run, CloudRun):
        cloud = run.folder.manifest.cloud_job
        fields |= {"arn": cloud.arn, "detail": (run.describe() or cloud).detail or None, "fetched": cloud.fetched}
    print_fields(fields, as_json=json)


@jobs.command
def logs(job: JobArgument, /) -> None:
    """Print a job's log so far."""
    print(_open(job).logs(), end="")


@jobs.command
def wait(job: JobArgument, /, *, out: Out = None, json: Json = False) -> int:
    """Show a job's progress until it ends, then fetch it."""
    return finish(_open(job, out), as_json=json)


@jobs.command
def cancel(job: JobArgument, /) -> None:
    """End a job. `qharbor resume` continues it from its last checkpoint."""
    run = _open(job)
    if (state := run.status()) in ACTIVE:
        run.cancel()
        print(f"Cancelled {run.path.name}.")
    else:
        print(f"{run.path.name} has already ended: it is {state}.")


@jobs.command
def fetch(job: JobArgument, /, *, out: Out = None, json: Json = False) -> int:
    """Download an ended job's files into its run folder."""
    run = _open(job, out)
    if (state := run.status()) in ACTIVE:
        raise InputError(f"{job} is still {state}. `qharbor jobs wait` fetches it when it ends.")
    return finish(run, as_json=json)


@with_flags(Launch=LaunchOptions)
def doctor(*, device: str = "fast", json: Json = False, **given: Any) -> int:
    """Check the versions, region, credentials, bucket, role, device and quotas that a cloud job needs."""
    from qharbor.launch.doctor import examine

    findings = list(examine(LaunchOptions(**{"on": "braket", **given}), find_device(device)))
    flags = {"device", *LaunchOptions.model_fields}
    print_rows([each._asdict() | {"detail": as_flags(each.detail, flags)} for each in findings], as_json=json)
    return int(any(finding.verdict == "FAILED" for finding in findings))
