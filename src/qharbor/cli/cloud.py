"""The commands about AWS: `jobs`, `devices` and `doctor`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from qharbor.cli.flags import with_flags
from qharbor.cli.output import Json, finish, print_fields, print_json, print_rows
from qharbor.devices.specs import DEVICES, LIST_DATE, QPU_TASK_FEE, SIMULATOR_PER_MINUTE, DeviceSpec, find_device
from qharbor.errors import InputError, QharborError
from qharbor.launch.handle import ACTIVE
from qharbor.launch.options import Launch
from qharbor.runs.console import warn
from qharbor.runs.settings import build

jobs = App(name="jobs")
Job = Annotated[str, Parameter(help="A run folder, or a cloud job's name or ARN.")]
Out = Annotated[Path | None, Parameter(help="The run folder for a job named by its ARN. Default: under runs/.")]


def _open(job: str, out: Path | None = None) -> Any:
    from qharbor.launch.jobs import open_job

    return open_job(job, out)


@jobs.command(name="list")
def list_jobs(*, region: str | None = None, limit: int = 20, json: Json = False) -> None:
    """List qharbor's Braket jobs, newest first, in one region or in all."""
    from qharbor.launch.jobs import list_jobs

    rows = list_jobs(region, limit)
    (print_json if json else print_rows)(rows)
    if not rows:
        warn("There are no jobs.")


@jobs.command
def status(job: Job, /, *, json: Json = False) -> None:
    """Show a job's status, and its place in the queue."""
    run = _open(job)
    fields = {"status": run.status(), "run_dir": run.path}
    if cloud := run.folder.manifest.get("cloud"):
        state = run.describe()
        fields |= {"arn": cloud["arn"], "detail": (state.detail if state else cloud.get("detail")) or None}
    (print_json if json else print_fields)(fields)


@jobs.command
def logs(job: Job, /) -> None:
    """Print a job's log so far."""
    print(_open(job).logs(), end="")


@jobs.command
def wait(job: Job, /, *, out: Out = None, json: Json = False) -> int:
    """Show a job's progress until it ends, then fetch it."""
    return finish(_open(job, out), as_json=json)


@jobs.command
def cancel(job: Job, /) -> None:
    """End a job. `qharbor resume` continues it from its last checkpoint."""
    run = _open(job)
    if run.status() in ACTIVE:
        run.cancel()
        print(f"Cancelled {run.path.name}.")
    else:
        print(f"{run.path.name} has already ended: it is {run.status()}.")


@jobs.command
def fetch(job: Job, /, *, out: Out = None, json: Json = False) -> int:
    """Download an ended job's files into its run folder."""
    run = _open(job, out)
    if (state := run.status()) in ACTIVE:
        raise InputError(f"{job} is still {state}. `qharbor jobs wait` fetches it when it ends.")
    return finish(run, as_json=json)


def devices(*, offline: bool = False, json: Json = False) -> None:
    """List the devices, with their limits and prices.

    Parameters
    ----------
    offline
        Show the built-in list, and do not ask AWS.
    """
    specs = list(DEVICES.values())
    try:
        if not offline:
            from qharbor.devices.live import live_devices

            specs = [spec for spec in specs if not spec.billed] + live_devices()
    except QharborError as error:
        warn(f"The live list is not available. {error}")
        offline = True
    if offline:
        warn(f"This is the built-in list of {LIST_DATE}.")
    (print_json if json else print_rows)([_device_row(spec) for spec in specs])


def _device_row(spec: DeviceSpec) -> dict[str, Any]:
    prices = {
        "qpu": f"{QPU_TASK_FEE:.2f} a task + {spec.shot_price} a shot",
        "simulator": f"{SIMULATOR_PER_MINUTE} a minute",
    }
    return {
        "name": spec.name,
        "where": spec.region or ("cloud" if spec.billed else "local"),
        "qubits": spec.qubits,
        "shots": "{}-{}".format(*spec.shot_range),
        "noise": spec.noisy,
        "circuits a task": spec.set_circuits if spec.billed else None,
        "price, USD": prices.get(spec.kind, "free"),
        "status": spec.status.lower() or None,
    }


@with_flags(Launch=Launch)
def doctor(*, device: str = "fast", json: Json = False, **given: Any) -> int:
    """Check the versions, region, credentials, bucket, role, device and quotas that a cloud job needs."""
    from qharbor.launch.doctor import examine

    launch = build(Launch, {"on": "braket"} | given)
    findings = [finding._asdict() for finding in examine(launch, find_device(device))]
    (print_json if json else print_rows)(findings)
    return int(any(finding["verdict"] == "FAILED" for finding in findings))
