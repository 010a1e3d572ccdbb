"""The cloud's instance types, with their memory and their prices."""

from typing import NamedTuple

from qharbor.errors import InputError


class Instance(NamedTuple):
    memory_gib: int
    hourly: float
    """Dollars an hour: the list price rounded up by about a fifth, to cover dearer regions."""


INSTANCES = {
    "ml.m5.large": Instance(8, 0.14),
    "ml.m5.xlarge": Instance(16, 0.28),
    "ml.m5.2xlarge": Instance(32, 0.56),
    "ml.m5.4xlarge": Instance(64, 1.12),
    "ml.m5.12xlarge": Instance(192, 3.36),
    "ml.c5.xlarge": Instance(8, 0.26),
    "ml.c5.2xlarge": Instance(16, 0.52),
    "ml.c5.4xlarge": Instance(32, 1.04),
    "ml.c5.9xlarge": Instance(72, 2.34),
    "ml.g6.xlarge": Instance(16, 1.45),
    "ml.g6.2xlarge": Instance(32, 1.60),
    "ml.g6e.xlarge": Instance(32, 3.15),
}


def smallest_instance(memory_gib: float) -> str:
    """The smallest general-purpose type with that much memory, or else the largest."""
    general = [name for name in INSTANCES if name.startswith("ml.m5")]
    return next((name for name in general if INSTANCES[name].memory_gib >= memory_gib), general[-1])


def hourly_price(instance: str) -> float:
    if instance not in INSTANCES:
        raise InputError(f"The price of {instance} is unknown, so it cannot be capped. Use {', '.join(INSTANCES)}.")
    return INSTANCES[instance].hourly
