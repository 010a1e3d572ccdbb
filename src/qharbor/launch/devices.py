"""A device for circuits that run in this process, outside any job, behind the same cost gate."""

from collections.abc import Iterator
from contextlib import contextmanager

from qharbor.devices.catalogue import find_device
from qharbor.devices.device import Device
from qharbor.devices.ledger import Ledger
from qharbor.devices.opening import open_device
from qharbor.devices.work import Work
from qharbor.errors import InputError
from qharbor.launch.budget import Confirm, authorise, estimate_work
from qharbor.launch.naming import unique_name
from qharbor.launch.options import LaunchOptions
from qharbor.notices import notify
from qharbor.runtime.estimates import dollars


@contextmanager
def capped_device(
    device: str,
    *,
    max_cost: float | None = None,
    noise: float = 0.0,
    bucket: str | None = None,
    region: str | None = None,
    work: Work | None = None,
    confirm: Confirm | None = None,
) -> Iterator[Device]:
    """Open a device that may cost money, for any function that takes a `device`.

    A call that would pass the cap raises `qharbor.Stopped` and buys nothing. At the end it says what was spent.

    Args:
        device: A name from `qharbor devices`, or an ARN.
        max_cost: The most that may be spent inside the block, in US dollars.
        noise: The depolarising probability after each gate, on a device that simulates noise.
        bucket: The S3 bucket for the tasks' results. Default: the stack's.
        region: The AWS region of sv1 or dm1. Default: your profile's.
        work: The circuits that will be run, if they are known. Their estimate is then held against the cap first.
        confirm: With `work` and no `max_cost`, a function that puts a question to the user and gives their answer.

    Example:
        >>> with qharbor.capped_device("garnet", max_cost=5) as device:  # doctest: +SKIP
        ...     cut = qharbor.maxcut.solve(graph, device=device)
    """
    launch = LaunchOptions(max_cost=max_cost, bucket=bucket, region=region)
    spec = find_device(device)
    if not spec.billed:
        authorise([estimate_work(work or Work(), spec)], max_cost)
        yield open_device(spec, noise=noise)
        return
    if work is None and max_cost is None:
        raise InputError(f"{spec.name} costs money, so it needs a cap: give `max_cost`.")
    from qharbor.launch.cloud.account import Account

    account = Account.for_launch(launch, spec)
    spec = account.live_device(spec)
    cap = authorise([estimate_work(work or Work(), spec)], launch.max_cost, confirm)
    environment = account.task_environment(spec, unique_name("sample"))
    opened = open_device(spec, noise=noise, ledger=Ledger(cap=cap), environment=environment)
    try:
        yield opened
    finally:
        notify(f"Spent USD {dollars(opened.usage.cost)} on {opened.usage.tasks:,} tasks.")
