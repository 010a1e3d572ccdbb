"""A device for circuits that run in this process, outside any job, behind the same cost gate."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qharbor.devices.device import Device
from qharbor.devices.specs import find_device
from qharbor.devices.work import Work
from qharbor.launch.options import Launch
from qharbor.launch.spending import Confirm, authorise, dollars, estimate_work
from qharbor.launch.staging import unique_name
from qharbor.runs.console import warn
from qharbor.runs.ledger import Ledger
from qharbor.runs.settings import build


@contextmanager
def gated_device(
    name: str, work: Work, *, noise: float = 0.0, confirm: Confirm | None = None, **options: Any
) -> Iterator[Device]:
    """A device whose ledger allows `work`. `options` are `max_cost`, `bucket` and `region`."""
    launch, spec, env = build(Launch, options), find_device(name), {}
    if spec.billed:
        from qharbor.launch.account import Account

        account = Account.for_launch(launch, spec)
        spec = account.live_device(spec)
    cap = authorise([estimate_work(work, spec, launch)], launch.max_cost, confirm)
    if spec.billed:
        env = account.task_environment(spec, unique_name("sample"))
    device = Device(spec, noise=noise, ledger=Ledger(cap=cap), env=env)
    try:
        yield device
    finally:
        if spec.billed:
            warn(f"Spent USD {dollars(device.usage.cost)} on {device.usage.tasks:,} tasks.")
