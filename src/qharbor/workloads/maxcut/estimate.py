"""What a `maxcut` job will ask of its device."""

from dataclasses import replace

from qharbor.devices.catalogue import DeviceSpec, find_device
from qharbor.devices.work import Work
from qharbor.maxcut.plan import plan, solve_work
from qharbor.maxcut.readers.graph_file import read_graph
from qharbor.workloads.maxcut.settings import MaxCut

_START_SECONDS = 1.0
_SECONDS_PER_EDGE = 5e-5
_SECONDS_PER_SHOT = 3e-8
_SECONDS_PER_AMPLITUDE = 5e-10


def estimate(settings: MaxCut) -> Work:
    graph = read_graph(settings.data, form=settings.form, letter_case=settings.letter_case).graph
    spec = find_device(settings.device)
    seconds = _START_SECONDS + _SECONDS_PER_EDGE * graph.edges + _subproblem_seconds(graph.nodes, settings, spec)
    return replace(solve_work(graph.nodes, settings, spec), seconds=seconds)


def _subproblem_seconds(nodes: int, settings: MaxCut, spec: DeviceSpec) -> float:
    if settings.solver in ("anneal", "gw") or nodes < 2:
        return 0.0
    if settings.solver != "qaoa":
        layers_run = int(settings.solver == "exact")
    elif settings.angles == "adagrad":
        layers_run = 60 * settings.layers**2 * spec.fast
    else:
        # Each added layer takes about ten gradients, each worth five runs of the circuit.
        layers_run = settings.layers * spec.fast + 50 * sum(range(2, settings.layers + 1))
    shape = plan(nodes, settings, spec)
    subproblems = sum(level.subproblems for level in shape.levels) + shape.rounds * shape.groups(1)
    return subproblems * (_SECONDS_PER_SHOT * settings.shots + _SECONDS_PER_AMPLITUDE * layers_run * 2**shape.size)
