"""Formats that say what they hold: GML, GraphML and Matrix Market through their libraries, DIMACS and Gset."""

import io
import numbers
import re
from pathlib import Path
from typing import Any

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import as_graph, check_nodes, from_networkx, require_maxcut
from qharbor.maxcut.readers.contents import GraphFile, assemble, choose_weight
from qharbor.maxcut.readers.options import ReadOptions
from qharbor.tables import Row, Sheet, parse_sheet

MAX_MARKUP_BYTES = 32 * 2**20


def read_markup(name: str, text: str, path: Path, options: ReadOptions) -> GraphFile:
    """GML or GraphML."""
    import networkx

    if len(text) > MAX_MARKUP_BYTES:
        raise InputError(f"{path} is past the limit of {MAX_MARKUP_BYTES >> 20} MiB for {name}. Use an edge list.")
    if name == "GML":  # NetworkX reads 1e-05, as C writes it, as 1.
        text = re.sub(r'"[^"]*"|(?<![\w.])(\d+)(?=[eE][-+]?\d)', lambda found: found[0] + "." * bool(found[1]), text)
    try:
        graph: Any = networkx.parse_gml(text, label=None) if name == "GML" else networkx.parse_graphml(text)
    except Exception as error:  # The parsers raise a dozen kinds.
        raise InputError(f"{path} is not valid {name}: {error}") from None
    if graph.is_directed():
        raise InputError(f"{path} holds a directed graph, and a cut has no direction. Save it as an undirected one.")
    attributes = [data for *_, data in graph.edges(data=True)]
    for data in attributes:
        data.update(graph.graph.get("edge_default", {}) | data)
    numeric = {key for data in attributes for key, value in data.items() if isinstance(value, numbers.Real)}
    weight = choose_weight(path, set().union(*attributes), numeric - {"id", "bias"}, options.weight)
    labels = [str(data.get("label", data.get("name", node))) for node, data in graph.nodes(data=True)]
    notes = [f"Read as {name}; weights: {f'attribute {weight!r}' if weight else '1 on every edge'}."]
    if loops := networkx.number_of_selfloops(graph):
        notes.append(f"Self-loops left out, since no cut crosses them: {loops:,}.")
    names = labels if len(set(labels)) == len(labels) else list(map(str, graph))
    return GraphFile(
        from_networkx(graph, options.problem, weight or (None if options.weight else "weight")), names, notes
    )


def read_matrix_market(text: str, path: Path, options: ReadOptions) -> GraphFile:
    """One triangle is enough."""
    from scipy import io as scipy_io
    from scipy import sparse

    try:
        rows, columns, entries, _, field, symmetry = scipy_io.mminfo(io.StringIO(text))
        if rows != columns or entries > len(text):
            raise ValueError(f"it announces {entries:,} entries in {rows:,} rows and {columns:,} columns")
        if re.search(r"(?m)^[^%\n]*" + ("[,.]" if field == "integer" else ","), text):  # SciPy would cut them short.
            raise ValueError("a number has a comma, or a whole number a point")
        check_nodes(rows)
        matrix = scipy_io.mmread(io.StringIO(text), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path} is not a whole, square matrix in the Matrix Market format: {error}") from None
    if sparse.issparse(matrix) and symmetry != "general" and matrix.tocsr().nnz < matrix.nnz:
        raise InputError(f"{path} calls itself {symmetry}, and lists an entry twice. Keep one triangle.")
    if sparse.issparse(matrix) and ((matrix.row <= matrix.col).all() or (matrix.row >= matrix.col).all()):
        matrix = matrix + matrix.T
    return GraphFile(as_graph(matrix, options.problem), _numbered(rows), ["Read as a Matrix Market file."])


def read_dimacs(text: str, path: Path, options: ReadOptions) -> GraphFile:
    """A line `p edge nodes edges`, then lines `e i j`, perhaps with a weight. Many list each edge from both ends."""
    sheet = parse_sheet(re.sub(r"(?m)^c(?!\S).*", "", text), path, " ")
    size, *lines = sheet.rows
    body = [Row(line, cells[1:]) for line, cells in lines if cells[0] == "e"]
    if size.cells[0] != "p" or len(size.cells) != 4 or not "".join(size.cells[2:]).isdecimal():
        raise sheet.error(size, "only lines that start with c may stand above a DIMACS graph's line p.")
    for row in (row for row in lines if row.cells[0] != "e"):
        if row.cells[0] != "n":
            raise sheet.error(row, "a line of a DIMACS graph starts with c, e or n.")
        require_maxcut(options.problem, f"{path} has weights on its nodes")
    nodes, announced = map(int, size.cells[2:4])
    ends, weights, names = _numbered_edges(sheet, body, nodes)
    edges = np.unique(np.column_stack([np.sort(ends), weights]), axis=0)
    if announced not in (len(body), len(edges)):
        raise sheet.error(size, f"this announces {announced:,} edges, but {len(body):,} follow. Get the whole file.")
    return assemble(names, edges[:, :2].astype(int), edges[:, 2], "Read as a DIMACS file.")


def read_gset(sheet: Sheet, options: ReadOptions) -> GraphFile | None:
    """A line `nodes edges`, then lines `i j weight`. None if the table is not that."""
    size, *body = sheet.rows
    if len(size.cells) != 2 or not all(cell.isdecimal() and len(cell) < 20 for cell in size.cells):
        return None
    nodes, announced = map(int, size.cells)
    if options.form is None and not (len(body[0].cells) > 2 if body else announced == 0):
        could_be_nodes = all(cell.isdecimal() and float(cell) <= nodes for row in body for cell in row.cells)
        if announced == len(body) and could_be_nodes:
            raise sheet.error(
                size, "this may be an edge, or the graph's size. Say which: `form='edges'` or `form='gset'`."
            )
        return None
    check_nodes(nodes)
    if announced != len(body):
        raise sheet.error(
            size,
            f"read as the graph's size, this announces {announced:,} edges, but {len(body):,} follow. "
            "Get the whole file or correct the count; if the line is an edge, give it a weight.",
        )
    ends, weights, names = _numbered_edges(sheet, body, nodes)
    if weights[ends[:, 0] == ends[:, 1]].any():
        require_maxcut(options.problem, f"{sheet.path} has numbers on its diagonal")
    return assemble(names, ends, weights, "Read as a Gset file.")


def _numbered_edges(sheet: Sheet, rows: list[Row], nodes: int) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The ends, the weights and the nodes' names. Nodes count from 1, or from 0 if there is a node 0."""
    check_nodes(nodes)
    width = 3 if rows and len(rows[0].cells) > 2 else 2
    sheet.check_widths(rows, width, width)
    values = sheet.numbers(rows, range(width))
    ends = values[:, :2]
    base = 0 if rows and ends.min() == 0 and ends.max() < nodes else 1
    for at in np.flatnonzero(((ends < base) | (ends >= base + nodes) | (ends % 1 != 0)).any(axis=1))[:1]:
        raise sheet.error(rows[at], f"nodes must be whole numbers from 1 to {nodes:,}, as the file announces.")
    return ends.astype(int) - base, values[:, 2] if width == 3 else np.ones(len(rows)), _numbered(nodes, base)


def _numbered(nodes: int, base: int = 1) -> list[str]:
    return list(map(str, range(base, base + nodes)))
