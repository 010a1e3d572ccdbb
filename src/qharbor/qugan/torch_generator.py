"""Generators as torch modules, for a training loop of one's own."""

import os
from typing import Any, Literal, get_args

import numpy as np

from qharbor.devices.layer import Layer
from qharbor.errors import InputError, did_you_mean
from qharbor.files import expanded
from qharbor.options import check_seed
from qharbor.qugan.declaration import GeneratorCircuit
from qharbor.qugan.generators import build_generator
from qharbor.qugan.model import Model
from qharbor.qugan.options import GeneratorOptions
from qharbor.qugan.preset_architectures import preset_architecture
from qharbor.qugan.presets import PAPER_CIRCUITS, Preset, check_preset, generator_defaults
from qharbor.routes.options import DEFAULT_PORTS, check_ports


def generator(
    source: str | os.PathLike[str] | GeneratorCircuit = "tuned",
    *,
    ports: int | None = None,
    parameters: int | None = None,
    relabel: bool | None = None,
    entangle: bool | None = None,
    embedding: Literal["X", "Y"] | None = None,
    init_scale: float | None = None,
    seed: int | None = None,
) -> Layer:
    """Give a generator as a torch module, which runs on the fast engine with adjoint gradients.

    The module takes standard normal noise (batch, `module.noise_size`), and gives graphs (batch, edges) whose edges sum
    to 1. It leaves the ports in its own order; `qugan.generate` and `qugan.score` put them in a random one.

    Args:
        source: A preset's name or a circuit from `generator_circuit`, for an untrained generator. Or a run's folder or
            handle, for its trained one, which takes no other argument.
        ports: The ports in each graph, from 3 to 12. Default: 4, or the circuit's own.
        parameters: The most weights of `tuned` or `classical`. Default: 36 at 4 ports, and up to 500.
        relabel: False makes `tuned` or `classical` large enough for graphs in which the order of the ports matters.
        entangle: False takes every CNOT out of `tuned`.
        embedding: The axis of the angle embedding in the paper's circuits. Default: X.
        init_scale: Weights start uniform within this. Default: pi for the paper's circuits, and small for the others.
        seed: The seed of the first weights. Default: 0.

    Example:
        >>> model = generator("paper-132")
        >>> model(torch.randn(32, model.noise_size)).std().backward()
        >>> model.weights.grad.shape
        torch.Size([132])
    """
    arguments = {
        "ports": ports,
        "parameters": parameters,
        "relabel": relabel,
        "entangle": entangle,
        "embedding": embedding,
        "init_scale": init_scale,
        "seed": seed,
    }
    given = {name: value for name, value in arguments.items() if value is not None}
    if isinstance(source, GeneratorCircuit):
        return _untrained("tuned", source, given)
    if isinstance(source, str) and source in get_args(Preset):
        return _untrained(source, None, given)
    if not isinstance(source, str | os.PathLike):
        raise InputError("Declare a circuit's qubits and shapes with @qharbor.qugan.generator_circuit(...).")
    if not expanded(source).exists():
        hint = did_you_mean(os.fspath(source), get_args(Preset), f"The presets are {', '.join(get_args(Preset))}.")
        raise InputError(f"{os.fspath(source)} is neither a run nor a preset. {hint}")
    if given:
        raise InputError(f"A trained generator keeps its run's settings. Drop `{next(iter(given))}`.")
    model = Model.open(source)
    trained = build_generator(model.architecture)
    return Layer(trained, model.arrays["generator"], trained.noise_size)


def _untrained(preset: str, circuit: GeneratorCircuit | None, given: dict[str, Any]) -> Layer:
    ports = check_ports(given.pop("ports", circuit.ports if circuit else DEFAULT_PORTS))
    if circuit and ports != circuit.ports:
        raise InputError(f"The circuit is declared for {circuit.ports} ports. Drop `ports={ports}`.")
    rng = np.random.default_rng(check_seed(given.pop("seed", 0)))
    own_circuit = circuit is not None
    defaults = generator_defaults(preset, ports, relabel=given.get("relabel", True), own_circuit=own_circuit)
    options = GeneratorOptions(**{"preset": preset, **defaults, **given})
    check_preset(preset, ports, parameters=options.parameters, entangle=options.entangle, own_circuit=own_circuit)
    if "embedding" in given and preset not in PAPER_CIRCUITS:
        raise InputError("`embedding` changes the paper's circuits only.")
    function = build_generator(circuit.traced() if circuit else preset_architecture(options, ports))
    return Layer(function, function.initial_weights(options.init_scale, rng), function.noise_size)
