"""Graph files: Gset and Biq Mac, edge lists with named nodes, and matrices, told apart by their content."""

from pathlib import Path

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import check_nodes
from qharbor.maxcut.readers.edge_list import (
    COMMENT,
    GraphFile,
    assemble,
    plain_list,
    under_known_header,
    with_networkx_weight,
)
from qharbor.maxcut.readers.matrix import find_matrix
from qharbor.tables import Row, Sheet, read_sheet

MAX_BYTES = 128 * 2**20


def read_graph(path: str | Path, *, form: str | None = None, letter_case: str | None = None) -> GraphFile:
    """Read a Gset or Biq Mac file, an edge list, or a matrix.

    Args:
        path: The file.
        form: `gset`, `edges` or `matrix`, where the content leaves that open.
        letter_case: Whether names that differ only in case or a full stop are one node (`ignore`) or two (`keep`).

    Returns:
        What `solve` takes: the `graph`, its nodes' `names`, and `notes` on how the file was understood.

    Example:
        >>> solve(read_graph("graph.csv")).value  # doctest: +SKIP
    """
    if form not in (None, "gset", "edges", "matrix"):
        raise InputError(f"`form={form!r}`: it is gset, edges or matrix.")
    if letter_case not in (None, "ignore", "keep"):
        raise InputError(f"`letter_case={letter_case!r}`: it is ignore or keep.")
    sheet = read_sheet(Path(path), spaces=True, max_bytes=MAX_BYTES)
    rows = [row for row in sheet.rows if not COMMENT.match(row.cells[0])]
    if not rows:
        raise InputError(f"{path} holds only comments.")
    if any(row.cells[:2] == ["p", "edge"] for row in rows[:50]):
        raise InputError(f"{path} is in DIMACS form. Keep only the lines of edges, without their leading 'e'.")
    if all(row.cell(2).startswith("{") for row in rows):
        return plain_list(sheet, list(map(with_networkx_weight, rows)), letter_case)
    if sheet.separator == " ":
        sheet.rows = rows  # a comment's mark would count as a column of the header
    if form in (None, "edges") and (file := under_known_header(sheet, letter_case)):
        return file
    if form in (None, "gset") and (file := _gset(sheet, rows, certain=form is not None)):
        return file
    if form in (None, "matrix") and (matrix := find_matrix(sheet, rows, certain=form is not None)):
        return GraphFile(*matrix, ["Read as a matrix."])
    if form == "gset":
        raise InputError(f"{path} does not start with the numbers of nodes and edges, as a Gset file does.")
    if form == "matrix":
        raise InputError(f"{path} is not a square matrix: it needs as many rows as columns.")
    return plain_list(sheet, rows, letter_case)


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
            raise sheet.error(
                size, "this may be an edge, or the graph's size. Say which: `form='edges'` or `form='gset'`."
            )
        return None
    check_nodes(nodes)
    if edges != len(body):
        raise sheet.error(
            size,
            f"read as the graph's size, this announces {edges:,} edges, but {len(body):,} follow. "
            "Get the whole file or correct the count; if the line is an edge, give it a weight.",
        )
    sheet.check_widths(body, 2 + weighted, 2 + weighted)
    ends = sheet.numbers(body, (0, 1))
    base = 0 if edges and ends.min() == 0 and ends.max() < nodes else 1
    for at in np.flatnonzero(((ends < base) | (ends >= base + nodes) | (ends % 1 != 0)).any(axis=1))[:1]:
        raise sheet.error(body[at], f"nodes must be whole numbers from 1 to {nodes:,}, as line {size.line} announces.")
    names = [str(node + base) for node in range(nodes)]
    weights = sheet.numbers(body, [2]).ravel() if weighted else np.ones(edges)
    return assemble(names, ends - base, weights, "Read as a Gset file.")
