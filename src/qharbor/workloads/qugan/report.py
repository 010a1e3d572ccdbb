"""A run's page: its scores, its curves, its graphs beside real ones, and a map of real routes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from qharbor.routes.datasets import GraphDataset
from qharbor.routes.edges import port_count, triangles
from qharbor.runtime.pages.page import Page
from qharbor.workloads.qugan.route_map import draw_routes

REAL_STYLE: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1}
_TRIANGLES_SHOWN = 3_000


def show_scores(page: Page, scores: Mapping[str, Mapping[str, float]]) -> None:
    page.table(
        "scores",
        [{"graphs": name, **row} for name, row in scores.items()],
        "Against real graphs that training never saw. W1 and JS are distances between the pooled edges. C2ST is a "
        "classifier's accuracy at telling generated from real, where 0.5 is perfect. Nearest is the median distance "
        "to a training graph: far below the real graphs' own, it means memorising.",
    )


def draw_run(page: Page, epochs: Sequence[Mapping[str, float]], graphs: np.ndarray, data: GraphDataset) -> None:
    if epochs:
        _curves(page, epochs, float(data.held_out.std()))
    _distributions(page, graphs, data.held_out)
    if data.pool:
        with page.figure("routes", "One real graph: its ports and the sea routes between them.", (9, 4.2)) as figure:
            draw_routes(figure.subplots(), data.pool)


def _curves(page: Page, epochs: Sequence[Mapping[str, float]], real_std: float) -> None:
    column = {name: np.array([row[name] for row in epochs]) for name in epochs[0]}
    caption = "After each epoch, on 1,000 exact graphs from the fast engine. A constant graph is 100% valid too."
    with page.figure("training", caption, (10, 2.7)) as figure:
        valid, std, w1, loss = figure.subplots(1, 4)
        marker = "." if len(epochs) < 10 else None
        valid.plot(column["step"], 100 * column["valid"], marker=marker)
        valid.set(title="Valid graphs (%)", ylim=(-3, 103))
        std.plot(column["step"], column["std"], marker=marker)
        std.axhline(real_std, label="real", **REAL_STYLE)
        std.set(title="Deviation of the edges", ylim=(0, 1.15 * max(real_std, column["std"].max())))
        w1.plot(column["step"], column["w1"], marker=marker)
        w1.set(title="W1 to real edges", ylim=(0, None))
        for player in ("generator", "discriminator"):
            loss.plot(column["step"], column[f"{player}_loss"], label=player, marker=marker)
        loss.set(title="Loss")
        std.legend(loc="lower right")
        loss.legend()
        figure.supxlabel("Epoch", fontsize=9)


def _distributions(page: Page, graphs: np.ndarray, real: np.ndarray) -> None:
    caption = (
        "The pooled edges, and the shapes of triangles: the two shorter sides as shares of the longest. "
        "A point below the line breaks the triangle inequality."
    )
    with page.figure("distributions", caption, (10, 3.2)) as figure:
        density, *shapes = figure.subplots(1, 3)
        bins = np.linspace(0, max(np.quantile(graphs, 0.999), np.quantile(real, 0.999)) * 1.05, 61)
        density.hist(graphs.ravel(), bins, density=True, alpha=0.6, label="generated")
        density.hist(real.ravel(), bins, density=True, histtype="step", label="real", **REAL_STYLE)
        density.set(title="Edges", xlabel="Share of the graph's total", ylabel="Density")
        density.legend()
        sides = triangles(port_count(real))
        rows = np.arange(min(len(graphs), len(real), _TRIANGLES_SHOWN))
        for axes, name, shown, colour in zip(shapes, ("Generated", "Real"), (graphs, real), ("C0", "0.3"), strict=True):
            low, middle, high = np.sort(shown[rows[:, None], sides[rows % len(sides)]]).T + 1e-12
            axes.scatter(low / high, middle / high, s=2, alpha=0.4, color=colour, linewidths=0)
            axes.plot([0, 0.5], [1, 0.5], color="C1", linewidth=0.8)
            axes.set(title=f"{name} triangles", xlabel="Shortest side", ylabel="Middle side")
            axes.set(xlim=(0, 1), ylim=(0.3, 1.01))
