"""Edge lists with named nodes, with or without a header."""

import re
from pathlib import Path

import numpy as np

from qharbor.errors import InputError
from qharbor.maxcut.graph import require_maxcut
from qharbor.maxcut.readers.columns import edge_columns
from qharbor.maxcut.readers.contents import GraphFile, assemble
from qharbor.maxcut.readers.headers import first_row_is_header, is_numbered, is_spelt_out, named_ends
from qharbor.maxcut.readers.node_names import check_names, merge_spellings
from qharbor.maxcut.readers.options import ReadOptions
from qharbor.tables import Row, Sheet, is_number, simplify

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
    keys = sorted(
        {key for *_, attributes in edges for key, value in attributes.items() if key == "weight" or is_number(value)}
    )
    rows = [Row(line, names + [attributes.get(key, "1") for key in keys]) for line, names, attributes in edges]
    return Sheet(path, " ", [Row(0, ["from node", "to node", *keys]), *rows])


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
        first_cells, second_cells, third_cells = ({row.cell(at) for row in rows[:200]} for at in range(3))
        if len(rows) > 2 and is_numbered(rows) and second_cells & third_cells and not second_cells & first_cells:
            raise sheet.error(rows[0], "the first column may hold nodes or number the rows. Add a header.")
    sheet.check_widths(rows, len(header.cells))
    if "bias" in map(simplify, header.cells):
        require_maxcut(options.problem, f"{sheet.path} has biases")
    first, second, weight = edge_columns(sheet, header, rows, options)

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
    check_names(sheet, edges, alone, (first, second), are_named=bool(header.line and named_ends(header)))
    names, node_of = merge_spellings(sheet, list(index), options.letter_case)
    note = f"Read as an edge list from line {rows[0].line if rows else header.line}; weights: "
    note += "1 on every edge." if weight is None else f"column {header.cells[weight]!r}."
    if alone:
        note += f" Rows with one name, taken as isolated nodes: {len(alone):,}, from line {alone[0].line}."
    weights = np.ones(len(edges)) if weight is None else sheet.numbers(edges, [weight]).ravel()
    return assemble(names, node_of[np.array(ends, np.int64).reshape(-1, 2)], weights, note)
