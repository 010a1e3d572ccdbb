"""A weight matrix in a table, with or without names above its columns and before its rows."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import Graph, as_graph, asymmetry
from qharbor.tables import Row, Sheet, folded, simplify

NOT_A_NUMBER = {"nan", "inf", "infinity", "na", "null", "none", "div0"}


class _Layout(NamedTuple):
    names: list[str]
    rows: list[Row]
    """In the order of the columns."""
    first: int
    """The first column of weights."""
    labelled: bool = False
    """Whether the same names head the columns and the rows, which no edge list does."""
    numbered_header: bool = False


def find_matrix(sheet: Sheet, rows: list[Row], *, certain: bool) -> tuple[Graph, list[str]] | None:
    """The graph and its nodes' names, or None if the rows are no matrix. `certain` says that the user called it one."""
    for start, row in enumerate(rows[:50]):
        layout = _layout(sheet, rows[start:])
        if layout and (certain or layout.labelled or _is_no_edge_list(sheet, layout)):
            return _read(sheet, layout), layout.names
        if len(row.cells) > 1 and sheet.is_number(row.cells[-1]):  # data, where a title would be passed over
            break
    return None


def _layout(sheet: Sheet, rows: list[Row]) -> _Layout | None:
    head, below = rows[0].cells, rows[1:]
    if len(rows) > 20_000:
        return None
    width = max((len(row.cells) for row in below), default=0)
    cornered = len(head) == len(below) + 1 and not sheet.is_number(head[0]) and (len(below) > 1 or not head[0])
    if cornered and _heads_no_column(sheet, rows):
        cornered = False
    if below and (cornered or len(head) == len(below) == width - 1):
        names = head[-len(below) :]
        by_name = {folded(row.cells[0]): row for row in below}
        if Counter(map(folded, names)) == Counter(folded(row.cells[0]) for row in below):
            return _Layout(names, [by_name[folded(name)] for name in names], 1, labelled=True)
        if len(below) > 2:
            stray = next((row for row in below if folded(row.cells[0]) not in map(folded, names)), below[0])
            raise sheet.error(stray, f"the row {stray.cells[0]!r} has no column. Give rows and columns the same names.")
    if len(head) == len(below) >= width and (width == len(head) or not any(map(sheet.is_number, head))):
        return _Layout(head, below, 0, numbered_header=sheet.is_number(head[-1]))
    width = max(width, len(head))
    if width == len(rows) + 1 and not any(sheet.is_number(row.cells[0]) for row in rows):
        return _Layout([row.cells[0] for row in rows], rows, 1)
    return _Layout([str(node + 1) for node in range(width)], rows, 0) if width == len(rows) else None


def _heads_no_column(sheet: Sheet, rows: list[Row]) -> bool:
    """Whether the first row, which starts with no number, holds weights after a diagonal cell such as `-`."""
    corner, *labels = rows[0].cells
    if not all(sheet.is_number(label) for label in labels if label):
        return False
    if simplify(corner) in NOT_A_NUMBER or len(set(labels)) < len(labels) or not all(map(str.isdecimal, labels)):
        return True
    if any(row.cell(column) != corner for column, row in enumerate(rows)):
        return False
    raise sheet.error(rows[0], "these could be weights or nodes' numbers. Put 0 on the matrix's diagonal.")


def _is_no_edge_list(sheet: Sheet, layout: _Layout) -> bool:
    """Up to three columns could be either, and only a matrix has a diagonal of zeros."""
    size = len(layout.names)
    if size + layout.first > 3:
        return True
    cells = [[row.cell(layout.first + column) for column in range(size)] for row in layout.rows]
    if all(re.fullmatch(r"-?(0+[.,]?0*([eE][+-]?\d+)?)?", cells[u][u]) for u in range(size)):
        return True
    mirrored = all(cells[u][v] == cells[v][u] and sheet.is_number(cells[u][v]) for u in range(size) for v in range(u))
    if size > 1 and mirrored and not layout.numbered_header:
        raise InputError(
            f"{sheet.path} could be a matrix or an edge list. Say which: `form='matrix'` or `form='edges'`."
        )
    return False


def _read(sheet: Sheet, layout: _Layout) -> Graph:
    """An empty cell takes its mirror image's value, so one triangle is enough, or else 0. The diagonal is not read."""
    names, rows, first = layout[:3]
    size = len(names)
    if repeated := [name for name, count in Counter(map(folded, names)).items() if count > 1]:
        raise InputError(f"{sheet.path}: two nodes are called {repeated[0]!r}. Rename one.")
    given = np.zeros((size, size), bool)
    for u, row in enumerate(rows):
        if len(row.cells) > first + size:
            raise sheet.error(row, f"there are more than the {size} weights that a square matrix has in a row.")
        given[u, : len(row.cells) - first] = list(map(bool, row.cells[first:]))
    np.fill_diagonal(given, False)
    if not first and (given != given.T).any() and len({row.cell(u) for u, row in enumerate(rows)}) > 1:
        raise InputError(f"{sheet.path} has empty cells, and may be a triangle without its diagonal. Write that as 0.")
    matrix = np.zeros((size, size))
    for u, row in enumerate(rows):
        matrix[u, given[u]] = sheet.numbers([row], (first + np.flatnonzero(given[u])).tolist())
    matrix = np.where(given, matrix, matrix.T)
    if place := asymmetry(matrix):
        u, v = place
        raise sheet.error(
            rows[u],
            f"the matrix is not symmetric: from {names[u]!r} to {names[v]!r} is {matrix[u, v]:g}, and back is "
            f"{matrix[v, u]:g}. Make them equal, or leave one triangle empty. For an edge list, add `form='edges'`.",
        )
    return as_graph(matrix)
