"""Shows a job's log as notes and progress bars, on standard error."""

import sys
import time
from typing import Any

from qharbor.runs.console import NOTE, PROGRESS, warn

PLAIN_SECONDS = 10


class Display:
    """Bars on a terminal or in a notebook; elsewhere, a line now and then."""

    def __init__(self) -> None:
        self._bars: Any = None
        self._tasks: dict[str, Any] = {}
        self._printed_at = time.monotonic()
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

            columns = (TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn())
            console = Console(stderr=True, force_jupyter=False, force_terminal=True, markup=False, highlight=False)
            self._bars = Progress(*columns, TimeRemainingColumn(elapsed_when_finished=True), console=console)
            self._bars.start()

    def note(self, text: str) -> None:
        if self._bars:
            self._bars.console.print(text, soft_wrap=True)
        else:
            warn(text)

    def progress(self, label: str, done: int, total: int) -> None:
        if self._bars:
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(label, total=total or None, completed=done)
            self._bars.update(self._tasks[label], completed=done)
        elif done == total or time.monotonic() - self._printed_at > PLAIN_SECONDS:
            self._printed_at = time.monotonic()
            warn(f"{label}: {done}/{total}")

    def line(self, line: str) -> None:
        if line.startswith(NOTE):
            self.note(line.removeprefix(NOTE))
        elif match := PROGRESS.fullmatch(line):
            self.progress(match["label"], int(match["done"]), int(match["total"]))

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
