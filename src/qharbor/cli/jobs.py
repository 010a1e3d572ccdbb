"""The commands that take a job's settings, one for each installed job: `run`, `estimate`, `sweep` and `study`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

import qharbor
from qharbor.cli.flags import with_flags
from qharbor.cli.output import Json, asker, print_fields, print_json
from qharbor.errors import InputError, Stopped
from qharbor.launch.config import read_config
from qharbor.launch.options import LaunchOptions, split_options
from qharbor.notices import notify
from qharbor.runtime.job import Job
from qharbor.runtime.registry import find_job, installed_jobs, require_own_settings

if TYPE_CHECKING:
    from qharbor.launch.sweeps import Sweep

Config = Annotated[Path | None, Parameter(help="A TOML file of settings and launch options. Flags win over it.")]
Parallel = Annotated[int | None, Parameter(help="Runs at a time. Default: one for each core, or 3 in the cloud.")]


def add_job_commands(group: App, verb: str, chosen: str | None) -> None:
    """Add `verb` for the chosen job, so that a command imports one job's settings; or else for every job."""
    make_command = {"run": _run, "estimate": _estimate, "sweep": _sweep, "study": _study}[verb]
    if chosen:
        job = find_job(chosen)
        require_own_settings(job)
        group.command(make_command(job), name=job.name, help=job.summary)
        return
    for job in (job for job in installed_jobs() if job.study or verb != "study"):
        try:
            group.command(make_command(job), name=job.name, help=job.summary)
        except InputError as error:
            notify(f"{job.name}: {error}")


def _settings_and_options(
    job: Job, config: Path | None, given: dict[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    return split_options((read_config(config, job) if config else {}) | given)


def _run(job: Job) -> Callable[..., int]:
    @with_flags(Settings=job.settings, Launch=LaunchOptions)
    def run(
        *,
        config: Config = None,
        out: Annotated[Path | None, Parameter(help="The run folder. Default: a new one under runs/.")] = None,
        json: Json = False,
        dry_run: Annotated[
            bool, Parameter(help="Print the request that would be sent, and start nothing.", negative=())
        ] = False,
        detach: Annotated[bool, Parameter(help="Return once a cloud job is created.", negative=())] = False,
        **given: Any,
    ) -> int:
        values, options = _settings_and_options(job, config, given)
        settings = job.settings(**values)
        if dry_run:
            print_json(qharbor.dry_run(settings, **options))
            return 0
        from qharbor.cli.runs import finish

        handle = qharbor.run(settings, out=out, confirm=asker(), **options)
        if detach and (cloud := handle.folder.manifest.cloud):
            print_fields({"run_dir": handle.path, "arn": cloud.arn}, as_json=json)
            return 0
        return finish(handle, as_json=json)

    return run


def _estimate(job: Job) -> Callable[..., None]:
    @with_flags(Settings=job.settings, Launch=LaunchOptions)
    def estimate(*, config: Config = None, json: Json = False, **given: Any) -> None:
        values, options = _settings_and_options(job, config, given)
        figures = qharbor.estimate(job.settings(**values), **options)
        print_fields({key: value for key, value in figures.items() if value is not None}, as_json=json)

    return estimate


def _sweep(job: Job) -> Callable[..., int]:
    @with_flags(Settings=job.settings, Launch=LaunchOptions)
    def sweep(
        *,
        out: Annotated[Path, Parameter(help="The sweep's folder. The same command continues it.")],
        grid: Annotated[
            list[str] | None, Parameter(help="FIELD=A,B: values to try.", consume_multiple=True, negative=())
        ] = None,
        seeds: Annotated[int, Parameter(help="Seeds for each point, counted from --seed.")] = 1,
        parallel: Parallel = None,
        config: Config = None,
        json: Json = False,
        **given: Any,
    ) -> int:
        from qharbor.launch.grid import grid_plan, parse_grid
        from qharbor.launch.sweeps import run_plan

        values, options = _settings_and_options(job, config, given)
        plan = grid_plan(job.settings, values, parse_grid(grid or []), seeds)
        done = run_plan(plan, out, LaunchOptions(**options), parallel=parallel, confirm=asker())
        return _finish_sweep(done, as_json=json)

    return sweep


def _study(job: Job) -> Callable[..., int]:
    @with_flags(Study=job.require_study(), Launch=LaunchOptions)
    def study(
        *,
        out: Annotated[Path, Parameter(help="The study's folder. The same command continues it.")],
        parallel: Parallel = None,
        json: Json = False,
        **given: Any,
    ) -> int:
        return _finish_sweep(
            qharbor.study(job.name, out=out, parallel=parallel, confirm=asker(), **given), as_json=json
        )

    return study


def _finish_sweep(sweep: "Sweep", *, as_json: bool) -> int:
    summary = sweep.summary()
    print_fields({key: value for key, value in summary.items() if as_json or key != "runs"}, as_json=as_json)
    return {"completed": 0, "stopped": Stopped.exit_status}.get(summary["status"], 1)
