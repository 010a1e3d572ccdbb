"""A device by its name."""

from collections.abc import Mapping

from qharbor.devices.catalogue import DeviceSpec, find_device
from qharbor.devices.device import Device
from qharbor.devices.ledger import Ledger
from qharbor.errors import InputError


def open_device(
    device: str | DeviceSpec = "fast",
    *,
    noise: float = 0.0,
    ledger: Ledger | None = None,
    environment: Mapping[str, str] | None = None,
) -> Device:
    """Open a device. One that costs money needs a cap, which `qharbor.capped_device` gives it.

    Args:
        device: A name from `qharbor devices`, an ARN, or a description from the catalogue.
        noise: The depolarising probability after each gate, on a device that simulates noise.
        ledger: Where its use is counted and limited. By default a new one, which allows no spending.
        environment: For a billed device outside a job, the variables that Braket would set inside one.

    Example:
        >>> open_device("lightning.qubit").spec.qubits
        30
    """
    spec = find_device(device) if isinstance(device, str) else device
    if spec.fast:
        from qharbor.devices.fast import FastDevice

        return FastDevice(spec, noise=noise, ledger=ledger)
    if spec.billed:
        from qharbor.devices.braket_tasks import BraketDevice

        return BraketDevice(spec, noise=noise, ledger=ledger, environment=environment)
    from qharbor.devices.simulators import PennyLaneDevice

    return PennyLaneDevice(spec, noise=noise, ledger=ledger)


def as_device(device: Device | str, *, noise: float = 0.0) -> Device:
    """What a library's `device` argument stands for."""
    if isinstance(device, Device):
        if noise:
            raise InputError("An open `device` has its own noise. Drop `noise`, or give the device's name.")
        return device
    if not isinstance(device, str):
        raise InputError(f"`device={device!r}`: it is a name, such as 'fast', or an open device.")
    return open_device(device, noise=noise)
