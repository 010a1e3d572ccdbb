"""Edge lists with named nodes, with or without a header."""

import re
from pathlib import Path
from unicodedata import normalize

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.readers.contents import WEIGHT_WORDS, GraphFile, assemble, choose_weight
from qharbor.maxcut.readers.headers import first_row_is_header, is_numbered, is_spelt_out, named_ends
from qharbor.maxcut.readers.options import ReadOptions
from qharbor.tables import SEPARATORS, Row, Sheet, folded, is_number, simplify

_ROW_NUMBERS = {"", "id", "index", "edge", "edgeid", "key", "no", "row", "unnamed0"}
_QUANTITY = re.compile(r"[$€£]?[-+\u2212]?\.?\d.*")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
_ATTRIBUTE = re.compile(r"'([^']*)': (?:np\.\w+\()?([^,)}]+)")


def attributes_as_columns(text: str, path: Path) -> Sheet | None:
    """NetworkX's `write_edgelist` ends each line with the edge's attributes: `a b {'weight': 2}`."""
    if not (first := re.match(r"\s*[^{\n]+?([ ,;|\t])\{('.*)?\}\s*(\n|$)", text)):
        return None
    edges = []
    for line, written in enumerate(text.split("\n"), 1):
        ends, brace, attributes = written.partition(first[1] + "{")
        if brace and len(names := ends.strip().split(first[1])) == 2:
            edges.append((line, names, dict(_ATTRIBUTE.findall(attributes))))
        elif written.strip():
            raise InputError(f"{path}, line {line}: this is not two names and their edge's attributes in braces.")
    keys = sorted({key for *_, attributes in edges for key in attributes})
    rows = [Row(line, names + [attributes.get(key, "1") for key in keys]) for line, names, attributes in edges]
    return Sheet(path, " ", [Row(0, ["source", "target", *keys]), *rows])


def read_edge_list(sheet: Sheet, options: ReadOptions, *, has_header: bool | None) -> GraphFile:
    """A row that holds one name and nothing else is an isolated node."""
    if first_row_is_header(sheet) if has_header is None else has_header:
        header = sheet.rows[0]
        rows = sheet.rows[1:]
        if is_spelt_out(header) or (len(header.cells) > 2 and not is_number(header.cells[-1])):
            rows = [row for row in rows if row.cells != header.cells]  # Files that were joined repeat it.
        if rows and len(rows[0].cells) == len(header.cells) + 1 and is_numbered(rows):  # R heads no row numbers.
            header = Row(header.line, ["", *header.cells])
    else:
        rows = sheet.rows
        is_weighted = any(len(row.cells) > 2 for row in rows[:200])
        header = Row(0, ["source", "target", "weight"][: 2 + is_weighted])
    sheet.check_widths(rows, len(header.cells))
    first, second, weight = _columns(sheet, header, rows, options.weight)

    index: dict[str, int] = {}
    ends: list[int] = []
    edges, alone = [], []
    for row in rows:
        source, target = row.cell(first), row.cell(second)
        if source and target:
            ends += index.setdefault(source, len(index)), index.setdefault(target, len(index))
            edges.append(row)
        elif source and not any(cell for at, cell in enumerate(row.cells) if at != first and header.cells[at]):
            index.setdefault(source, len(index))
            alone.append(row)
        else:
            raise sheet.error(row, "an edge needs the names of two nodes. Fill in the other, or delete the row.")
    _check_names(sheet, edges, alone, (first, second), are_named=bool(header.line and named_ends(header)))
    names, node_of = _merge_spellings(sheet, list(index), options.letter_case)
    note = f"Read as an edge list from line {rows[0].line if rows else header.line}; weights: "
    note += "1 on every edge." if weight is None else f"column {header.cells[weight]!r}."
    if alone:
        note += f" Rows with one name, taken as isolated nodes: {len(alone):,}, from line {alone[0].line}."
    weights = np.ones(len(edges)) if weight is None else sheet.numbers(edges, [weight]).ravel()
    return assemble(names, node_of[np.array(ends, np.int64).reshape(-1, 2)], weights, note)


