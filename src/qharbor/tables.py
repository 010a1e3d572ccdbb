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
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from unicodedata import normalize

from qharbor.errors import InputError
from qharbor.files import atomic

if TYPE_CHECKING:
    import numpy as np

MAX_BYTES = 256 * 2**20
# A table of either size takes under 2 GB to read.
MAX_LINES, MAX_CELLS = 2_500_000, 17_000_000
# In order of preference: a comma comes late because it may be a decimal mark.
SEPARATORS = "\t;|,"

_RUNNABLE = re.compile(r"'*[=+\-@\t\r]")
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

    def number(self, row: Row, column: int) -> float:
        """A cell as a finite number, with a decimal point or comma."""
        text = row.cell(column).replace("\u2212", "-")
        if text.isdecimal() and len(text) < 300:
            return float(text)
        marks = self._marks_of(text)
        if not marks:
            raise self.error(row, f"column {column + 1} holds {text!r}, where a number is needed.")
        mark = marks[0]
        if _AMBIGUOUS.fullmatch(text):
            if self._decimal_mark is None:
                raise self.error(
                    row,
                    f"{text!r} could be a decimal or a number of thousands. "
                    "Save the file with commas between the cells, decimal points and no thousands separators.",
                )
            mark = self._decimal_mark
        value = float(re.sub(rf"[^\d{mark}eE+-]", "", text).replace(mark, "."))
        if not math.isfinite(value):
            raise self.error(row, f"{text!r} is too large.")
        return value

    def numbers(self, rows: Sequence[Row], columns: Sequence[int]) -> "np.ndarray":
        """Cells (rows, columns) as `number` reads them; where all are in Python's own notation, ten times as fast."""
        import numpy as np

        with suppress(ValueError, IndexError):  # The slow way names the cell, or reads it as a spreadsheet saved it.
            values = np.array([row.cells[column] for row in rows for column in columns], float)
            if self.separator != ";" and np.isfinite(values).all():
                return values.reshape(len(rows), len(columns))
        values = np.array([self.number(row, column) for row in rows for column in columns])
        return values.reshape(len(rows), len(columns))

    def check_widths(self, rows: Iterable[Row], most: int, fewest: int = 0) -> None:
        """Decimal commas in a comma-separated file shift every cell, and would be read as other numbers."""
        if odd := next((row for row in rows if not fewest <= len(row.cells) <= most), None):
            raise self.error(
                odd,
                f"there are {len(odd.cells)} cells, where {most} are expected. "
                "Name every column, and put quotes round a name or a number that holds the separator.",
            )

    def is_number(self, text: str) -> bool:
        return bool(self._marks_of(text.replace("\u2212", "-")))

    @staticmethod
    def _marks_of(text: str) -> list[str]:
        return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the file's unambiguous numbers use."""
        cells = {cell for row in self.rows for cell in row.cells if "." in cell or "," in cell}
        seen = {marks[0] for marks in map(self._marks_of, cells) if len(marks) == 1}
        if not seen and self.separator != ";" and not any("," in cell and self.is_number(cell) for cell in cells):
            return "."
        return seen.pop() if len(seen) == 1 else None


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


def read_sheet(path: Path, *, spaces: bool = False, max_bytes: int = MAX_BYTES, first: int | None = None) -> Sheet:
    """Read a table whose cells are separated by commas, semicolons, tabs, bars or, if allowed, `spaces`.

    With `first`, only that many rows are read.
    """
    text = read_text(path, max_bytes)
    try:
        if declared := re.match(r'"?sep=(.)"?\n', text, re.IGNORECASE):
            separator, text = declared[1], text[declared.end() - 1 :]
        else:
            separator = _find_separator(text, SEPARATORS + " " * spaces)
        # Columns that are lined up with spaces would count each of them as a cell.
        cells = text.count(separator) - (text.count("  ") * 2 if separator == " " else 0)
        if text.count("\n") > MAX_LINES or cells > MAX_CELLS:
            raise InputError(f"{path} is past the limit of {MAX_LINES:,} lines or {MAX_CELLS:,} cells.")
        rows = list(islice(_rows(text, separator), first))
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}.") from None
    if not rows:
        raise InputError(f"{path} is empty.")
    return Sheet(path, separator, rows)


def _rows(text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for raw in reader:
        cells = [cell.strip() for cell in raw]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(
                reader.line_num, [cell[1:] if cell[:1] == "'" and _RUNNABLE.match(cell) else cell for cell in cells]
            )


def _find_separator(text: str, separators: str) -> str:
    """The separator that splits most of the first lines; a title above the table splits few."""
    sample = text[: 2**20]
    lines = [line for line in islice(io.StringIO(sample), 200) if line.strip(separators + ' \n"')]
    split: Counter[str] = Counter()
    for separator in separators:
        rows = list(csv.reader((line.strip(" \n") for line in lines), delimiter=separator, skipinitialspace=True))
        split[separator] = sum(len(row) > 1 for row in rows)
        # A header and rows of one width: then a semicolon in most rows is only part of some text.
        even = len({*map(len, rows)}) == 1 and len(rows[0]) > 2
        if separator == "," and even and re.fullmatch(r"[^\t;|\d]+", lines[0]):
            return separator
        # `1 2 0,5` is three numbers with a decimal comma, not two cells.
        if separator == "," and " " in separators and any(re.fullmatch(r"\S+ +\S+ +-?\d+,\d+\s*", x) for x in lines):
            split[separator] = 0
    best = max(split.values())
    return next((separator for separator in separators if split[separator] > max(best / 2, len(lines) > 1)), ",")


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
