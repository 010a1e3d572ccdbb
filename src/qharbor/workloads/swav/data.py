"""The data set and the batches that a run's settings give. The estimate and the job both read these."""

from qharbor.files import fingerprint
from qharbor.swav.data.dataset import Dataset, read_dataset
from qharbor.swav.sampling import BatchShape
from qharbor.workloads.swav.settings import SwAV


def dataset_for(settings: SwAV) -> Dataset:
    return read_dataset(
        settings.data,
        test=settings.test,
        label_file=settings.label_file,
        sound=settings.sound,
        defect=settings.defect,
        holdout=settings.holdout,
        tile=settings.tile,
        tile_above=settings.tile_above,
        thin_defects=settings.thin_defects,
        seed=settings.seed,
    )


def fingerprint_data(settings: SwAV) -> str:
    """Of the images, their labels and the encoder's weights, and of no stray file beside them."""
    dataset = dataset_for(settings)
    return fingerprint(dataset.fingerprint(), [image.label for image in dataset.images], settings.weights)


def batch_shape_for(settings: SwAV, dataset: Dataset) -> BatchShape:
    size = min(settings.batch_size, dataset.train_tiles)
    whole_batches = dataset.train_tiles // size
    return BatchShape(min(whole_batches, settings.batches or whole_batches), size)
