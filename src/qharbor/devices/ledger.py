"""What a run has used, and the limits on it."""

import json
import os
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from qharbor.errors import Stopped


@dataclass(frozen=True)
class Usage:
    circuits: int = 0
    tasks: int = 0
    shots: int = 0
    cost: float = 0.0
    """In US dollars."""

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.circuits + other.circuits, self.tasks + other.tasks, self.shots + other.shots, self.cost + other.cost
        )

    def __sub__(self, other: "Usage") -> "Usage":
        return self + other * -1

    def __mul__(self, times: int) -> "Usage":
        return Usage(self.circuits * times, self.tasks * times, self.shots * times, self.cost * times)


class Ledger:
    """Counts usage, and refuses what would pass the cap or start after the deadline.

    Anything that costs money is on disk before it is bought, one JSON object a line, so a kill can only make the
    ledger say too much. `cap` is in dollars and covers the lines of earlier attempts; `seconds` counts from now.
    """

    def __init__(self, path: Path | None = None, *, cap: float = 0.0, seconds: float | None = None) -> None:
        self.path = path
        self.cap = cap
        self.deadline = None if seconds is None else time.monotonic() + seconds
        self.on_write: Callable[[Path], None] | None = None
        self.free = Usage()
        self.billed = read_ledger(path) if path else Usage()

    @property
    def total(self) -> Usage:
        return self.free + self.billed

    def check_deadline(self) -> None:
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise Stopped("The time limit was reached.")

    def check_cap(self, cost: float) -> None:
        if self.billed.cost + cost > self.cap + 1e-9:
            raise Stopped(
                f"The cap was reached: USD {self.billed.cost:.2f} of {self.cap:.2f} is spent, "
                f"and the next circuits cost USD {cost:.2f}."
            )

    def count(self, usage: Usage) -> None:
        """Note work that costs nothing."""
        self.free += usage

    def charge(self, usage: Usage) -> None:
        """Note work that is about to be bought."""
        self.check_deadline()
        self.check_cap(usage.cost)
        self.record(usage)

    def record(self, usage: Usage) -> None:
        """Note spending, or a correction of it, that can no longer be refused."""
        self.billed += usage
        if self.path:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8") as file:
                # The newline comes first, so that a line torn by a kill never swallows the next.
                file.write("\n" + json.dumps(asdict(usage)))
                file.flush()
                os.fsync(file.fileno())
            if self.on_write:
                self.on_write(self.path)


def read_ledger(path: Path) -> Usage:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    # A torn line was never followed by its submission.
    return sum((Usage(**json.loads(line)) for line in lines if line.endswith("}")), Usage())
