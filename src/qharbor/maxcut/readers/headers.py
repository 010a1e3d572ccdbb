"""What stands above a graph's table and before it: titles, a header, and a column that numbers the rows."""

from itertools import product

from qharbor.maxcut.readers.options import ReadOptions
from qharbor.tables import Row, Sheet, is_number, simplify

_WORDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("src", "dest"), ("source", "destination")]
_ENDS = [(first + tail, second + tail) for (first, second), tail in product(_WORDS, ("", "node", "id", "nodeid"))]
_ENDS += [(word + two[0], word + two[1]) for word in ("node", "vertex", "name", "id") for two in ("12", "ab", "uv")]
_ENDS += [("origin", "destination"), ("start", "end"), ("head", "tail"), ("u", "v"), ("i", "j")]
NOT_A_NUMBER = {"", "nan", "inf", "infinity", "na", "null", "none", "div0"}


def named_ends(row: Row) -> tuple[int, int] | None:
    """The columns that this row calls source and target, or the like."""
    names = list(map(simplify, row.cells))
    return next(((names.index(a), names.index(b)) for a, b in _ENDS if a in names and b in names), None)


def is_spelt_out(row: Row) -> bool:
    """Whether the row names the ends in words, such as source, that no one gives to nodes."""
    return any(len(row.cells[end]) > 5 for end in named_ends(row) or ())


def named_header(sheet: Sheet) -> Row | None:
    """The row that names an edge list's two ends, unless it could be an edge or a matrix's names."""
    for at, row in enumerate(sheet.rows[:50]):
        below = sheet.rows[at + 1 :]
        if named_ends(row) and not any(map(is_number, row.cells)):
            is_square = len(row.cells) - len(below) in (0, 1)
            return row if is_spelt_out(row) or not (is_square or names_a_node(row, below)) else None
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
    width = max(len(row.cells) for row in rows[-2:])
    for at, row in enumerate(rows[:-1][:50]):
        below, filled = rows[at + 1 :], [cell for cell in row.cells if cell]
        is_set_apart = sheet.separator == " " or below[0].line > row.line + 1
        if all(map(is_number, filled)) or (len(filled) == 1 and options.header is False):
            return rows[at:]
        if len(filled) > 1:
            fits = len(row.cells) == width or (len(row.cells) == width - 1 and is_numbered(below))
            is_narrow_text = len(row.cells) < width - 1 and not is_number(filled[-1])
            if fits or names_a_node(row, below) or not (is_set_apart or is_narrow_text):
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
    is_counting = row.cells == list(map(str, range(len(row.cells))))  # pandas' names for unnamed columns
    if has_index or (is_words and any(numeric)):
        return has_index or bool(named_ends(row)) or len(row.cells) > 3 or not names_a_node(row, below)
    is_known = names_a_node(row, below)
    is_unlike = not is_known and any(is_number(cell) != numeric[at] for at, cell in enumerate(row.cells[:2]))
    is_set_apart = below[0].line - row.line > (below[1].line - below[0].line if below[1:] else 1)
    could_be_names = not is_known and (is_words or is_set_apart) and len(row.cells) == len(edges[0].cells)
    if (
        is_unlike
        or could_be_names
        or (is_words and named_ends(row))
        or (is_counting and (sheet.separator != " " or len(row.cells) > 2))
    ):
        raise sheet.error(row, "this may be a header or an edge. Say which: `header=True` or `header=False`.")
    return False
