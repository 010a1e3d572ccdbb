"""Starting, estimating, opening and resuming runs."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Unpack

from qharbor.aws.addresses import s3_uris
from qharbor.devices.catalogue import find_device
from qharbor.errors import InputError
from qharbor.files import expanded
from qharbor.launch.budget import Confirm, authorise, with_machine
from qharbor.launch.handle import RunHandle
from qharbor.launch.local import LocalRun, start_local
from qharbor.launch.naming import claim_folder, unique_name
from qharbor.launch.options import LaunchArguments, LaunchOptions, takes_launch_options
from qharbor.launch.staging import check_launch, stage
from qharbor.notices import notify
from qharbor.runtime.folder import REPORT, RunFolder, in_use, locked
from qharbor.runtime.registry import find_job, is_follower, job_of
from qharbor.runtime.settings import JobSettings

Run = os.PathLike[str] | str
"""A run's folder, its handle, or the ARN of its cloud job."""


@takes_launch_options()
def run(
    settings: JobSettings,
    *,
    out: os.PathLike[str] | str | None = None,
    confirm: Confirm | None = None,
    **launch_options: Unpack[LaunchArguments],
) -> RunHandle:
    """Start a job, and give its handle at once.

    Args:
        settings: A job's settings, such as `qharbor.QuGAN()`.
        out: The run folder, which must be new or empty. Default: a new one under `runs/`.
        confirm: Without `max_cost`, a function that puts a question on spending to the user and gives their answer.
        {launch options}

    Example:
        >>> qharbor.run(qharbor.QuGAN(preset="paper-66", epochs=200)).result()["valid"]  # doctest: +SKIP
    """
    launch = LaunchOptions(**launch_options)
    job = job_of(settings)
    name = unique_name(job.name)
    path = _scratch_folder() if is_follower(job.name) else out or Path("runs", name)
    with claim_folder(expanded(path)) as claimed, locked(claimed):
        launch = _stage_and_authorise(settings, launch, claimed, confirm)
        folder = RunFolder(claimed)
        if launch.on == "local":
            return start_local(folder, launch)
        from qharbor.launch.cloud.submit import upload_job

        upload_job(folder, launch, name)
        try:
            return _create_cloud_job(folder)
        except BaseException as error:
            if folder.manifest.cloud_job.refused:
                raise
            unanswered = error
    # Raised outside the claim, so that the folder stays: a job may exist, and the folder holds its client token.
    raise unanswered


@takes_launch_options()
def estimate(settings: JobSettings, **launch_options: Unpack[LaunchArguments]) -> dict[str, Any]:
    """Count what a job would take. AWS is called only for data in S3, or for a QPU that the built-in list lacks.

    Args:
        settings: A job's settings.
        {launch options}

    Returns:
        The exact `circuits`, `tasks` and `shots`, the rough `seconds`, and the `cost` in US dollars with its parts.

    Example:
        >>> qharbor.estimate(qharbor.QuGAN(device="garnet"))["tasks"]
        22
    """
    job_of(settings)
    launch = LaunchOptions(**launch_options)
    offline = not s3_uris(settings.paths()) and find_device(settings.device).shot_price is not None
    with tempfile.TemporaryDirectory() as scratch, claim_folder(Path(scratch)) as folder:
        return stage(settings, launch, folder, offline=offline).as_dict()


@takes_launch_options(on="braket")
def dry_run(settings: JobSettings, **launch_options: Unpack[LaunchArguments]) -> dict[str, Any]:
    """Give the validated request that `run` would send, as boto3 takes it. This needs no credentials and no cap.

    Args:
        settings: A job's settings.
        {launch options}

    Example:
        >>> qharbor.dry_run(qharbor.QuGAN())["instanceConfig"]["instanceType"]
        'ml.m5.large'
    """
    from qharbor.launch.cloud.submit import offline_request

    launch_options.setdefault("on", "braket")
    launch = LaunchOptions(**launch_options)
    if launch.on == "local":
        raise InputError("A dry run shows a cloud job's request. Use `on='braket'`, or `qharbor estimate`.")
    with tempfile.TemporaryDirectory() as scratch, claim_folder(Path(scratch)) as folder:
        staged = stage(settings, launch, folder, offline=True)
        authorise([staged], staged.ceiling if launch.max_cost is None else launch.max_cost)
        return offline_request(RunFolder(folder), launch)


