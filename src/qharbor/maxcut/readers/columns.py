"""Which of an edge list's columns hold the nodes, and which the weights."""

import re

from qharbor.maxcut.readers.contents import WEIGHT_WORDS, choose_weight
from qharbor.maxcut.readers.headers import is_numbered, named_ends
from qharbor.maxcut.readers.options import ReadOptions
from qharbor.tables import Row, Sheet, simplify

_ROW_NUMBERS = {"", "id", "index", "edge", "edgeid", "key", "no", "row", "unnamed0"}
_QUANTITY = re.compile(r"[$€£]?[-+\u2212]?\.?\d.*")
_NO_WEIGHT = re.compile(r"year|date|timestamp|id$|type|group|class")


def edge_columns(sheet: Sheet, header: Row, rows: list[Row], options: ReadOptions) -> tuple[int, int, int | None]:
    """The columns of the two ends, and of the weights."""
    names, ends = header.cells, named_ends(header)
    if len(set(map(simplify, filter(None, names)))) < len(list(filter(None, names))):
        raise sheet.error(header, "two columns have the same name. Rename one.")
    numeric = [at for at in range(len(names)) if any(_QUANTITY.fullmatch(row.cell(at)) for row in rows[:200])]
    counts_rows = all(row.cells[0].removesuffix(".0").isdecimal() for row in rows[:200])
    has_index = counts_rows and (not names[0] or (len(names) > 3 and simplify(names[0]) in _ROW_NUMBERS))
    words = {"weight", simplify(options.weight or "weight"), *WEIGHT_WORDS}
    has_index |= bool(ends) and len(rows) > 2 and is_numbered(rows) and not simplify(names[0]).startswith(tuple(words))
    others = [at for at in range(has_index, len(names)) if at not in (ends or ())]
    if ends:
        others = [at for at in others if simplify(names[at]) not in _ROW_NUMBERS]
    else:
        # Two columns of nodes, and perhaps the weights: those that are called so, or the only numbers, or the last.
        called = [at for at in others if simplify(names[at]) in words]
        numbers = [at for at in others if at in numeric]
        weights = called or (numbers if len(numbers) == 1 and len(others) == 3 else others[2:])
        nodes = [at for at in others if at not in weights[:1]]
        could_be_index = len(numbers) == len(names) == 3 and not called and len(rows) > 2 and is_numbered(rows)
        if len(nodes) != 2 or (could_be_index and not options.header) or not names[nodes[0]]:
            raise sheet.error(header, "it is not clear which columns hold the nodes. Head them source and target.")
        ends, others = (nodes[0], nodes[1]), weights
    candidates = [names[at] for at in others if at in numeric]
    # In a table of two names and a number, that number is the weight, unless its place or its name speaks against it.
    is_plain_list = header.line > 0 and len(others) == len(candidates) == 1 and others[0] > max(ends)
    if is_plain_list and not options.weight and not _NO_WEIGHT.search(simplify(candidates[0])):
        return *ends, others[0]
    weight = choose_weight(sheet.path, [names[at] for at in others], candidates, options.weight)
    return *ends, None if weight is None else names.index(weight)
