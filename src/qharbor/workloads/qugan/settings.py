"""The QuGAN job's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, ModelWrapValidatorHandler, model_validator

from qharbor.devices.catalogue import find_device
from qharbor.files import cache_dir, fingerprint, write_text
from qharbor.options import InputPath
from qharbor.qugan.declaration import GeneratorCircuit
from qharbor.qugan.options import GeneratorOptions, Schedule
from qharbor.qugan.presets import CLASSICAL_PRESETS, PAPER_PRESETS, check_preset, generator_defaults
from qharbor.routes.options import DEFAULT_PORTS, HELD_OUT_GRAPHS, TRAINING_GRAPHS, RouteOptions
from qharbor.runtime.settings import JobSettings

QPU_TRAINING_SHOTS = 200

_PAPER_RECIPE = {
    "epochs": 1_000,
    "epoch_steps": 32,
    "batch_size": 32,
    "graphs": 1_000,
    "generator_rate": 0.001,
    "discriminator_rate": 0.3,
}
_ON_SLOW_DEVICES = {"epochs": 64, "epoch_steps": 2, "batch_size": 16, "eval_graphs": 1_000}
_ON_BILLED_DEVICES = {"epochs": 10, "eval_graphs": 200}
_WITH_PARAMETER_SHIFT = {"epoch_steps": 1, "batch_size": 4}
_RATES_FOR_FEW_STEPS = {"generator_rate": 0.01, "discriminator_rate": 0.01}


class QuGAN(Schedule, GeneratorOptions, RouteOptions, JobSettings):
    """The settings of a run that trains a generator of sea-route graphs. `qharbor run qugan --help` lists them.

    Defaults are those of `tuned` at 4 ports on the fast device. Other presets and devices bring their own.

    Example:
        >>> QuGAN(preset="paper-66").epochs
        1000
    """

    earlier_values: ClassVar = {"remote_ports": True}

    circuit: InputPath | None = Field(
        None, description="Your own circuit, as FILE.py:NAME. From Python, the declared function itself."
    )
    circuit_name: str | None = Field(None, description="The NAME of the circuit, where it is given apart.")
    init: InputPath | None = Field(None, description="A finished run whose generator and discriminator to start from.")
    gradient: Literal["simulator", "shift", "spsa"] = Field(
        "simulator",
        description="The gradient: from the fast engine, with only values from the device; or from the device, by "
        "parameter shift (2 more circuits a sample for each trained gate) or SPSA (2 more a sample).",
    )
    graphs: int = Field(TRAINING_GRAPHS, ge=20, le=1_000_000, description="Training graphs to draw from the ports.")
    eval_graphs: int = Field(
        HELD_OUT_GRAPHS, ge=20, le=HELD_OUT_GRAPHS, description="Graphs that the device makes for the result."
    )

    @property
    def paper_recipe(self) -> bool:
        return self.preset in PAPER_PRESETS

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        preset = given.get("preset", "tuned")
        spec = find_device(given.get("device", "fast"))
        values = generator_defaults(
            preset,
            given.get("ports", DEFAULT_PORTS),
            relabel=given.get("relabel", True),
            own_circuit=bool(given.get("circuit")),
        )
        if preset in PAPER_PRESETS:
            values |= _PAPER_RECIPE
        if spec.slow:
            values |= _ON_SLOW_DEVICES
            if spec.billed:
                values |= _ON_BILLED_DEVICES
            if given.get("gradient") == "shift":
                values |= _WITH_PARAMETER_SHIFT
            if preset not in PAPER_PRESETS and not given.get("init"):
                values |= _RATES_FOR_FEW_STEPS
        if not spec.analytic:
            values["shots"] = max(QPU_TRAINING_SHOTS, spec.shot_range[0])
        return values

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
        own_circuit = self.circuit is not None
        uses_device = self.shots or self.gradient != "simulator" or find_device(self.device).slow
        if self.preset in CLASSICAL_PRESETS and (own_circuit or uses_device):
            raise ValueError(
                f"{self.preset} runs no circuits. Drop `circuit`, `device`, `shots` and `gradient`, "
                "or choose a quantum preset"
            )
        if own_circuit and self.init:
            raise ValueError("`init` brings its own generator. Drop `circuit`")
        check_preset(
            self.preset, self.ports, parameters=self.parameters, entangle=self.entangle, own_circuit=own_circuit
        )
        if not (self.parameters or self.paper_recipe or own_circuit or self.init):
            raise ValueError(f"{self.preset} needs `parameters`")
        if self.relabel and self.paper_recipe:
            raise ValueError("The paper's discriminator reads the ports in order. Drop `relabel`")
        return self
