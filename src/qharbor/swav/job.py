"""The SwAV job: read the images, train with no labels, then let the labels name, teach and test."""

import math
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qharbor.devices.device import Device
from qharbor.errors import InputError
from qharbor.maxcut.search import checked_calls
from qharbor.runs.run import Run
from qharbor.swav import evaluation
from qharbor.swav.assignment import Assigner
from qharbor.swav.dataset import Dataset, read_dataset
from qharbor.swav.evaluation import Findings
from qharbor.swav.features import Described, Scanner
from qharbor.swav.model import Inspector, compute_device
from qharbor.swav.probe import SAMPLE, Space
from qharbor.swav.readings import Card, judge
from qharbor.swav.reporting import write_page
from qharbor.swav.settings import SwAV
from qharbor.swav.supervised import Labelling, divide_labels, name_clusters, teach
from qharbor.swav.team import Team, joined
from qharbor.swav.training import Trainer, sampling_odds
from qharbor.swav.unsupervised import draw_boundary, read_all, remember, spread_out
from qharbor.swav.views import LARGE_VIEWS, Crops
from qharbor.swav.workers import CHUNK, encode, in_threads

# Tiles that are looked at after each epoch, where that takes a pass of the encoder.
WATCHED_TILES = 512
# Batches after which a loss that is still at chance will stay there.
SETTLING_STEPS = 10
MAX_NAMED = 1000


def run(settings: SwAV, run: Run, device: Device) -> dict[str, Any]:
    dataset = read_dataset(settings)
    run.record_data(dataset.fingerprint())
    for note in dataset.notes:
        run.say(note)
    # Fixed before any image is decoded, as the estimate's is.
    shape = settings.batch_shape(dataset.train_tiles)
    if settings.assign != "sinkhorn":
        checked_calls(shape[1], settings.method(), device.spec)
    torch.manual_seed(settings.seed)
    card = Card(
        settings.encoder, settings.image_size, dataset.tile, settings.tile_above, settings.prototypes, dataset.white
    )
    model = Inspector(card, settings.weights)
    scanner, crops = Scanner(dataset, model, settings), Crops(settings.small_crops, model.encoder.fixed_size)

    with joined() as team:
        if shape[1] < team.size:
            raise InputError(f"A batch of {shape[1]} cannot be shared by {team.size} processes. Raise --batch-size.")
        before, pixels = _read(scanner, crops, team)
        train, labelling = dataset.train_tiles, divide_labels(dataset, settings)
        anomaly = remember(model, before.features[:train], before.exposures[:train])
        trainer = Trainer(
            model,
            before.views if pixels is None else pixels,
            sampling_odds(anomaly, settings.oversample),
            shape,
            settings,
            Assigner(settings, device),
            team,
            _observer(model, labelling, before, pixels, anomaly),
        )
        if not team.leads:
            trainer.follow()
            return {}
        run.train(trainer, settings.epochs, "Training")
        trainer.finish()

    after = before if pixels is None else scanner.from_pixels(pixels, Crops(0, crops.same_size))
    findings, controls = _complete(model, dataset, labelling, before, after, settings)
    model.save(run.dir)
    result = _result(findings, run.metrics, len(run.metrics) * shape[0], settings) | controls
    if dataset.unreadable:
        run.say(f"{len(dataset.unreadable):,} unreadable images were left out; the result names them.")
    if result["collapsed"]:
        run.say("The training collapsed, so the clusters mean nothing. Try more --epochs, or other settings.")
    write_page(run.page, findings, result, run.metrics, settings)
    return result


def _read(scanner: Scanner, crops: Crops, team: Team) -> tuple[Described, Tensor | None]:
    """The untrained encoder's features, and the pixels too if the encoder is to be trained."""
    if scanner.settings.tune != "frozen":
        pixels = scanner.pixels()
        return scanner.from_pixels(pixels, None), pixels
    if team.size > 1 and scanner.settings.cache_gb:
        scanner.frozen(crops, team.part)
        team.add_up([torch.zeros(1, device=compute_device())])  # wait for the others' parts
    return scanner.frozen(crops), None


