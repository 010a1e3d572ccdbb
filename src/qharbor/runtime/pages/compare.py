"""Several runs side by side. Runs that differ only in their seed form a group."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from qharbor.runtime.folder import RunFolder
from qharbor.runtime.pages.page import COLOURS, Page, literal, median_and_range, show
from qharbor.runtime.pages.plots import plot_median_and_range

Groups = dict[str, list[RunFolder]]


def compare(folders: Sequence[RunFolder], page: Page) -> None:
    for job in dict.fromkeys(folder.job for folder in folders):
        runs = [folder for folder in folders if folder.job == job]
        completed = [run for run in runs if run.status == "completed"]
        page.heading(f"All {job} runs")
        if len(completed) < len(runs):
            left_out = ", ".join(f"{run.path.name} ({run.status})" for run in runs if run.status != "completed")
            page.text(f"Left out of the averages and curves: {left_out}.")
        keys = list(dict.fromkeys(key for run in runs for key in (*run.manifest.headline, "seconds", "cost")))
        if completed:
            groups = group_runs(completed)
            rows = [
                {"group": name, "runs": len(members), **_summary(members, keys)} for name, members in groups.items()
            ]
            page.table(f"{job}-groups", rows, "The median over seeds, with the lowest and the highest.")
            _plot_curves(job, groups, page)
        page.table(f"{job}-runs", [_row(run, keys) for run in runs], "Each run.")


def group_runs(runs: Sequence[RunFolder]) -> Groups:
    """Runs by a label that names the settings in which their group differs from the others."""

    def values(run: RunFolder, names: Sequence[str]) -> str:
        return json.dumps([run.settings.get(name) for name in names])

    names = [name for name in dict.fromkeys(name for run in runs for name in run.settings) if name != "seed"]
    varying = [name for name in names if len({values(run, [name]) for run in runs}) > 1]
    # A preset changes many settings at once; those that the user chose tell the groups apart more briefly.
    given = {name for run in runs for name in run.manifest.given}
    chosen = [name for name in varying if name in given]
    if len({values(run, chosen) for run in runs}) == len({values(run, varying) for run in runs}):
        varying = chosen
    groups: Groups = defaultdict(list)
    for run in runs:
        label = ", ".join(f"{name}={run.settings[name]}" for name in varying if run.settings.get(name) is not None)
        groups[label or ("default" if varying else "all")].append(run)
    return groups


def _summary(runs: Sequence[RunFolder], keys: Sequence[str]) -> dict[str, Any]:
    results = [run.result() for run in runs]
    summary: dict[str, Any] = {}
    for key in keys:
        if values := [result[key] for result in results if isinstance(result.get(key), int | float)]:
            if isinstance(values[0], bool):
                summary[key] = f"{sum(values)} of {len(values)}"
            else:
                summary[key] = values[0] if len(set(values)) == 1 else median_and_range(values, show)
    return summary


def _row(run: RunFolder, keys: Sequence[str]) -> dict[str, Any]:
    result = {} if run.status == "unfinished" else run.result()
    known = {"run": run.path.name, "seed": run.settings.get("seed"), "status": run.status}
    return known | {key: result.get(key) for key in keys}


def _plot_curves(job: str, groups: Groups, page: Page) -> None:
    metrics = {run.path: run.metrics() for members in groups.values() for run in members}
    wanted = dict.fromkeys(name for members in groups.values() for name in members[0].manifest.curves)
    names = [name for name in wanted if any(name in row for rows in metrics.values() for row in rows)]
    if not names:
        return
    lines = -(-len(names) // 3)
    caption = "The median over seeds; the band spans the lowest to the highest."
    with page.figure(f"{job}-curves", caption, (9, 2.8 * lines + 0.12 * len(groups) + 0.3)) as figure:
        legend = {}
        for position, name in enumerate(names, 1):
            axes = figure.add_subplot(lines, min(3, len(names)), position, title=name, xlabel="step")
            for index, (label, members) in enumerate(groups.items()):
                by_step = defaultdict(list)
                for row in (row for run in members for row in metrics[run.path] if name in row):
                    by_step[row["step"]].append(row[name])
                if steps := sorted(by_step):
                    turn, colour = divmod(index, len(COLOURS))
                    style = {"color": COLOURS[colour], "linestyle": ("-", "--", ":")[turn % 3]}
                    samples = [by_step[step] for step in steps]
                    legend[literal(label)] = plot_median_and_range(axes, steps, samples, **style)
        figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=2)
