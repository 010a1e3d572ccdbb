"""What `qharbor generate` takes."""

from pydantic import Field

from qharbor.routes.options import Output


class Generation(Output):
    raw: bool = Field(False, description="Keep the graphs that break the triangle inequality too.")
    device: str = Field("fast", description="Where the circuits run. It need not be where the model was trained.")
    shots: int | None = Field(
        None, ge=1, le=1_000_000, description="Shots for each graph. Without it, exact values, or 1,000 on a QPU."
    )
    noise: float = Field(0.0, ge=0, le=0.75, description="Depolarising probability after each gate, on braket-dm.")
