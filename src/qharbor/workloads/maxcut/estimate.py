"""What a `maxcut` job will ask of its device."""

from dataclasses import replace

from qharbor.devices.catalogue import DeviceSpec, find_device
from qharbor.devices.work import Work
from qharbor.maxcut.plan import ADAGRAD_STEPS, plan, solve_work
from qharbor.maxcut.readers.graph_file import read_graph_file
from qharbor.workloads.maxcut.settings import MaxCut

_START_SECONDS = 1.0
_SECONDS_PER_EDGE = 5e-5
_SECONDS_PER_SHOT = 3e-8
_SECONDS_PER_AMPLITUDE = 5e-10


def estimate(settings: MaxCut) -> Work:
    graph = read_graph_file(settings.data, settings).graph
    graph = graph.restricted_to(graph.linked_nodes())
    spec = find_device(settings.device)
    seconds = _START_SECONDS + _SECONDS_PER_EDGE * graph.edges + _subproblem_seconds(graph.nodes, settings, spec)
    return replace(solve_work(graph.nodes, settings, spec), seconds=seconds)


def _subproblem_seconds(nodes: int, settings: MaxCut, spec: DeviceSpec) -> float:
    if settings.solver in ("anneal", "gw") or nodes < 2:
        return 0.0
    shape = plan(nodes, settings, spec)
    subproblems = sum(level.subproblems for level in shape.levels) + shape.rounds * shape.groups(1)
    amplitudes = _layers_simulated(settings, spec) * 2**shape.size
    return subproblems * (_SECONDS_PER_SHOT * settings.shots + _SECONDS_PER_AMPLITUDE * amplitudes)


def _layers_simulated(settings: MaxCut, spec: DeviceSpec) -> int:
    """The passes that qharbor's kernels make over one subproblem's state. Another device's time is counted apart."""
    if settings.solver != "qaoa":
        return 1 if settings.solver == "exact" else 0
    if settings.angles == "adagrad":
        shifted_circuits = ADAGRAD_STEPS * 4 * settings.layers
        return shifted_circuits * settings.layers if spec.fast else 0
    # Each added layer takes about ten gradients, each worth five runs of the circuit.
    finding_angles = 50 * sum(range(2, settings.layers + 1))
    return finding_angles + (settings.layers if spec.fast else 0)
