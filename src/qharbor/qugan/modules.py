"""Generators as torch modules, for a training loop of one's own."""

from pathlib import Path
from typing import Any, get_args

import numpy as np

from qharbor.devices.layer import Layer
from qharbor.errors import InputError
from qharbor.qugan.choice import blueprint_for
from qharbor.qugan.declaration import GeneratorCircuit
from qharbor.qugan.generators import build_generator
from qharbor.qugan.model import Model
from qharbor.qugan.presets import Preset
from qharbor.qugan.settings import QuGAN
from qharbor.runs.folder import RunFolder
from qharbor.runs.settings import build


def generator(source: Any = "tuned", **settings: Any) -> Layer:
    """A torch module from noise (batch, `.noise_size`) to normalised edges (batch, edges), on the fast engine.

    `source` is a preset's name or a declared circuit, which give an untrained generator and take `settings` such as
    `ports` and `seed`; or a run's folder or handle, which gives its trained one. Ports are not relabelled.

    >>> model = generator("paper-132")
    >>> model(torch.randn(32, model.noise_size)).std().backward()
    """
    if isinstance(source, GeneratorCircuit):
        settings |= {"circuit": source, "ports": source.ports}
    elif source in get_args(Preset):
        settings |= {"preset": source}
    elif not Path(folder := getattr(source, "path", source)).exists():
        raise InputError(f"{source} is neither a run nor a preset. The presets are {', '.join(get_args(Preset))}.")
    elif settings:
        raise InputError(f"A trained generator keeps its run's settings. Drop {', '.join(settings)}.")
    else:
        model = Model.load(RunFolder.for_use(folder, "qugan").path)
        trained = build_generator(model.blueprint)
        return Layer(trained, model.arrays["generator"], trained.noise_size)
    chosen = build(QuGAN, settings)
    fresh = build_generator(blueprint_for(chosen))
    return Layer(fresh, fresh.initial_weights(chosen.init_scale, np.random.default_rng(chosen.seed)), fresh.noise_size)