def _observer(
    model: Inspector, labelling: Labelling, before: Described, pixels: Tensor | None, anomaly: np.ndarray
) -> Callable[[], dict[str, float]]:
    """What measures the clusters after each epoch, for the curves alone."""
    frames = labelling.frames[labelling.judged]
    if pixels is not None and frames.tiles:
        most = max(2, WATCHED_TILES * len(frames.tiles) // sum(map(len, frames.tiles)))
        frames = frames[np.argsort(frames.defective, kind="stable")[spread_out(len(frames.tiles), most).numpy()]]
    if not frames.tiles:
        return dict
    rows, sample = torch.from_numpy(np.concatenate(frames.tiles)), spread_out(len(anomaly), WATCHED_TILES)
    starts = np.cumsum([0, *map(len, frames.tiles[:-1])])

    def features_of(rows: Tensor) -> Tensor:
        if pixels is None:
            return before.features[rows]
        return torch.cat(list(in_threads(lambda some: encode(model.encoder, pixels[some].float()), rows.split(CHUNK))))

    def observe() -> dict[str, float]:
        draw_boundary(model, features_of(sample), anomaly[sample.numpy()])
        sides = read_all(model, features_of(rows), before.exposures[rows]).cluster.numpy() > 0
        return {"cluster_accuracy": evaluation.cluster_accuracy(np.maximum.reduceat(sides, starts), frames.defective)}

    return observe


def _complete(
    model: Inspector, dataset: Dataset, labelling: Labelling, before: Described, after: Described, settings: SwAV
) -> tuple[Findings, dict[str, Any]]:
    """Fit everything that reads the trained features, then read every image, and the controls."""
    train, features, exposures = dataset.train_tiles, after.features, after.exposures
    rarity, sample = remember(model, features[:train], exposures[:train]), spread_out(train, SAMPLE)
    draw_boundary(model, features[sample], rarity[sample.numpy()])

    tiles, counts, taught = (
        read_all(model, features, exposures),
        [photo.tiles for photo in dataset.photos],
        labelling.taught,
    )
    anomaly, frames = tiles.anomaly.numpy(), tiles.of_frames(counts)
    if len(taught):
        space = Space.of(features[:train], after.views[:train, :LARGE_VIEWS], len(taught))
        odds = teach(model, dataset, labelling, space, space.place(features), anomaly, settings)
        frames = read_all(model, features, exposures).of_frames(counts)
        frames.defect[taught] = torch.from_numpy(odds).float()
        model.card.cluster_names = name_clusters(frames.cluster[taught].numpy() > 0, labelling.frames.defective[taught])
    findings = Findings(dataset, labelling, model.card, frames, judge(frames, model.card))
    if not len(labelling.judged):
        return findings, {}
    measured = evaluation.measure(findings)
    controls = evaluation.controls(labelling, before, model.encoder.widths[-1], tiles.embedding, anomaly, train)
    if "auc" in measured:
        measured["probe_gain"] = measured["auc"] - controls["untrained_probe_auc"]
    return findings, measured | {"controls": controls}


def _result(findings: Findings, metrics: list[dict[str, Any]], steps: int, settings: SwAV) -> dict[str, Any]:
    dataset, card = findings.dataset, findings.card
    held_out = np.array([photo.held_out for photo in dataset.photos])
    sizes = np.bincount(findings.clusters[~held_out], minlength=2)
    loss = metrics[-1]["loss"] if metrics else None
    # Guessing evenly gives ln K, and so does a model whose embeddings are all alike.
    is_stuck = steps >= SETTLING_STEPS and loss is not None and loss > 0.98 * math.log(settings.prototypes)
    cuts = [row for row in metrics if "cut" in row]
    return {
        "images": len(dataset.photos),
        "train_images": int((~held_out).sum()),
        "held_out_images": int(held_out.sum()),
        "train_tiles": dataset.train_tiles,
        "duplicates": dataset.duplicates,
        "unreadable": len(dataset.unreadable),
        "unreadable_files": sorted(dataset.unreadable)[:MAX_NAMED],
        "epochs": len(metrics),
        "loss": loss,
        "collapsed": bool(is_stuck or float(findings.reading.embedding.std(0).mean()) < 1e-3),
        **{name: fmean(row[name] for row in cuts) for name in ("cut", "random_cut") if cuts},
        "cluster_sizes": sizes.tolist(),
        "cluster_names": card.cluster_names,
        "labels": len(findings.labelling.taught),
        "classes": card.classes,
        "threshold": card.threshold,
        "defect_rate": card.defect_rate,
    }
