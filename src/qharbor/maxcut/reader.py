"""Graph files: Gset and Biq Mac, edge lists with named nodes, and matrices, told apart by their content."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import Graph, check_nodes, from_edges
from qharbor.maxcut.matrix_file import Cell, find_matrix, numbers
from qharbor.tables import Row, Sheet, read_sheet, simplify

MAX_BYTES = 128 * 2**20

_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("origin", "destination")]
_ENDS += [("source", "destination"), ("start", "end"), ("head", "tail"), ("u", "v"), ("i", "j")]
_ENDS += [(f"{a}{word}", f"{b}{word}") for a, b in _ENDS[:3] for word in ("node", "id", "nodeid")]
_ENDS += [(word + a, word + b) for word in ("node", "vertex", "name", "id") for a, b in ("12", "ab", "uv", "ij")]
_WEIGHT = ["weight", "weights", "edgeweight", "w", "value", "cost", "distance", "length", "capacity", "strength"]
_COLUMNS = {"first": [a for a, _ in _ENDS], "second": [b for _, b in _ENDS], "weight": _WEIGHT}
_ROW_NUMBERS = {"", "id", "index", "edge", "edgeid", "key", "no", "row", "unnamed0"}
_NOT_A_NUMBER = {"nan", "inf", "infinity", "na", "null", "none", "div0"}
_COMMENT = re.compile(r"(#+|%+|//)(\s|$)|%%")


class GraphFile(NamedTuple):
    graph: Graph
    names: list[str]
    """The nodes as the file names them."""
    notes: list[str]
    """How the file was understood, for the user to check."""


def read_graph(path: str | Path, form: str | None = None) -> GraphFile:
    """Read a graph file. `form` (gset, edges or matrix) settles what the content leaves open."""
    sheet = read_sheet(Path(path), spaces=True, max_bytes=MAX_BYTES)
    rows = [row for row in sheet.rows if not _COMMENT.match(row.cells[0])]
    if not rows:
        raise InputError(f"{path} holds only comments.")
    if sheet.separator == " ":
        sheet.rows = rows  # a comment's mark would count as a column of the header
    if form in (None, "edges") and (file := _under_known_header(sheet)):
        return file
    if form in (None, "gset") and (file := _gset(sheet, rows, certain=form is not None)):
        return file
    if form in (None, "matrix") and (matrix := find_matrix(sheet, rows, certain=form is not None)):
        return GraphFile(*matrix, ["Read as a matrix."])
    if form == "gset":
        raise InputError(f"{path} does not start with the numbers of nodes and edges, as a Gset file does.")
    if form == "matrix":
        raise InputError(f"{path} is not a square matrix: it needs as many rows as columns.")
    return _plain_list(sheet, rows)


def _gset(sheet: Sheet, rows: list[Row], *, certain: bool) -> GraphFile | None:
    """A line of `nodes edges`, then lines of `i j weight`, counted from 1."""
    start = next((at for at, row in enumerate(rows[:50]) if all(map(sheet.is_number, row.cells))), None)
    if start is None or len(rows[start].cells) != 2 or not all(cell.isdecimal() for cell in rows[start].cells):
        return None
    if any(len(row.cells) > 1 and sheet.is_number(row.cells[1]) for row in rows[:start] if sheet.separator != " "):
        return None
    size, body = rows[start], rows[start + 1 :]
    nodes, edges = (int(sheet.number(size, column)) for column in (0, 1))
    weighted = len(body[0].cells) == 3 if body else edges == 0
    if not weighted and not certain:
        if edges == len(body) and all(
            cell.isdecimal() and 0 < float(cell) <= nodes for _, cells in body for cell in cells
        ):
            raise sheet.error(size, "this may be an edge, or the graph's size. Say which: --form edges or --form gset.")
        return None
    check_nodes(nodes)
    if edges != len(body):
        raise sheet.error(
            size,
            f"read as the graph's size, this announces {edges:,} edges, but {len(body):,} follow. "
            "Get the whole file or correct the count; if the line is an edge, give it a weight.",
        )
    _check_width(sheet, body, 2 + weighted)
    ends = numbers(sheet, [(row, column) for row in body for column in (0, 1)]).reshape(-1, 2)
    base = 0 if edges and ends.min() == 0 and ends.max() < nodes else 1
    for at in np.flatnonzero(((ends < base) | (ends >= base + nodes) | (ends % 1 != 0)).any(axis=1))[:1]:
        raise sheet.error(body[at], f"nodes must be whole numbers from 1 to {nodes:,}, as line {size.line} announces.")
    names = [str(node + base) for node in range(nodes)]
    return _assemble(sheet, names, ends - base, [(row, 2) for row in body] * weighted, "Read as a Gset file.")


def _under_known_header(sheet: Sheet) -> GraphFile | None:
    """An edge list whose header names its columns, in any order and among any others."""
    found = sheet.find_header(_COLUMNS, ["first", "second"])
    if not found:
        return None
    columns, body = found
    body = [row for row in body if not _COMMENT.match(row.cells[0])]
    ends = columns["first"], columns["second"]
    header = next(row for row in sheet.rows if all(simplify(row.cell(columns[k])) in _COLUMNS[k] for k in columns))
    spelt_out = max(len(header.cells[end]) for end in ends) > 5
    if any(map(sheet.is_number, header.cells)) or (not spelt_out and _names_a_node(header, body, ends)):
        return None
    others = [
        column
        for column, name in enumerate(header.cells)
        if column not in ends
        and simplify(name) not in _ROW_NUMBERS
        and any(sheet.is_number(row.cell(column)) for row in body[:200])
    ]
    if "weight" not in columns and len(others) > 1:
        listed = ", ".join(repr(header.cells[column]) for column in others)
        raise sheet.error(header, f"any of {listed} could hold the weights. Call one of them 'weight'.")
    _check_width(sheet, body, len(header.cells), at_most=True)
    return _edge_list(sheet, body, ends, columns.get("weight", others[0] if others else None), header)


def _plain_list(sheet: Sheet, rows: list[Row]) -> GraphFile:
    """Lines of `node node` or `node node weight`, perhaps under a title and a header in the user's own words."""
    widths = Counter(len(row.cells) for row in rows[-200:] if len(row.cells) > 1)
    width = max(widths, key=lambda cells: (widths[cells], cells), default=1)
    if width not in (2, 3) or any(row.cells[0] == "p" and len(row.cells) == 4 for row in rows[:50]):
        raise InputError(
            f"{sheet.path} has {len(rows):,} rows of {width} columns, and is no Gset file, square matrix or edge list. "
            "An edge list has the columns source, target and, if you like, weight; with any others it needs that header."
        )
    numbered = all(map(sheet.is_number, rows[-1].cells))
    skipped = 0
    for row in rows[: min(50, len(rows) - 1)]:
        fits = len(row.cells) == width and (sheet.is_number(row.cells[-1]) or (width == 2 and not numbered))
        if fits or simplify(row.cell(2)) in _NOT_A_NUMBER or _names_a_node(row, rows[skipped + 1 :], (0, 1)):
            break
        skipped += 1
    header = rows[skipped - 1] if skipped and len(rows[skipped - 1].cells) == width else None
    body, weight = rows[skipped:], 2 if width == 3 else None
    if header and weight:
        weight = next((column for column, name in enumerate(header.cells) if simplify(name) in _WEIGHT), weight)
    _check_width(sheet, body, width, at_most=True)
    first, second = (column for column in range(width) if column != weight)
    return _edge_list(sheet, body, (first, second), weight, header)


