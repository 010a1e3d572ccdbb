"""A weight matrix in a table, with or without names above its columns and before its rows."""

import re
from collections import Counter

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import as_graph, asymmetry
from qharbor.maxcut.readers.contents import GraphFile
from qharbor.maxcut.readers.headers import NOT_A_NUMBER, is_numbered
from qharbor.maxcut.readers.options import ReadOptions
from qharbor.tables import MAX_CELLS, Row, Sheet, folded, is_number, simplify

_ZERO = re.compile(r"-?0+[.,]?0*([eE][+-]?\d+)?")


def read_matrix(sheet: Sheet, options: ReadOptions) -> GraphFile | None:
    """None if the table is no matrix. One triangle is enough, and an empty cell takes its mirror image's value."""
    if len(sheet.rows) ** 2 > 2 * MAX_CELLS or not (layout := _layout(sheet, options)):
        return None
    names, rows, first = layout
    size = len(names)
    cells = [[*row.cells[first:], *[""] * (first + size - len(row.cells))] for row in rows]
    diagonal = ["0" if simplify(cells[u][u]) in {"x", *NOT_A_NUMBER} else cells[u][u] for u in range(size)]
    # Up to three columns could be edges too, and only a matrix has a diagonal of zeros.
    if size <= 3 and options.form is None and not all(map(_ZERO.fullmatch, diagonal)):
        pairs = [(cells[u][v], cells[v][u]) for u in range(size) for v in range(u)]
        is_mirrored = all(lower == upper and is_number(lower) for lower, upper in pairs)
        if size == 1 or not (is_mirrored or (size == 3 and all(_ZERO.fullmatch(lower) for lower, _ in pairs))):
            return None
        raise InputError(
            f"{sheet.path} could be a matrix or an edge list. Say which: `form='matrix'` or `form='edges'`."
        )
    if repeated := [name for name, count in Counter(map(folded, names)).items() if count > 1]:
        raise InputError(f"{sheet.path}: two nodes are called {repeated[0]!r}. Rename one.")
    sheet.check_widths(rows, first + size)
    given = np.ones((size, size), bool)
    for u, row in enumerate(cells):
        row[u] = diagonal[u]
        if "" in row:
            given[u] = list(map(bool, row))
            row[:] = [cell or "0" for cell in row]
    if not first and (given != given.T).any() and not all(map(_ZERO.fullmatch, diagonal)):
        raise InputError(f"{sheet.path} has empty cells, and may be a triangle without its diagonal. Write that as 0.")
    filled = [Row(row.line, row.cells[:first] + own) for row, own in zip(rows, cells, strict=True)]
    matrix = sheet.numbers(filled, range(first, first + size))
    is_triangle = not (np.tril(matrix, -1).any() and np.triu(matrix, 1).any())
    matrix = matrix + matrix.T if is_triangle else np.where(given, matrix, matrix.T)
    if place := asymmetry(matrix):
        u, v = place
        raise sheet.error(
            rows[u],
            f"the matrix is not symmetric: from {names[u]!r} to {names[v]!r} is {matrix[u, v]:g}, and back is "
            f"{matrix[v, u]:g}. Make them equal, or leave one triangle empty. For an edge list, add `form='edges'`.",
        )
    return GraphFile(as_graph(matrix, options.problem), names, ["Read as a matrix."])


def _layout(sheet: Sheet, options: ReadOptions) -> tuple[list[str], list[Row], int] | None:
    """The nodes' names, their rows in the order of the columns, and the first column of weights."""
    rows = sheet.rows
    head, below = rows[0].cells, rows[1:]
    size = len(below)
    width = max((len(row.cells) for row in below), default=0)
    if below and options.header is not False:
        has_corner = len(head) == size + 1 and not is_number(head[0])
        if (has_corner and (options.header or not _holds_weights(sheet))) or len(head) == size == width - 1:
            names = head[-size:]
            row_of = {folded(row.cells[0]): row for row in below}
            if row_of.keys() == set(map(folded, names)):
                return names, [row_of[folded(name)] for name in names], 1
            if is_numbered(below):
                return names, below, 1
            strays = [row_of[name] for name in row_of.keys() - set(map(folded, names))]
            if 0 < len(strays) < size / 2:
                raise sheet.error(min(strays), f"the row {min(strays).cells[0]!r} has no column of that name.")
        if head[0] and len(head) == size >= width and (width == size or not any(map(is_number, head))):
            return head, below, 0
    width = max(width, len(head))
    if not options.header and width == len(rows) + 1 and not any(is_number(row.cells[0]) for row in rows):
        return [row.cells[0] for row in rows], rows, 1
    if not options.header and width == len(rows):
        return [str(node + 1) for node in range(width)], rows, 0
    return None


def _holds_weights(sheet: Sheet) -> bool:
    """Whether the first row, which starts with no number, holds weights after a diagonal cell such as `-`."""
    corner, *labels = sheet.rows[0].cells
    if not all(is_number(label) for label in labels if label):
        return False
    if len(set(labels)) < len(labels) or not all(map(str.isdecimal, labels)) or simplify(corner) in NOT_A_NUMBER - {""}:
        return True
    if any(row.cell(at) != corner for at, row in enumerate(sheet.rows)):
        return False
    raise sheet.error(sheet.rows[0], "these may be nodes or weights. Say which: `header=True` or `header=False`.")
