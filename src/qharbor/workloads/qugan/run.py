"""The QuGAN job: data, training, evaluation, and the page."""

from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from qharbor.devices.device import Device
from qharbor.errors import Stopped
from qharbor.files import fingerprint
from qharbor.qugan import metrics
from qharbor.qugan.architectures import Architecture, CircuitArchitecture
from qharbor.qugan.fused.discriminators import FusedDenseDiscriminator, FusedTriangleDiscriminator
from qharbor.qugan.generators import Generator, build_generator
from qharbor.qugan.model import Model, length_table
from qharbor.qugan.trainer import BETAS, Discriminator, GanTrainer, Stream
from qharbor.routes.datasets import GraphDataset, load_dataset
from qharbor.routes.edges import is_metric
from qharbor.routes.options import HELD_OUT_GRAPHS
from qharbor.runtime.context import JobContext
from qharbor.workloads.qugan.architecture import architecture_for
from qharbor.workloads.qugan.report import draw_run, show_scores
from qharbor.workloads.qugan.settings import QuGAN

_PAPER_BETAS = (0.9, 0.999)
_MONITORED_GRAPHS = 1_000
_FEW_HELD_OUT = 500


def run(settings: QuGAN, context: JobContext) -> dict[str, Any]:
    data = load_dataset(settings, settings.graphs, settings.seed)
    context.record_data(fingerprint(data.training))
    architecture = architecture_for(settings)
    for note in _data_notes(data, architecture):
        context.say(note)
        context.page.text(note)

    trainer = build_trainer(settings, architecture, data, context.device)
    if settings.init:
        trainer.load_state_dict(Model.load(settings.init).arrays)
    w1_at_start = trainer.monitor(trainer.weights)["w1"]
    with threadpool_limits(1, "blas"):  # Its waiting threads would take the cores from the circuit's.
        context.train(trainer, settings.epochs, "Epochs")
    model = Model(architecture, trainer.model_arrays() | length_table(data.training, data.totals))
    model.save(context.dir)

    return {
        "parameters": trainer.generator.parameters,
        **_evaluate(model, trainer.generator, data, settings, context),
        "w1_at_start": w1_at_start,
        "discriminator_parameters": len(trainer.discriminator.weights),
        "gradient": settings.gradient if isinstance(architecture, CircuitArchitecture) else None,
    }


def build_trainer(settings: QuGAN, architecture: Architecture, data: GraphDataset, device: Device) -> GanTrainer:
    rng = np.random.default_rng([settings.seed, Stream.START])
    generator = build_generator(architecture, device, settings.shots, settings.gradient)
    weights = generator.initial_weights(settings.init_scale, rng)
    discriminator: Discriminator
    if settings.paper_recipe:
        discriminator = FusedDenseDiscriminator(data.training.shape[1], rng)
    else:
        discriminator = FusedTriangleDiscriminator(data.training, not settings.relabel, rng)

    # The curves come from the exact generator on the fast engine, and so cost the device nothing.
    exact_generator = build_generator(architecture)
    monitor_noise = rng.standard_normal((_MONITORED_GRAPHS, generator.noise_size), np.float32)

    def monitor(current_weights: np.ndarray) -> dict[str, float]:
        graphs = exact_generator.expect(current_weights, monitor_noise)
        return metrics.quick_scores(graphs, data.held_out[:_MONITORED_GRAPHS])

    return GanTrainer(
        generator,
        weights,
        discriminator,
        data.training,
        settings,
        betas=_PAPER_BETAS if settings.paper_recipe else BETAS,
        decay=not settings.paper_recipe,
        seed=settings.seed,
        monitor=monitor,
    )


def _evaluate(
    model: Model, generator: Generator, data: GraphDataset, settings: QuGAN, context: JobContext
) -> dict[str, Any]:
    """Score the model beside real graphs and the paper's baseline, and fill the page."""
    rng = np.random.default_rng([settings.seed, Stream.EVALUATION])
    graphs, evaluated_on = _evaluation_graphs(model, generator, settings, context, rng)
    scores = metrics.scores(graphs, data.held_out, data.training, settings.relabel)
    if scores["collapsed"]:
        context.say("The generator has collapsed: its graphs hardly vary. Try another seed, or lower rates.")

    rows = {f"generated on {evaluated_on}": scores}
    if evaluated_on != "fast":
        exact = model.sample(build_generator(model.architecture), HELD_OUT_GRAPHS, rng)
        rows["generated on fast, exactly"] = metrics.scores(exact, data.held_out, data.training, settings.relabel)
    real = metrics.real_scores(data.held_out, data.training, settings.relabel)
    baseline = metrics.quick_scores(metrics.kde_baseline(data.training, HELD_OUT_GRAPHS, rng), data.held_out)
    show_scores(context.page, rows | {"real, held out": real, "independent edges (KDE)": baseline})
    if settings.figures:
        draw_run(context.page, context.metrics, graphs, data)
    return {
        **scores,
        **metrics.as_reference(real),
        "controls": {f"kde_{name}": value for name, value in baseline.items()},
        "evaluated_on": evaluated_on,
    }


def _evaluation_graphs(
    model: Model, generator: Generator, settings: QuGAN, context: JobContext, rng: np.random.Generator
) -> tuple[np.ndarray, str]:
    """Graphs from the run's own device, and its name. After a stop, only the fast engine is left."""
    if not context.stopped:
        try:
            return model.sample(generator, settings.eval_graphs, rng), settings.device
        except Stopped as stop:
            context.stopped = str(stop)
    return model.sample(build_generator(model.architecture), HELD_OUT_GRAPHS, rng), "fast"


def _data_notes(data: GraphDataset, architecture: Architecture) -> list[str]:
    """What the owner of a file of graphs should know before trusting the model or its scores."""
    notes = []
    if broken := int((~is_metric(np.concatenate([data.training, data.held_out]))).sum()):
        remedy = (
            "This generator makes only graphs that obey it: it can learn their sizes and shapes, but not the "
            "violations. To learn those too, use a paper preset, and generate raw graphs."
            if architecture.always_valid
            else "This generator can learn such graphs, but they count as invalid, and are generated only as raw ones."
        )
        notes.append(f"{broken:,} of your graphs break the triangle inequality. {remedy}")
    if len(data.held_out) < _FEW_HELD_OUT:
        notes.append(f"Only {len(data.held_out)} graphs are held out, so the scores are rough, and C2ST sees little.")
    return notes
