"""Edge lists with named nodes, with or without a header."""

import re
from collections import Counter
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import Graph, from_edges
from qharbor.maxcut.readers.matrix import NOT_A_NUMBER
from qharbor.tables import Row, Sheet, folded, simplify

_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("origin", "destination")]
_ENDS += [("source", "destination"), ("start", "end"), ("head", "tail"), ("u", "v"), ("i", "j")]
_ENDS += [(f"{a}{word}", f"{b}{word}") for a, b in _ENDS[:3] for word in ("node", "id", "nodeid")]
_ENDS += [(word + a, word + b) for word in ("node", "vertex", "name", "id") for a, b in ("12", "ab", "uv", "ij")]
_WEIGHT = ["weight", "weights", "edgeweight", "w", "value", "cost", "distance", "length", "capacity", "strength"]
_COLUMNS = {"first": [a for a, _ in _ENDS], "second": [b for _, b in _ENDS], "weight": _WEIGHT}
_ROW_NUMBERS = {"", "id", "index", "edge", "edgeid", "key", "no", "row", "unnamed0"}
_QUANTITY = re.compile(r"[$€£]?[-+]?\d[\d.,]* ?([%$€£]|[^\W\d]+)?")
COMMENT = re.compile(r"(#+|%+|//)(\s|$)|%%")


class GraphFile(NamedTuple):
    graph: Graph
    names: list[str]
    """The nodes as the file names them."""
    notes: list[str]
    """How the file was understood, for the user to check."""


def under_known_header(sheet: Sheet, case: str | None) -> GraphFile | None:
    """An edge list whose header names its columns, in any order and among any others."""
    found = sheet.find_header(_COLUMNS, ["first", "second"])
    if not found:
        return None
    columns, body = found
    body = [row for row in body if not COMMENT.match(row.cells[0])]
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
        and any(sheet.is_number(row.cell(column)) or _QUANTITY.fullmatch(row.cell(column)) for row in body[:200])
    ]
    if len(named := [column for column in others if simplify(header.cells[column]).startswith("weight")]) == 1:
        columns["weight"] = named[0]
    if "weight" not in columns and len(others) > 1:
        listed = ", ".join(repr(header.cells[column]) for column in others)
        raise sheet.error(header, f"any of {listed} could hold the weights. Call one of them 'weight'.")
    sheet.check_widths(body, len(header.cells))
    return _edge_list(sheet, body, ends, columns.get("weight", others[0] if others else None), header, case)


def plain_list(sheet: Sheet, rows: list[Row], case: str | None) -> GraphFile:
    """Lines of `node node` or `node node weight`, perhaps under a title and a header in the user's own words."""
    widths = Counter(len(row.cells) for row in rows[-200:] if len(row.cells) > 1)
    width = max(widths, key=lambda cells: (widths[cells], cells), default=1)
    if width not in (2, 3):
        raise InputError(
            f"{sheet.path} has {len(rows):,} rows of {width} columns, and is no Gset file, square matrix or edge "
            "list. An edge list has the columns source, target and perhaps weight; with more it needs that header."
        )
    if width == 2 and simplify(rows[0].cells[-1]) == "weight":
        raise sheet.error(rows[0], "there is one column of nodes, and an edge list needs two: source and target.")
    skipped = _rows_above_edges(sheet, rows, width)
    header = rows[skipped - 1] if skipped and len(rows[skipped - 1].cells) == width else None
    if skipped and not header and len(rows[skipped - 1].cells) == 2 and sheet.separator != " ":
        skipped -= 1  # an edge without its weight, to be reported
    body, weight = rows[skipped:], 2 if width == 3 else None
    if header and weight:
        weight = next((column for column, name in enumerate(header.cells) if simplify(name) in _WEIGHT), weight)
    sheet.check_widths(body, width)
    first, second = (column for column in range(width) if column != weight)
    return _edge_list(sheet, body, (first, second), weight, header, case)


def _rows_above_edges(sheet: Sheet, rows: list[Row], width: int) -> int:
    """How many rows are titles or a header. One that names a node of the rows below is an edge."""
    above = rows[: min(50, len(rows) - 1)]
    for skipped, row in enumerate(above):
        below = rows[skipped + 1 : skipped + 200]
        if simplify(row.cell(2)) in NOT_A_NUMBER or _names_a_node(row, rows[skipped + 1 :], (0, 1)):
            return skipped
        if len(row.cells) != width:
            continue
        own, others = ({sheet.is_number(cell) for one in some for cell in one.cells[:2]} for some in ([row], below))
        if len(below) > 1 and not own & others:  # words above numbered nodes, or the reverse
            continue
        if width == 3 and not row.cells[2][0].isalpha():
            return skipped
        if width == 2:
            names = [cell for one in below for cell in one.cells]
            if own == {False} and len(set(names)) < len(names) and all(len(one.cells) == 2 for one in below[:1]):
                raise sheet.error(row, "this may be a header or an edge. Put the header source,target above the edges.")
            return skipped
    return len(above)


