"""The presets: what each one's generator is, and the settings that it brings."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from qharbor.devices.specs import DeviceSpec

Preset = Literal["tuned", "classical", "paper-36", "paper-66", "paper-72", "paper-132", "paper-classical"]


class Ansatz(NamedTuple):
    blocks: int
    trains_y: bool
    """Whether each RX is followed by an RY, or by a fixed Y."""

    def weight_shape(self, qubits: int) -> tuple[int, int, int]:
        return self.blocks + 1, 1 + self.trains_y, qubits


PAPER_CIRCUITS = {
    "paper-36": Ansatz(5, trains_y=False),
    "paper-66": Ansatz(10, trains_y=False),
    "paper-72": Ansatz(5, trains_y=True),
    "paper-132": Ansatz(10, trains_y=True),
}
PAPER_PRESETS = (*PAPER_CIRCUITS, "paper-classical")
CLASSICAL_PRESETS = ("classical", "paper-classical")
WEIGHTS_PER_ARC = 3
TRAINING_SHOTS = 200

_PAPER = {
    "epochs": 1_000,
    "epoch_steps": 32,
    "batch_size": 32,
    "graphs": 1_000,
    "generator_rate": 0.001,
    "discriminator_rate": 0.3,
    "init_scale": math.pi,
    "relabel": False,
}
_SLOW = {"epochs": 64, "epoch_steps": 2, "batch_size": 16, "eval_graphs": 1_000}
_BILLED = _SLOW | {"epochs": 10, "eval_graphs": 200}
_SHIFT_ON_SLOW = {"epoch_steps": 1, "batch_size": 4}


def preset_defaults(given: Mapping[str, Any], spec: DeviceSpec) -> dict[str, Any]:
    """The settings that follow from those that the user gave, where they differ from the class's own."""
    preset, ports = given.get("preset", "tuned"), given.get("ports", 4)
    if preset in PAPER_PRESETS:
        values = dict(_PAPER)
    elif given.get("circuit"):
        values = {}
    else:
        # Without relabelling, the model has to learn every order of the ports itself.
        layers = 2 if ports <= 4 and given.get("relabel", True) else 6
        arcs = math.comb(ports, 2)
        values = {"parameters": WEIGHTS_PER_ARC * arcs * min(layers, 500 // (WEIGHTS_PER_ARC * arcs))}
    if spec.slow:
        values |= _BILLED if spec.billed else _SLOW
        values |= _SHIFT_ON_SLOW if given.get("gradient") == "shift" else {}
        if preset not in PAPER_PRESETS and not given.get("init"):
            values |= {"generator_rate": 0.01, "discriminator_rate": 0.01}
    if not spec.analytic:
        values["shots"] = max(TRAINING_SHOTS, spec.shot_range[0])
    return values