def open_run(run: Run, *, out: os.PathLike[str] | str | None = None) -> RunHandle:
    """Give the handle on a run, in any process and on any machine.

    Args:
        run: A run folder, a handle, or the ARN of a cloud job.
        out: A folder for a cloud job's files. Default: the run's own, or for an ARN a new one under `runs/`.

    Example:
        >>> qharbor.open_run("runs/routes").status()  # doctest: +SKIP
        'completed'
    """
    if isinstance(run, str) and run.startswith("arn:"):
        from qharbor.launch.cloud.handle import adopt

        return adopt(run, expanded(out) if out else None)
    folder = RunFolder(expanded(run))
    cloud = folder.manifest.cloud
    if out:
        if not (cloud and cloud.arn):
            raise InputError(f"`out` is for a cloud job's files, and {folder.path} has no cloud job. Drop it.")
        return open_run(cloud.arn, out=out)
    if cloud:
        from qharbor.launch.cloud.handle import CloudRun

        return CloudRun(folder)
    return LocalRun(folder)


@takes_launch_options()
def resume(run: Run, *, threads: int | None = None, **launch_options: Unpack[LaunchArguments]) -> RunHandle:
    """Continue a killed, stopped or failed run from its last checkpoint, and give its handle at once.

    A launch option that is not given stays as it was, except that the time limit is set anew. `max_cost` covers the
    whole run, with what it has already spent.

    Args:
        run: A run folder, a handle, or the ARN of a cloud job.
        threads: The threads of a local job. Default: one for each core.
        {launch options}

    Example:
        >>> qharbor.resume("runs/stopped", max_cost=20).wait()  # doctest: +SKIP
    """
    handle = open_run(run)
    follower = is_follower(handle.folder.job)
    if follower:
        handle = open_run(shutil.copytree(handle.path, _scratch_folder(), dirs_exist_ok=True))
    handle.fetch()
    with locked(handle.path):
        folder = RunFolder(handle.path)
        manifest = folder.manifest
        if folder.is_starting() and not follower:  # A follower's copy may name its leader's job.
            raise in_use(folder.path)
        if manifest.cloud and manifest.cloud.arn and not manifest.cloud.fetched:
            notify(f"{folder.path.name} is still queued or running.")
            return open_run(folder.path)
        if folder.status == "completed":
            notify(f"{folder.path} is already complete.")
            if not (folder.path / REPORT).exists():
                from qharbor.runtime.pages.html import write_report

                write_report(folder)
            return handle
        if request := manifest.requested:
            settings = find_job(folder.job).settings(**request.settings)
            _stage_and_authorise(settings, LaunchOptions(**{**request.launch, **launch_options}), folder.path)
        return _start_again(RunFolder(folder.path), dict(launch_options), threads)


def _stage_and_authorise(
    settings: JobSettings, launch: LaunchOptions, path: Path, confirm: Confirm | None = None
) -> LaunchOptions:
    """Gives `launch` with the cap that is authorised for it."""
    launch = launch.with_cap(authorise([stage(settings, launch, path)], launch.max_cost, confirm))
    folder = RunFolder(path)
    folder.save(folder.manifest.after_authorisation(launch.model_dump()))
    return launch


def _start_again(folder: RunFolder, changes: dict[str, Any], threads: int | None) -> RunHandle:
    manifest = folder.manifest
    if manifest.launch is None or manifest.estimate is None:
        raise InputError(f"{folder.path} was not launched by qharbor, so it cannot be resumed from here.")
    job = find_job(folder.job)
    launch = LaunchOptions(**{**manifest.launch, "time_limit": None, **changes})
    check_launch(job, find_device(folder.settings["device"]), launch)
    if manifest.cloud and not manifest.cloud.arn:
        if all(getattr(launch, name) == manifest.launch.get(name) for name in changes):
            return _create_cloud_job(folder)
        if manifest.cloud.may_exist_unseen:
            raise InputError(f"The job of {folder.path} may exist already. Resume it with no other options first.")
    if launch.on == "local":
        return start_local(folder, launch, threads)
    from qharbor.launch.cloud.submit import upload_job

    authorise([with_machine(manifest.estimate, launch, job)], launch.max_cost or None)
    upload_job(folder, launch)
    return _create_cloud_job(folder)


def _create_cloud_job(folder: RunFolder) -> RunHandle:
    from qharbor.launch.cloud.handle import CloudRun
    from qharbor.launch.cloud.submit import create_job

    create_job(folder)
    return CloudRun(folder)


def _scratch_folder() -> Path:
    """For a follower under torchrun, whose leader writes the run folder."""
    folder = tempfile.mkdtemp(prefix="qharbor-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
