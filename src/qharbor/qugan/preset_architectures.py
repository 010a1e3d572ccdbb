"""A preset's architecture."""

from pathlib import Path

import qharbor
from qharbor.files import cached, fingerprint
from qharbor.qugan.architectures import Architecture, DenseArchitecture, MixtureArchitecture, read_architecture
from qharbor.qugan.arcs import arc_layers
from qharbor.qugan.options import GeneratorOptions
from qharbor.qugan.presets import PAPER_CIRCUITS


def preset_architecture(options: GeneratorOptions, ports: int) -> Architecture:
    if options.preset == "paper-classical":
        return DenseArchitecture(ports=ports)
    if options.preset == "classical":
        arcs = [(layer, arc) for layer in arc_layers(ports, options.arcs, options.relabel) for arc in layer.arcs]
        cuts = tuple(layer.inside(arc) for layer, arc in arcs)
        return MixtureArchitecture(ports=ports, cuts=cuts, inputs=tuple(arc for _, arc in arcs))
    return _traced_circuit(options, ports)


def _traced_circuit(options: GeneratorOptions, ports: int) -> Architecture:
    """Traced once and kept in the cache, because importing PennyLane takes longer than most training."""
    shape = options.model_dump(include={"preset", "parameters", "relabel", "entangle", "embedding"})
    sources = [Path(__file__).with_name(f"{name}.py") for name in ("arcs", "circuits", "presets")]
    key = fingerprint(qharbor.__version__, ports, sorted(shape.items()), *sources)

    def trace(path: Path) -> None:
        from qharbor.qugan.circuits import paper_circuit, tuned_circuit

        if options.preset in PAPER_CIRCUITS:
            circuit = paper_circuit(ports, PAPER_CIRCUITS[options.preset], options.embedding)
        else:
            circuit = tuned_circuit(ports, arc_layers(ports, options.arcs, options.relabel), options.entangle)
        path.write_text(circuit.traced().model_dump_json())

    return cached(f"circuit-{key}.json", trace, read_architecture)
