"""Starting, estimating, opening and resuming runs."""

import atexit
import shutil
import tempfile
from pathlib import Path
from typing import Any

from qharbor.catalog import find_job
from qharbor.devices.specs import find_device
from qharbor.errors import InputError
from qharbor.files import expanded
from qharbor.launch.handle import RunHandle
from qharbor.launch.local import LocalRun, start_local
from qharbor.launch.options import Launch
from qharbor.launch.spending import Confirm, Estimate, authorise, place
from qharbor.launch.staging import check_launch, claim, job_of, note_request, stage, unique_name
from qharbor.runs.console import warn
from qharbor.runs.contract import is_follower
from qharbor.runs.folder import REPORT, RunFolder, locked, update_manifest
from qharbor.runs.settings import JobSettings, build, s3_uris


def run(
    settings: JobSettings, *, out: Path | str | None = None, confirm: Confirm | None = None, **options: Any
) -> RunHandle:
    """Start a job and give its handle at once. `options` are those of `Launch`: `on`, `max_cost`, `bucket`...

    >>> qharbor.run(qharbor.QuGAN(preset="paper-66", epochs=200), on="local").result()
    """
    launch = build(Launch, options)
    name = unique_name(job_of(settings).name)
    path = _scratch() if is_follower() else Path(out or Path("runs", name))
    with claim(expanded(path)) as folder, locked(folder):
        note_request(settings, launch, folder)
        launch = _staged(settings, launch, folder, confirm)
        if launch.on == "local":
            return _begin_here(RunFolder(folder), launch)
        from qharbor.launch.request import upload_job

        upload_job(RunFolder(folder), launch, name)
        try:
            return _send(RunFolder(folder))
        except BaseException as error:
            if RunFolder(folder).manifest["cloud"].get("refused"):
                raise
            unsure = error
    # A job may exist, so the folder stays: it holds the client token.
    raise unsure


def _staged(settings: JobSettings, launch: Launch, folder: Path, confirm: Confirm | None = None) -> Launch:
    """Stage the job, and give `launch` with the cap that is authorised for it."""
    cap = authorise([stage(settings, launch, folder)], launch.max_cost, confirm)
    launch = launch.model_copy(update={"max_cost": cap})
    update_manifest(folder, launch=launch.model_dump(), requested=None)
    return launch


def _begin_here(folder: RunFolder, launch: Launch, threads: int | None = None) -> RunHandle:
    update_manifest(folder.path, launch=launch.model_dump(), cloud=None)
    return start_local(folder, launch, threads)


def _send(folder: RunFolder) -> RunHandle:
    from qharbor.launch.cloud import CloudRun
    from qharbor.launch.request import create_job

    create_job(folder)
    return CloudRun(folder)


def estimate(settings: JobSettings, **options: Any) -> dict[str, Any]:
    """What a job would take: `seconds`, `circuits`, `tasks`, `shots` and `cost`.

    Calls AWS only for data in S3, or for a QPU that the built-in list lacks.
    """
    offline = not s3_uris(settings.paths()) and find_device(settings.device).shot_price is not None
    with tempfile.TemporaryDirectory() as scratch, claim(Path(scratch)) as folder:
        return stage(settings, build(Launch, options), folder, offline=offline).as_dict()


def open_run(run: Path | str | RunHandle, *, out: Path | str | None = None) -> RunHandle:
    """The handle on a run folder, or on a cloud job by its ARN, whose files then go to `out` or under `runs/`."""
    if str(run).startswith("arn:"):
        from qharbor.launch.cloud import adopt

        return adopt(str(run), Path(out) if out else None)
    folder = RunFolder(expanded(run))
    cloud = folder.manifest.get("cloud") or {}
    if out and not cloud.get("arn"):
        raise InputError(f"--out is for a cloud job's files, and {folder.path} has no cloud job. Drop it.")
    if out:
        return open_run(cloud["arn"], out=out)
    if cloud:
        from qharbor.launch.cloud import CloudRun

        return CloudRun(folder)
    return LocalRun(folder)


def resume(run: Path | str | RunHandle, *, threads: int | None = None, **options: Any) -> RunHandle:
    """Continue a killed, stopped or failed run from its last checkpoint, as it was launched unless `options` differ.

    `max_cost` covers the whole run, with what it has already spent.
    """
    if is_follower():
        run = shutil.copytree(run, _scratch(), dirs_exist_ok=True)
    handle = open_run(run)
    if not isinstance(handle, LocalRun):
        handle.status()  # Finds the job if its reply was lost, and fetches it if it has ended.
    with locked(handle.path):
        folder = RunFolder(handle.path)
        cloud = folder.manifest.get("cloud")
        if cloud and cloud["arn"] and not cloud.get("fetched"):
            warn(f"{handle.path.name} is still queued or running.")
            return open_run(handle.path)
        if folder.status == "completed":
            warn(f"{handle.path} is already complete.")
            if not (handle.path / REPORT).exists():
                from qharbor.report.html import write_report

                write_report(folder)
            return handle
        if requested := folder.manifest.get("requested"):
            settings = build(find_job(folder.job).settings, requested["settings"])
            _staged(settings, build(Launch, requested["launch"] | options), folder.path)
        return _begin_again(folder, options, threads)


def _begin_again(folder: RunFolder, options: dict[str, Any], threads: int | None) -> RunHandle:
    if "launch" not in folder.manifest:
        raise InputError(f"{folder.path} was not launched by qharbor, so it cannot be resumed from here.")
    earlier, cloud, job = folder.manifest["launch"], folder.manifest.get("cloud"), find_job(folder.job)
    launch = build(Launch, earlier | {"time_limit": None} | options)
    check_launch(job, find_device(folder.settings["device"]), launch)
    if cloud and not cloud["arn"]:
        if all(getattr(launch, name) == earlier.get(name) for name in options):
            return _send(folder)
        if not cloud.get("refused"):
            raise InputError(f"The job of {folder.path} may exist already. Resume it with no other options first.")
    if launch.on == "local":
        return _begin_here(folder, launch, threads)
    from qharbor.launch.request import upload_job

    authorise([place(Estimate(**folder.manifest["estimate"]), launch, job)], launch.max_cost or None)
    upload_job(folder, launch)
    return _send(folder)


def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="qharbor-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
