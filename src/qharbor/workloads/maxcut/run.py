"""The `maxcut` job: read a graph, cut it, run the controls, and leave `cut.csv` and the page."""

from typing import Any

from qharbor.files import fingerprint
from qharbor.maxcut.readers.graph_file import read_graph_file
from qharbor.maxcut.search import Search
from qharbor.runtime.context import JobContext
from qharbor.tables import write_csv
from qharbor.workloads.maxcut.figures import Curves
from qharbor.workloads.maxcut.report import write_page
from qharbor.workloads.maxcut.settings import MaxCut


def run(settings: MaxCut, context: JobContext) -> dict[str, Any]:
    file = read_graph_file(settings.data, settings)
    graph = file.graph
    context.say(" ".join([f"{graph.nodes:,} nodes and {graph.edges:,} edges.", *file.notes]))
    context.record_data(fingerprint(*graph))

    search = Search(graph, settings, context.device, settings.seed)
    context.train(search, search.steps, "Cutting")
    write_csv(context.dir / "cut.csv", ["node", "side"], zip(file.names, search.sides.tolist(), strict=True))

    has_controls = settings.solver == "qaoa" and settings.controls and not context.stopped
    controls = _run_controls(search, settings, context) if has_controls else {}
    optimal = search.exhaustive and not context.stopped
    curves = {settings.solver: context.metrics, **controls}
    write_page(context.page, file, search, curves, optimal=optimal, figures=settings.figures)
    return {
        "cut": search.value,
        "optimal": optimal,
        **{f"{solver}_cut": curve[-1]["cut"] for solver, curve in controls.items()},
        "nodes": graph.nodes,
        "edges": graph.edges,
        "total_weight": graph.total_weight,
        "solver": settings.solver,
        "rounds": search.plan.rounds,
    }


def _run_controls(search: Search, settings: MaxCut, context: JobContext) -> Curves:
    """The same search on as many random cuts, and annealing at its own default."""
    methods = {
        "random": settings.random_control().model_copy(update={"rounds": search.plan.rounds}),
        "anneal": settings.model_copy(update={"solver": "anneal", "rounds": None}),
    }
    curves: Curves = {}
    for solver, method in methods.items():
        control = Search(search.graph, method, context.device, settings.seed)
        curves[solver] = [control.step(step) for step in context.track(range(control.steps), f"Control: {solver}")]
    return curves
