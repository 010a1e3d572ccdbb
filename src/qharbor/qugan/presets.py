"""The generators that have a name: their sizes, and the options that suit each."""

import math
from typing import Any, Literal, NamedTuple

from qharbor.errors import InputError
from qharbor.qugan.architectures import qubits_read
from qharbor.sim.circuits.gates import MAX_QUBITS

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
_MOST_DEFAULT_PARAMETERS = 500


def generator_defaults(preset: str, ports: int, *, relabel: bool, own_circuit: bool) -> dict[str, Any]:
    """The `GeneratorOptions` that follow from a preset, where they differ from that class's own."""
    if preset in PAPER_PRESETS:
        return {"init_scale": math.pi, "relabel": False}
    if own_circuit:
        return {}
    # Without relabelling, the model has to learn every order of the ports itself.
    layers = 2 if ports <= 4 and relabel else 6
    weights_per_layer = WEIGHTS_PER_ARC * math.comb(ports, 2)
    return {"parameters": weights_per_layer * min(layers, _MOST_DEFAULT_PARAMETERS // weights_per_layer)}


def check_preset(preset: str, ports: int, *, parameters: int | None, entangle: bool, own_circuit: bool) -> None:
    """Refuse options that the generator does not have."""
    if preset in PAPER_CIRCUITS and not own_circuit and qubits_read("qubit", ports) > MAX_QUBITS:
        raise InputError(f"{preset} needs a qubit for each edge, so it takes at most 6 ports. Use the preset tuned.")
    if parameters and (preset in PAPER_PRESETS or own_circuit):
        raise InputError("`parameters` sizes the tuned and classical presets only.")
    if not entangle and (preset != "tuned" or own_circuit):
        raise InputError("`entangle=False` changes the tuned preset only.")
