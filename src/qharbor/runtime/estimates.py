"""What a run is expected to take and to cost."""

import math
from dataclasses import dataclass
from typing import Any

CIRCUIT_MARGIN = 0.10
# A cloud job's time beyond its work: starting and installing before it, and writing results after a stop.
START_SECONDS, FINISH_SECONDS = 300, 180
OVERHEAD_SECONDS = START_SECONDS + FINISH_SECONDS
# For imports and compiling in a new container, so that a cap equal to the estimate leaves time to finish.
_WARM_UP_SECONDS = 60


@dataclass(frozen=True)
class Estimate:
    """Money is in US dollars."""

    device: str
    circuits: int
    tasks: int
    shots: int
    device_cost: float
    work_seconds: float
    state_gib: float
    """The memory of the largest state that is simulated inside the job."""
    limit_seconds: float | None = None
    """The work time after which the job stops."""
    instance: str | None = None
    hourly: float = 0.0
    """Dollars an hour, for all the instances."""

    @property
    def seconds(self) -> float:
        limit = self.limit_seconds or math.inf
        if not self.instance:
            return min(self.work_seconds, limit)
        return min(self.work_seconds + _WARM_UP_SECONDS, limit) + OVERHEAD_SECONDS

    @property
    def instance_cost(self) -> float:
        return self.hourly * self.seconds / 3600

    @property
    def cost(self) -> float:
        return self.device_cost + self.instance_cost

    @property
    def ceiling(self) -> float:
        """The cap that a confirmation sets: the circuits plus the margin, and the instance up to its time limit."""
        longest_seconds = (self.limit_seconds or 0) + OVERHEAD_SECONDS
        return self.device_cost * (1 + CIRCUIT_MARGIN) + self.hourly * longest_seconds / 3600

    def as_dict(self) -> dict[str, Any]:
        """As users see it."""
        return {
            "device": self.device,
            "instance": self.instance,
            "circuits": self.circuits,
            "tasks": self.tasks,
            "shots": self.shots,
            "seconds": round(self.seconds, 1),
            "cost": round(self.cost, 6),
            "device_cost": round(self.device_cost, 6),
            "instance_cost": round(self.instance_cost, 6),
        }

    def __str__(self) -> str:
        text = f"{self.circuits:,} circuits, {self.tasks:,} tasks and {self.shots:,} shots on {self.device}"
        text += f", in roughly {duration(self.seconds)}"
        if self.instance:
            text += f" on {self.instance}: USD {self.device_cost:,.2f} for circuits, "
            text += f"{dollars(self.instance_cost)} for time"
        return f"{text}. In all USD {dollars(self.cost)}." if self.cost else f"{text}, at no cost."


def whole_cents(amount: float) -> float:
    """Rounded up, so that the amount shown is enough as a cap."""
    return math.ceil(round(amount * 100, 6)) / 100


def dollars(amount: float) -> str:
    return f"{whole_cents(amount):,.2f}"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
