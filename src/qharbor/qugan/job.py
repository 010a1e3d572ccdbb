"""The QuGAN job: data, training, evaluation, and the page."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from qharbor.devices.device import Device
from qharbor.errors import Stopped
from qharbor.files import fingerprint
from qharbor.qugan import metrics
from qharbor.qugan.blueprints import Blueprint, CircuitBlueprint
from qharbor.qugan.choice import blueprint_for
from qharbor.qugan.figures import draw_run, show_scores
from qharbor.qugan.generators import Generator, build_generator
from qharbor.qugan.model import Model, length_table
from qharbor.qugan.settings import QuGAN
from qharbor.qugan.training import EVALUATION, GanTrainer
from qharbor.routes.datasets import FRESH_GRAPHS, Dataset, load_dataset
from qharbor.routes.edges import is_metric, is_valid
from qharbor.runs.run import Run

_FEW_HELD_OUT = 500


def run(settings: QuGAN, run: Run, device: Device) -> dict[str, Any]:
    data = load_dataset(settings, settings.graphs, settings.seed)
    run.record_data(fingerprint(data.training))
    blueprint = blueprint_for(settings)
    for note in _data_notes(data, blueprint):
        run.say(note)
        run.page.text(note)

    trainer = GanTrainer(settings, blueprint, data, device)
    if settings.init:
        trainer.load_state_dict(Model.load(settings.init).arrays)
    w1_at_start = trainer.monitor()["w1"]
    with threadpool_limits(1, "blas"):  # its waiting threads would take the cores from the circuit's
        run.train(trainer, settings.epochs, "Epochs")
    model = Model(blueprint, trainer.model_arrays() | length_table(data.training, data.totals))
    model.save(run.dir)

    rng = np.random.default_rng([settings.seed, EVALUATION])
    graphs, evaluated_on = _evaluation_graphs(model, trainer.generator, settings, run, rng)
    result = metrics.scores(graphs, data.fresh, data.training, settings.relabel)
    compared = {f"generated on {evaluated_on}": result}
    if evaluated_on != "fast":
        exact = model.sample(build_generator(blueprint), FRESH_GRAPHS, rng)
        compared["generated on fast, exactly"] = metrics.scores(exact, data.fresh, data.training, settings.relabel)
    real = {
        "valid": float(is_valid(data.fresh).mean()),
        "std": float(data.fresh.std()),
        "nearest": metrics.nearest_training(data.fresh, data.training, settings.relabel),
    }
    baseline = metrics.quick_scores(metrics.kde_baseline(data.training, FRESH_GRAPHS, rng), data.fresh)
    if result["collapsed"]:
        run.say("The generator has collapsed: its graphs hardly vary. Try another seed, or lower rates.")
    show_scores(run.page, compared | {"fresh real": real, "independent edges (KDE)": baseline})
    if settings.figures:
        draw_run(run.page, run.metrics, graphs, data)
    return {
        "parameters": trainer.generator.parameters,
        **result,
        "w1_at_start": w1_at_start,
        "real_std": real["std"],
        "real_nearest": real["nearest"],
        "controls": {f"kde_{name}": value for name, value in baseline.items()},
        "discriminator_parameters": len(trainer.discriminator.weights),
        "gradient": settings.gradient if isinstance(blueprint, CircuitBlueprint) else None,
        "evaluated_on": evaluated_on,
    }


def _evaluation_graphs(
    model: Model, generator: Generator, settings: QuGAN, run: Run, rng: np.random.Generator
) -> tuple[np.ndarray, str]:
    """Graphs from the run's own device, and its name. After a stop, only the fast engine is left."""
    if not run.stopped:
        try:
            return model.sample(generator, settings.eval_graphs, rng), settings.device
        except Stopped as stop:
            run.stopped = str(stop)
    return model.sample(build_generator(model.blueprint), FRESH_GRAPHS, rng), "fast"


def _data_notes(data: Dataset, blueprint: Blueprint) -> list[str]:
    """What the owner of a file of graphs should know before trusting the model or its scores."""
    notes = []
    if broken := int((~is_metric(np.concatenate([data.training, data.fresh]))).sum()):
        remedy = (
            "This generator makes only graphs that obey it: it can learn their sizes and shapes, but not the "
            "violations. To learn those too, use a paper preset and `generate --raw`."
            if blueprint.always_valid
            else "This generator can learn such graphs, but they count as invalid: only `generate --raw` keeps them."
        )
        notes.append(f"{broken:,} of your graphs break the triangle inequality. {remedy}")
    if len(data.fresh) < _FEW_HELD_OUT:
        notes.append(f"Only {len(data.fresh)} graphs are held out, so the scores are rough, and C2ST sees little.")
    return notes
