"""`qharbor devices`."""

from typing import Any

from qharbor.cli.output import Json, print_rows
from qharbor.devices.catalogue import DEVICES, LIST_DATE, QPU_TASK_FEE, SIMULATOR_PER_MINUTE, DeviceSpec
from qharbor.errors import QharborError
from qharbor.notices import notify


def devices(*, offline: bool = False, json: Json = False) -> None:
    """List the devices, with their limits and prices.

    Args:
        offline: Show the built-in list, and do not ask AWS.
    """
    specs = None if offline else _live_list()
    if specs is None:
        notify(f"This is the built-in list of {LIST_DATE}.")
        specs = list(DEVICES.values())
    print_rows([_device_row(spec) for spec in specs], as_json=json)


def _live_list() -> list[DeviceSpec] | None:
    from qharbor.devices.live import live_devices

    try:
        return [spec for spec in DEVICES.values() if not spec.billed] + live_devices()
    except QharborError as error:
        notify(f"The live list is not available. {error}")
        return None


def _device_row(spec: DeviceSpec) -> dict[str, Any]:
    prices = {
        "qpu": f"{QPU_TASK_FEE:.2f} a task + {spec.shot_price} a shot",
        "simulator": f"{SIMULATOR_PER_MINUTE} a minute",
    }
    return {
        "name": spec.name,
        "where": spec.region or ("cloud" if spec.billed else "local"),
        "qubits": spec.qubits,
        "shots": "{}-{}".format(*spec.shot_range),
        "noise": spec.noisy,
        "circuits a task": spec.set_circuits if spec.billed else None,
        "price, USD": prices.get(spec.kind, "free"),
        "status": spec.status.lower() or None,
    }
