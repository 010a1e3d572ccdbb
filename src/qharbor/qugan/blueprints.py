"""What a generator is, apart from its weights, as plain data: `generator.json` in a run folder."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, ValidationError, model_validator

from qharbor.errors import InputError
from qharbor.qugan.declaration import Readout, qubits_read
from qharbor.routes.options import MAX_PORTS, MIN_PORTS
from qharbor.runs.settings import Options
from qharbor.sim.gates import GateTable
from qharbor.tables import read_text

# A model's two files in a run folder.
BLUEPRINT, WEIGHTS = "generator.json", "weights.safetensors"


class _Blueprint(Options):
    ports: int = Field(ge=MIN_PORTS, le=MAX_PORTS)
    relabel: bool = False
    """Whether the ports of each generated graph are put in a random order."""

    @property
    def always_valid(self) -> bool:
        """Whether graphs are averages of cuts, which obey the triangle inequality."""
        return isinstance(self, MixtureBlueprint) or (isinstance(self, CircuitBlueprint) and self.readout == "cut")


class CircuitBlueprint(_Blueprint):
    kind: Literal["circuit"] = "circuit"
    readout: Readout
    table: GateTable

    @model_validator(mode="after")
    def _check_width(self) -> Self:
        if (needed := qubits_read(self.readout, self.ports)) > self.table.qubits:
            raise ValueError(f"The {self.readout} readout of {self.ports} ports needs {needed} qubits")
        return self


class MixtureBlueprint(_Blueprint):
    """A softmax over cuts. Cut c has the logit weights[c] . (1, noise[i], noise[j]) for (i, j) = `inputs[c]`."""

    kind: Literal["mixture"] = "mixture"
    cuts: tuple[tuple[int, ...], ...]
    """The ports on one side of each cut."""
    inputs: tuple[tuple[int, int], ...]


class DenseBlueprint(_Blueprint):
    """The paper's classical generator: one noise value and one ReLU output for each edge."""

    kind: Literal["dense"] = "dense"
    hidden: int = Field(10, ge=1, le=10_000)


Blueprint = CircuitBlueprint | MixtureBlueprint | DenseBlueprint


def read_blueprint(path: Path) -> Blueprint:
    try:
        return TypeAdapter(Annotated[Blueprint, Field(discriminator="kind")]).validate_json(read_text(path))
    except ValidationError as error:
        raise InputError(f"{path} is not a generator that qharbor wrote: {error.errors()[0]['msg']}.") from None
