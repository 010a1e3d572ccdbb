"""The job's figure: the cut, and its progress beside the controls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from qharbor.maxcut.graph import Graph
from qharbor.runtime.pages.page import COLOURS, Page, literal

Curves = dict[str, list[dict[str, Any]]]
"""For the run's solver and then each control, rows of `round` and `cut`."""

SOLVER_LABELS = {
    "qaoa": "QAOA",
    "random": "Random cuts in the same search",
    "anneal": "Simulated annealing",
    "gw": "Goemans-Williamson",
    "exact": "Enumeration",
}
_MOST_DRAWN_NODES = 40
_MATRIX_PIXELS = 100


def draw_cut(page: Page, graph: Graph, names: Sequence[str], sides: np.ndarray, curves: Curves) -> None:
    is_small = graph.nodes <= _MOST_DRAWN_NODES
    was_refined = len(next(iter(curves.values()))) > 1
    caption = (
        "Cut edges are blue, or orange where their weight is negative; the others are grey."
        if is_small
        else "The weights, with the nodes sorted by side: the cut is the two blocks off the diagonal."
    )
    with page.figure("cut", caption, (9 if was_refined else 5, 3.8)) as figure:
        # Fixed places, because the layout engine would draw the figure twice.
        figure.set_layout_engine("none")
        left = figure.add_axes((0.05, 0.12, 0.36, 0.8) if was_refined else (0.15, 0.1, 0.7, 0.8))
        if is_small:
            _draw_edges(left, graph, names, sides)
        else:
            _draw_matrix(left, graph, sides)
        if was_refined:
            _draw_progress(figure.add_axes((0.54, 0.12, 0.43, 0.8)), curves)


def _draw_edges(axes: Any, graph: Graph, names: Sequence[str], sides: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    places = np.empty((graph.nodes, 2))
    for side, outward in enumerate((-1, 1)):
        members = np.flatnonzero(sides == side)
        heights = np.linspace(1, -1, len(members) + 2)[1:-1]
        places[members] = np.column_stack([outward * (1 - 0.5 * heights**2), heights])
        axes.plot(*places[members].T, "o", color="#333333", markersize=4)
        for node in members.tolist():
            x, y = places[node]
            axes.text(x + 0.07 * outward, y, literal(names[node][:14]), ha=("right", "left")[side], va="center", size=7)
        axes.text(0.8 * outward, 1.05, f"side {side}", ha="center")

    first, second, weights = graph.edge_list()
    colours = np.where(sides[first] == sides[second], "#aaaaaa", np.where(weights > 0, *COLOURS[:2]))
    widths = 0.3 + 1.2 * abs(weights) / abs(weights).max()
    segments = list(np.stack([places[first], places[second]], axis=1))
    axes.add_collection(LineCollection(segments, colors=colours.tolist(), linewidths=widths, alpha=0.7, zorder=1))
    axes.set(xlim=(-1.4, 1.4), ylim=(-1, 1.1))
    axes.set_axis_off()


def _draw_matrix(axes: Any, graph: Graph, sides: np.ndarray) -> None:
    """The mean weights between runs of nodes that are sorted by side."""
    nodes = graph.nodes
    pixels = min(nodes, _MATRIX_PIXELS)
    pixel_of = np.argsort(np.argsort(sides, kind="stable")) * pixels // nodes
    sums = np.bincount(pixel_of[graph.owners()] * pixels + pixel_of[graph.neighbours], graph.weights, pixels**2)
    nodes_in_pixel = np.bincount(pixel_of)
    image = sums.reshape(pixels, pixels) / np.outer(nodes_in_pixel, nodes_in_pixel)
    strongest = abs(image).max() or 1.0
    axes.imshow(
        image, cmap="RdBu", vmin=-strongest, vmax=strongest, extent=(0, nodes, nodes, 0), interpolation="nearest"
    )

    split = np.sum(sides == 0)
    axes.axvline(split, color="black", linewidth=1)
    axes.axhline(split, color="black", linewidth=1)
    ticks = [split / 2, (split + nodes) / 2]
    axes.set_xticks(ticks, ["side 0", "side 1"])
    axes.set_yticks(ticks, ["side 0", "side 1"], rotation=90, va="center")
    axes.set_title("Weights: blue positive, red negative")


def _draw_progress(axes: Any, curves: Curves) -> None:
    for colour, (solver, curve) in zip(COLOURS, curves.items(), strict=False):
        style = {"color": colour, "label": SOLVER_LABELS[solver]}
        if len(curve) == 1:
            axes.axhline(curve[0]["cut"], linestyle="--", zorder=1, **style)
        else:
            axes.plot([row["round"] for row in curve], [row["cut"] for row in curve], **style)
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.set(xlabel="Round of refinement (0: split and merge)", ylabel="Best cut so far")
    axes.legend(loc="lower right")
