"""What every entry script calls: open the run, call the job, write its results and its report."""

import os
import platform
import traceback
from collections.abc import Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from pkgutil import resolve_name
from typing import Any

from qharbor.devices.ledger import Ledger
from qharbor.devices.opening import open_device
from qharbor.errors import InputError, JobError, QharborError, Stopped
from qharbor.files import PARTIAL, write_json
from qharbor.notices import notices_to
from qharbor.results import MANIFEST, SETTINGS, write_result
from qharbor.runtime import torchrun
from qharbor.runtime.context import JobContext
from qharbor.runtime.environment import JobEnvironment
from qharbor.runtime.folder import INPUTS, LEDGER, USAGE_KEYS, RunFolder, locked, write_metrics
from qharbor.runtime.interrupts import interrupts_restored
from qharbor.runtime.job import Job
from qharbor.runtime.log import say
from qharbor.runtime.manifest import Manifest
from qharbor.runtime.pages.html import write_report
from qharbor.runtime.settings import JobSettings
from qharbor.runtime.versions import check_requirements, installed_versions


def enter(declaration: str) -> None:
    """Run the job that is declared at `module:name`. A failure is raised, which is how Braket learns its reason."""
    job: Job = resolve_name(declaration)
    environment = JobEnvironment.find(follower=torchrun.is_follower(distributed=job.distributed))
    with locked(environment.results), notices_to(say):
        _remove_partial_files(environment)
        _Attempt(job, environment).run()


class _Attempt:
    """One go at a run, from its latest checkpoint to a result."""

    def __init__(self, job: Job, environment: JobEnvironment) -> None:
        self.job = job
        self.environment = environment
        self.parameters = environment.parameters
        self.folder = self._open_folder()
        self.ledger = self._open_ledger()
        self.context: JobContext | None = None

    def run(self) -> None:
        try:
            with interrupts_restored():
                outcome = self._call_job()
        except Exception as error:
            failure = _explain(error)
            # A stopped run keeps its usable result when the attempt to continue it fails.
            if self.folder.status in ("unfinished", "failed"):
                self._finish({"status": "failed", "reason": str(failure)})
            raise failure from error
        if reason := self.context and self.context.stopped:
            self._finish({"status": "stopped", "reason": reason}, outcome)
            self._announce_stop(reason)
        else:
            self._finish({"status": "completed"}, outcome)

    def _open_folder(self) -> RunFolder:
        path, job = self.environment.results, self.job
        manifest = RunFolder(path).manifest if (path / MANIFEST).exists() else Manifest(job.name)
        entered = manifest.after_entry(
            name=self.environment.name,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            versions=installed_versions(),
            instance=self.parameters.instance or f"{platform.node()}, {os.cpu_count()} cores",
            headline=job.headline,
            curves=job.curves,
            publishes=job.publish is not None,
        )
        return RunFolder.create(path, entered)

    def _open_ledger(self) -> Ledger:
        path = self.environment.checkpoints / LEDGER
        ledger = Ledger(path, cap=self.parameters.max_cost, seconds=self.parameters.max_seconds)
        if uri := self.parameters.ledger_uri:
            from qharbor.aws.clients import home_region
            from qharbor.aws.s3 import upload_file

            ledger.on_write = lambda written: upload_file(written, uri, home_region())
        return ledger

    def _call_job(self) -> Mapping[str, Any]:
        check_requirements()
        settings = self._read_settings()
        device = open_device(settings.device, noise=settings.noise, ledger=self.ledger)
        if device.spec.billed and "max_cost" not in self.environment.hyperparameters:
            raise InputError(f"{device.spec.name} costs money. Set the hyperparameter max_cost, in dollars.")
        processes = torchrun.process_count() if self.job.distributed else 1
        self.context = JobContext(
            self.folder.path, device, checkpoints=self.environment.checkpoints, processes=processes
        )
        _announce_compilation()
        try:
            outcome = self.job.run(settings, self.context)
        except Stopped as stop:
            self.context.stopped = str(stop)
            return {}
        if not isinstance(outcome, Mapping):
            raise JobError(f"The job {self.job.name} must return its result as a dict, not {type(outcome).__name__}.")
        if taken := outcome.keys() & {"run_dir", "status", "reason", *USAGE_KEYS}:
            raise JobError(f"The job {self.job.name} returns {min(taken)!r}, a key of every result. Rename it.")
        return outcome

    def _read_settings(self) -> JobSettings:
        """The folder's copy keeps each path as it was launched, which means something after the job has ended."""
        settings = self.environment.settings(self.job.settings)
        if not self.environment.is_staged:
            settings = self.job.prepare(settings, self.folder.path / INPUTS)
        launched = self.environment.launched_values()
        launched_paths = {name: launched[name] for name in settings.paths() if name in launched}
        write_json(self.folder.path / SETTINGS, settings.model_dump(mode="json") | launched_paths)
        return settings

    def _finish(self, status: Mapping[str, Any], outcome: Mapping[str, Any] | None = None) -> None:
        path = self.folder.path
        context = self.context
        total = self.ledger.total
        if context:
            if status["status"] != "failed":  # It may have failed because its data was not the run's.
                self.folder.save(self.folder.manifest.after_reading_data(context.data))
            write_metrics(path, context.metrics)
            context.page.save()
        usage = {"seconds": context.seconds if context else 0.0, **asdict(total), "cost": round(total.cost, 6)}
        write_result(path, {"run_dir": path, **status, **usage, **(outcome or {})})
        write_report(RunFolder(path))

    def _announce_stop(self, reason: str) -> None:
        """So that `status` can tell a stopped cloud job from a completed one without downloading the run."""
        if uri := self.parameters.stopped_uri:
            from qharbor.aws.clients import home_region
            from qharbor.aws.s3 import upload_text

            try:
                upload_text(reason, uri, home_region())
            except QharborError as error:  # Failing now would lose the results.
                say(f"Until this run is fetched, its status may read completed. {error}")


def _remove_partial_files(environment: JobEnvironment) -> None:
    for path in (*environment.results.rglob(f"{PARTIAL}*"), *environment.checkpoints.glob(f"{PARTIAL}*")):
        if path.is_file():
            path.unlink()


def _announce_compilation() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                say("Compiling kernels for this processor. They are kept, so later runs skip this.")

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
