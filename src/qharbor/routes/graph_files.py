"""Graphs in files: reading a user's CSV, and writing CSV, TSPLIB and NetworkX."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from qharbor.errors import InputError
from qharbor.files import atomic
from qharbor.routes.edges import edge_names, is_metric, matrices, port_count, port_pairs
from qharbor.routes.options import MAX_PORTS, MIN_PORTS
from qharbor.tables import Row, Sheet

if TYPE_CHECKING:
    import networkx

_EDGE = re.compile(r"d[\W_]*(\d{1,3})[\W_]+(\d{1,3})", re.IGNORECASE)
_DECIMALS = 9
_FOUR_DIGITS = (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8).view(np.uint32)


def edge_header(sheet: Sheet) -> Row | None:
    """The row that names columns of edges, if the table holds graphs."""
    return next((row for row in sheet.rows[:50] if any(map(_EDGE.fullmatch, row.cells))), None)


def read_graphs(sheet: Sheet, header: Row) -> np.ndarray:
    """The graphs (rows, edges) of a table, in its own units."""
    columns = _edge_columns(sheet, header)
    rows = [row for row in sheet.rows if row.line > header.line and row.cells != header.cells]
    sheet.check_widths(rows, len(header.cells))
    graphs = sheet.numbers(rows, columns)
    if len(bad := np.flatnonzero((graphs < 0).any(axis=1) | ~graphs.any(axis=1) | (graphs > 1e100).any(axis=1))):
        raise sheet.error(rows[bad[0]], "edges are distances: none negative or above 1e100, and not all zero.")
    return graphs


def _edge_columns(sheet: Sheet, header: Row) -> list[int]:
    matches = {column: match for column, cell in enumerate(header.cells) if (match := _EDGE.fullmatch(cell))}
    columns = {tuple(sorted(map(int, match.groups()))): column for column, match in matches.items()}
    if len(columns) < len(matches):
        raise sheet.error(header, "two columns name the same edge. Keep one of them.")
    ports = max(map(max, columns)) + 1
    if not MIN_PORTS <= ports <= MAX_PORTS:
        raise sheet.error(header, f"these graphs have {ports} ports, and {MIN_PORTS} to {MAX_PORTS} are possible.")
    for pair, name in zip(port_pairs(ports), edge_names(ports), strict=True):
        if pair not in columns:
            raise sheet.error(header, f"the column {name} is missing. Ports count from 0, and every pair needs one.")
    return [columns[pair] for pair in port_pairs(ports)]


def write_graphs(path: Path, blocks: Iterable[np.ndarray], ports: int) -> None:
    """Stream blocks of graphs (rows, edges) to a CSV file."""
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(",".join(edge_names(ports)).encode() + b"\n")
        file.writelines(_csv_rows(block) for block in blocks if len(block))


def _csv_rows(graphs: np.ndarray) -> bytes:
    """Fixed-point text, from a table of digits: thirty times faster than formatting each number."""
    whole = len(str(int(graphs.max() + 0.5)))
    if whole > 9:
        return "".join(",".join(map(repr, row)) + "\n" for row in graphs.tolist()).encode()
    decimals = _DECIMALS + 1 - whole
    rest = np.rint(graphs.astype(np.float64) * 10**decimals).astype(np.int64)
    groups = np.empty((*graphs.shape, 3), np.uint32)
    for group in (2, 1, 0):
        rest, low = np.divmod(rest, 10_000)
        groups[..., group] = _FOUR_DIGITS[low, 0]
    digits = groups.view(np.uint8)[..., -whole - decimals :]
    text = np.full((*graphs.shape, whole + decimals + 2), ord(","), np.uint8)
    text[..., :whole] = digits[..., :whole]
    text[..., whole] = ord(".")
    text[..., whole + 1 : -1] = digits[..., whole:]
    text[:, -1, -1] = ord("\n")
    leading = text[..., : whole - 1]
    leading[np.logical_and.accumulate(leading == ord("0"), axis=-1)] = 0
    return text.tobytes().replace(b"\0", b"")


def whole_matrices(graphs: np.ndarray, scale: float) -> np.ndarray:
    """Integer distance matrices (rows, ports, ports) of `scale` times the graphs. A metric graph stays metric.

    Rounding up keeps the triangle inequality. Shortest paths then take out the one unit that float error may leave.
    """
    rounded = np.ceil(matrices(graphs.astype(np.float64)) * scale).astype(np.int64)
    closed = rounded.copy()
    for via in range(port_count(graphs)):
        np.minimum(closed, closed[:, :, via, None] + closed[:, None, via, :], out=closed)
    return np.where(is_metric(graphs)[:, None, None], closed, rounded)


def tsplib_text(matrix: np.ndarray, name: str, comment: str) -> str:
    header = {
        "NAME": name,
        "TYPE": "TSP",
        "COMMENT": comment,
        "DIMENSION": len(matrix),
        "EDGE_WEIGHT_TYPE": "EXPLICIT",
        "EDGE_WEIGHT_FORMAT": "FULL_MATRIX",
    }
    rows = [" ".join(map(str, row)) for row in matrix.tolist()]
    return "\n".join([*(f"{key}: {value}" for key, value in header.items()), "EDGE_WEIGHT_SECTION", *rows, "EOF", ""])


def to_networkx(graph: np.ndarray) -> "networkx.Graph":
    """Give a graph as NetworkX's complete graph on the nodes 0, 1, ..., with each distance as `weight`.

    Args:
        graph: One row of edges: the upper triangle, row by row.

    Example:
        >>> to_networkx(np.array([3.0, 4.0, 5.0])).edges[1, 2]
        {'weight': 5.0}
    """
    import networkx

    matrix = matrices(graph)
    if matrix.ndim != 2:
        raise InputError("`graph` must be one row of edges. Convert several graphs one at a time.")
    return networkx.Graph([(*pair, {"weight": matrix[pair].item()}) for pair in port_pairs(len(matrix))])
