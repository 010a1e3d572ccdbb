"""What a job has to show: text, tables and figures, kept as plain files that the report lays out."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

from qharbor.files import atomic, plain, write_json
from qharbor.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "page.json"
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#a6761d")
SHOWN_ROWS = 200


def literal(text: str) -> str:
    """A user's text for a figure, where a dollar sign would start mathematics."""
    return text.replace("$", r"\$")


class Page:
    """Blocks in order, in `page.json`, with `figures/<name>.png` and `tables/<name>.csv` beside it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.blocks: list[dict[str, Any]] = []

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def table(self, name: str, rows: Sequence[Mapping[str, Any]], caption: str = "") -> None:
        """The CSV file holds every row, and the page the first 200."""
        header = list(dict.fromkeys(key for row in rows for key in row))
        cells = plain([[row.get(key) for key in header] for row in rows])
        file = f"tables/{name}.csv"
        write_csv(self.folder / file, header, cells)
        shown = {"header": header, "rows": cells[:SHOWN_ROWS], "count": len(cells)}
        self.blocks.append({"kind": "table", "file": file, "caption": caption, **shown})

    @contextmanager
    def figure(self, name: str, caption: str = "", size: tuple[float, float] = (8, 3.6)) -> Iterator["Figure"]:
        """A figure of `size` inches to draw on, saved when the block ends."""
        from cycler import cycler
        from matplotlib import rc_context
        from matplotlib.figure import Figure

        style: Any = {
            "axes.prop_cycle": cycler(color=COLOURS),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 10,
            "font.size": 9,
            "legend.frameon": False,
        }
        file = f"figures/{name}.png"
        with rc_context(style):
            figure = Figure(figsize=size, dpi=120, layout="constrained")
            yield figure
            with atomic(self.folder / file) as partial:
                figure.savefig(partial)
        self.blocks.append({"kind": "figure", "file": file, "caption": caption})

    def save(self) -> None:
        write_json(self.folder / PAGE, self.blocks)


def median_and_range(values: Sequence[float], form: Callable[[float], str]) -> str:
    low, high = form(min(values)), form(max(values))
    return low if low == high else f"{form(median(values))} ({low} to {high})"


def show(value: Any) -> str:
    """A value for people to read: four significant digits, and every digit before the point."""
    if value is None:
        return "\u2013"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}" if abs(value) >= 10_000 else str(value)
    if isinstance(value, float):
        return show(round(value)) if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, Mapping):
        return ", ".join(f"{key}: {show(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(show, value[:20])) + (", \u2026]" if len(value) > 20 else "]")
    return str(value)
