"""Brings an ended cloud job's files into its run folder, which then looks like that of a local run."""

import shutil
import tarfile
import tempfile
from dataclasses import asdict
from pathlib import Path

from qharbor.aws import s3
from qharbor.devices.ledger import Ledger, Usage
from qharbor.files import PARTIAL, write_text
from qharbor.launch.cloud.services import JobDescription
from qharbor.results import MANIFEST, RESULTS, read_result, write_result
from qharbor.runtime.folder import CHECKPOINTS, LEDGER, LOCK, LOG, RunFolder, locked, write_metrics
from qharbor.runtime.log import metrics_in
from qharbor.runtime.pages.html import write_report


def fetch(folder: RunFolder, job: JobDescription, log: list[str]) -> None:
    """Safe to repeat, and to interrupt: the manifest says `fetched` only at the end."""
    with locked(folder.path, wait_seconds=120), tempfile.TemporaryDirectory(dir=folder.path, prefix=PARTIAL) as scratch:
        cloud = folder.manifest.cloud_job
        if cloud.fetched:
            return
        remote = _download(job, cloud.region, Path(scratch))
        usage = _add_instance_cost(job, remote)
        result = read_result(remote)
        if job.state == "failed" and result is None:
            reason = f"{job.detail} {' '.join(log[-2:])}".strip()
            result = {"status": "failed", "reason": reason, "seconds": 0.0, **asdict(usage)}
            write_metrics(remote, metrics_in(log))
        # A stopped run keeps its usable files when the attempt to continue it gives none.
        if result and result["status"] == "failed" and folder.status == "stopped":
            result = None

        _move_files(remote, folder.path, only=None if result else CHECKPOINTS)
        log_text = "".join(f"{line}\n" for line in log)
        write_text(folder.path / LOG, folder.log().removesuffix(log_text) + log_text)
        if (remote / MANIFEST).exists():
            folder.save(folder.manifest.after_download(RunFolder(remote).manifest))
        if result:
            write_result(folder.path, result | {"run_dir": folder.path, "cost": round(usage.cost, 6)})
            write_report(RunFolder(folder.path))
        folder.save(folder.manifest.after_fetch(job.state, job.detail))


def _download(job: JobDescription, region: str, scratch: Path) -> Path:
    """The job's own run folder, under `scratch`."""
    remote = scratch / "run"
    (remote / CHECKPOINTS).mkdir(parents=True)
    if archive := _download_if_there(job.archive, scratch, region):
        with tarfile.open(archive) as members:
            members.extractall(remote, filter="data")
    if job.checkpoints:
        prefix = job.checkpoints.rstrip("/") + "/"
        whole_files = [name for name in s3.objects(prefix, region) if PARTIAL not in name]
        s3.download(prefix, whole_files, remote / CHECKPOINTS, region)
    # The job copies its ledger out before each purchase; the copy among the checkpoints can lag behind.
    if ledger := _download_if_there(job.hyperparameters.get("ledger_uri"), scratch, region):
        shutil.move(ledger, remote / CHECKPOINTS / LEDGER)
    return remote


def _download_if_there(uri: str | None, folder: Path, region: str) -> Path | None:
    if not uri or not s3.exists(uri, region):
        return None
    prefix, _, name = uri.rpartition("/")
    s3.download(f"{prefix}/", [name], folder, region)
    return folder / name


def _add_instance_cost(job: JobDescription, remote: Path) -> Usage:
    """Gives all that the run has been billed."""
    ledger = Ledger(remote / CHECKPOINTS / LEDGER)
    if job.started and job.ended:
        ledger.record(Usage(cost=job.hourly * (job.ended - job.started).total_seconds() / 3600))
    return ledger.total


def _move_files(remote: Path, folder: Path, *, only: str | None) -> None:
    """All files, or `only` one folder's, apart from those that are merged and not replaced."""
    for file in [file for file in (remote / (only or "")).rglob("*") if file.is_file()]:
        name = file.relative_to(remote)
        if name.as_posix() not in (MANIFEST, RESULTS, LOCK):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.replace(folder / name)
