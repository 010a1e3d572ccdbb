"""The commands that take a job's settings, one for each job: `run`, `estimate`, `sweep` and `study`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import qharbor
from qharbor.catalog import Job, find_job
from qharbor.cli.flags import with_flags
from qharbor.cli.output import Json, asker, finish, print_fields, print_json
from qharbor.errors import Stopped
from qharbor.launch.options import Launch, read_config, split_options
from qharbor.runs.settings import build

Config = Annotated[Path | None, Parameter(help="A TOML file of settings and launch options. Flags win over it.")]
Parallel = Annotated[int | None, Parameter(help="Runs at a time. Default: one for each core, or 3 in the cloud.")]


def _values(job: Job, config: Path | None, given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    return split_options((read_config(config, job) if config else {}) | given)


def run_command(job: Job) -> Callable[..., int]:
    @with_flags(Settings=job.settings, Launch=Launch)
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
        values, options = _values(job, config, given)
        settings = build(job.settings, values)
        if dry_run:
            print_json(qharbor.dry_run(settings, **options))
            return 0
        handle = qharbor.run(settings, out=out, confirm=asker(), **options)
        if detach and (cloud := handle.folder.manifest.get("cloud")):
            (print_json if json else print_fields)({"run_dir": handle.path, "arn": cloud["arn"]})
            return 0
        return finish(handle, as_json=json)

    return run


def estimate_command(job: Job) -> Callable[..., None]:
    @with_flags(Settings=job.settings, Launch=Launch)
    def estimate(*, config: Config = None, json: Json = False, **given: Any) -> None:
        values, options = _values(job, config, given)
        figures = qharbor.estimate(build(job.settings, values), **options)
        (print_json if json else print_fields)({key: value for key, value in figures.items() if value is not None})

    return estimate


def sweep_command(job: Job) -> Callable[..., int]:
    @with_flags(Settings=job.settings, Launch=Launch)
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

        values, options = _values(job, config, given)
        plan = grid_plan(job.settings, values, parse_grid(grid or []), seeds)
        return finish_sweep(run_plan(plan, out, parallel=parallel, confirm=asker(), **options), json)

    return sweep


def study_command(job: Job) -> Callable[..., int]:
    @with_flags(Study=job.load("study:Study"), Launch=Launch)
    def study(
        *,
        out: Annotated[Path, Parameter(help="The study's folder. The same command continues it.")],
        parallel: Parallel = None,
        json: Json = False,
        **given: Any,
    ) -> int:
        return finish_sweep(qharbor.study(job.name, out=out, parallel=parallel, confirm=asker(), **given), json)

    return study


def finish_sweep(sweep: Any, as_json: bool) -> int:
    summary = sweep.summary()
    if as_json:
        print_json(summary)
    else:
        print_fields({key: value for key, value in summary.items() if key != "runs"})
    return {"completed": 0, "stopped": Stopped.exit_status}.get(summary["status"], 1)


@with_flags(Launch=Launch)
def resume(run: str, /, *, json: Json = False, **given: Any) -> int:
    """Continue a killed, stopped or failed run from its last checkpoint.

    Parameters
    ----------
    run
        A run folder, or a cloud job's ARN.
    """
    return finish(qharbor.resume(run, **given), as_json=json)


def report(runs: list[Path], /, *, out: Path | None = None) -> None:
    """Write one HTML page on one run, or a comparison of several.

    Parameters
    ----------
    runs
        Run folders, or folders that hold them.
    out
        The page. Default: in the run folder for one run, and report.html for several.
    """
    from qharbor.report.write import report as write

    print(write(runs, out))


def __getattr__(name: str) -> Callable[..., Any]:
    """`run_qugan`, `sweep_swav` and so on, made when asked for, so that a command imports one job's settings."""
    verb, _, job = name.partition("_")
    makers = {"run": run_command, "estimate": estimate_command, "sweep": sweep_command, "study": study_command}
    if verb not in makers:
        raise AttributeError(name)
    command = makers[verb](find_job(job))
    command.__doc__ = find_job(job).summary
    return command
