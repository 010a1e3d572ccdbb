"""The blueprint that a run's settings ask for: an earlier run's, a user's circuit, or a preset's."""

from pathlib import Path

import qharbor
from qharbor.errors import InputError
from qharbor.files import cache_dir, fingerprint, write_text
from qharbor.qugan.arcs import arc_layers
from qharbor.qugan.blueprints import BLUEPRINT, Blueprint, DenseBlueprint, MixtureBlueprint, read_blueprint
from qharbor.qugan.presets import PAPER_CIRCUITS
from qharbor.qugan.settings import QuGAN


def blueprint_for(settings: QuGAN) -> Blueprint:
    """For prepared settings."""
    if path := settings.init / BLUEPRINT if settings.init else settings.circuit:
        blueprint = read_blueprint(path)
        if blueprint.ports != settings.ports:
            raise InputError(
                f"The generator of --{'init' if settings.init else 'circuit'} makes graphs of {blueprint.ports} ports, "
                f"and this run's have {settings.ports}. Make them agree."
            )
    elif settings.preset == "paper-classical":
        blueprint = DenseBlueprint(ports=settings.ports)
    elif settings.preset == "classical":
        layers = arc_layers(settings.ports, settings.arcs, settings.relabel)
        cuts, inputs = zip(*((layer.inside(arc), arc) for layer in layers for arc in layer.arcs), strict=True)
        blueprint = MixtureBlueprint(ports=settings.ports, cuts=cuts, inputs=inputs)
    else:
        blueprint = _preset_circuit(settings)
    return blueprint.model_copy(update={"relabel": settings.relabel})


def _preset_circuit(settings: QuGAN) -> Blueprint:
    """Traced once and kept in the cache, because importing PennyLane takes longer than most training."""
    shape = settings.model_dump(include={"preset", "ports", "parameters", "relabel", "entangle", "embedding"})
    sources = [Path(__file__).with_name(f"{name}.py") for name in ("arcs", "circuits", "presets")]
    path = cache_dir() / f"circuit-{fingerprint(qharbor.__version__, shape, *sources)}.json"
    if not path.exists():
        from qharbor.qugan.circuits import paper_circuit, tuned_circuit

        if settings.preset in PAPER_CIRCUITS:
            circuit = paper_circuit(settings.ports, PAPER_CIRCUITS[settings.preset], settings.embedding)
        else:
            layers = arc_layers(settings.ports, settings.arcs, settings.relabel)
            circuit = tuned_circuit(settings.ports, layers, settings.entangle)
        write_text(path, circuit.traced().model_dump_json())
    return read_blueprint(path)
