"""Divide and conquer: split, merge, then refine. The search is classical; a sampler proposes every move."""

from collections.abc import Sequence

import numpy as np

from qharbor.devices.device import Device
from qharbor.devices.specs import DeviceSpec
from qharbor.devices.work import Batch, Work
from qharbor.errors import InputError
from qharbor.maxcut import classical, post
from qharbor.maxcut.exact import spins_of
from qharbor.maxcut.graph import Graph
from qharbor.maxcut.plan import batches, plan
from qharbor.maxcut.samplers import sampler_for
from qharbor.maxcut.settings import Method
from qharbor.maxcut.subproblems import apply_moves, contract, gains_and_cut, grow_groups, induced

_STEPS = 50
_COLD_ROUNDS = 6
_HOTTEST = 0.4
"""The first temperature, in units of a node's median gain: about where random graphs freeze."""


def checked_calls(nodes: int, method: Method, spec: DeviceSpec) -> list[Batch]:
    """A solve's calls to the device, if they fit it and this machine's memory."""
    calls, deep = batches(nodes, method, spec), method.layers > 1 and method.angles == "simulator"
    work = Work(calls)
    work.check(spec)
    work.check_memory(spec, copies=1 + deep)
    return calls


class Search:
    """Step 0 splits and merges; each later step is a block of rounds, with randomness of its own."""

    def __init__(self, graph: Graph, method: Method, device: Device, seed: int | Sequence[int]) -> None:
        self.graph, self.method, self.seed = graph, method, np.ravel(seed).tolist()
        if not all(isinstance(part, int) and part >= 0 for part in self.seed):
            raise InputError(f"The seed must be a whole number, 0 or more, or a list of such; it is {seed!r}.")
        self.plan = plan(graph.nodes, method, device.spec)
        self.calls = checked_calls(graph.nodes, method, device.spec)
        self.sampler = sampler_for(method, device)
        self.steps = 1 + min(self.plan.rounds, _STEPS)
        self.spins, self.best = np.ones(graph.nodes), np.ones(graph.nodes)
        self.value = 0.0

    @property
    def sides(self) -> np.ndarray:
        """The best cut so far, with the first node on side 0."""
        return (self.best != self.best[:1]).astype(np.int64)

    @property
    def exhaustive(self) -> bool:
        return self.method.solver == "exact" and self.plan.size == self.graph.nodes

    def step(self, index: int) -> dict[str, float]:
        rng = np.random.default_rng([*self.seed, index])
        first, last = (self.plan.rounds * step // max(1, self.steps - 1) for step in (index - 1, index))
        if index == 0:
            self.best = self._first_cut(rng)
            self.spins = self.best.copy()
        else:
            self._refine(range(first, last), rng)
        self.value = gains_and_cut(self.graph, self.best)[1]
        return {"round": last, "cut": self.value}

    def state_dict(self) -> dict[str, np.ndarray]:
        return {"spins": self.spins.astype(np.int8), "best": self.best.astype(np.int8)}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        self.spins, self.best = state["spins"].astype(float), state["best"].astype(float)
        self.value = gains_and_cut(self.graph, self.best)[1]

    def _first_cut(self, rng: np.random.Generator) -> np.ndarray:
        if self.method.solver == "anneal":
            return classical.anneal(self.graph, self.method.rounds, rng)
        if self.method.solver == "gw":
            return classical.goemans_williamson(self.graph, rng)
        return self._split_and_merge(self.graph, self.plan.levels, rng)

    def _split_and_merge(self, graph: Graph, levels: list[tuple[int, int]], rng: np.random.Generator) -> np.ndarray:
        """Cut each block, then decide which blocks to flip: a smaller MaxCut, which is solved in the same way."""
        spins, order = np.ones(graph.nodes), np.arange(graph.nodes)
        if not levels:
            return spins
        count, size = levels[0]
        if count == 1 or self.method.merge == "average":
            blocks = np.append(order, np.full(count * size - graph.nodes, -1)).reshape(count, size)
        else:
            blocks = grow_groups(graph, spins - 1, order, count, size)
        place = np.argsort(blocks, axis=None)[count * size - graph.nodes :]
        spins = spins_of(self.sampler(induced(graph, spins, blocks, size), rng), size).ravel()[place]
        if count == 1:
            return spins
        if self.method.merge == "average":
            return post.merge_by_average(graph, spins, size)
        flips = self._split_and_merge(contract(graph, spins, blocks, place // size), levels[1:], rng)
        return spins * flips[place // size]

    def _refine(self, rounds: range, rng: np.random.Generator) -> None:
        """Free small groups of promising nodes, with the rest of the graph as one more node, and sample their flips.

        A logistic bonus on each node's gain lets the search leave a local optimum, as a heat bath would.
        """
        graph, size, record = self.graph, self.plan.size, self.value
        gains, value = gains_and_cut(graph, self.spins)
        scale = np.median(abs(gains[gains != 0])) if gains.any() else 0.0
        for round_ in rounds:
            bonus = rng.logistic(0, scale * self._temperature(round_), graph.nodes)
            priority = gains + bonus
            groups = grow_groups(graph, priority, np.argsort(-priority), self.plan.groups(round_), size - 1)
            weights = induced(graph, self.spins, groups, size)
            outside = np.where(groups >= 0, priority[groups], 0) - weights[:, :-1].sum(axis=2)
            weights[:, -1, :-1] = weights[:, :-1, -1] = outside
            value += apply_moves(graph, self.spins, gains, bonus, groups, weights, self.sampler(weights, rng))
            if value > record:
                record, self.best = value, self.spins.copy()

    def _temperature(self, round_: int) -> float:
        """Falls to 0. The first round and the last few are cold, so that a short search only climbs."""
        progress = round_ / max(1, self.plan.rounds - _COLD_ROUNDS)
        return _HOTTEST * (1 - progress) if 0 < progress < 1 else 0.0
