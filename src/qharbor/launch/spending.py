"""Estimates, and the gate that everything billable passes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from qharbor.catalog import Job
from qharbor.devices.specs import DeviceSpec
from qharbor.devices.work import Work
from qharbor.errors import CapError, InputError
from qharbor.launch.options import Launch
from qharbor.runs.console import warn

MARGIN = 0.10
# A cloud job's time beyond its work: starting and installing before it, and writing results after a stop.
START_SECONDS, FINISH_SECONDS = 300, 180
OVERHEAD_SECONDS = START_SECONDS + FINISH_SECONDS
MAX_RUNTIME = 432_000
LONG_SECONDS = 60

# GiB of memory, and dollars an hour: list prices rounded up by about a fifth, to cover dearer regions.
INSTANCES = {
    "ml.m5.large": (8, 0.14),
    "ml.m5.xlarge": (16, 0.28),
    "ml.m5.2xlarge": (32, 0.56),
    "ml.m5.4xlarge": (64, 1.12),
    "ml.m5.12xlarge": (192, 3.36),
    "ml.c5.xlarge": (8, 0.26),
    "ml.c5.2xlarge": (16, 0.52),
    "ml.c5.4xlarge": (32, 1.04),
    "ml.c5.9xlarge": (72, 2.34),
    "ml.g6.xlarge": (16, 1.45),
    "ml.g6.2xlarge": (32, 1.60),
    "ml.g6e.xlarge": (32, 3.15),
}

Confirm = Callable[[str], bool]


@dataclass(frozen=True)
class Estimate:
    device: str
    circuits: int
    tasks: int
    shots: int
    device_cost: float
    work_seconds: float
    state_gib: float
    """The memory that a simulator inside the job needs."""
    limit_seconds: float | None = None
    """The work time after which the job stops."""
    instance: str | None = None
    hourly: float = 0.0
    """Dollars an hour, for all the instances."""

    @property
    def seconds(self) -> float:
        if not self.instance:
            return min(self.work_seconds, self.limit_seconds or math.inf)
        # A minute more for imports and compiling, so that a cap equal to the estimate leaves time to finish.
        return min(self.work_seconds + 60, self.limit_seconds or math.inf) + OVERHEAD_SECONDS

    @property
    def instance_cost(self) -> float:
        return self.hourly * self.seconds / 3600

    @property
    def cost(self) -> float:
        return self.device_cost + self.instance_cost

    @property
    def ceiling(self) -> float:
        """The cap that a confirmation sets: the circuits plus the margin, and the instance up to its time limit."""
        return self.device_cost * (1 + MARGIN) + self.hourly * ((self.limit_seconds or 0) + OVERHEAD_SECONDS) / 3600

    def as_dict(self) -> dict[str, Any]:
        totals = {"seconds": round(self.seconds, 1), "cost": round(self.cost, 6)}
        parts = {"device_cost": round(self.device_cost, 6), "instance_cost": round(self.instance_cost, 6)}
        counts = {"circuits": self.circuits, "tasks": self.tasks, "shots": self.shots}
        return {"device": self.device, "instance": self.instance} | counts | totals | parts

    def __str__(self) -> str:
        text = f"{self.circuits:,} circuits, {self.tasks:,} tasks and {self.shots:,} shots on {self.device}"
        text += f", in roughly {duration(self.seconds)}"
        if self.instance:
            text += (
                f" on {self.instance}: USD {self.device_cost:,.2f} for circuits, {dollars(self.instance_cost)} for time"
            )
        return f"{text}. In all USD {dollars(self.cost)}." if self.cost else f"{text}, at no cost."


def dollars(amount: float) -> str:
    """Rounded up, so that the amount shown is enough as a cap."""
    return f"{math.ceil(round(amount * 100, 6)) / 100:,.2f}"


def duration(seconds: float) -> str:
    for unit, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"


def estimate_work(work: Work, spec: DeviceSpec, launch: Launch, job: Job | None = None) -> Estimate:
    """What `work` comes to: here, or as `job` in the cloud."""
    work.check(spec)
    usage = work.usage(spec)
    counts = (usage.circuits, usage.tasks, usage.shots, usage.cost)
    return place(Estimate(spec.name, *counts, work.total_seconds(spec), work.state_gib(spec)), launch, job)


def place(estimate: Estimate, launch: Launch, job: Job | None) -> Estimate:
    """The estimate with the time limit and the instance that `launch` gives it."""
    limit = launch.time_limit and 60 * launch.time_limit
    if launch.on == "local" or job is None:
        return replace(estimate, limit_seconds=limit, instance=None, hourly=0.0)
    seconds, most = estimate.work_seconds, MAX_RUNTIME - OVERHEAD_SECONDS
    if limit is None and seconds > most:
        raise InputError(f"The job would take about {duration(seconds)}, past the limit of 5 days. Make it smaller.")
    general = [name for name in INSTANCES if name.startswith("ml.m5")]
    needed = max(INSTANCES[job.instance][0], 3 + estimate.state_gib)
    instance = launch.instance or next((name for name in general if INSTANCES[name][0] >= needed), general[-1])
    hourly = hourly_price(instance) * launch.instances
    return replace(estimate, limit_seconds=limit or min(3 * seconds + 900, most), instance=instance, hourly=hourly)


def hourly_price(instance: str) -> float:
    if instance not in INSTANCES:
        raise InputError(f"The price of {instance} is unknown, so it cannot be capped. Use {', '.join(INSTANCES)}.")
    return INSTANCES[instance][1]


def authorise(estimates: Sequence[Estimate], max_cost: float | None, confirm: Confirm | None = None) -> float:
    """The cap on a whole command. Without `max_cost`, anything billable needs a yes from `confirm`."""
    cost = sum(estimate.cost for estimate in estimates)
    if len(estimates) > 1:
        seconds = sum(estimate.seconds for estimate in estimates)
        price = f", USD {dollars(cost)} in all" if cost else ""
        warn(f"Estimate: {len(estimates)} runs, roughly {duration(seconds)} if run one after another{price}.")
    elif estimates and (cost or estimates[0].seconds > LONG_SECONDS):
        warn(f"Estimate: {estimates[0]}")
    if max_cost is not None and cost > max_cost + 1e-6:
        raise InputError(
            f"The estimate, USD {dollars(cost)}, is above the cap of USD {max_cost:,.2f}. "
            "Make the job smaller, or raise --max-cost."
        )
    if max_cost is not None or not cost:
        return max_cost or 0.0
    cap = dollars(sum(estimate.ceiling for estimate in estimates))
    terms = f"USD {cap} (the estimate, {MARGIN:.0%} more for circuits, and any instance up to its time limit)"
    if confirm is None:
        raise InputError(f"This costs money, so it needs a cap: --max-cost, or max_cost in Python. Consider {terms}.")
    if not confirm(f"Spend at most {terms}?"):
        raise InputError("Nothing was started.")
    return float(cap.replace(",", ""))


def divide_cap(estimate: Estimate, cap: float, spent: float) -> tuple[int, float]:
    """A cloud job's runtime in seconds and its ledger's cap, such that the two together cannot pass `cap`."""
    per_second, left = estimate.hourly / 3600, cap - spent
    spare = left - max(0.0, estimate.device_cost - spent)
    wanted = (estimate.limit_seconds or 0) + OVERHEAD_SECONDS
    runtime = math.floor(min(wanted, max(estimate.seconds, spare / per_second), left / per_second) + 1e-6)
    if runtime < OVERHEAD_SECONDS:
        raise CapError(f"USD {dollars(spent)} of the cap of {cap:,.2f} is spent. Raise --max-cost to go on.")
    return runtime, cap - runtime * per_second
