"""The names in an edge list: which of them are no nodes, and which spell the same one."""

import re
from unicodedata import normalize

import numpy as np

from qharbor.errors import InputError
from qharbor.tables import SEPARATORS, Row, Sheet, folded, is_number, simplify

_NO_NAME = re.compile(r"[-?]|\{\}|[(\[][^)\]]*")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")


def check_names(sheet: Sheet, edges: list[Row], alone: list[Row], ends: tuple[int, int], *, are_named: bool) -> None:
    """Refuse what is unlike a node: a weight, a dash, rows that a stray quote has joined, and a remark by itself."""
    for row in edges[:200]:
        for name in map(row.cell, ends):
            if _NO_NAME.fullmatch(name) or (not are_named and _FRACTION.fullmatch(name)):
                raise sheet.error(row, f"{name!r} is unlike a node's name. Head the nodes' columns source and target.")
    marked = next((row for row in edges if row.cells[0].startswith(("#", "%"))), None)
    if marked and not any(row.cells[ends[1]].startswith(("#", "%")) for row in edges):
        raise sheet.error(marked, "this may be a remark or an edge. Start a remark with '# ', or rename the node.")
    if len(sheet.rows) < sheet.rows[-1].line - sheet.rows[0].line + 1:
        for row in (row for row in edges + alone if any("\n" in row.cell(end) for end in ends)):
            raise sheet.error(row, "a name runs on into the next line. Close its quote.")
    most_words = max((len(row.cells[end].split()) for row in edges for end in ends), default=1) if alone else 0
    marks = SEPARATORS.replace(sheet.separator, "") + ":"
    for row in alone:
        name = row.cells[ends[0]]
        is_unlike = bool(edges) and is_number(name) != is_number(edges[-1].cells[ends[0]])
        is_count = is_number(name) and bool(edges) and row.line < edges[0].line and not are_named
        if (
            is_unlike
            or is_count
            or len(name.split()) > most_words
            or not simplify(name)
            or any(mark in name for mark in marks)
        ):
            raise sheet.error(row, f"{name!r} is no edge, and is unlike the nodes' names. Start a remark with '# '.")


def merge_spellings(sheet: Sheet, spellings: list[str], case: str | None) -> tuple[list[str], np.ndarray]:
    """The nodes' names, as first spelt, and the node of each spelling."""
    nodes: dict[str, int] = {}
    names: list[str] = []
    node_of = np.empty(len(spellings), int)
    known = set(spellings)
    for at, spelling in enumerate(spellings):
        if spelling.endswith(".0") and spelling[:-2].isdecimal() and spelling[:-2] in known:
            spelling = spelling[:-2]  # pandas writes a column of numbers so, once it has held a gap
        if "e+" in spelling and re.fullmatch(r"\de\+\d\d", spelling):
            spelling = str(int(float(spelling)))  # R writes 100000 so.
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
