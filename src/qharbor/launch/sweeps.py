"""Many runs under one cap, with one report. The same call continues an interrupted sweep."""

import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from qharbor.errors import InputError
from qharbor.files import expanded, plain, read_json, write_json
from qharbor.launch.budget import Confirm, authorise
from qharbor.launch.grid import grid_plan
from qharbor.launch.naming import claim_folder, require_empty
from qharbor.launch.options import LaunchArguments, LaunchOptions, split_options, takes_launch_options
from qharbor.launch.scheduler import run_all
from qharbor.launch.staging import fingerprint_inputs, stage
from qharbor.results import MANIFEST, SWEEP
from qharbor.runtime.estimates import Estimate
from qharbor.runtime.folder import LOCK, REPORT, USAGE_KEYS, RunFolder, locked
from qharbor.runtime.job import Study
from qharbor.runtime.pages.compare import compare
from qharbor.runtime.pages.html import write_page
from qharbor.runtime.pages.page import Page
from qharbor.runtime.registry import find_job, job_of
from qharbor.runtime.settings import JobSettings

Plan = Mapping[str, JobSettings]
"""Each run's settings, by the name of its folder."""


@dataclass(frozen=True)
class Sweep:
    """A sweep or a study that has ended."""

    path: Path
    runs: dict[str, RunFolder]
    findings: Mapping[str, Any]
    """What a study concludes."""

    def report(self) -> Path:
        """The path of the page that compares the runs."""
        return self.path / REPORT

    def summary(self) -> dict[str, Any]:
        """The worst status of any run, the totals, and each run's result."""
        results = {name: run.result() for name, run in self.runs.items() if run.status != "unfinished"}
        shortfalls = {run.status for run in self.runs.values()} - {"completed"}
        return {
            "run_dir": str(self.path),
            "status": "failed" if shortfalls - {"stopped"} else "stopped" if shortfalls else "completed",
            **{key: sum(result[key] for result in results.values()) for key in USAGE_KEYS},
            **self.findings,
            "report": str(self.report()),
            "runs": results,
        }


@takes_launch_options()
def sweep(
    settings: JobSettings,
    grid: Mapping[str, Sequence[Any]] | None = None,
    *,
    out: os.PathLike[str] | str,
    seeds: int = 1,
    parallel: int | None = None,
    confirm: Confirm | None = None,
    **launch_options: Unpack[LaunchArguments],
) -> Sweep:
    """Run each point of a grid with each seed, and wait for all of them. `max_cost` covers the whole sweep.

    Args:
        settings: A job's settings, which hold wherever the grid says nothing.
        grid: The values to try, by setting.
        out: The sweep's folder. The same call continues what it holds.
        seeds: The runs at each point, with seeds counted from that of `settings`.
        parallel: The runs at a time. Default: one for each core, or 3 in the cloud.
        confirm: Without `max_cost`, a function that puts a question on spending to the user and gives their answer.
        {launch options}

    Example:
        >>> qharbor.sweep(qharbor.QuGAN(), {"preset": ["tuned", "classical"]}, out="runs/both")  # doctest: +SKIP
    """
    job_of(settings)
    plan = grid_plan(type(settings), settings.given(), grid or {}, seeds)
    return run_plan(plan, out, LaunchOptions(**launch_options), parallel=parallel, confirm=confirm)


@takes_launch_options()
def study(
    job: str,
    *,
    out: os.PathLike[str] | str,
    parallel: int | None = None,
    confirm: Confirm | None = None,
    **study_options: Any,
) -> Sweep:
    """Run a job's own experiment as a sweep, and draw its conclusions.

    Args:
        job: The job's name.
        out: The study's folder. The same call continues what it holds.
        parallel: The runs at a time. Default: one for each core, or 3 in the cloud.
        confirm: Without `max_cost`, a function that puts a question on spending to the user and gives their answer.
        {launch options}
        study_options: The options that this job's study declares, which `qharbor study JOB --help` lists.

    Example:
        >>> qharbor.study("qugan", seeds=2, out="runs/paper").findings  # doctest: +SKIP
    """
    own_options, launch_options = split_options(study_options)
    design = find_job(job).require_study()(**own_options)
    launch = LaunchOptions(**launch_options)
    return run_plan(design.plan(), out, launch, parallel=parallel, confirm=confirm, design=design)


