"""The checked arguments of the library's calls. The job's settings and the commands' flags are built from them."""

from typing import Literal

from pydantic import Field

from qharbor.options import Options
from qharbor.qugan.presets import WEIGHTS_PER_ARC, Preset
from qharbor.routes.options import OutputOptions


class GeneratorOptions(Options):
    preset: Preset = Field(
        "tuned", description="The generator and its recipe. With a circuit of yours, the recipe alone."
    )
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
    def arcs(self) -> int:
        """The cuts that `tuned` or `classical` mixes; 0 for other generators."""
        return (self.parameters or 0) // WEIGHTS_PER_ARC


class Schedule(Options):
    epochs: int = Field(120, ge=1, le=1_000_000, description="Epochs. Metrics are taken after each.")
    epoch_steps: int = Field(100, ge=1, le=10_000, description="Training steps in an epoch.")
    batch_size: int = Field(128, ge=1, le=4_096, description="Real graphs, and generated ones, in a step.")
    generator_rate: float = Field(0.002, gt=0, le=10, description="Adam's rate for the generator.")
    discriminator_rate: float = Field(0.0005, gt=0, le=10, description="Adam's rate for the discriminator.")

    @property
    def steps(self) -> int:
        return self.epochs * self.epoch_steps


class GenerationOptions(OutputOptions):
    raw: bool = Field(False, description="Keep the graphs that break the triangle inequality too.")
    device: str = Field("fast", description="Where the circuits run. It need not be where the model was trained.")
    shots: int | None = Field(
        None, ge=1, le=1_000_000, description="Shots for each graph. Without it, exact values, or 1,000 on a QPU."
    )
    noise: float = Field(0.0, ge=0, le=0.75, description="Depolarising probability after each gate, on braket-dm.")
