"""The shape of a solve, which follows from the number of nodes alone. The search and the estimates both read it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from qharbor.devices.catalogue import DeviceSpec
from qharbor.devices.work import Batch, Work
from qharbor.errors import InputError
from qharbor.maxcut.method import Method
from qharbor.sim.qaoa.memory import qaoa_memory

EXACT_NODES = 32
ADAGRAD_STEPS = 15
# After the first round, a round frees this share of the nodes: the others are too firmly placed to be worth a qubit.
_FREED_SHARE = 1 / 4


class Level(NamedTuple):
    subproblems: int
    nodes: int
    """In each of them."""


@dataclass(frozen=True)
class Plan:
    nodes: int
    size: int
    """Nodes in a subproblem."""
    levels: list[Level]
    """The split, and then each level of the merge."""
    rounds: int

    def groups(self, round_: int) -> int:
        """Subproblems in a round of refinement. One node of each stands for the rest of the graph."""
        group_size = self.size - 1
        freed = self.nodes if round_ == 0 else max(round(self.nodes * _FREED_SHARE), 2 * group_size)
        return math.ceil(min(freed, self.nodes) / group_size)


def plan(nodes: int, method: Method, spec: DeviceSpec) -> Plan:
    """The subproblems of a solve; a graph that is solved whole is one subproblem."""
    is_whole = method.solver in ("anneal", "gw") or (method.solver == "exact" and nodes <= EXACT_NODES)
    size = nodes if is_whole else min(nodes, method.sample_size)
    if method.solver == "exact" and size > EXACT_NODES:
        raise InputError(f"The exact solver enumerates at most {EXACT_NODES} nodes. Lower `sample_size`.")
    levels: list[Level] = []
    parts = nodes
    while parts > 1 and not (levels and method.merge == "average"):
        blocks = math.ceil(parts / size)
        levels.append(Level(blocks, math.ceil(parts / blocks)))
        parts = blocks
    return Plan(nodes, size, levels, method.rounds_on(spec, nodes) if nodes > size else 0)


def solve_work(nodes: int, method: Method, spec: DeviceSpec) -> Work:
    """Exactly the calls that one solve makes to the device, and the largest state that our own kernels hold for it."""
    shape = plan(nodes, method, spec)
    if method.solver != "qaoa" or not shape.levels:
        return Work()
    calls = [Batch(level.subproblems, method.shots, level.nodes) for level in shape.levels]
    if shape.rounds:
        calls.append(Batch(shape.groups(0), method.shots, shape.size))
    if shape.rounds > 1:
        calls.append(Batch(shape.groups(1), method.shots, shape.size, repeats=shape.rounds - 1))
    if method.angles == "adagrad":
        shots = None if spec.analytic else method.shots
        shifts = 4 * method.layers
        calls += [Batch(shifts * call.circuits, shots, call.qubits, ADAGRAD_STEPS * call.repeats) for call in calls]
    # On any device, the angles of deeper circuits come from the fast engine's gradients.
    takes_gradients = method.layers > 1 and method.angles == "simulator"
    widest = max(call.qubits for call in calls)
    states = [qaoa_memory(widest, gradient=takes_gradients)] if spec.fast or takes_gradients else []
    return Work(calls, states=states, width_setting="sample_size")
