"""The study's page: the paper's four figures and its numbers beside ours, then the controls."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qharbor.qugan.generators import build_generator
from qharbor.qugan.model import Model
from qharbor.routes.datasets import load_dataset
from qharbor.routes.options import RouteOptions
from qharbor.runtime.folder import RunFolder
from qharbor.runtime.pages.page import Page, median_and_range
from qharbor.runtime.pages.plots import plot_median_and_range
from qharbor.workloads.qugan.report import REAL_STYLE

Models = Mapping[str, Sequence[RunFolder]]

# From the text of the paper's section 5: the share of valid graphs, and the spread that each model reached.
_REPORTED = {
    "paper-36": ("about 80%", "clearly below classical"),
    "paper-66": ("about 60%", "at or above classical"),
    "paper-72": ("about 60%", "clearly below classical"),
    "paper-132": ("about 80%", "clearly below classical"),
    "paper-classical": ("60% to 80%", "not stated"),
}
_SAMPLED_GRAPHS = 5_000
_LINES = "Thin lines are seeds, and the thick one is their mean."


def show_paper(page: Page, models: Models) -> None:
    page.heading("The paper's experiment")
    results = {name: [run.result() for run in runs] for name, runs in models.items()}
    every = [result for group in results.values() for result in group]
    kde_valid = [result["controls"]["kde_valid"] for result in every]
    real_std = [result["real_std"] for result in every]
    rows = [
        {"model": name, "paper valid": _REPORTED[name][0], "paper std": _REPORTED[name][1], **_summary(group)}
        for name, group in results.items()
    ]
    rows.append({"model": "KDE baseline", "paper valid": "27.9%", "valid": _spread(kde_valid, ".1%")})
    rows.append({"model": "real graphs", "paper std": "0.0826", "std": _spread(real_std, ".4f")})
    page.table(
        "paper",
        rows,
        "The paper's figures beside ours: the median over seeds, with the lowest and the highest. A collapsed seed "
        "makes graphs that hardly vary, and may well be valid; it is counted, and stays in the figures.",
    )
    curves = {name: [run.metrics() for run in runs] for name, runs in models.items()}
    for metric, title, reference in (
        ("valid", "Share of valid graphs", ("KDE baseline", kde_valid)),
        ("std", "Deviation of the edges", ("real graphs", real_std)),
        ("generator_loss", "Generator's loss", None),
    ):
        with page.figure(f"paper-{metric}", f"{title} by epoch. {_LINES}", (11, 2.9)) as figure:
            for axes, name in _panels(figure, models, title, "Epoch"):
                seeds = np.array([[row[metric] for row in rows] for rows in curves[name]])
                _draw_seeds(axes, np.arange(1, seeds.shape[1] + 1), seeds, results[name])
                if reference:
                    axes.axhline(np.mean(reference[1]), label=reference[0], **REAL_STYLE)
            if not reference:
                axes.set_yscale("log")
            _legend(figure)
    _densities(page, models, results)


def _densities(page: Page, models: Models, results: Mapping[str, list[dict[str, Any]]]) -> None:
    bins = np.linspace(0, 0.45, 61)
    centres = (bins[1:] + bins[:-1]) / 2

    def density(graphs: np.ndarray) -> np.ndarray:
        return np.histogram(graphs, bins)[0] / graphs.size / bins[1]

    real = density(load_dataset(RouteOptions(), 1, seed=0).held_out)
    with page.figure("paper-density", f"The pooled edges after training. {_LINES}", (11, 2.9)) as figure:
        for axes, name in _panels(figure, models, "Density", "Edge"):
            trained = [Model.load(run.path) for run in models[name]]
            rng = np.random.default_rng(0)
            samples = [model.sample(build_generator(model.architecture), _SAMPLED_GRAPHS, rng) for model in trained]
            _draw_seeds(axes, centres, np.array(list(map(density, samples))), results[name])
            axes.plot(centres, real, label="real graphs", **REAL_STYLE)
            axes.set_ylim(0, 5 * real.max())
        _legend(figure)


def show_controls(page: Page, models: Models) -> None:
    page.heading("The cut readout, and its controls")
    page.text(
        "Tuned is a circuit and classical is a softmax over the same cuts, with the same weights, discriminator and "
        "steps. Both are valid by construction, so what they gain on the paper's models is no quantum advantage. "
        "Unentangled is tuned without its CNOTs."
    )
    results = {name: [run.result() for run in runs] for name, runs in models.items()}
    rows = [{"model": name, **_summary(group)} for name, group in results.items()]
    page.table("controls", rows, "The median over seeds, with the lowest and the highest.")
    caption = "Parameter efficiency: the median over seeds, with the lowest and the highest. Lower is better."
    with page.figure("efficiency", caption, (9, 3.2)) as figure:
        for axes, key in zip(figure.subplots(1, 2), ("w1", "c2st"), strict=True):
            for family in dict.fromkeys(name.partition("-")[0] for name in results):
                groups = [group for name, group in results.items() if name.partition("-")[0] == family]
                sizes = [group[0]["parameters"] for group in groups]
                samples = [[result[key] for result in group] for group in groups]
                plot_median_and_range(axes, sizes, samples, marker="o", label=family)
            axes.set(title=key.upper(), xlabel="Parameters", ylim=(0 if key == "w1" else 0.49, None))
        _legend(figure)


def summary_line(runs: Sequence[RunFolder]) -> str:
    return ", ".join(f"{key} {value}" for key, value in _summary([run.result() for run in runs]).items())


def _summary(results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    forms = {"valid": ".0%", "std": ".4f", "w1": ".4f", "c2st": ".3f"}
    return {
        "parameters": results[0]["parameters"],
        **{key: _spread([result[key] for result in results], form) for key, form in forms.items()},
        "collapsed": f"{sum(result['collapsed'] for result in results)} of {len(results)}",
    }


def _spread(values: Sequence[float], form: str) -> str:
    return median_and_range(values, lambda value: format(value, form))


def _panels(figure: Any, models: Models, ylabel: str, xlabel: str) -> list[tuple[Any, str]]:
    panels = list(zip(figure.subplots(1, len(models), sharex=True, sharey=True), models, strict=True))
    for axes, name in panels:
        axes.set(title=name, xlabel=xlabel)
    panels[0][0].set_ylabel(ylabel)
    return panels


def _draw_seeds(axes: Any, x: np.ndarray, seeds: np.ndarray, results: Sequence[Mapping[str, Any]]) -> None:
    for line, result in zip(seeds, results, strict=True):
        colour, label = ("C1", "collapsed seed") if result["collapsed"] else ("C5", "seed")
        axes.plot(x, line, color=colour, linewidth=0.6, label=label)
    axes.plot(x, seeds.mean(axis=0), color="C0", linewidth=1.6, label="mean")


def _legend(figure: Any) -> None:
    entries = {
        label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="outside lower center", ncols=len(entries))
