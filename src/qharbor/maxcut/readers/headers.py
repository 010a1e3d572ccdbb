"""What stands above a graph's table and before it: titles, a header, and a column that numbers the rows."""

import re
from itertools import product

from qharbor.maxcut.readers.options import ReadOptions
from qharbor.tables import Row, Sheet, is_number, simplify

_WORDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("source", "destination")]
_WORDS += [("origin", "destination"), ("start", "end"), ("head", "tail"), ("row", "col"), ("u", "v"), ("i", "j")]
_ENDINGS = [("1", "2"), ("a", "b")]
NOT_A_NUMBER = {"", "nan", "inf", "infinity", "na", "null", "none", "div0"}


def named_ends(row: Row) -> tuple[int, int] | None:
    """The two columns whose names differ only as source and target do: `from_bus` and `to_bus`, `node1` and `node2`."""
    names = list(map(simplify, row.cells[:100]))
    # Among more columns, any stem would also pair `start_time` with `end_time`.
    stem = ".*" if len(list(filter(None, names))) <= 3 else "(?:node|id|nodeid|vertex|name)?"
    for (first, second), (at, name) in product(_WORDS + _ENDINGS, enumerate(names)):
        partners = []
        if re.fullmatch(stem + first, name) and (name != first or (first, second) in _WORDS):
            partners.append(name.removesuffix(first) + second)
        if re.fullmatch(first + stem, name) and len(first) > 1:
            partners.append(second + name.removeprefix(first))
        if found := [names.index(partner) for partner in partners if partner in names]:
            return at, found[0]
    return None


def is_spelt_out(row: Row) -> bool:
    """Whether the row names the ends in words that no one gives to nodes."""
    ends = named_ends(row)
    return ends is not None and bool(re.search("source|origin|from|src", simplify(row.cells[ends[0]])))


def named_header(sheet: Sheet) -> Row | None:
    """The row that spells out an edge list's two ends. Whatever stands above it is a title."""
    for at, row in enumerate(sheet.rows[:50]):
        below = sheet.rows[at + 1 :]
        if is_spelt_out(row) and not any(map(is_number, row.cells)):
            return row if "source" in map(simplify, row.cells) or not names_a_node(row, below) else None
        if len(row.cells) > 2 and is_number(row.cells[-1]) and names_a_node(row, below):
            break
    return None


def names_a_node(row: Row, others: list[Row]) -> bool:
    """Whether one of the row's first two cells comes again in those of another row."""
    names = set(row.cells[:2]) - {""}
    return any(not names.isdisjoint(other.cells[:2]) for other in others if other.cells != row.cells)


def is_numbered(rows: list[Row]) -> bool:
    """Whether the first column counts the rows, as pandas and R write it."""
    return any(all(row.cells[0] == str(number) for number, row in enumerate(rows, base)) for base in (0, 1))


def below_titles(sheet: Sheet, options: ReadOptions) -> list[Row]:
    """A title is text that cannot be a row of the table: one cell, or of another width and set apart."""
    rows = sheet.rows
    if options.header is False and options.form != "gset":
        return rows
    width = max(len(row.cells) for row in rows[-2:])
    for at, row in enumerate(rows[:-1][:50]):
        below, filled = rows[at + 1 :], [cell for cell in row.cells if cell]
        is_set_apart = sheet.separator == " " or below[0].line > row.line + 1
        if all(map(is_number, filled)):
            return rows[at:]
        if len(filled) > 1:
            fits = len(row.cells) == width or (len(row.cells) == width - 1 and is_numbered(below))
            is_narrow_text = len(row.cells) < width - 1 and not is_number(filled[-1])
            could_be_edge = (
                len(filled) == 2
                and width == 3
                and not is_number(rows[-1].cells[0])
                and below[0].line == row.line + 1
                and not named_ends(below[0])
            )
            if fits or could_be_edge or names_a_node(row, below) or not (is_set_apart or is_narrow_text):
                return rows[at:]
    return rows[min(50, len(rows) - 1) :]


def first_row_is_header(sheet: Sheet) -> bool:
    """For an edge list with no words that we know. Asks unless the row can be only a header, or only an edge."""
    row, *below = sheet.rows
    edges = [other for other in below[:200] if len(other.cells) > 1]
    if not edges or len(row.cells) < 2:
        return False
    numeric = [all(is_number(other.cell(column)) for other in edges) for column in range(len(row.cells))]
    is_words = all(cell[0].isalpha() and simplify(cell) not in NOT_A_NUMBER for cell in row.cells if cell)
    has_index = not row.cells[0] or (is_words and len(edges[0].cells) > len(row.cells) and is_numbered(below))
    names_ends = tuple(map(simplify, row.cells[:2])) in _WORDS
    if has_index or (is_words and any(numeric)):
        return has_index or names_ends or len(row.cells) > 3 or not names_a_node(row, below)
    is_known = names_a_node(row, below)
    is_unlike = not is_known and any(is_number(cell) != numeric[at] for at, cell in enumerate(row.cells[:2]))
    is_set_apart = below[0].line - row.line > (below[1].line - below[0].line if below[1:] else 1)
    could_be_names = not is_known and (is_words or is_set_apart) and len(row.cells) == len(edges[0].cells)
    # These are pandas' names for unnamed columns, and also the commonest first edge of a file with spaces or remarks.
    is_counting = row.cells == ["0", "1", "2"] or (row.cells == ["0", "1"] and sheet.separator != " " and row.line == 1)
    if is_unlike or could_be_names or is_counting or (is_words and names_ends):
        raise sheet.error(row, "this may be a header or an edge. Say which: `header=True` or `header=False`.")
    return False
