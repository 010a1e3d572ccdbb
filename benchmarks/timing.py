"""What the benchmark scripts share. Peak memory is in the units of Linux."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table

QHARBOR = [sys.executable, "-m", "qharbor"]
# A process starts with the peak memory of its parent, so a small one stands between the script and the command.
_WATCHER = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 // 10**6
print(json.dumps([done.returncode, done.stderr, done.stdout, time.perf_counter() - start, peak]))
"""


class Measured(NamedTuple):
    printed: str
    seconds: float
    peak_mb: int
    """Of the largest process."""

    @property
    def cost(self) -> dict[str, float]:
        return {"seconds": self.seconds, "peak MB": self.peak_mb}


def whole_process(*command: object, env: Mapping[str, str] | None = None, status: int = 0) -> Measured:
    watcher = [sys.executable, "-S", "-c", _WATCHER, *map(str, command)]
    found, errors, *measured = json.loads(subprocess.check_output(watcher, env={**os.environ, **(env or {})}))
    if found != status:
        raise SystemExit(f"{' '.join(watcher[4:])} exited with {found}.\n{errors}")
    return Measured(*measured)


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
    Console(width=240, markup=False).print(title, table)
