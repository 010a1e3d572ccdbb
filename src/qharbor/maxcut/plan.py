"""The shape of a solve, which follows from the number of nodes alone. The search and the estimates both read it."""

from dataclasses import dataclass

from qharbor.devices.specs import DeviceSpec
from qharbor.devices.work import Batch
from qharbor.errors import InputError
from qharbor.maxcut.settings import Method

EXACT_NODES = 32
ADAGRAD_STEPS = 15
# After the first round, a round frees this share of the nodes: the others are too firmly placed to be worth a qubit.
_FREED_SHARE = 1 / 4


@dataclass(frozen=True)
class Plan:
    nodes: int
    size: int
    """Nodes in a subproblem."""
    levels: list[tuple[int, int]]
    """How many subproblems of how many nodes: for the split, and then for each level of the merge."""
    rounds: int

    def groups(self, round_: int) -> int:
        """Subproblems in a round of refinement. One node of each stands for the rest of the graph."""
        freed = self.nodes if round_ == 0 else max(round(self.nodes * _FREED_SHARE), 2 * (self.size - 1))
        return -(-min(freed, self.nodes) // (self.size - 1))


def plan(nodes: int, method: Method, spec: DeviceSpec) -> Plan:
    """The subproblems of a solve; a graph that is solved whole is one subproblem."""
    whole = method.solver in ("anneal", "gw") or (method.solver == "exact" and nodes <= EXACT_NODES)
    size = nodes if whole else min(nodes, method.sample_size)
    if method.solver == "exact" and size > EXACT_NODES:
        raise InputError(f"The exact solver enumerates at most {EXACT_NODES} nodes. Lower --sample-size.")
    levels: list[tuple[int, int]] = []
    parts = nodes
    while parts > 1 and not (levels and method.merge == "average"):
        blocks = -(-parts // size)
        levels.append((blocks, -(-parts // blocks)))
        parts = blocks
    return Plan(nodes, size, levels, method.rounds_on(spec, nodes) if nodes > size else 0)


def batches(nodes: int, method: Method, spec: DeviceSpec) -> list[Batch]:
    """Exactly the calls that one solve makes to the device."""
    shape = plan(nodes, method, spec)
    if method.solver != "qaoa":
        return []
    calls = [Batch(count, method.shots, qubits) for count, qubits in shape.levels]
    if shape.rounds:
        calls.append(Batch(shape.groups(0), method.shots, shape.size))
    if shape.rounds > 1:
        calls.append(Batch(shape.groups(1), method.shots, shape.size, shape.rounds - 1))
    if method.angles == "adagrad":
        shots, shifts = None if spec.analytic else method.shots, 4 * method.layers
        calls += [Batch(shifts * call.circuits, shots, call.qubits, ADAGRAD_STEPS * call.repeats) for call in calls]
    return calls
