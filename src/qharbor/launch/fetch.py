"""Brings an ended cloud job's files into its run folder, which then looks like that of a local run."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from qharbor.files import PARTIAL, read_json, write_text
from qharbor.launch.services import JobState
from qharbor.launch.storage import download, objects
from qharbor.report.html import write_report
from qharbor.runs.console import metrics_in
from qharbor.runs.folder import (
    CHECKPOINTS,
    LEDGER,
    LOCK,
    LOG,
    MANIFEST,
    RESULTS,
    RunFolder,
    locked,
    update_manifest,
    write_metrics,
    write_results,
)
from qharbor.runs.ledger import Ledger, Usage


def fetch(folder: RunFolder, job: JobState, log: list[str]) -> None:
    """Safe to repeat, and to interrupt: the manifest says `fetched` only at the end."""
    with locked(folder.path, wait=120), tempfile.TemporaryDirectory(dir=folder.path, prefix=PARTIAL) as name:
        cloud, scratch = folder.manifest["cloud"], Path(name)
        if cloud.get("fetched"):
            return
        new = scratch / "run"
        _download(job, cloud["region"], scratch, new)
        ledger = Ledger(new / CHECKPOINTS / LEDGER)
        if job.started and job.ended:
            ledger.record(Usage(cost=job.hourly * (job.ended - job.started).total_seconds() / 3600))
        manifest = RunFolder(new).manifest if (new / MANIFEST).exists() else {}
        result = read_json(new / RESULTS)["dataDictionary"] if (new / RESULTS).exists() else None
        if job.state == "failed" and result is None:
            reason = f"{job.detail} {' '.join(log[-2:])}".strip()
            result = {"status": "failed", "reason": reason, "seconds": 0.0, **vars(ledger.total)}
            write_metrics(new, metrics_in(log))
        # A stopped run keeps its usable files when the attempt to continue it gives none.
        replaces = result is not None and not (result["status"] == "failed" and folder.status == "stopped")
        for file in [file for file in (new if replaces else new / CHECKPOINTS).rglob("*") if file.is_file()]:
            if file.relative_to(new) not in map(Path, (MANIFEST, RESULTS, LOCK)):
                target = folder.path / file.relative_to(new)
                target.parent.mkdir(parents=True, exist_ok=True)
                file.replace(target)
        text = "".join(f"{line}\n" for line in log)
        write_text(folder.path / LOG, folder.log().removesuffix(text) + text)
        update_manifest(folder.path, **manifest)
        if result and replaces:
            write_results(folder.path, result | {"run_dir": folder.path, "cost": round(ledger.total.cost, 6)})
            write_report(RunFolder(folder.path))
        update_manifest(folder.path, cloud=cloud | {"fetched": True, "state": job.state, "detail": job.detail})


def _download(job: JobState, region: str, scratch: Path, new: Path) -> None:
    (new / CHECKPOINTS).mkdir(parents=True)
    if archive := _download_one(job.archive, scratch, region):
        with tarfile.open(archive) as members:
            members.extractall(new, filter="data")
    if job.checkpoints:
        prefix = job.checkpoints.rstrip("/") + "/"
        download(prefix, [name for name in objects(prefix, region) if PARTIAL not in name], new / CHECKPOINTS, region)
    # The job copies its ledger out before each purchase; the copy among the checkpoints can lag behind.
    if ledger := _download_one(job.hyperparameters.get("ledger_uri"), scratch, region):
        shutil.move(ledger, new / CHECKPOINTS / LEDGER)


def _download_one(uri: str | None, folder: Path, region: str) -> Path | None:
    if not uri or "" not in objects(uri, region):
        return None
    prefix, _, name = uri.rpartition("/")
    download(f"{prefix}/", [name], folder, region)
    return folder / name
