"""What a `maxcut` job will ask of its device."""

from qharbor.devices.specs import find_device
from qharbor.devices.work import Work
from qharbor.maxcut.plan import batches
from qharbor.maxcut.reader import read_graph
from qharbor.maxcut.settings import MaxCut


def work(settings: MaxCut) -> Work:
    graph, spec = read_graph(settings.data, settings.form, settings.letter_case).graph, find_device(settings.device)
    calls = batches(graph.nodes, settings, spec)
    # Depth costs about a dozen gradients, of four passes each, for every layer that is added.
    passes = settings.layers if settings.angles == "adagrad" else 1 + 25 * (settings.layers**2 - 1)
    simulated = spec.fast or settings.layers > 1
    seconds = sum(
        call.circuits * call.repeats * (2e-5 + 2e-8 * (call.shots or 0) + 6e-10 * passes * simulated * 2**call.qubits)
        for call in calls
    )
    return Work(calls, 1 + seconds + 2e-5 * graph.edges)