def _columns(sheet: Sheet, header: Row, rows: list[Row], given_weight: str | None) -> tuple[int, int, int | None]:
    """The columns of the two ends, and of the weights."""
    names, ends = header.cells, named_ends(header)
    if len(set(map(simplify, filter(None, names)))) < len(list(filter(None, names))):
        raise sheet.error(header, "two columns have the same name. Rename one.")
    numeric = [at for at in range(len(names)) if any(_QUANTITY.fullmatch(row.cell(at)) for row in rows[:200])]
    others = [at for at, name in enumerate(names) if at not in (ends or ()) and simplify(name) not in _ROW_NUMBERS]
    if not ends:
        # Two columns of nodes, and perhaps the weights: those that are called so, or the only numbers, or the last.
        words = {"weight", simplify(given_weight or "weight"), *WEIGHT_WORDS}
        called = [at for at in others if simplify(names[at]) in words]
        numbers = [at for at in others if at in numeric]
        weights = called or (others[2:] if len(numbers) != 1 or len(others) < 3 else numbers)
        nodes = [at for at in others if at not in weights[:1]]
        counts_rows = all(row.cells[0].removesuffix(".0").isdecimal() for row in rows[:200])
        has_open_first_column = others[:1] != [0] and not (counts_rows and (len(names) > 3 or not names[0]))
        if len(nodes) != 2 or has_open_first_column:
            raise sheet.error(header, "it is not clear which columns hold the nodes. Head them source and target.")
        ends, others = (nodes[0], nodes[1]), weights
    candidates = [names[at] for at in others if at in numeric]
    if len(others) == len(candidates) == 1 and not given_weight:
        return *ends, others[0]
    weight = choose_weight(sheet.path, [names[at] for at in others], candidates, given_weight)
    return *ends, None if weight is None else names.index(weight)


def _check_names(sheet: Sheet, edges: list[Row], alone: list[Row], ends: tuple[int, int], *, are_named: bool) -> None:
    """Refuse what is unlike a node: a weight, a dash, rows that a stray quote has joined, and a remark by itself."""
    for row in edges[:200]:
        for name in map(row.cell, ends):
            if name in ("-", "?") or (not are_named and _FRACTION.fullmatch(name)):
                raise sheet.error(row, f"{name!r} is unlike a node's name. Head the nodes' columns source and target.")
    if len(sheet.rows) < sheet.rows[-1].line - sheet.rows[0].line + 1:
        for row in (row for row in edges + alone if any("\n" in row.cell(end) for end in ends)):
            raise sheet.error(row, "a name runs on into the next line. Close its quote.")
    most_words = max((len(row.cells[end].split()) for row in edges for end in ends), default=1) if alone else 0
    marks = SEPARATORS.replace(sheet.separator, "") + ":"
    for row in alone:
        name = row.cells[ends[0]]
        if len(name.split()) > most_words or not simplify(name) or any(mark in name for mark in marks):
            raise sheet.error(row, f"{name!r} is no edge, and is unlike the nodes' names. Start a remark with '# '.")


def _merge_spellings(sheet: Sheet, spellings: list[str], case: str | None) -> tuple[list[str], np.ndarray]:
    """The nodes' names, as first spelt, and the node of each spelling."""
    nodes: dict[str, int] = {}
    names: list[str] = []
    node_of = np.empty(len(spellings), int)
    known = set(spellings)
    for at, spelling in enumerate(spellings):
        if spelling.endswith(".0") and spelling[:-2].isdecimal() and spelling[:-2] in known:
            spelling = spelling[:-2]  # pandas writes a column of numbers so, once it has held a gap
        key = normalize("NFC", spelling) if case == "keep" else folded(spelling).removesuffix(".")
        node_of[at] = node = nodes.setdefault(key, len(names))
        if node == len(names):
            names.append(spelling)
        elif case is None and normalize("NFC", spelling) != normalize("NFC", names[node]):
            raise InputError(
                f"{sheet.path} has nodes called {names[node]!r} and {spelling!r}. If they are one node, add "
                "`letter_case='ignore'`; if they are two, `letter_case='keep'`."
            )
    return names, node_of
