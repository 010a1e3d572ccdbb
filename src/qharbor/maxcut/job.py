"""The `maxcut` job: read a graph, cut it, run the controls, and leave `cut.csv` and the page."""

from contextlib import nullcontext
from typing import Any

from qharbor.devices.device import Device
from qharbor.files import fingerprint
from qharbor.maxcut.picture import Draw, painter
from qharbor.maxcut.reader import read_graph
from qharbor.maxcut.reporting import Curves, show
from qharbor.maxcut.search import Search
from qharbor.maxcut.settings import MaxCut
from qharbor.runs.run import Run
from qharbor.tables import write_csv


def run(settings: MaxCut, run: Run, device: Device) -> dict[str, Any]:
    with painter(run.page) if settings.figures else nullcontext() as draw:
        return _run(settings, run, device, draw)


def _run(settings: MaxCut, run: Run, device: Device, draw: Draw | None) -> dict[str, Any]:
    file = read_graph(settings.data, settings.form, settings.letter_case)
    graph = file.graph
    run.say(" ".join([f"{graph.nodes:,} nodes and {graph.edges:,} edges.", *file.notes]))
    run.record_data(fingerprint(*graph))
    search = Search(graph, settings, device, settings.seed)
    run.train(search, search.steps, "Cutting")
    write_csv(run.dir / "cut.csv", ["node", "side"], zip(file.names, search.sides.tolist(), strict=True))

    curves: Curves = {settings.solver: run.metrics}
    if settings.solver == "qaoa" and settings.controls and not run.stopped:
        changes: dict[str, Any] = {"random": {"rounds": search.plan.rounds, "pick": "best"}, "anneal": {"rounds": None}}
        for solver, change in changes.items():
            control = Search(graph, settings.model_copy(update={"solver": solver, **change}), device, settings.seed)
            curves[solver] = [
                control.step(i) for i in run.track(range(control.steps), f"Control: {solver}", control.steps)
            ]
    optimal = search.exhaustive and not run.stopped
    show(run.page, draw, file, search, curves, optimal)
    controls = {f"{solver}_cut": curve[-1]["cut"] for solver, curve in curves.items() if solver != settings.solver}
    size = {"nodes": graph.nodes, "edges": graph.edges, "total_weight": graph.weights.sum() / 2}
    return {
        "cut": search.value,
        "optimal": optimal,
        **controls,
        **size,
        "solver": settings.solver,
        "rounds": search.plan.rounds,
    }
