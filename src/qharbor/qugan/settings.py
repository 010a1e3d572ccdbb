"""The QuGAN job's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from qharbor.devices.specs import find_device
from qharbor.files import cache_dir, fingerprint, write_text
from qharbor.qugan.declaration import GeneratorCircuit, qubits_read
from qharbor.qugan.presets import (
    CLASSICAL_PRESETS,
    PAPER_CIRCUITS,
    PAPER_PRESETS,
    WEIGHTS_PER_ARC,
    Preset,
    preset_defaults,
)
from qharbor.routes.options import RouteOptions
from qharbor.runs.settings import InputPath, JobSettings
from qharbor.sim.gates import MAX_QUBITS


class QuGAN(RouteOptions, JobSettings):
    """Train a generator of sea-route graphs. Defaults are those of `tuned` at 4 ports on the fast device."""

    headline: ClassVar = ("parameters", "valid", "std", "w1", "c2st", "collapsed")
    curves: ClassVar = ("valid", "std", "w1", "generator_loss")

    preset: Preset = Field("tuned", description="The generator and its recipe. With --circuit, the recipe alone.")
    circuit: InputPath | None = Field(
        None, description="Your own circuit, as FILE.py:NAME. From Python, the declared function itself."
    )
    circuit_name: str | None = Field(None, description="The NAME of --circuit, where it is given apart.")
    init: InputPath | None = Field(None, description="A finished run whose generator and discriminator to start from.")
    gradient: Literal["simulator", "shift", "spsa"] = Field(
        "simulator",
        description="The gradient: from the fast engine, with only values from the device; or from the device, by "
        "parameter shift (2 more circuits a sample for each trained gate) or SPSA (2 more a sample).",
    )
    epochs: int = Field(120, ge=1, le=1_000_000, description="Epochs. Metrics are taken after each.")
    epoch_steps: int = Field(100, ge=1, le=10_000, description="Training steps in an epoch.")
    batch_size: int = Field(128, ge=1, le=4_096, description="Real graphs, and generated ones, in a step.")
    graphs: int = Field(50_000, ge=20, le=1_000_000, description="Training graphs to draw from the ports.")
    eval_graphs: int = Field(20_000, ge=20, le=20_000, description="Graphs that the device makes for the result.")
    generator_rate: float = Field(0.002, gt=0, le=10, description="Adam's rate for the generator.")
    discriminator_rate: float = Field(0.0005, gt=0, le=10, description="Adam's rate for the discriminator.")
    parameters: int | None = Field(
        None, ge=3, le=10_000, description="The most weights of tuned or classical: 36 at 4 ports, and up to 500."
    )
    relabel: bool = Field(
        True, description="Whether port order means nothing. Off for the paper's presets, and for your own graphs."
    )
    entangle: bool = Field(True, description="Off takes every CNOT out of tuned, as an ablation.")
    embedding: Literal["X", "Y"] = Field("X", description="The axis of the paper's angle embedding.")
    init_scale: float | None = Field(
        None, gt=0, le=100, description="Angles start uniform within this. The paper's use pi; others start small."
    )

    @property
    def paper_recipe(self) -> bool:
        return self.preset in PAPER_PRESETS

    @property
    def arcs(self) -> int:
        """The cuts that `tuned` or `classical` mixes; 0 for other generators."""
        return (self.parameters or 0) // WEIGHTS_PER_ARC

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return preset_defaults(given, find_device(given.get("device", "fast")))

    def prepared(self, folder: Path) -> "QuGAN":
        from qharbor.qugan.preparation import prepare

        return prepare(self, folder)

    @model_validator(mode="wrap")
    @classmethod
    def _resolve_circuit(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        """A function becomes its table's file, so that settings stay plain data. This runs before the defaults."""
        circuit = data.get("circuit") if isinstance(data, Mapping) else None
        file, _, name = str(circuit).rpartition(":")
        if isinstance(circuit, GeneratorCircuit):
            text = circuit.traced().model_dump_json()
            data = {**data, "circuit": cache_dir() / f"circuit-{fingerprint(text)}.json"}
            write_text(data["circuit"], text)
        elif callable(circuit):
            raise ValueError("Declare the circuit's qubits and shapes with @qharbor.qugan.generator_circuit(...)")
        elif file and name.isidentifier():
            data = {**data, "circuit": file, "circuit_name": name}
        return handler(data)

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        classical, own = self.preset in CLASSICAL_PRESETS, self.circuit is not None
        on_device = self.shots or self.gradient != "simulator" or find_device(self.device).slow
        too_wide = self.preset in PAPER_CIRCUITS and not own and qubits_read("qubit", self.ports) > MAX_QUBITS
        problems = {
            f"{self.preset} runs no circuits. Drop --circuit, --device, --shots and --gradient, or choose a quantum "
            "preset": classical and (own or on_device),
            f"{self.preset} needs a qubit for each edge, so it takes at most 6 ports. Use --preset tuned": too_wide,
            "--init brings its own generator. Drop --circuit": own and self.init,
            "--parameters sizes the tuned and classical presets only": self.parameters and (self.paper_recipe or own),
            "--no-entangle changes the tuned preset only": not self.entangle and (self.preset != "tuned" or own),
            f"{self.preset} needs --parameters": not (self.parameters or self.paper_recipe or own or self.init),
            "The paper's discriminator reads the ports in order. Drop --relabel": self.relabel and self.paper_recipe,
        }
        if problem := next((message for message, found in problems.items() if found), None):
            raise ValueError(problem)
        return self
