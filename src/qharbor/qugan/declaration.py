"""Declaring a PennyLane circuit as a generator, and loading a user's from its file."""

import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from qharbor.errors import InputError
from qharbor.routes.options import MAX_PORTS, MIN_PORTS
from qharbor.runs.settings import Options, build
from qharbor.sim.gates import MAX_QUBITS

if TYPE_CHECKING:
    from qharbor.qugan.blueprints import CircuitBlueprint

Readout = Literal["cut", "qubit"]


class GeneratorCircuit(Options):
    """A function `circuit(noise, weights)` that applies PennyLane gates, with its shapes and its readout."""

    function: Callable[[Any, Any], Any]
    qubits: int = Field(ge=MIN_PORTS, le=MAX_QUBITS)
    noise_size: int = Field(ge=1, le=1_000)
    weight_shape: tuple[Annotated[int, Field(ge=1)], ...]
    readout: Readout
    ports: int = Field(ge=MIN_PORTS, le=MAX_PORTS)

    def __call__(self, noise: Any, weights: Any) -> Any:
        return self.function(noise, weights)

    def traced(self) -> "CircuitBlueprint":
        from qharbor.devices.tracing import trace
        from qharbor.qugan.blueprints import CircuitBlueprint

        table = trace(self.function, qubits=self.qubits, noise_size=self.noise_size, weight_shape=self.weight_shape)
        if not table.trainable:
            raise InputError("No gate of the circuit uses `weights`, so there is nothing to train.")
        return build(CircuitBlueprint, {"ports": self.ports, "readout": self.readout, "table": table})


def generator_circuit(
    *,
    qubits: int,
    noise_size: int,
    weight_shape: int | tuple[int, ...],
    readout: Readout = "cut",
    ports: int | None = None,
) -> Callable[[Callable[[Any, Any], Any]], GeneratorCircuit]:
    """Declare `circuit(noise, weights)`, for one noise vector, as a generator of graphs.

    With the `cut` readout, edge (i, j) is the probability that bits i and j differ, so every graph is a metric. With
    the paper's `qubit` readout, edge n is the probability that bit n is 0. `ports` defaults to the most that the
    qubits can hold; wires past those are not read.

    >>> @generator_circuit(qubits=4, noise_size=4, weight_shape=(3, 4))
    ... def circuit(noise, weights):
    ...     qml.BasicEntanglerLayers(weights * noise, range(4), rotation=qml.RY)
    """
    if ports is None:
        sizes = range(MIN_PORTS, MAX_PORTS + 1)
        ports = max((size for size in sizes if qubits_read(readout, size) <= qubits), default=MIN_PORTS)
    shape = (weight_shape,) if isinstance(weight_shape, int) else weight_shape
    declared = {"qubits": qubits, "noise_size": noise_size, "weight_shape": shape, "readout": readout, "ports": ports}

    def declare(function: Callable[[Any, Any], Any]) -> GeneratorCircuit:
        try:
            return build(GeneratorCircuit, {"function": function, **declared})
        except InputError as error:
            raise InputError(f"@generator_circuit: {str(error).replace('--', '')}") from None

    return declare


def qubits_read(readout: str, ports: int) -> int:
    return ports if readout == "cut" else ports * (ports - 1) // 2


def load_circuit(path: Path, name: str | None) -> "CircuitBlueprint":
    """Run a user's file, and trace its circuit called `name`, or its only one."""
    sys.path.insert(0, str(path.parent))
    try:
        with redirect_stdout(sys.stderr):
            members = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:  # the user's code may raise anything
        raise InputError(f"{path} could not be run: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(str(path.parent))
    declared = {key: member for key, member in members.items() if isinstance(member, GeneratorCircuit)}
    if name in declared or (name is None and len(declared) == 1):
        with redirect_stdout(sys.stderr):
            return declared[name or next(iter(declared))].traced()
    if name in members or not declared:
        raise InputError(
            f"{path} does not declare {name or 'a circuit'} as a generator. Put this above `def {name or 'circuit'}"
            "(noise, weights)`: @qharbor.qugan.generator_circuit(qubits=4, noise_size=4, weight_shape=(3, 4)), "
            "with your own sizes."
        )
    raise InputError(f"Name one of the circuits in {path}, as --circuit {path}:NAME: {', '.join(declared)}.")
