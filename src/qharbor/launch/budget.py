"""From a job's work to its estimate, and the gate that everything billable passes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from qharbor.devices.catalogue import DeviceSpec
from qharbor.devices.work import Work
from qharbor.errors import CapError, InputError
from qharbor.launch.instances import hourly_price, smallest_instance
from qharbor.launch.options import LaunchOptions
from qharbor.notices import notify
from qharbor.runtime.estimates import CIRCUIT_MARGIN, OVERHEAD_SECONDS, Estimate, dollars, duration, whole_cents
from qharbor.runtime.job import Job

MAX_RUNTIME_SECONDS = 432_000
# A free run that should take longer than this says so first.
LONG_SECONDS = 60
# An instance holds Python and its libraries, and this many times the largest simulated state.
_BASE_GIB, _STATE_HEADROOM = 3, 2

Confirm = Callable[[str], bool]
"""Puts a question to the user, and gives their yes or no."""


class CapShares(NamedTuple):
    """A cloud job's limits, which together cannot pass its cap."""

    runtime_seconds: int
    ledger_cap: float


def estimate_work(work: Work, spec: DeviceSpec) -> Estimate:
    """What `work` comes to on a device, apart from the machine that runs the job."""
    work.check(spec)
    usage = work.usage(spec)
    return Estimate(
        device=spec.name,
        circuits=usage.circuits,
        tasks=usage.tasks,
        shots=usage.shots,
        device_cost=usage.cost,
        work_seconds=work.total_seconds(spec),
        state_gib=work.state_gib(spec),
    )


def with_machine(estimate: Estimate, launch: LaunchOptions, job: Job) -> Estimate:
    """The estimate with the time limit and the instance that `launch` gives it."""
    if launch.on == "local":
        return replace(estimate, limit_seconds=launch.limit_seconds, instance=None, hourly=0.0)
    longest_seconds = MAX_RUNTIME_SECONDS - OVERHEAD_SECONDS
    if launch.limit_seconds is None and estimate.work_seconds > longest_seconds:
        raise InputError(
            f"The job would take about {duration(estimate.work_seconds)}, past the limit of 5 days. Make it smaller."
        )
    limit_seconds = launch.limit_seconds or min(3 * estimate.work_seconds + 900, longest_seconds)
    memory_gib = max(job.memory_gib, _BASE_GIB + _STATE_HEADROOM * estimate.state_gib)
    instance = launch.instance or smallest_instance(memory_gib)
    hourly = hourly_price(instance) * launch.instances
    return replace(estimate, limit_seconds=limit_seconds, instance=instance, hourly=hourly)


def authorise(estimates: Sequence[Estimate], max_cost: float | None, confirm: Confirm | None = None) -> float:
    """The cap on a whole command. Without `max_cost`, anything billable needs a yes from `confirm`."""
    _announce(estimates)
    cost = sum(estimate.cost for estimate in estimates)
    if max_cost is not None and cost > max_cost + 1e-6:
        raise InputError(
            f"The estimate, USD {dollars(cost)}, is above the cap of USD {max_cost:,.2f}. "
            "Make the job smaller, or raise `max_cost`."
        )
    if max_cost is not None or not cost:
        return max_cost or 0.0
    cap = whole_cents(sum(estimate.ceiling for estimate in estimates))
    offer = (
        f"USD {dollars(cap)} (the estimate, {CIRCUIT_MARGIN:.0%} more for circuits, "
        "and any instance up to its time limit)"
    )
    if confirm is None:
        raise InputError(f"This costs money, so it needs a cap: give `max_cost`. Consider {offer}.")
    if not confirm(f"Spend at most {offer}?"):
        raise InputError("Nothing was started.")
    return cap


def _announce(estimates: Sequence[Estimate]) -> None:
    cost = sum(estimate.cost for estimate in estimates)
    seconds = sum(estimate.seconds for estimate in estimates)
    if len(estimates) > 1:
        price = f", USD {dollars(cost)} in all" if cost else ""
        notify(f"Estimate: {len(estimates)} runs, roughly {duration(seconds)} if run one after another{price}.")
    elif cost or seconds > LONG_SECONDS:
        notify(f"Estimate: {estimates[0]}")


def divide_cap(estimate: Estimate, cap: float, spent: float) -> CapShares:
    """Share what is left of `cap` between a cloud job's instance and its circuits."""
    per_second = estimate.hourly / 3600
    left = cap - spent
    left_for_instance = left - max(0.0, estimate.device_cost - spent)
    wanted_seconds = (estimate.limit_seconds or 0) + OVERHEAD_SECONDS
    affordable_seconds = min(max(estimate.seconds, left_for_instance / per_second), left / per_second)
    runtime_seconds = math.floor(min(wanted_seconds, affordable_seconds) + 1e-6)
    if runtime_seconds < OVERHEAD_SECONDS:
        raise CapError(f"USD {dollars(spent)} of the cap of {cap:,.2f} is spent. Raise `max_cost` to go on.")
    return CapShares(runtime_seconds, cap - runtime_seconds * per_second)
