"""What a graph's file holds, whatever its format."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import Graph, from_edges
from qharbor.tables import simplify

WEIGHT_WORDS = {"w", "value", "cost", "distance", "length", "capacity", "strength", "bias"}


class GraphFile(NamedTuple):
    graph: Graph
    names: list[str]
    """The nodes as the file names them."""
    notes: list[str]
    """How the file was understood, for the user to check."""


def assemble(names: list[str], ends: np.ndarray, weights: np.ndarray, note: str) -> GraphFile:
    graph = from_edges(len(names), ends[:, 0], ends[:, 1], weights)
    pairs = ends[ends[:, 0] != ends[:, 1]]
    distinct = np.count_nonzero(np.diff(np.sort(np.sort(pairs) @ [len(names), 1]), prepend=-1))
    changes = {
        "Self-loops left out, since no cut crosses them": len(ends) - len(pairs),
        "Edges of weight 0 left out": distinct - graph.edges,
        "Rows that repeat an edge, in either direction, and add to its weight": len(pairs) - distinct,
    }
    return GraphFile(graph, names, [note, *(f"{what}: {count:,}." for what, count in changes.items() if count)])


def choose_weight(path: Path, names: Collection[str], numeric: Collection[str], given: str | None) -> str | None:
    """The one of `names` that holds the weights, or None if every edge weighs 1."""
    if given:
        chosen = next((name for name in names if simplify(name) == simplify(given)), None)
        if chosen is None and given.lower() != "none":
            raise InputError(f"`weight={given!r}`: {path} has no such column or attribute. It has {sorted(names)}.")
        return chosen
    named = [name for name in names if simplify(name).removeprefix("edge").startswith("weight")]
    if len(named) == 1:
        return named[0]
    if len(numeric) > 1 or any(simplify(name) not in WEIGHT_WORDS for name in numeric):
        listed = " or ".join(map(repr, sorted(numeric)))
        raise InputError(f"{path}: {listed} could hold the weights. Name it with `weight`, or give `weight='none'`.")
    return next(iter(numeric), None)
