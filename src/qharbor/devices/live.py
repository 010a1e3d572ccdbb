"""Devices as the Braket service describes them now."""

import json
from dataclasses import replace
from typing import Any

from qharbor.aws.clients import REGIONS, client
from qharbor.aws.errors import explained
from qharbor.devices.catalogue import DEVICES, DeviceSpec
from qharbor.errors import InputError

PROGRAM, PROGRAM_SET = "braket.ir.openqasm.program", "braket.ir.openqasm.program_set"


@explained()
def live_spec(spec: DeviceSpec, region: str) -> DeviceSpec:
    """A cloud device's present limits and price. Refuses one that takes no work."""
    live = _described(spec, client("braket", region).get_device(deviceArn=spec.arn))
    if live is None:
        raise InputError(f"{spec.name} runs no gate circuits. Choose another from `qharbor devices`.")
    if live.status in ("RETIRED", "OFFLINE"):
        raise InputError(f"{spec.name} is {live.status.lower()}. Choose another from `qharbor devices`.")
    return live


@explained()
def live_devices() -> list[DeviceSpec]:
    """The gate devices in service, in every region."""
    known = {spec.arn: spec for spec in DEVICES.values()}
    found: dict[str, DeviceSpec | None] = {}
    for region in REGIONS:
        braket = client("braket", region)
        for device in braket.get_paginator("search_devices").paginate(filters=[]).search("devices"):
            arn = device["deviceArn"]
            if device["deviceStatus"] != "RETIRED" and arn not in found:
                listed = DeviceSpec(arn, "qpu" if device["deviceType"] == "QPU" else "simulator", 0, arn=arn)
                found[arn] = _described(known.get(arn, listed), braket.get_device(deviceArn=arn))
    return [spec for spec in found.values() if spec]


def _described(spec: DeviceSpec, device: dict[str, Any]) -> DeviceSpec | None:
    capabilities = json.loads(device["deviceCapabilities"])
    actions = capabilities["action"]
    service = capabilities["service"]
    if PROGRAM not in actions:
        return None
    sets = actions.get(PROGRAM_SET, {})
    cost = service.get("deviceCost") or {}
    return replace(
        spec,
        status=device["deviceStatus"],
        qubits=capabilities["paradigm"]["qubitCount"],
        shot_range=(max(1, service["shotsRange"][0]), service["shotsRange"][1]),
        shot_price=cost["price"] if cost.get("unit") == "shot" else spec.shot_price,
        set_circuits=sets.get("maximumExecutables", 1),
        set_shots=(sets.get("minimumTotalShots") or 1, sets.get("maximumTotalShots", 1)),
        gates=frozenset(name.lower() for name in actions[PROGRAM]["supportedOperations"]),
    )
