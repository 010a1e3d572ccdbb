"""Kernels that carve small dense subproblems out of a large sparse graph, and carry their answers back.

A cut is held as spins of +1 and -1. Flipping a set of nodes adds to the cut the sum of w_uv s_u s_v over the edges
that leave the set. So "which nodes should flip" is itself a MaxCut, with the weights w_uv s_u s_v, and every
subproblem is posed in those weights. A node's gain is what flipping it alone would add.

`groups` is (subproblems, size), filled up with -1.
"""

import numpy as np
from numba import njit

from qharbor.maxcut.graph import Graph


@njit(cache=True, nogil=True)
def gains_and_cut(graph: Graph, spins: np.ndarray) -> tuple[np.ndarray, float]:
    starts, neighbours, weights = graph
    gains = np.empty(len(spins))
    cut = 0.0
    for u in range(len(spins)):
        field = crossing = 0.0
        for edge in range(starts[u], starts[u + 1]):
            field += weights[edge] * spins[neighbours[edge]]
            crossing += weights[edge] * (spins[neighbours[edge]] != spins[u])
        gains[u] = spins[u] * field
        cut += crossing
    return gains, cut / 2


@njit(cache=True, nogil=True)
def grow_groups(graph: Graph, priority: np.ndarray, order: np.ndarray, count: int, size: int) -> np.ndarray:
    """Disjoint groups, each grown by the free node with the highest priority plus its bond to the group.

    The bond, twice the absolute weight, is the most that flipping the group can add to the node's gain. `order` lists
    the nodes by falling priority.
    """
    starts, neighbours, weights = graph
    groups = np.full((count, size), -1)
    taken = np.zeros(len(order), np.bool_)
    score = np.empty(len(order))
    reached_by = np.full(len(order), -1)
    frontier = np.empty(len(order), np.int64)
    unseen = 0
    for group in range(count):
        reached = 0
        for place in range(size):
            while unseen < len(order) and taken[order[unseen]]:
                unseen += 1
            if unseen == len(order):
                break
            chosen = order[unseen]
            best = priority[chosen]
            for at in range(reached):
                if score[frontier[at]] > best:
                    chosen = frontier[at]
                    best = score[frontier[at]]
            groups[group, place] = chosen
            taken[chosen] = True
            score[chosen] = -np.inf
            for edge in range(starts[chosen], starts[chosen + 1]):
                v = neighbours[edge]
                if reached_by[v] != group and not taken[v]:
                    reached_by[v] = group
                    score[v] = priority[v]
                    frontier[reached] = v
                    reached += 1
                score[v] += 2 * abs(weights[edge])
    return groups


@njit(cache=True, nogil=True)
def induced(graph: Graph, spins: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """The weights within each group, (subproblems, size, size)."""
    starts, neighbours, weights = graph
    out = np.zeros((len(groups), size, size))
    place = np.full(len(spins), -1)
    for group in range(len(groups)):
        members = groups[group]
        count = 0
        while count < len(members) and members[count] >= 0:
            place[members[count]] = count
            count += 1
        for at in range(count):
            u = members[at]
            for edge in range(starts[u], starts[u + 1]):
                v = neighbours[edge]
                if place[v] >= 0:
                    out[group, at, place[v]] = weights[edge] * spins[u] * spins[v]
        for at in range(count):
            place[members[at]] = -1
    return out


@njit(cache=True, nogil=True)
def contract(graph: Graph, spins: np.ndarray, groups: np.ndarray, group_of: np.ndarray) -> Graph:
    """The graph whose nodes are the groups, and whose cuts say which groups to flip."""
    starts, neighbours, weights = graph
    new_starts = np.zeros(len(groups) + 1, np.int64)
    new_neighbours = np.empty_like(neighbours)
    new_weights = np.empty_like(weights)
    slot = np.full(len(groups), -1)
    used = 0
    for group in range(len(groups)):
        first = used
        for u in groups[group]:
            if u < 0:
                continue
            for edge in range(starts[u], starts[u + 1]):
                other = group_of[neighbours[edge]]
                if other != group:
                    if slot[other] < first:
                        slot[other] = used
                        new_neighbours[used] = other
                        new_weights[used] = 0.0
                        used += 1
                    new_weights[slot[other]] += weights[edge] * spins[u] * spins[neighbours[edge]]
        new_starts[group + 1] = used
    return Graph(new_starts, new_neighbours[:used], new_weights[:used])


@njit(cache=True, nogil=True)
def _flip(graph: Graph, spins: np.ndarray, gains: np.ndarray, u: int) -> float:
    starts, neighbours, weights = graph
    spins[u] = -spins[u]
    gains[u] = -gains[u]
    for edge in range(starts[u], starts[u + 1]):
        gains[neighbours[edge]] += 2 * weights[edge] * spins[u] * spins[neighbours[edge]]
    return -gains[u]


@njit(cache=True, nogil=True)
def apply_moves(
    graph: Graph,
    spins: np.ndarray,
    gains: np.ndarray,
    bonus: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
    cuts: np.ndarray,
) -> float:
    """Flip the nodes that each cut parts from its last node, unless that loses; return the change in the cut.

    The subproblems were solved side by side, so each move is judged again after those before it. A node's `bonus`
    counts towards its flip.
    """
    size = groups.shape[1]
    change = 0.0
    for group in range(len(groups)):
        last_nodes_side = cuts[group] >> size & 1
        move = ~cuts[group] if last_nodes_side else cuts[group]  # Bit `at` says whether that member flips.
        worth = 0.0
        for at in range(size):
            u = groups[group, at]
            if move >> at & 1 and u >= 0:
                worth += gains[u] + bonus[u]
                for other in range(at):
                    worth -= 2 * weights[group, at, other] * (move >> other & 1)
        if worth < 0:
            continue
        for at in range(size):
            if move >> at & 1 and groups[group, at] >= 0:
                change += _flip(graph, spins, gains, groups[group, at])
    return change
