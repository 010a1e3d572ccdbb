"""What every entry script calls: open the run, call the job, write its results and its report."""

import os
import platform
import traceback
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from qharbor.catalog import Job, find_job
from qharbor.devices.device import open_device
from qharbor.errors import InputError, JobError, QharborError, Stopped
from qharbor.files import PARTIAL, write_json
from qharbor.report.html import write_report
from qharbor.runs.contract import SETTINGS_CHANNEL, Contract
from qharbor.runs.folder import (
    INPUTS,
    LEDGER,
    RESULTS,
    SETTINGS,
    RunFolder,
    locked,
    update_manifest,
    write_metrics,
    write_results,
)
from qharbor.runs.ledger import Ledger
from qharbor.runs.run import Run
from qharbor.runs.versions import check_requirements, installed_versions


def enter(name: str) -> None:
    """Run a job under the contract in the environment. A failure is raised, which is how Braket learns its reason."""
    job, contract = find_job(name), Contract.from_environment()
    terms = contract.terms
    with locked(contract.results):
        for left in (*contract.results.rglob(f"{PARTIAL}*"), *contract.checkpoints.glob(f"{PARTIAL}*")):
            if left.is_file():
                left.unlink()
        update_manifest(
            contract.results,
            job=job.name,
            name=contract.name,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            versions=installed_versions(),
            instance=terms.instance or f"{platform.node()}, {os.cpu_count()} cores",
        )
        ledger = Ledger(contract.checkpoints / LEDGER, cap=terms.max_cost, seconds=terms.max_seconds)
        if terms.ledger_uri:
            from qharbor.devices.aws import upload_file

            ledger.on_write = lambda path: upload_file(path, str(terms.ledger_uri))
        run = Run(contract.results, checkpoints=contract.checkpoints, ledger=ledger)
        try:
            outcome = _call(job, contract, run)
        except Exception as error:
            failure = _explain(error)
            # A stopped run keeps its usable result when the attempt to continue it fails.
            if not (run.dir / RESULTS).exists() or RunFolder(run.dir).status == "failed":
                _finish(run, {"status": "failed", "reason": str(failure)})
            raise failure from error
        _finish(run, {"status": "stopped", "reason": run.stopped} if run.stopped else {"status": "completed"}, outcome)


def _call(job: Job, contract: Contract, run: Run) -> dict[str, Any]:
    check_requirements()
    settings = contract.settings(job.settings)
    launched = contract.launched_values()
    if SETTINGS_CHANNEL not in contract.channels:
        settings = settings.prepared(run.dir / INPUTS)
    staged = {name: launched[name] for name in settings.paths() if name in launched}
    write_json(run.dir / SETTINGS, settings.model_dump(mode="json") | staged)
    update_manifest(run.dir, headline=settings.headline, curves=settings.curves)
    device = open_device(settings.device, noise=settings.noise, ledger=run.ledger)
    if device.spec.billed and "max_cost" not in contract.hyperparameters:
        raise InputError(f"{device.spec.name} costs money. Set the hyperparameter max_cost, in dollars.")
    _announce_compilation()
    try:
        return job.load("job:run")(settings, run, device)
    except Stopped as stop:
        run.stopped = str(stop)
        return {}


def _announce_compilation() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                Run.say("Compiling kernels for this processor. They are kept, so later runs skip this.")

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Announcer())


def _explain(error: Exception) -> Exception:
    if isinstance(error, QharborError):
        return error
    traceback.print_exception(error)
    if isinstance(error, MemoryError):
        return JobError("The machine ran out of memory. Make the job smaller, or use a larger machine.")
    return JobError(f"{type(error).__name__}: {error}")


def _finish(run: Run, status: dict[str, Any], outcome: dict[str, Any] | None = None) -> None:
    write_metrics(run.dir, run.metrics)
    run.page.save()
    usage = asdict(run.ledger.total) | {"cost": round(run.ledger.total.cost, 6)}
    write_results(run.dir, {"run_dir": run.dir, **status, "seconds": run.seconds, **usage, **(outcome or {})})
    write_report(RunFolder(run.dir))
