"""Declaring a PennyLane circuit as a generator, and loading a user's from its file."""

import runpy
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from qharbor.errors import InputError
from qharbor.options import Options, without_argument_marks
from qharbor.qugan.architectures import CircuitArchitecture, Readout, qubits_read
from qharbor.routes.edges import port_pairs
from qharbor.routes.options import MAX_PORTS, MIN_PORTS
from qharbor.sim.circuits.gates import MAX_QUBITS


class GeneratorCircuit(Options):
    """A function `circuit(noise, weights)` that applies PennyLane gates, with its shapes and its readout."""

    function: Callable[..., Any]
    qubits: int = Field(ge=MIN_PORTS, le=MAX_QUBITS)
    noise_size: int = Field(ge=1, le=1_000)
    weight_shape: tuple[Annotated[int, Field(ge=1)], ...]
    readout: Readout
    ports: int = Field(ge=MIN_PORTS, le=MAX_PORTS)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)

    def traced(self) -> CircuitArchitecture:
        from qharbor.devices.tracing import trace

        pairs = port_pairs(self.ports)
        read: list[Any] = pairs if self.readout == "cut" else [(wire,) for wire in range(len(pairs))]
        table = trace(
            self.function, qubits=self.qubits, noise_size=self.noise_size, weight_shape=self.weight_shape, read=read
        )
        if not table.trainable:
            raise InputError("No gate of the circuit uses `weights`, so there is nothing to train.")
        return CircuitArchitecture(ports=self.ports, readout=self.readout, table=table)


def generator_circuit(
    *,
    qubits: int,
    noise_size: int,
    weight_shape: int | tuple[int, ...],
    readout: Readout = "cut",
    ports: int | None = None,
) -> Callable[[Callable[..., Any]], GeneratorCircuit]:
    """Declare a PennyLane function `circuit(noise, weights)`, written for one noise vector, as a generator of graphs.

    Args:
        qubits: The circuit's wires are 0 to `qubits` - 1.
        noise_size: The length of `noise`, which holds standard normal numbers.
        weight_shape: The shape of `weights`.
        readout: With `cut`, edge (i, j) is the probability that bits i and j differ, so every graph is a metric. With
            the paper's `qubit`, edge n is the probability that bit n is 0.
        ports: The ports in each graph. Default: the most that the qubits can hold. Wires past those are not read.

    Example:
        >>> @generator_circuit(qubits=4, noise_size=4, weight_shape=(3, 4))
        ... def circuit(noise, weights):
        ...     qml.BasicEntanglerLayers(weights * noise, range(4), rotation=qml.RY)
        >>> circuit.ports
        4
    """
    if ports is None:
        sizes = range(MIN_PORTS, MAX_PORTS + 1)
        ports = max((size for size in sizes if qubits_read(readout, size) <= qubits), default=MIN_PORTS)
    shape = (weight_shape,) if isinstance(weight_shape, int) else weight_shape

    def declare(function: Callable[..., Any]) -> GeneratorCircuit:
        try:
            return GeneratorCircuit(
                function=function,
                qubits=qubits,
                noise_size=noise_size,
                weight_shape=shape,
                readout=readout,
                ports=ports,
            )
        except InputError as error:
            raise InputError(f"@generator_circuit: {without_argument_marks(error)}") from None

    return declare


def load_circuit(path: Path, name: str | None) -> CircuitArchitecture:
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
    raise InputError(f"Name one of the circuits in {path}, as {path}:NAME: {', '.join(declared)}.")
