"""Reading a graph's file: by the format that it declares, or else as a table."""

import re
from dataclasses import replace
from pathlib import Path

from qharbor.errors import InputError
from qharbor.maxcut.graph import require_maxcut
from qharbor.maxcut.method import Problem
from qharbor.maxcut.readers import formats
from qharbor.maxcut.readers.contents import GraphFile
from qharbor.maxcut.readers.edge_list import attributes_as_columns, read_edge_list
from qharbor.maxcut.readers.headers import below_titles, named_header
from qharbor.maxcut.readers.matrix import read_matrix
from qharbor.maxcut.readers.options import Form, LetterCase, ReadOptions
from qharbor.tables import SEPARATORS, parse_sheet, read_text

MAX_BYTES = 128 * 2**20
_COMMENT = re.compile(r"^ *(#+|%+|//)( .*)?$", re.MULTILINE)
_OTHER_SUFFIXES = re.compile(r"\.(adjlist|dot|g6|gdf|gexf|gv|json|lgl|lp|metis|mps|net|qubo|s6|tgf|tsp|ya?ml)")
_OTHER_CONTENT = re.compile(r"\s*(<[?!\w]|\{|\[\s*[\[{]|\*vertices|(strict )?(di)?graph\b.*\{)", re.IGNORECASE)


def read_graph(
    path: str | Path,
    *,
    form: Form | None = None,
    header: bool | None = None,
    weight: str | None = None,
    letter_case: LetterCase | None = None,
    problem: Problem | None = None,
) -> GraphFile:
    """Read an edge list, a matrix, or a Gset, Biq Mac, DIMACS, GML, GraphML or Matrix Market file.

    Args:
        path: The file. What its content leaves open is asked for, as one of the other arguments.
        form: How to read a table: as `gset`, `edges` or `matrix`.
        header: Whether a table's first row names its columns.
        weight: The column or the attribute that holds the weights, or `none`.
        letter_case: Whether names that differ only in case or a full stop are one node (`ignore`) or two (`keep`).
        problem: `maxcut` says that a diagonal, or biases on nodes, may be left out.

    Returns:
        What `solve` takes: the `graph`, its nodes' `names`, and `notes` on how the file was understood.

    Example:
        >>> solve(read_graph("graph.csv")).value  # doctest: +SKIP
    """
    options = ReadOptions(form=form, header=header, weight=weight, letter_case=letter_case, problem=problem)
    return read_graph_file(Path(path), options)


def read_graph_file(path: Path, options: ReadOptions) -> GraphFile:
    text = read_text(path, MAX_BYTES)
    start = text[: 2**16]
    if "%%matrixmarket" in start.lower():
        return formats.read_matrix_market(text, path, options)
    if "<graphml" in start or re.search(r"^\s*graph\s*\[(?!.*=)", start, re.MULTILINE):
        return formats.read_markup("GraphML" if "<graphml" in start else "GML", text, path, options)
    if re.search(r"^p[ \t]+[a-z]+([ \t]+\d{1,18}){2}[ \t]*$", start, re.MULTILINE):
        return formats.read_dimacs(text, path, options)
    if not options.form and (_OTHER_SUFFIXES.fullmatch(path.suffix.lower()) or _OTHER_CONTENT.match(start)):
        raise InputError(
            f"{path} is in a format that qharbor does not read. Save it as an edge list, GML, GraphML or Matrix "
            "Market. If it is a table after all, give `form`."
        )
    if "vartype=" in start:
        require_maxcut(options.problem, f"{path} is a model of dimod's")
    text = _COMMENT.sub("", text) if any(mark in text for mark in ("#", "%", "//")) else text
    if sheet := attributes_as_columns(text, path):
        return read_edge_list(sheet, options, has_header=True)
    sheet = parse_sheet(text, path, SEPARATORS + " ")
    if options.form in (None, "edges") and options.header is not False and (header := named_header(sheet)):
        return read_edge_list(replace(sheet, rows=sheet.rows[sheet.rows.index(header) :]), options, has_header=True)
    table = replace(sheet, rows=below_titles(sheet, options))
    for form, read in (("gset", formats.read_gset), ("matrix", read_matrix)):
        if options.form in (None, form) and (file := read(table, options)):
            return file
    if options.form in ("gset", "matrix"):
        need = "start with the numbers of nodes and edges" if options.form == "gset" else "have as many rows as columns"
        raise InputError(f"{path} does not {need}, as `form={options.form!r}` needs.")
    return read_edge_list(table, options, has_header=options.header)
