"""Divide and conquer: split, merge, then refine. The search is classical; a sampler proposes every move."""

from collections.abc import Sequence

import numpy as np

from qharbor.devices.device import Device
from qharbor.maxcut import blog_post, classical
from qharbor.maxcut.exact import spins_of
from qharbor.maxcut.graph import Graph
from qharbor.maxcut.method import Method
from qharbor.maxcut.plan import Level, plan, solve_work
from qharbor.maxcut.samplers import CutSampler, subproblem_solver
from qharbor.maxcut.subproblems import apply_moves, contract, gains_and_cut, grow_groups, induced
from qharbor.options import check_seeds

_STEPS = 50
_COLD_ROUNDS = 6
_HOTTEST = 0.4
"""The first temperature, in units of a node's median gain: about where random graphs freeze."""


class Search:
    """Step 0 splits and merges; each later step is a block of rounds, with randomness of its own.

    It searches the nodes that have an edge. The others take no qubit.
    """

    def __init__(
        self,
        graph: Graph,
        method: Method,
        device: Device,
        seed: int | Sequence[int],
        sampler: CutSampler | None = None,
    ) -> None:
        self._seed = check_seeds(seed)
        self._all_nodes = graph.nodes
        self._linked = graph.linked_nodes()
        graph = graph.restricted_to(self._linked)
        work = solve_work(graph.nodes, method, device.spec)
        work.check(device.spec)
        work.check_memory(device.spec)
        self.graph = graph
        self.method = method
        self.plan = plan(graph.nodes, method, device.spec)
        self.calls = work.batches
        self.steps = 1 + min(self.plan.rounds, _STEPS)
        self.spins = np.ones(graph.nodes)
        """Where the search stands, which may be worse than the best so far."""
        self.best = np.ones(graph.nodes)
        self.value = 0.0
        self._solve_subproblems = subproblem_solver(method, device, sampler)

    @property
    def sides(self) -> np.ndarray:
        """The best cut so far, with the first node on side 0."""
        best = self._for_all_nodes(self.best)
        return (best != best[:1]).astype(np.int64)

    @property
    def exhaustive(self) -> bool:
        return self.method.solver == "exact" and self.plan.size == self.graph.nodes

    def step(self, index: int) -> dict[str, float]:
        rng = np.random.default_rng([*self._seed, index])
        if index == 0:
            self.best = self._first_cut(rng)
            self.spins = self.best.copy()
        else:
            self._refine(range(self._rounds_after(index - 1), self._rounds_after(index)), rng)
        _, self.value = gains_and_cut(self.graph, self.best)
        return {"round": self._rounds_after(index), "cut": self.value}

    def _rounds_after(self, step: int) -> int:
        return self.plan.rounds * step // max(1, self.steps - 1)

    def state_dict(self) -> dict[str, np.ndarray]:
        return {"spins": self._for_all_nodes(self.spins), "best": self._for_all_nodes(self.best)}

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        self.spins = state["spins"][self._linked].astype(float)
        self.best = state["best"][self._linked].astype(float)
        _, self.value = gains_and_cut(self.graph, self.best)

    def _for_all_nodes(self, spins: np.ndarray) -> np.ndarray:
        if len(spins) == self._all_nodes:
            return spins.astype(np.int8)
        whole = np.ones(self._all_nodes, np.int8)
        whole[self._linked] = spins
        return whole

    def _first_cut(self, rng: np.random.Generator) -> np.ndarray:
        if self.method.solver == "anneal":
            return classical.anneal(self.graph, self.method.rounds, rng)
        if self.method.solver == "gw":
            return classical.goemans_williamson(self.graph, rng)
        return self._split_and_merge(self.graph, self.plan.levels, rng)

    def _split_and_merge(self, graph: Graph, levels: list[Level], rng: np.random.Generator) -> np.ndarray:
        """Cut each block, then decide which blocks to flip: a smaller MaxCut, which is solved in the same way."""
        unflipped = np.ones(graph.nodes)
        if not levels:
            return unflipped
        count, size = levels[0]
        padding = count * size - graph.nodes
        if count == 1 or self.method.merge == "average":
            blocks = np.arange(count * size).reshape(count, size)
            blocks.flat[graph.nodes :] = -1
        else:
            blocks = grow_groups(graph, np.zeros(graph.nodes), np.arange(graph.nodes), count, size)
        slot_of = blocks.argsort(axis=None)[padding:]  # Each node's place in `blocks`, since the -1s sort first.
        cuts = self._solve_subproblems(induced(graph, unflipped, blocks, size), rng)
        spins = spins_of(cuts, size).ravel()[slot_of]
        if count == 1:
            return spins
        if self.method.merge == "average":
            return blog_post.merge_by_average(graph, spins, size)
        block_of = slot_of // size
        flips = self._split_and_merge(contract(graph, spins, blocks, block_of), levels[1:], rng)
        return spins * flips[block_of]

    def _refine(self, rounds: range, rng: np.random.Generator) -> None:
        """Free small groups of promising nodes, with the rest of the graph as one more node, and sample their flips.

        A logistic bonus on each node's gain lets the search leave a local optimum, as a heat bath would.
        """
        graph, size = self.graph, self.plan.size
        best_value = self.value
        gains, value = gains_and_cut(graph, self.spins)
        typical_gain = np.median(abs(gains[gains != 0])) if gains.any() else 0.0
        for round_ in rounds:
            bonus = rng.logistic(0, typical_gain * self._temperature(round_), graph.nodes)
            priority = gains + bonus
            groups = grow_groups(graph, priority, np.argsort(-priority), self.plan.groups(round_), size - 1)
            weights = induced(graph, self.spins, groups, size)
            to_the_rest = np.where(groups >= 0, priority[groups], 0) - weights[:, :-1].sum(axis=2)
            weights[:, -1, :-1] = weights[:, :-1, -1] = to_the_rest
            cuts = self._solve_subproblems(weights, rng)
            value += apply_moves(graph, self.spins, gains, bonus, groups, weights, cuts)
            if value > best_value:
                best_value = value
                self.best = self.spins.copy()

    def _temperature(self, round_: int) -> float:
        """Falls to 0. The first round and the last few are cold, so that a short search only climbs."""
        progress = round_ / max(1, self.plan.rounds - _COLD_ROUNDS)
        return _HOTTEST * (1 - progress) if 0 < progress < 1 else 0.0
