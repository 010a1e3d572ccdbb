"""The circuits and the time that a SwAV run will take."""

from dataclasses import replace

from qharbor.devices.specs import find_device
from qharbor.devices.work import Batch, Work
from qharbor.maxcut.plan import batches
from qharbor.swav.dataset import read_dataset
from qharbor.swav.settings import SMALL, SwAV

START_SECONDS = 12.0
HEAD_SECONDS_PER_TILE = 5e-5
# A forward pass at 160 pixels, on two cores. Every timm model is counted as a ResNet-18.
SMALL_SECONDS, RESNET_SECONDS = 1e-3, 4e-3


def work(settings: SwAV) -> Work:
    dataset = read_dataset(settings)
    train, tiles = dataset.train_tiles, sum(photo.tiles for photo in dataset.photos)
    count, size = settings.batch_shape(train)

    calls: list[Batch] = []
    if settings.assign != "sinkhorn":
        cuts = 2 * count * max(0, settings.epochs - settings.warmup)
        one_cut = batches(size, settings.method(), find_device(settings.device))
        calls = [replace(call, repeats=call.repeats * cuts) for call in one_cut if cuts]

    forward = (SMALL_SECONDS if settings.encoder == SMALL else RESNET_SECONDS) * (settings.image_size / 160) ** 2
    views = forward * (1.3 + 0.16 * settings.small_crops)
    each_step = HEAD_SECONDS_PER_TILE + (0 if settings.tune == "frozen" else 3 * views)
    return Work(calls, START_SECONDS + tiles * forward + train * views + settings.epochs * count * size * each_step)
