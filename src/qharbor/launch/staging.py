"""A new run folder, with all that a launcher needs to start its job or to start it again."""

import tempfile
from pathlib import Path

from qharbor.aws.addresses import s3_uri, s3_uris
from qharbor.devices.catalogue import DeviceSpec, find_device
from qharbor.devices.work import Work
from qharbor.errors import InputError
from qharbor.files import expanded, size_of, write_json
from qharbor.launch.budget import estimate_work, with_machine
from qharbor.launch.options import LaunchOptions
from qharbor.notices import notices_to, notify
from qharbor.results import SETTINGS
from qharbor.runtime.environment import LaunchParameters
from qharbor.runtime.estimates import Estimate
from qharbor.runtime.folder import INPUTS, RunFolder
from qharbor.runtime.job import Job
from qharbor.runtime.manifest import Manifest, Request
from qharbor.runtime.registry import job_of
from qharbor.runtime.settings import JobSettings


def stage(settings: JobSettings, launch: LaunchOptions, path: Path, *, offline: bool = False) -> Estimate:
    """Check the job, prepare its inputs, and write its settings and estimate. `offline` makes no call to AWS."""
    job = job_of(settings)
    spec = find_device(settings.device)
    check_launch(job, spec, launch)
    spec.check(shots=settings.shots, noise=settings.noise)
    local = _local_inputs(settings)
    remote = s3_uris(settings.paths())
    request = Request(settings.model_dump(mode="json", include=settings.model_fields_set) | local, launch.model_dump())
    folder = RunFolder.create(path, Manifest(job.name, requested=request))

    copies: dict[str, Path] = {}
    if not offline and (remote or spec.billed):
        spec, copies = _from_aws(launch, spec, remote)
    prepared = job.prepare(settings.model_copy(update=local | copies), folder.path / INPUTS)
    if offline and remote:
        notify("A dry run reads no data from S3, so it leaves out the job's own work. `qharbor estimate` counts that.")
        work = Work()
    else:
        work = job.estimate(prepared)
    estimate = with_machine(estimate_work(work, spec), launch, job)
    if launch.on == "local" and not offline:
        work.check_memory(spec)

    inputs = prepared.paths()
    stored = {name: _portable(place, folder.path) for name, place in inputs.items()}
    if launch.on != "local":  # What needed no preparing reaches the job straight from S3.
        stored |= {name: uri for name, uri in remote.items() if offline or inputs.get(name) == copies[name]}
    write_json(folder.path / SETTINGS, prepared.model_dump(mode="json") | stored)
    staged = folder.manifest.after_staging(
        given=sorted(settings.model_fields_set),
        estimate=estimate,
        launch=launch.model_dump(),
        input_bytes=size_of(copies.values()),
        inner_jobs=[] if offline and remote else sorted(set(job.inner_jobs(prepared))),
    )
    folder.save(staged)
    return estimate


def fingerprint_inputs(settings: JobSettings, launch: LaunchOptions) -> str:
    """A digest of the data and the circuit that a run with these settings would read now."""
    job = job_of(settings)
    inputs = _local_inputs(settings)
    if remote := s3_uris(settings.paths()):
        inputs |= _from_aws(launch, find_device(settings.device), remote)[1]
    with tempfile.TemporaryDirectory() as scratch, notices_to(lambda _: None):  # Staging has given its notices.
        return job.fingerprint(job.prepare(settings.model_copy(update=inputs), Path(scratch)))


def check_launch(job: Job, spec: DeviceSpec, launch: LaunchOptions) -> None:
    if taken := job.settings.model_fields.keys() & {*LaunchOptions.model_fields, *LaunchParameters.model_fields}:
        raise InputError(
            f"The job {job.name} has a setting {min(taken)!r}, which is a launch option's name. Rename it."
        )
    if launch.on == "sagemaker" and spec.billed:
        raise InputError(f"SageMaker runs embedded simulators only. Use `on='braket'` for {spec.name}.")
    if launch.on != "sagemaker" and (launch.spot or launch.instances > 1):
        raise InputError("`spot` and `instances` need `on='sagemaker'`.")
    if launch.instances > 1 and not job.distributed:
        raise InputError(f"{job.name} runs on one machine. Drop `instances`.")
    if launch.reservation and spec.kind != "qpu":
        raise InputError("A reservation is for a QPU. Name it with `device`.")


def _local_inputs(settings: JobSettings) -> dict[str, Path]:
    """The absolute paths of the inputs that are on this machine."""
    inputs = {name: expanded(path).absolute() for name, path in settings.paths().items() if not s3_uri(path)}
    for name, path in inputs.items():
        if not path.exists():
            raise InputError(f"`{name}={str(path)!r}` does not exist.")
    return inputs


def _from_aws(launch: LaunchOptions, spec: DeviceSpec, remote: dict[str, str]) -> tuple[DeviceSpec, dict[str, Path]]:
    """The device as it is now, and copies of the inputs that are in S3."""
    from qharbor.aws.s3 import cached_copy
    from qharbor.launch.cloud.account import Account

    account = Account.for_launch(launch, spec)
    return account.live_device(spec), {name: cached_copy(uri, account.region) for name, uri in remote.items()}


def _portable(path: Path, folder: Path) -> str:
    """A path inside the run folder is kept relative, so that the folder can be moved."""
    return path.relative_to(folder).as_posix() if path.is_relative_to(folder) else str(path)
