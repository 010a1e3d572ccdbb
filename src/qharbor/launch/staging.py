"""A new run folder, with all that a launcher needs to start its job or to start it again."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from qharbor.catalog import JOBS, Job
from qharbor.devices.specs import DeviceSpec, find_device
from qharbor.devices.work import Work
from qharbor.errors import InputError
from qharbor.files import expanded, write_json
from qharbor.launch.options import Launch
from qharbor.launch.spending import Estimate, estimate_work
from qharbor.runs.console import warn
from qharbor.runs.folder import INPUTS, SETTINGS, update_manifest
from qharbor.runs.settings import JobSettings, s3_uri, s3_uris


def job_of(settings: JobSettings) -> Job:
    for job in JOBS.values():
        if any(kind.__module__ == f"qharbor.{job.name}.settings" for kind in type(settings).__mro__):
            return job
    raise InputError(f"Give a job's settings, such as qharbor.QuGAN(), not {type(settings).__name__}.")


def unique_name(job: str) -> str:
    return f"{job}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


def require_empty(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already holds something. Choose another --out, or `qharbor resume` the run in it.")


@contextmanager
def claim(path: Path) -> Iterator[Path]:
    """Take an empty folder for one run. It is left as it was found if the block fails."""
    require_empty(path)
    existed = path.exists()
    try:
        (path / INPUTS).mkdir(parents=True)  # Of two commands that both found it empty, one gets past this.
    except FileExistsError:
        raise InputError(f"Another run has just taken {path}. Choose another --out.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Choose another --out.") from None
    try:
        yield path.absolute()
    except BaseException:
        for made in list(path.iterdir()) if existed else [path]:
            shutil.rmtree(made) if made.is_dir() else made.unlink()
        raise


def _local_paths(settings: JobSettings) -> dict[str, Path]:
    return {name: expanded(path).absolute() for name, path in settings.paths().items() if not s3_uri(path)}


def note_request(settings: JobSettings, launch: Launch, folder: Path) -> None:
    """Staging can take minutes. With this, a run that is killed during it can be resumed like any other."""
    paths = _local_paths(settings)
    given = {name: paths.get(name, value) for name, value in settings.given().items()}
    update_manifest(folder, job=job_of(settings).name, requested={"settings": given, "launch": launch.model_dump()})


def stage(settings: JobSettings, launch: Launch, folder: Path, *, offline: bool = False) -> Estimate:
    """Check the job, prepare its inputs, and write its settings and estimate. `offline` makes no call to AWS."""
    job, spec, given = job_of(settings), find_device(settings.device), sorted(settings.model_fields_set)
    check_launch(job, spec, launch)
    spec.check(shots=settings.shots, noise=settings.noise)
    local, remote = _local_paths(settings), s3_uris(settings.paths())
    for name, path in local.items():
        if not path.exists():
            raise InputError(f"--{name.replace('_', '-')} {path} does not exist.")
    remote_bytes = 0
    if not offline and (remote or spec.billed):
        from qharbor.launch.account import Account
        from qharbor.launch.storage import cached_copy, size_of

        account = Account.for_launch(launch, spec)
        spec = account.live_device(spec)
        local |= {name: cached_copy(uri, account.region) for name, uri in remote.items()}
        remote_bytes = size_of(local[name] for name in remote)
    prepared = settings.model_copy(update=local).prepared(folder / INPUTS)
    if offline and remote:
        warn("A dry run reads no data from S3, so it leaves out the job's own work. `qharbor estimate` counts that.")
    work = Work() if offline and remote else job.load("work:work")(prepared)
    estimate = estimate_work(work, spec, launch, job)
    if launch.on == "local" and not offline:
        work.check_memory(spec)

    paths = {name: _portable(path, folder) for name, path in prepared.paths().items()}
    if launch.on != "local":  # What needed no preparing reaches the job straight from S3.
        paths |= {name: uri for name, uri in remote.items() if offline or prepared.paths().get(name) == local[name]}
    write_json(folder / SETTINGS, prepared.model_dump(mode="json") | paths)
    staged = {"estimate": asdict(estimate), "launch": launch.model_dump(), "input_bytes": remote_bytes}
    update_manifest(folder, job=job.name, given=given, **staged)
    return estimate


def _portable(path: Path, folder: Path) -> str:
    """A path inside the run folder is kept relative, so that the folder can be moved."""
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)


def check_launch(job: Job, spec: DeviceSpec, launch: Launch) -> None:
    if launch.on == "sagemaker" and spec.billed:
        raise InputError(f"SageMaker runs embedded simulators only. Use --on braket for {spec.name}.")
    if launch.on != "sagemaker" and (launch.spot or launch.instances > 1):
        raise InputError("--spot and --instances need --on sagemaker.")
    if launch.instances > 1 and job.name != "swav":
        raise InputError(f"Only swav trains on several instances. Drop --instances for {job.name}.")
    if launch.reservation and spec.kind != "qpu":
        raise InputError("A reservation is for a QPU. Name it with --device.")
