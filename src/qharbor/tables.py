"""Reading tables as people and spreadsheets save them, and writing tables that spreadsheets will not run."""

import csv
import io
import math
import re
import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

from qharbor.errors import InputError
from qharbor.files import atomic

if TYPE_CHECKING:
    import numpy as np

MAX_BYTES = 256 * 2**20
# A table of either size takes under 3 GB to read.
MAX_LINES, MAX_CELLS = 2_500_000, 17_000_000
# In order of preference: a comma comes late because it may be a decimal mark.
SEPARATORS = "\t;|,"

_RUNNABLE = re.compile(r"'*[=+\-@\t\r]")
_PLAIN_NUMBERS = "Save the file with commas between the cells, decimal points and no thousands separators."
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{group}' \xa0\u202f]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


class Row(NamedTuple):
    line: int
    cells: list[str]
    """Stripped of spaces, and without the empty cells at the row's end."""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def folded(name: str) -> str:
    """A name without its letter case, and with one spelling for each accent."""
    return normalize("NFKC", name).casefold()


def simplify(name: str) -> str:
    """A column's name without case, spaces or punctuation: `Port Name` and `port_name` are the same."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass
class Sheet:
    """The rows of a file that hold anything, titles and header included."""

    path: Path
    separator: str
    rows: list[Row]

    def error(self, row: Row, message: str) -> InputError:
        return InputError(f"{self.path}, line {row.line}: {message}")

    def find_header(
        self, names: Mapping[str, Collection[str]], required: Collection[str]
    ) -> tuple[dict[str, int], list[Row]] | None:
        """The columns of the first row that names all of `required`, and the rows below it.

        `names` gives the spellings of each column, best first: `{"lat": ["latitude", "lat"]}`.
        """
        for index, row in enumerate(self.rows[:50]):
            cells = [simplify(cell) for cell in row.cells]
            columns = {}
            for key, spellings in names.items():
                if found := next((name for name in map(simplify, spellings) if name in cells), None):
                    columns[key] = cells.index(found)
            if columns and columns.keys() >= set(required):
                for column in columns.values():
                    if cells.count(cells[column]) > 1:
                        raise self.error(row, f"two columns are called {row.cells[column]!r}. Rename one.")
                return columns, [below for below in self.rows[index + 1 :] if below.cells != row.cells]
        return None

    def decimal_mark(self, cells: Iterable[str]) -> str | None:
        """The one mark for all of these numbers. With semicolons and no number that shows it, there is none."""
        shown = Counter(marks[0] for marks in map(_possible_marks, dict.fromkeys(cells)) if len(marks) == 1)
        return max(shown, key=shown.__getitem__, default=None if self.separator == ";" else ".")

    def number(self, row: Row, column: int, mark: str | None) -> float:
        """A cell as a finite number, with the file's decimal mark."""
        text = row.cell(column).replace("\u2212", "-")
        if text.isdecimal() and len(text) < 300:
            return float(text)
        if not (marks := _possible_marks(text)):
            raise self.error(row, f"column {column + 1} holds {text!r}, where a number is needed.")
        if (ambiguous := _AMBIGUOUS.fullmatch(text)) and ambiguous[1] != mark:
            raise self.error(row, f"{text!r} could be a decimal or a number of thousands. {_PLAIN_NUMBERS}")
        if (mark := mark or ".") not in marks:
            raise self.error(row, f"{text!r} has another decimal mark than the other numbers. {_PLAIN_NUMBERS}")
        value = float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, "."))
        if not math.isfinite(value):
            raise self.error(row, f"{text!r} is too large.")
        return value

    def numbers(self, rows: Sequence[Row], columns: Sequence[int]) -> "np.ndarray":
        """Cells as numbers (rows, columns). One call reads all that must share a decimal mark."""
        import numpy as np

        with suppress(ValueError, IndexError):  # The slow way names the cell, or reads it as a spreadsheet saved it.
            values = np.array([row.cells[column] for row in rows for column in columns], float)
            if self.separator != ";" and np.isfinite(values).all():
                return values.reshape(len(rows), len(columns))
        mark = self.decimal_mark(row.cell(column) for row in rows for column in columns)
        values = np.array([self.number(row, column, mark) for row in rows for column in columns])
        return values.reshape(len(rows), len(columns))

    def check_widths(self, rows: Iterable[Row], most: int, fewest: int = 0) -> None:
        """Decimal commas in a comma-separated file shift every cell, and would be read as other numbers."""
        if odd := next((row for row in rows if not fewest <= len(row.cells) <= most), None):
            raise self.error(
                odd,
                f"there are {len(odd.cells)} cells, where {most} are expected. "
                "Name every column, and put quotes round a name or a number that holds the separator.",
            )


