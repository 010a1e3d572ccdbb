"""What a generator is, apart from its weights, as plain data: `generator.json`, one of a model's two files."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from qharbor.errors import InputError
from qharbor.options import Options
from qharbor.routes.options import MAX_PORTS, MIN_PORTS
from qharbor.sim.circuits.gates import GateTable
from qharbor.tables import read_text

ARCHITECTURE_FILE, WEIGHTS_FILE = "generator.json", "weights.safetensors"

Readout = Literal["cut", "qubit"]


def qubits_read(readout: str, ports: int) -> int:
    """One for each port with the cut readout, and one for each edge with the paper's."""
    return ports if readout == "cut" else ports * (ports - 1) // 2


class _Architecture(Options):
    ports: int = Field(ge=MIN_PORTS, le=MAX_PORTS)
    relabel: bool = False
    """Whether the ports of each generated graph are put in a random order."""

    @property
    def always_valid(self) -> bool:
        """Whether graphs are averages of cuts, which obey the triangle inequality."""
        return isinstance(self, MixtureArchitecture) or (
            isinstance(self, CircuitArchitecture) and self.readout == "cut"
        )


class CircuitArchitecture(_Architecture):
    kind: Literal["circuit"] = "circuit"
    readout: Readout
    table: GateTable

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if (needed := qubits_read(self.readout, self.ports)) > self.table.qubits:
            raise ValueError(f"The {self.readout} readout of {self.ports} ports needs {needed} qubits")
        return self


class MixtureArchitecture(_Architecture):
    """A softmax over cuts. Cut c has the logit weights[c] . (1, noise[i], noise[j]) for (i, j) = `inputs[c]`."""

    kind: Literal["mixture"] = "mixture"
    cuts: tuple[tuple[int, ...], ...]
    """The ports on one side of each cut."""
    inputs: tuple[tuple[int, int], ...]


class DenseArchitecture(_Architecture):
    """The paper's classical generator: one noise value and one ReLU output for each edge."""

    kind: Literal["dense"] = "dense"
    hidden: int = Field(10, ge=1, le=10_000)


Architecture = CircuitArchitecture | MixtureArchitecture | DenseArchitecture


def read_architecture(path: Path) -> Architecture:
    try:
        return TypeAdapter(Annotated[Architecture, Field(discriminator="kind")]).validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(f"{path} is not a generator that qharbor wrote: {error.errors()[0]['msg']}.") from None
