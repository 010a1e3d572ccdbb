"""What the benchmark scripts share."""

import time
from collections.abc import Callable, Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def best_of(call: Callable[[], object], *, repeats: int = 5, seconds: float = 0.2, warm: bool = True) -> float:
    """The seconds that the fastest call took, of at least `repeats` calls over at least `seconds`."""
    if warm:
        call()
    times: list[float] = []
    while len(times) < repeats or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def print_table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    """Print rows as a Markdown table."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    table = Table(*header, box=box.MARKDOWN)
    for row in rows:
        cells = (row.get(key, "") for key in header)
        table.add_row(*(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells))
    Console(width=200, markup=False).print(title, table)
