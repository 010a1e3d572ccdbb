"""The circuits and the time that a SwAV run will take."""

from dataclasses import replace

from qharbor.devices.catalogue import find_device
from qharbor.devices.work import Work
from qharbor.maxcut.plan import solve_work
from qharbor.swav.data.dataset import Dataset
from qharbor.swav.encoder_names import SMALL_ENCODER
from qharbor.swav.sampling import BatchShape
from qharbor.workloads.swav.data import batch_shape_for, dataset_for
from qharbor.workloads.swav.settings import SwAV

_ASSIGNED_VIEWS = 2
_START_SECONDS = 12.0
_HEAD_SECONDS_PER_TILE = 5e-5
# A forward pass at 160 pixels, on two cores. Every timm model is counted as a ResNet-18.
_SMALL_SECONDS, _RESNET_SECONDS = 1e-3, 4e-3


def estimate(settings: SwAV) -> Work:
    dataset = dataset_for(settings)
    shape = batch_shape_for(settings, dataset)
    return replace(assignment_work(settings, shape), seconds=_seconds(settings, dataset, shape))


def assignment_work(settings: SwAV, shape: BatchShape) -> Work:
    cuts = _ASSIGNED_VIEWS * shape.batches * max(0, settings.epochs - settings.warmup)
    if settings.assign == "sinkhorn" or not cuts:
        return Work()
    one_cut = solve_work(shape.size, settings.method(), find_device(settings.device))
    return replace(one_cut, batches=[replace(batch, repeats=batch.repeats * cuts) for batch in one_cut.batches])


def _seconds(settings: SwAV, dataset: Dataset, shape: BatchShape) -> float:
    at_160_pixels = _SMALL_SECONDS if settings.encoder == SMALL_ENCODER else _RESNET_SECONDS
    tile_seconds = at_160_pixels * (settings.image_size / 160) ** 2
    views_seconds = tile_seconds * (1.3 + 0.16 * settings.small_crops)
    encoding = sum(dataset.tile_counts) * tile_seconds + dataset.train_tiles * views_seconds
    step_seconds = _HEAD_SECONDS_PER_TILE + (0 if settings.tune == "frozen" else 3 * views_seconds)
    return _START_SECONDS + encoding + settings.epochs * shape.batches * shape.size * step_seconds