def with_networkx_weight(row: Row) -> Row:
    """NetworkX's `write_edgelist` ends a line with the edge's attributes: `a b {'weight': 2}`."""
    weight = re.search(r"'weight': (?:np\.\w+\()?([^,)}]+)", " ".join(row.cells[2:]))
    return Row(row.line, [*row.cells[:2], weight[1] if weight else "1"])


def _names_a_node(row: Row, below: list[Row], ends: tuple[int, int]) -> bool:
    """Whether what looks like a header or a title is an edge after all."""
    names = {row.cell(end) for end in ends} - {""}
    return len(names) == 2 and any(other.cell(end) in names for other in below for end in ends)


def _edge_list(
    sheet: Sheet, rows: list[Row], ends: tuple[int, int], weight: int | None, header: Row | None, case: str | None
) -> GraphFile:
    """A row that holds one name and nothing else is an isolated node."""
    index: dict[str, int] = {}
    pairs = []
    edges = []
    alone = []
    for row in rows:
        first, second = row.cell(ends[0]), row.cell(ends[1])
        if first and second:
            pairs.append((index.setdefault(first, len(index)), index.setdefault(second, len(index))))
            edges.append(row)
        elif first and len(row.cells) == ends[0] + 1 and not any(row.cells[:-1]):
            index.setdefault(first, len(index))
            alone.append(row.line)
        else:
            raise sheet.error(row, "an edge needs the names of two nodes. Fill in the other, or delete the row.")
    names, node_of = _merge_spellings(sheet, list(index), case)
    source = "1 on every edge" if weight is None else f"column {repr(header.cells[weight]) if header else weight + 1}"
    note = f"Read as an edge list; weights: {source}."
    if rows and rows[0].line > 1:
        note += f" The edges start at line {rows[0].line}."
    if alone:
        note += f" Rows with one name, taken as isolated nodes: {len(alone):,}, from line {alone[0]}."
    weights = np.ones(len(edges)) if weight is None else sheet.numbers(edges, [weight]).ravel()
    return assemble(names, node_of[np.array(pairs, int).reshape(-1, 2)], weights, note)


def _merge_spellings(sheet: Sheet, spellings: list[str], case: str | None) -> tuple[list[str], np.ndarray]:
    """The nodes' names, as first spelt, and the node of each spelling."""
    nodes: dict[str, int] = {}
    names: list[str] = []
    node_of = np.empty(len(spellings), int)
    known = set(spellings)
    for at, spelling in enumerate(spellings):
        if spelling.endswith(".0") and spelling[:-2].isdecimal() and spelling[:-2] in known:
            spelling = spelling[:-2]  # pandas writes a column of numbers so, once it has held a gap
        node_of[at] = node = nodes.setdefault(
            normalize("NFC", spelling) if case == "keep" else folded(spelling).removesuffix("."), len(names)
        )
        if node == len(names):
            names.append(spelling)
        elif case is None and normalize("NFC", spelling) != normalize("NFC", names[node]):
            raise InputError(
                f"{sheet.path} has nodes called {names[node]!r} and {spelling!r}. If they are one node, add "
                "`letter_case='ignore'`; if they are two, `letter_case='keep'`."
            )
    return names, node_of


def assemble(names: list[str], ends: np.ndarray, weights: np.ndarray, note: str) -> GraphFile:
    graph = from_edges(len(names), ends[:, 0], ends[:, 1], weights)
    pairs = ends[ends[:, 0] != ends[:, 1]]
    loops = len(ends) - len(pairs)
    repeats = len(pairs) - len(np.unique(np.sort(pairs) @ [len(names), 1]))
    notes = [note]
    if loops:
        notes.append(f"Self-loops left out, since no cut crosses them: {loops:,}.")
    if weightless := len(pairs) - repeats - graph.edges:
        notes.append(f"Edges of weight 0 left out: {weightless:,}.")
    if repeats:
        notes.append(f"Rows that repeat an edge, in either direction, and add to its weight: {repeats:,}.")
    return GraphFile(graph, names, notes)