def _names_a_node(row: Row, below: list[Row], ends: tuple[int, int]) -> bool:
    """Whether what looks like a header or a title is an edge after all."""
    names = {row.cell(end) for end in ends} - {""}
    return len(names) == 2 and any(other.cell(end) in names for other in below[:10_000] for end in ends)


def _check_width(sheet: Sheet, rows: list[Row], width: int, *, at_most: bool = False) -> None:
    for row in rows:
        if len(row.cells) > width or (len(row.cells) < width and not at_most):
            raise sheet.error(
                row,
                f"there are {len(row.cells)} cells, where {width} are expected. "
                "Put quotes round a name or a number that holds the separator.",
            )


def _edge_list(
    sheet: Sheet, rows: list[Row], ends: tuple[int, int], weight: int | None, header: Row | None
) -> GraphFile:
    """A row that holds one name and nothing else is an isolated node."""
    index: dict[str, int] = {}
    pairs, weights = [], []
    for row in rows:
        first, second = row.cell(ends[0]), row.cell(ends[1])
        if first and second:
            pairs.append((index.setdefault(first, len(index)), index.setdefault(second, len(index))))
            weights += [] if weight is None else [(row, weight)]
        elif first and len(row.cells) == ends[0] + 1 and not any(row.cells[:-1]):
            index.setdefault(first, len(index))
        else:
            raise sheet.error(row, "an edge needs the names of two nodes. Fill in the other, or delete the row.")
    source = "1 on every edge" if weight is None else f"column {repr(header.cells[weight]) if header else weight + 1}"
    return _assemble(
        sheet, list(index), np.reshape(pairs, (-1, 2)), weights, f"Read as an edge list; weights: {source}."
    )


def _assemble(sheet: Sheet, names: list[str], ends: np.ndarray, weights: list[Cell], note: str) -> GraphFile:
    graph = from_edges(len(names), ends[:, 0], ends[:, 1], numbers(sheet, weights) if weights else np.ones(len(ends)))
    pairs = ends[ends[:, 0] != ends[:, 1]]
    loops, repeats = len(ends) - len(pairs), len(pairs) - len(np.unique(np.sort(pairs) @ [len(names), 1]))
    notes = [note]
    if loops:
        notes.append(f"Self-loops left out, since no cut crosses them: {loops:,}.")
    if repeats:
        notes.append(f"Rows that repeat an edge, in either direction, and add to its weight: {repeats:,}.")
    return GraphFile(graph, names, notes)
