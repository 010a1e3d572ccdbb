"""Starting, estimating, opening and resuming runs."""

import atexit
import shutil
import tempfile
from pathlib import Path
from typing import Any

from qharbor.errors import InputError
from qharbor.launch.handle import ACTIVE, RunHandle
from qharbor.launch.local import LocalRun, start_local
from qharbor.launch.options import Launch
from qharbor.launch.spending import Confirm, authorise
from qharbor.launch.staging import claim, job_of, stage, unique_name
from qharbor.runs.console import warn
from qharbor.runs.contract import is_follower
from qharbor.runs.folder import REPORT, RunFolder, locked, update_manifest
from qharbor.runs.settings import JobSettings, build


def run(
    settings: JobSettings, *, out: Path | str | None = None, confirm: Confirm | None = None, **options: Any
) -> RunHandle:
    """Start a job and give its handle at once. `options` are those of `Launch`: `on`, `max_cost`, `bucket`...

    >>> qharbor.run(qharbor.QuGAN(preset="paper-66", epochs=200), on="local").result()
    """
    launch = build(Launch, options)
    path = _scratch() if is_follower() else Path(out or Path("runs", unique_name(job_of(settings).name)))
    with claim(path.expanduser()) as folder:
        cap = authorise([stage(settings, launch, folder)], launch.max_cost, confirm)
        launch = launch.model_copy(update={"max_cost": cap})
        if launch.on == "local":
            return _begin_here(RunFolder(folder), launch)
        from qharbor.launch.request import upload_job

        upload_job(RunFolder(folder), launch)
        try:
            return _send(RunFolder(folder))
        except BaseException as error:
            if RunFolder(folder).manifest["cloud"].get("refused"):
                raise
            unsure = error
    # A job may exist, so the folder stays: it holds the client token.
    raise unsure


def _begin_here(folder: RunFolder, launch: Launch, threads: int | None = None) -> RunHandle:
    update_manifest(folder.path, launch=launch.model_dump(), cloud=None)
    return start_local(folder, launch, threads)


def _send(folder: RunFolder) -> RunHandle:
    from qharbor.launch.cloud import CloudRun
    from qharbor.launch.request import create_job

    create_job(folder)
    return CloudRun(folder)


def estimate(settings: JobSettings, **options: Any) -> dict[str, Any]:
    """What a job would take: `seconds`, `circuits`, `tasks`, `shots` and `cost`. Makes no call to AWS."""
    with tempfile.TemporaryDirectory() as scratch, claim(Path(scratch)) as folder:
        return stage(settings, build(Launch, options), folder, offline=True).as_dict()


def open_run(run: Path | str | RunHandle, *, out: Path | str | None = None) -> RunHandle:
    """The handle on a run folder, or on a cloud job by its ARN, whose files then go to `out` or under `runs/`."""
    if str(run).startswith("arn:"):
        from qharbor.launch.cloud import adopt

        return adopt(str(run), Path(out) if out else None)
    folder = RunFolder(Path(run).expanduser())
    if folder.manifest.get("cloud"):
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
    if not isinstance(handle, LocalRun) and handle.status() in ACTIVE:
        warn(f"{handle.path.name} is still {handle.status()}.")
        return handle
    with locked(handle.path):
        folder = RunFolder(handle.path)
        if folder.status == "completed":
            warn(f"{handle.path} is already complete.")
            if not (handle.path / REPORT).exists():
                from qharbor.report.html import write_report

                write_report(folder)
            return handle
        if "launch" not in folder.manifest:
            raise InputError(f"{handle.path} was not launched by qharbor, so it cannot be resumed from here.")
        earlier, cloud = folder.manifest["launch"], folder.manifest.get("cloud")
        launch = build(Launch, earlier | {"time_limit": None} | options)
        if cloud and not cloud["arn"] and (not cloud.get("refused") or launch.model_dump() == earlier):
            return _send(folder)
        if launch.on != "local":
            if not launch.max_cost:
                raise InputError("A cloud job costs money, so it needs a cap: --max-cost, or max_cost in Python.")
            from qharbor.launch.request import upload_job

            upload_job(folder, launch)
            return _send(folder)
    return _begin_here(folder, launch, threads)


def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="qharbor-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
