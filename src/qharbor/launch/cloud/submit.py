"""From a staged run folder to a job in the cloud: its request, its files in S3, and the call that creates it."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from qharbor.aws.addresses import s3_uri
from qharbor.aws.errors import error_code
from qharbor.aws.s3 import channel_uri, upload, upload_file
from qharbor.devices.catalogue import find_device
from qharbor.devices.ledger import read_ledger
from qharbor.errors import InputError, JobError, QharborError, QuotaError
from qharbor.files import size_of, write_json
from qharbor.launch.budget import with_machine
from qharbor.launch.cloud.account import Account
from qharbor.launch.cloud.bundle import BUNDLE, write_bundle
from qharbor.launch.cloud.job_spec import JobSpec
from qharbor.launch.cloud.services import service
from qharbor.launch.naming import unique_name
from qharbor.launch.options import LaunchOptions
from qharbor.notices import notify
from qharbor.results import SETTINGS
from qharbor.runtime.environment import SETTINGS_CHANNEL
from qharbor.runtime.folder import CHECKPOINTS, LEDGER, RunFolder
from qharbor.runtime.manifest import CloudJob
from qharbor.runtime.registry import find_job

NO_ACCOUNT = "000000000000"


def specify_job(
    folder: RunFolder, launch: LaunchOptions, *, offline: bool = False, name: str | None = None
) -> tuple[JobSpec, dict[str, Path]]:
    """The specification of a staged folder's job, and the channels that are still to be uploaded."""
    job = find_job(folder.job)
    manifest = folder.manifest
    assert manifest.estimate is not None
    account = Account.for_launch(launch, find_device(folder.settings["device"]))
    spec = JobSpec(
        job=job,
        name=name or unique_name(job.name),
        settings=folder.settings,
        estimate=with_machine(manifest.estimate, launch, job),
        launch=launch,
        region=account.region,
        bucket=account.bucket,
        role=account.role,
        spent=read_ledger(folder.path / CHECKPOINTS / LEDGER).cost,
    )
    channels = {SETTINGS_CHANNEL: spec.input_uri(SETTINGS_CHANNEL)}
    uploads = {}
    already_uploaded = manifest.cloud.channels if manifest.cloud else {}
    for field in filter(folder.settings.get, job.settings.path_fields()):
        path = Path(folder.settings[field])
        if field in already_uploaded:
            channels[field] = already_uploaded[field]
        elif uri := s3_uri(path):
            channels[field] = channel_uri(uri, None if offline else account.region)
        else:
            channels[field] = spec.input_uri(field)
            uploads[field] = folder.path / path
    return replace(spec, channels=channels, input_bytes=size_of(uploads.values()) + manifest.input_bytes), uploads


def checked_request(spec: JobSpec) -> dict[str, Any]:
    request = service(spec.launch.on).build_request(spec)
    service(spec.launch.on).check(request)
    return request


def offline_request(folder: RunFolder, launch: LaunchOptions) -> dict[str, Any]:
    """The request, with placeholders for what only the account could say."""
    if not (launch.bucket and launch.role):
        notify(
            f"At launch, the stack's outputs replace the bucket or role that is shown with the account {NO_ACCOUNT}."
        )
    placeholders = {
        "bucket": launch.bucket or f"amazon-braket-qharbor-{NO_ACCOUNT}",
        "role": launch.role or f"arn:aws:iam::{NO_ACCOUNT}:role/service-role/AmazonBraketJobsExecutionRole",
    }
    spec, _ = specify_job(folder, launch.model_copy(update=placeholders), offline=True)
    return checked_request(spec)


def write_settings_channel(folder: RunFolder, channel: Path) -> None:
    """The settings, and what another machine needs to resume the run."""
    write_json(channel / SETTINGS, folder.settings)
    RunFolder.create(channel, folder.manifest.for_another_machine())


def upload_job(folder: RunFolder, launch: LaunchOptions, name: str | None = None) -> None:
    """Upload all that the job reads, and save its request, client token included, in the run folder."""
    spec, uploads = specify_job(folder, launch, name=name)
    request = checked_request(spec)
    folder.save(folder.manifest.after_authorisation(launch.model_dump()))
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        write_settings_channel(folder, scratch / SETTINGS_CHANNEL)
        bundle = write_bundle(spec.job, scratch / BUNDLE, inner_jobs=folder.manifest.inner_jobs, on=launch.on)
        upload_file(bundle, spec.bundle_uri, spec.region)
        for channel, path in {SETTINGS_CHANNEL: scratch / SETTINGS_CHANNEL, **uploads}.items():
            upload(path, spec.input_uri(channel), spec.region)
    if (folder.path / CHECKPOINTS).exists():
        upload(folder.path / CHECKPOINTS, spec.checkpoint_uri, spec.region)
    cloud = CloudJob(launch.on, spec.region, spec.name, spec.channels, request)
    folder.save(folder.manifest.after_upload(cloud, spec.input_bytes))


def create_job(folder: RunFolder) -> None:
    """Send the saved request. However often this is called, there is at most one job."""
    cloud = folder.manifest.cloud_job
    jobs = service(cloud.service)
    unsure = f"The job may exist, and be billing. `qharbor resume {folder.path}` finds it or creates it."
    try:
        arn: str | None = jobs.create(dict(cloud.request or {}), cloud.region)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(unsure) from None
    except QharborError as error:
        # An earlier try may have gone through, with only its reply lost.
        may_be_a_repeat = error_code(error) and not isinstance(error, InputError)
        arn = jobs.find(cloud.name, cloud.region) if may_be_a_repeat else None
        if arn is None and isinstance(error, InputError | QuotaError):
            folder.save(folder.manifest.after_refusal())
            raise
        if arn is None:
            raise JobError(f"{error} {unsure}") from error
    folder.save(folder.manifest.after_creation(str(arn)))
    notify(f"Created {arn}")
