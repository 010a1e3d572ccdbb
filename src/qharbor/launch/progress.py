"""Shows a job's log as notices and progress bars, on standard error."""

import sys
import time
from typing import Any

from qharbor.notices import notify
from qharbor.runtime.log import NOTE, PROGRESS

_SECONDS_BETWEEN_LINES = 10


class ProgressDisplay:
    """Bars on a terminal or in a notebook, with any notices above them; elsewhere, a line now and then."""

    def __init__(self) -> None:
        self._bars: Any = None
        self._tasks: dict[str, Any] = {}
        self._printed_at = time.monotonic()
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            from rich.console import Console
            from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

            console = Console(
                stderr=True, force_jupyter=False, force_terminal=True, markup=False, highlight=False, soft_wrap=True
            )
            self._bars = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                MofNCompleteColumn(),
                TimeRemainingColumn(elapsed_when_finished=True),
                console=console,
            )
            self._bars.start()

    def show_progress(self, label: str, done: int, total: int) -> None:
        if self._bars:
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(label, total=total or None, completed=done)
            self._bars.update(self._tasks[label], completed=done)
        elif done == total or time.monotonic() - self._printed_at > _SECONDS_BETWEEN_LINES:
            self._printed_at = time.monotonic()
            notify(f"{label}: {done}/{total}")

    def show_log_line(self, line: str) -> None:
        if line.startswith(NOTE):
            notify(line.removeprefix(NOTE))
        elif match := PROGRESS.fullmatch(line):
            self.show_progress(match["label"], int(match["done"]), int(match["total"]))

    def close(self) -> None:
        if self._bars:
            self._bars.stop()
