"""What a `maxcut` job will ask of its device."""

from qharbor.devices.specs import DeviceSpec, find_device
from qharbor.devices.work import Work
from qharbor.maxcut.plan import batches, plan
from qharbor.maxcut.reader import read_graph
from qharbor.maxcut.settings import MaxCut


def work(settings: MaxCut) -> Work:
    graph, spec = read_graph(settings.data, settings.form, settings.letter_case).graph, find_device(settings.device)
    return Work(
        batches(graph.nodes, settings, spec), 1 + 5e-5 * graph.edges + _subproblem_seconds(graph.nodes, settings, spec)
    )


def _subproblem_seconds(nodes: int, settings: MaxCut, spec: DeviceSpec) -> float:
    if settings.solver in ("anneal", "gw") or nodes < 2:
        return 0.0
    shape = plan(nodes, settings, spec)
    if settings.solver != "qaoa":
        layers_run = int(settings.solver == "exact")
    elif settings.angles == "adagrad":
        layers_run = 60 * settings.layers**2 * spec.fast
    else:
        # Each added layer takes about ten gradients, each worth five runs of the circuit.
        layers_run = settings.layers * spec.fast + 50 * sum(range(2, settings.layers + 1))
    count = sum(count for count, _ in shape.levels) + shape.rounds * shape.groups(1)
    return count * (3e-8 * settings.shots + 5e-10 * layers_run * 2**shape.size)
