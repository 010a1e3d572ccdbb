"""From a staged run folder to a job in the cloud: its request, its files in S3, and the call that creates it."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from qharbor.catalog import find_job
from qharbor.devices.aws import error_code, upload_file
from qharbor.devices.specs import find_device
from qharbor.errors import InputError, JobError, QharborError, QuotaError
from qharbor.files import write_json
from qharbor.launch.account import Account, region_for
from qharbor.launch.bundle import BUNDLE, write_bundle
from qharbor.launch.options import Launch
from qharbor.launch.order import Order
from qharbor.launch.services import service
from qharbor.launch.spending import Estimate, authorise, place
from qharbor.launch.staging import claim, stage, unique_name
from qharbor.launch.storage import channel_uri, size_of, upload
from qharbor.runs.console import warn
from qharbor.runs.contract import SETTINGS_CHANNEL
from qharbor.runs.folder import CHECKPOINTS, LEDGER, MANIFEST, SETTINGS, RunFolder, update_manifest
from qharbor.runs.ledger import read_ledger
from qharbor.runs.settings import JobSettings, build, s3_uri

NO_ACCOUNT = "000000000000"


def draw_up(
    folder: RunFolder, launch: Launch, *, offline: bool = False, name: str | None = None
) -> tuple[Order, dict[str, Path]]:
    """The order for a folder's job, and the channels that are still to be uploaded."""
    job, spec = find_job(folder.job), find_device(folder.settings["device"])
    account = Account(launch, region_for(launch, spec))
    order = Order(
        job,
        name or unique_name(job.name),
        folder.settings,
        place(Estimate(**folder.manifest["estimate"]), launch, job),
        launch,
        account.region,
        account.bucket,
        account.role,
        spent=read_ledger(folder.path / CHECKPOINTS / LEDGER).cost,
    )
    channels, uploads = {SETTINGS_CHANNEL: order.input_uri(SETTINGS_CHANNEL)}, {}
    earlier = (folder.manifest.get("cloud") or {}).get("channels", {})
    for field in job.settings.path_fields():
        if not (text := folder.settings.get(field)):
            continue
        if field in earlier:
            channels[field] = earlier[field]
        elif uri := s3_uri(Path(text)):
            channels[field] = channel_uri(uri, None if offline else account.region)
        else:
            channels[field], uploads[field] = order.input_uri(field), folder.path / text
    size = size_of(uploads.values()) + folder.manifest.get("input_bytes", 0)
    return replace(order, channels=channels, input_bytes=size), uploads


def dry_run(settings: JobSettings, **options: Any) -> dict[str, Any]:
    """The validated request that `run` would send, as boto3 takes it. Needs no credentials and no cap."""
    launch = build(Launch, {"on": "braket"} | options)
    if launch.on == "local":
        raise InputError("--dry-run shows a cloud job's request. Use --on braket, or `qharbor estimate`.")
    if not (launch.bucket and launch.role):
        warn(f"At launch, the stack's outputs replace the bucket or role that is shown with the account {NO_ACCOUNT}.")
    stand_ins = {
        "bucket": launch.bucket or f"amazon-braket-qharbor-{NO_ACCOUNT}",
        "role": launch.role or f"arn:aws:iam::{NO_ACCOUNT}:role/service-role/AmazonBraketJobsExecutionRole",
    }
    with tempfile.TemporaryDirectory() as scratch, claim(Path(scratch)) as folder:
        estimate = stage(settings, launch, folder, offline=True)
        authorise([estimate], estimate.ceiling if launch.max_cost is None else launch.max_cost)
        order, _ = draw_up(RunFolder(folder), launch.model_copy(update=stand_ins), offline=True)
    request = service(launch.on).build_request(order)
    service(launch.on).check(request)
    return request


def write_settings_channel(folder: RunFolder, channel: Path) -> None:
    """The settings, and what another machine needs to resume the run."""
    write_json(channel / SETTINGS, folder.settings)
    write_json(
        channel / MANIFEST, {key: folder.manifest[key] for key in ("format", "job", "given", "estimate", "launch")}
    )


def upload_job(folder: RunFolder, launch: Launch, name: str | None = None) -> None:
    """Upload all that the job reads, and save its request, client token included, in the run folder."""
    order, uploads = draw_up(folder, launch, name=name)
    request = service(launch.on).build_request(order)
    service(launch.on).check(request)
    update_manifest(folder.path, launch=launch.model_dump(), input_bytes=order.input_bytes)
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        write_settings_channel(folder, scratch / SETTINGS_CHANNEL)
        upload_file(write_bundle(order.job, scratch / BUNDLE, on=launch.on), order.bundle_uri, order.region)
        for channel, path in {SETTINGS_CHANNEL: scratch / SETTINGS_CHANNEL, **uploads}.items():
            upload(path, order.input_uri(channel), order.region)
    if (folder.path / CHECKPOINTS).exists():
        upload(folder.path / CHECKPOINTS, order.checkpoint_uri, order.region)
    cloud = {"service": launch.on, "region": order.region, "name": order.name, "channels": order.channels}
    update_manifest(folder.path, cloud=cloud | {"request": request, "arn": None})


def create_job(folder: RunFolder) -> None:
    """Send the saved request. However often this is called, there is at most one job."""
    cloud = folder.manifest["cloud"]
    jobs, region = service(cloud["service"]), cloud["region"]
    unsure = f"The job may exist, and be billing. `qharbor resume {folder.path}` finds it or creates it."
    try:
        arn: str | None = jobs.create(cloud["request"], region)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(unsure) from None
    except QharborError as error:
        # An earlier try may have gone through, with only its reply lost.
        refused = isinstance(error, InputError | QuotaError)
        arn = jobs.find(cloud["name"], region) if error_code(error) and not isinstance(error, InputError) else None
        if arn is None and refused:
            update_manifest(folder.path, cloud=cloud | {"refused": True})
            raise
        if arn is None:
            raise JobError(f"{error} {unsure}") from error
    update_manifest(folder.path, cloud=cloud | {"arn": arn, "refused": False})
    warn(f"Created {arn}")
