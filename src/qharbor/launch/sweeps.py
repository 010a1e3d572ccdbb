"""Many runs under one cap, a few at a time, with one report. The same call continues an interrupted sweep."""

import os
import shutil
import time
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from qharbor.catalog import find_job
from qharbor.errors import CapError, InputError, QharborError, QuotaError
from qharbor.files import expanded, plain, read_json, write_json
from qharbor.launch.grid import grid_plan
from qharbor.launch.handle import ACTIVE, RunHandle, cloud_poll_seconds
from qharbor.launch.options import Launch, split_options
from qharbor.launch.spending import Confirm, Estimate, authorise
from qharbor.launch.staging import claim, require_empty, stage
from qharbor.launch.start import open_run, resume
from qharbor.launch.watch import Display
from qharbor.report.compare import compare
from qharbor.report.html import write_page
from qharbor.runs.folder import LOCK, MANIFEST, REPORT, SWEEP, USAGE, RunFolder, locked
from qharbor.runs.page import Page
from qharbor.runs.settings import JobSettings, build

# Braket's default quota for each region.
CLOUD_JOBS = 3


@dataclass(frozen=True)
class Sweep:
    path: Path
    runs: dict[str, RunFolder]
    findings: dict[str, Any]
    """What a study concludes."""

    def report(self) -> Path:
        return self.path / REPORT

    def summary(self) -> dict[str, Any]:
        """The worst status of any run, the totals, and each run's result."""
        results = {name: run.result() for name, run in self.runs.items() if run.status != "unfinished"}
        statuses = {run.status for run in self.runs.values()} - {"completed"}
        return {
            "run_dir": str(self.path),
            "status": "failed" if statuses - {"stopped"} else "stopped" if statuses else "completed",
            **{key: sum(result[key] for result in results.values()) for key in USAGE},
            **self.findings,
            "report": str(self.report()),
            "runs": results,
        }


def sweep(
    settings: JobSettings,
    grid: Mapping[str, Sequence[Any]] | None = None,
    *,
    seeds: int = 1,
    out: Path | str,
    **options: Any,
) -> Sweep:
    """Run each point of `grid` with each seed, and wait for all. `options`: those of `run`, and `parallel`."""
    return run_plan(grid_plan(type(settings), settings.given(), grid or {}, seeds), Path(out), **options)


def study(
    job: str, *, out: Path | str, parallel: int | None = None, confirm: Confirm | None = None, **options: Any
) -> Sweep:
    """Repeat a source's experiment. `options` are the study's own and those of `run`."""
    if not find_job(job).has_study:
        raise InputError(f"{job} has no study.")
    values, launch = split_options(options)
    design = build(find_job(job).load("study:Study"), values)
    return run_plan(design.plan(), Path(out), parallel=parallel, confirm=confirm, design=design, **launch)


def run_plan(
    plan: Mapping[str, JobSettings],
    out: Path,
    *,
    parallel: int | None = None,
    confirm: Confirm | None = None,
    design: Any = None,
    **options: Any,
) -> Sweep:
    launch, out = build(Launch, options), expanded(out).absolute()
    if parallel is not None and parallel < 1:
        raise InputError("--parallel must be at least 1.")
    if not (out / SWEEP).exists() and set(out.glob("*")) != {out / LOCK}:
        require_empty(out)
    with locked(out, wait=1):
        caps = _stage_all(plan, launch, out, confirm)
        _run_all(out, launch, caps, parallel)
        done = Sweep(out, {name: RunFolder(out / name) for name in plan}, {})
        page = Page(out)
        completed = {name: run for name, run in done.runs.items() if run.status == "completed"}
        if design and len(completed) == len(plan):
            done.findings.update(design.conclude(completed, page) or {})
        elif design:
            page.text("Some runs did not complete, so the study draws no conclusions. The same command continues it.")
        compare(list(done.runs.values()), page)
        page.save()
        write_page(f"{'Study' if design else 'Sweep'}: {out.name}", out)
    return done


def _stage_all(plan: Mapping[str, JobSettings], launch: Launch, out: Path, confirm: Confirm | None) -> dict[str, float]:
    """Make the folders that are missing, and share the cap among the runs in proportion to their estimates."""
    earlier = read_json(out / SWEEP)["runs"] if (out / SWEEP).exists() else {}
    wanted = {name: plain(settings.model_dump(mode="json")) for name, settings in plan.items()}
    for name in plan:
        if (out / name / MANIFEST).exists() and earlier.get(name) != wanted[name]:
            raise InputError(f"{out / name} was run with other settings. Choose another --out.")
    write_json(out / SWEEP, {"runs": earlier | wanted})
    with ExitStack() as new_folders:
        estimates = {}
        for name, settings in plan.items():
            if not (out / name / MANIFEST).exists():
                if name in earlier and (out / name).exists():  # Killed while it was being made.
                    shutil.rmtree(out / name)
                stage(settings, launch, new_folders.enter_context(claim(out / name)))
            manifest = RunFolder(out / name).manifest
            if manifest["launch"]["on"] != launch.on:
                raise InputError(f"{out} was begun with --on {manifest['launch']['on']}. Continue it the same way.")
            estimates[name] = Estimate(**manifest["estimate"])
        cap = authorise(list(estimates.values()), launch.max_cost, confirm)
    total = sum(estimate.cost for estimate in estimates.values())
    return {name: cap * estimate.cost / total if total else 0.0 for name, estimate in estimates.items()}


def _run_all(out: Path, launch: Launch, caps: Mapping[str, float], parallel: int | None) -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    parallel = min(parallel or (cores if launch.on == "local" else CLOUD_JOBS), len(caps))
    options = launch.model_dump(exclude_unset=True)
    handles = [open_run(out / name) for name in caps if RunFolder(out / name).status != "completed"]
    active = [handle for handle in handles if handle.status() in ACTIVE]
    waiting = deque(handle.path for handle in handles if handle not in active)
    told = ""
    with closing(Display()) as display:
        try:
            while waiting or active:
                while waiting and len(active) < parallel:
                    cap = {"max_cost": caps[waiting[0].name]}
                    try:
                        active.append(resume(waiting[0], threads=max(1, cores // parallel), **options | cap))
                    except QuotaError as error:
                        if not (active or error.passing):  # No job of ours or of anybody else's would free it.
                            raise
                        if not active and told != (told := str(error)):
                            display.note(f"{error} The sweep waits, and tries again.")
                        break
                    except CapError as error:
                        display.note(f"{waiting[0].name}: {error}")
                    waiting.popleft()
                time.sleep(RunHandle.poll_seconds if launch.on == "local" else cloud_poll_seconds())
                for handle in [handle for handle in active if handle.status() not in ACTIVE]:
                    active.remove(handle)
                    _collect(handle, display)
                display.progress("Runs", len(caps) - len(waiting) - len(active), len(caps))
        except BaseException as error:
            _abandon(active, launch, display)
            if isinstance(error, KeyboardInterrupt):
                raise KeyboardInterrupt("The same command continues the sweep.") from None
            raise


def _collect(handle: RunHandle, display: Display) -> None:
    try:
        handle.wait(quiet=True)
    except QharborError as error:
        display.note(f"{handle.path.name}: {error}")


def _abandon(active: Sequence[RunHandle], launch: Launch, display: Display) -> None:
    for handle in active:
        if launch.on == "local":
            handle.cancel()
        else:
            display.note(f"Still running and billing. To end it: qharbor jobs cancel {handle.path}")