def is_number(text: str) -> bool:
    return bool(_possible_marks(text))


def _possible_marks(text: str) -> list[str]:
    """The decimal marks under which this is a number."""
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text.replace("\u2212", "-"))]


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A user's text file, in UTF-8."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path} is larger than the limit of {max_bytes / 2**20:g} MiB.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8').")
    return text


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, max_bytes=2**20))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f'{path} is not valid TOML: {error}. Write lines like `epochs = 20`, `noise = 0.01` or `device = "fast"`.'
        ) from None


def read_sheet(path: Path, *, max_bytes: int = MAX_BYTES, first: int | None = None) -> Sheet:
    """Read a table whose cells are separated by commas, semicolons, tabs or bars; or only its `first` rows."""
    return parse_sheet(read_text(path, max_bytes), path, SEPARATORS, first)


def parse_sheet(text: str, path: Path, separators: str, first: int | None = None) -> Sheet:
    if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
        separator, text = declared[1], text[declared.end() - 1 :]
    else:
        separator = _find_separator(text, separators)
    if separator == " ":
        text = re.sub(r"[ \t]{2,}|\t", " ", text) if "\t" in text or "  " in text else text
    if text.count("\n") > MAX_LINES or text.count(separator) > MAX_CELLS:
        raise InputError(f"{path} is past the limit of {MAX_LINES:,} lines or {MAX_CELLS:,} cells.")
    if not (rows := list(islice(_rows(text, path, separator), first))):
        raise InputError(f"{path} is empty.")
    return Sheet(path, separator, rows)


def _rows(text: str, path: Path, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    has_escapes = "'" in text
    line = 1
    try:
        for raw in reader:
            cells = list(map(str.strip, raw))
            while cells and not cells[-1]:
                cells.pop()
            if has_escapes:
                cells = [cell[1:] if cell[:1] == "'" and _RUNNABLE.match(cell) else cell for cell in cells]
            if cells:
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: a quote is not closed at the end of its cell ({error}).") from None


def _find_separator(text: str, separators: str) -> str:
    """The first separator that splits most of the first lines; a title above the table splits few."""
    lines = [line.strip(" \n") for line in islice(io.StringIO(text[: 2**20]), 200) if line.strip(separators + ' \n"')]
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines]
    split = {each: [number for number, line in enumerate(unquoted) if each in line] for each in separators}
    enough = max(max(map(len, split.values())) / 2, len(lines) > 1)
    separator = next((each for each in separators if len(split[each]) > enough), "," if "," in separators else " ")
    if separator in "\t;|" and (first := split[separator][0]):
        # If commas split the line above just as they do every row, that is the header, and semicolons are text.
        commas = {line.count(",") for line in unquoted[first - 1 :]}
        return "," if len(commas) == 1 and min(commas) > 1 else separator
    if separator == "," and " " in separators and split[","]:  # `1 2 0,5` is three numbers, and not two cells.
        return " " if all(re.fullmatch(r"[^ ,]+ +[^ ,]+ +-?\d+,\d+", lines[at]) for at in split[","][-20:]) else ","
    return separator


def as_cell(value: Any) -> Any:
    """Text that a spreadsheet would run gets a leading `'`, which `read_sheet` takes off again."""
    runs = isinstance(value, str) and _RUNNABLE.match(value) and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", value)
    return f"'{value}" if runs else value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Stream rows to a CSV file, which appears whole or not at all. None is an empty cell."""
    with atomic(path) as partial, partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(as_cell, header))
        writer.writerows(map(as_cell, row) for row in rows)
