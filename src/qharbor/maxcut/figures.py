"""The job's page: the cut, its progress beside the controls, and the circuits that it took."""

from typing import Any

import numpy as np

from qharbor.maxcut.edge_file import GraphFile
from qharbor.maxcut.search import Search
from qharbor.runs.page import COLOURS, Page, literal

Curves = dict[str, list[dict[str, Any]]]
"""For the run's solver and then each control, rows of `round` and `cut`."""

_DRAWN_NODES = 40
_PIXELS = 100
_LABELS = {
    "qaoa": "QAOA",
    "random": "Random cuts in the same search",
    "anneal": "Simulated annealing",
    "gw": "Goemans-Williamson",
    "exact": "Enumeration",
}


def show(page: Page, file: GraphFile, search: Search, curves: Curves, optimal: bool) -> None:
    graph, sides = file.graph, search.sides
    page.heading("The cut")
    page.text(
        f"The cut weighs {search.value:.10g}, of a total weight of {graph.weights.sum() / 2:.10g}, and parts "
        f"{np.sum(sides == 0):,} nodes from {np.sum(sides == 1):,}; cut.csv lists them. "
        + ("Every cut was tried, so none is larger. " if optimal else "A larger cut may exist. ")
        + " ".join(file.notes)
    )
    if graph.edges:
        _figure(page, file, sides, curves)
    if len(curves) > 1:
        page.heading("Controls")
        page.table(
            "controls", [{"solver": _LABELS[solver], "cut": curve[-1]["cut"]} for solver, curve in curves.items()]
        )
        page.text(
            "Circuits propose the moves, and the search round them is classical. The random control runs that search "
            "on as many uniformly random cuts as there were shots, so only the gap to it is QAOA's own, and a small "
            "gap may be chance. Annealing is a classical solver of the whole graph."
        )
    if search.calls:
        page.heading("Circuits")
        rows = [
            {
                "calls": call.repeats,
                "circuits in a call": call.circuits,
                "qubits": call.qubits,
                "shots": call.shots or "exact",
            }
            for call in search.calls
        ]
        page.table("circuits", rows, "The planned calls to the device: the split, each merge, then the rounds.")


def _figure(page: Page, file: GraphFile, sides: np.ndarray, curves: Curves) -> None:
    small, refined = len(sides) <= _DRAWN_NODES, len(next(iter(curves.values()))) > 1
    caption = (
        "Cut edges are blue, or orange where their weight is negative; the others are grey."
        if small
        else "The weights, with the nodes sorted by side: the cut is the two blocks off the diagonal."
    )
    with page.figure("cut", caption, (9 if refined else 5, 3.8)) as figure:
        # Fixed places, because the layout engine would draw the figure twice.
        figure.set_layout_engine("none")
        left = figure.add_axes((0.05, 0.12, 0.36, 0.8) if refined else (0.15, 0.1, 0.7, 0.8))
        (_draw_edges if small else _draw_matrix)(left, file, sides)
        if refined:
            _draw_progress(figure.add_axes((0.54, 0.12, 0.43, 0.8)), curves)


def _draw_edges(axes: Any, file: GraphFile, sides: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    graph, places = file.graph, np.empty((len(sides), 2))
    for side, outward in enumerate((-1, 1)):
        members = np.flatnonzero(sides == side)
        heights = np.linspace(1, -1, len(members) + 2)[1:-1]
        places[members] = np.column_stack([outward * (1 - 0.5 * heights**2), heights])
        axes.plot(*places[members].T, "o", color="#333333", markersize=4)
        for node in members:
            name = literal(file.names[node][:14])
            axes.text(
                places[node, 0] + 0.07 * outward, places[node, 1], name, ha=("right", "left")[side], va="center", size=7
            )
        axes.text(0.8 * outward, 1.05, f"side {side}", ha="center")
    ends = np.column_stack([graph.owners(), graph.neighbours])
    once = ends[:, 0] < ends[:, 1]
    ends, weights = ends[once], graph.weights[once]
    colours = np.where(sides[ends[:, 0]] == sides[ends[:, 1]], "#aaaaaa", np.where(weights > 0, *COLOURS[:2]))
    widths = 0.3 + 1.2 * abs(weights) / abs(weights).max()
    axes.add_collection(
        LineCollection(list(places[ends]), colors=colours.tolist(), linewidths=widths, alpha=0.7, zorder=1)
    )
    axes.set(xlim=(-1.4, 1.4), ylim=(-1, 1.1))
    axes.set_axis_off()


def _draw_matrix(axes: Any, file: GraphFile, sides: np.ndarray) -> None:
    graph, nodes, split = file.graph, len(sides), int(np.sum(sides == 0))
    pixels = min(nodes, _PIXELS)
    pixel = np.argsort(np.argsort(sides, kind="stable")) * pixels // nodes
    sums = np.bincount(pixel[graph.owners()] * pixels + pixel[graph.neighbours], graph.weights, pixels**2)
    area = np.bincount(pixel)
    image = sums.reshape(pixels, pixels) / np.outer(area, area)
    top = abs(image).max() or 1.0
    axes.imshow(image, cmap="RdBu", vmin=-top, vmax=top, extent=(0, nodes, nodes, 0), interpolation="nearest")
    axes.plot([split, split, np.nan, 0, nodes], [0, nodes, np.nan, split, split], color="black", linewidth=1)
    ticks = [split / 2, (split + nodes) / 2]
    axes.set_xticks(ticks, ["side 0", "side 1"])
    axes.set_yticks(ticks, ["side 0", "side 1"], rotation=90, va="center")
    axes.set_title("Weights: blue positive, red negative")


def _draw_progress(axes: Any, curves: Curves) -> None:
    for colour, (solver, curve) in zip(COLOURS, curves.items(), strict=False):
        if len(curve) == 1:
            axes.axhline(curve[0]["cut"], color=colour, linestyle="--", label=_LABELS[solver], zorder=1)
        else:
            axes.plot(
                [row["round"] for row in curve], [row["cut"] for row in curve], color=colour, label=_LABELS[solver]
            )
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.set(xlabel="Round of refinement (0: split and merge)", ylabel="Best cut so far")
    axes.legend(loc="lower right")