def run_plan(
    plan: Plan,
    out: os.PathLike[str] | str,
    launch: LaunchOptions,
    *,
    parallel: int | None = None,
    confirm: Confirm | None = None,
    design: Study | None = None,
) -> Sweep:
    path = expanded(out).absolute()
    if parallel is not None and parallel < 1:
        raise InputError("`parallel` must be at least 1.")
    if not (path / SWEEP).exists() and set(path.glob("*")) != {path / LOCK}:
        require_empty(path)
    with locked(path, wait_seconds=1):
        caps = _stage_all(plan, launch, path, confirm)
        run_all(caps, launch, parallel)
        runs = {name: RunFolder(path / name) for name in plan}
        return Sweep(path, runs, _write_report(path, runs, design))


def _stage_all(plan: Plan, launch: LaunchOptions, path: Path, confirm: Confirm | None) -> dict[Path, float]:
    """Make the folders that are missing, and share the cap among the runs in proportion to their estimates."""
    record = read_json(path / SWEEP) if (path / SWEEP).exists() else {}
    earlier, earlier_inputs = record.get("runs", {}), record.get("inputs", {})
    plan = {name: _as_begun(settings, earlier) for name, settings in plan.items()}
    wanted = {name: plain(settings.model_dump(mode="json")) for name, settings in plan.items()}
    inputs = {name: fingerprint_inputs(settings, launch) for name, settings in plan.items()}
    staged = {name: estimate for name in plan if (estimate := _staged_estimate(path / name, launch))}
    for name in staged:
        if name not in earlier or not {**plan[name].earlier_values, **earlier[name]}.items() <= wanted[name].items():
            raise InputError(f"{path / name} was run with other settings. Choose another `out`.")
        if earlier_inputs.get(name, inputs[name]) != inputs[name]:
            raise InputError(
                f"The data or the circuit has changed since {path / name} began. Put it back, or choose another `out`."
            )
    runs = earlier | {name: values for name, values in wanted.items() if name not in staged}
    write_json(path / SWEEP, {"runs": runs, "inputs": earlier_inputs | inputs})
    with ExitStack() as new_folders:
        for name in (name for name in plan if name not in staged):
            if name in earlier and (path / name).exists():  # It was killed while it was being staged.
                shutil.rmtree(path / name)
            staged[name] = stage(plan[name], launch, new_folders.enter_context(claim_folder(path / name)))
        cap = authorise(list(staged.values()), launch.max_cost, confirm)
    total_cost = sum(estimate.cost for estimate in staged.values())
    caps = {path / name: cap * staged[name].cost / total_cost if total_cost else 0.0 for name in plan}
    for folder in map(RunFolder, caps):
        if folder.manifest.requested:
            folder.save(folder.manifest.after_authorisation(launch.with_cap(caps[folder.path]).model_dump()))
    return caps


def _as_begun(settings: JobSettings, earlier: Mapping[str, Mapping[str, Any]]) -> JobSettings:
    """In a sweep that was begun before a setting existed, new runs do as its first ones did."""
    lacking = {name for name in settings.earlier_values if any(name not in values for values in earlier.values())}
    changes = {name: settings.earlier_values[name] for name in lacking - settings.model_fields_set}
    return settings.changed(**changes) if changes else settings


def _staged_estimate(run: Path, launch: LaunchOptions) -> Estimate | None:
    """None for a run that has yet to be staged."""
    if not (run / MANIFEST).exists():
        return None
    manifest = RunFolder(run).manifest
    if manifest.launch and manifest.launch["on"] != launch.on:
        raise InputError(f"{run.parent} was begun with `on={manifest.launch['on']!r}`. Continue it the same way.")
    return manifest.estimate


def _write_report(path: Path, runs: Mapping[str, RunFolder], design: Study | None) -> Mapping[str, Any]:
    """Gives a study's findings."""
    page = Page(path)
    findings: Mapping[str, Any] = {}
    if design and all(run.status == "completed" for run in runs.values()):
        findings = design.conclude(runs, page)
    elif design:
        page.text("Some runs did not complete, so the study draws no conclusions. The same command continues it.")
    compare(list(runs.values()), page)
    page.save()
    write_page(f"{'Study' if design else 'Sweep'}: {path.name}", path)
    return findings
