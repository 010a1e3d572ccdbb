"""The job's page: the cut, its progress beside the controls, and the circuits that it took."""

import numpy as np

from qharbor.maxcut.readers.contents import GraphFile
from qharbor.maxcut.search import Search
from qharbor.runtime.pages.page import Page
from qharbor.workloads.maxcut.figures import SOLVER_LABELS, Curves, draw_cut


def write_page(page: Page, file: GraphFile, search: Search, curves: Curves, *, optimal: bool, figures: bool) -> None:
    graph, sides = file.graph, search.sides
    page.heading("The cut")
    page.text(
        f"The cut weighs {search.value:.10g}, of a total weight of {graph.total_weight:.10g}, and parts "
        f"{np.sum(sides == 0):,} nodes from {np.sum(sides == 1):,}; cut.csv lists them. "
        + ("Every cut was tried, so none is larger. " if optimal else "A larger cut may exist. ")
        + " ".join(file.notes)
    )
    if figures and graph.edges:
        draw_cut(page, graph, file.names, sides, curves)
    if len(curves) > 1:
        page.heading("Controls")
        page.table(
            "controls", [{"solver": SOLVER_LABELS[solver], "cut": curve[-1]["cut"]} for solver, curve in curves.items()]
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
