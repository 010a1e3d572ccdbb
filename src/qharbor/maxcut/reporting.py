"""The job's page: the cut, its progress beside the controls, and the circuits that it took."""

from typing import Any

import numpy as np

from qharbor.maxcut.edge_file import GraphFile
from qharbor.maxcut.picture import Draw
from qharbor.maxcut.search import Search
from qharbor.runs.page import Page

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


def show(page: Page, draw: Draw | None, file: GraphFile, search: Search, curves: Curves, optimal: bool) -> None:
    graph, sides = file.graph, search.sides
    page.heading("The cut")
    page.text(
        f"The cut weighs {search.value:.10g}, of a total weight of {graph.weights.sum() / 2:.10g}, and parts "
        f"{np.sum(sides == 0):,} nodes from {np.sum(sides == 1):,}; cut.csv lists them. "
        + ("Every cut was tried, so none is larger. " if optimal else "A larger cut may exist. ")
        + " ".join(file.notes)
    )
    if draw and graph.edges:
        draw(_picture(file, sides) | {"curves": {_LABELS[solver]: curve for solver, curve in curves.items()}})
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


def _picture(file: GraphFile, sides: np.ndarray) -> dict[str, Any]:
    """A small graph's edges; of a large one, the mean weights between runs of nodes that are sorted by side."""
    graph, nodes = file.graph, len(sides)
    if nodes <= _DRAWN_NODES:
        ends = np.column_stack([graph.owners(), graph.neighbours])
        once = ends[:, 0] < ends[:, 1]
        return {"names": file.names, "sides": sides, "ends": ends[once], "weights": graph.weights[once]}
    pixels = min(nodes, _PIXELS)
    pixel = np.argsort(np.argsort(sides, kind="stable")) * pixels // nodes
    sums = np.bincount(pixel[graph.owners()] * pixels + pixel[graph.neighbours], graph.weights, pixels**2)
    area = np.bincount(pixel)
    return {"image": sums.reshape(pixels, pixels) / np.outer(area, area), "sizes": np.bincount(sides, minlength=2)}
