"""The SwAV job: read the images, train with no labels, and then let the labels name, fit and test."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qharbor.devices.device import Device
from qharbor.errors import InputError
from qharbor.runtime.context import JobContext
from qharbor.swav.assignment import MaxCutAssignment, SinkhornAssignment
from qharbor.swav.cache import FeatureCache
from qharbor.swav.data.dataset import Dataset
from qharbor.swav.distributed import ProcessGroup, process_group
from qharbor.swav.features import FeatureExtractor, TileFeatures
from qharbor.swav.inspection.clusters import name_clusters
from qharbor.swav.inspection.config import ModelConfig
from qharbor.swav.inspection.model import InspectionModel
from qharbor.swav.inspection.outputs import Outputs
from qharbor.swav.inspection.probe import SAMPLE_TILES, FeatureSpace
from qharbor.swav.inspection.supervised import FittedProbe, LabelSplit, fit_probe, split_labels
from qharbor.swav.loss import SwAVLoss
from qharbor.swav.sampling import BatchShape, even_sample, sampling_probabilities
from qharbor.swav.trainer import SwAVTrainer, TrainedEncoder
from qharbor.swav.views import LARGE_VIEWS, MultiCrop
from qharbor.workloads.swav.data import batch_shape_for, dataset_for
from qharbor.workloads.swav.estimate import assignment_work
from qharbor.workloads.swav.evaluation import DatasetOutputs, evaluate
from qharbor.workloads.swav.monitor import ClusterMonitor
from qharbor.workloads.swav.report import write_page
from qharbor.workloads.swav.result import training_result
from qharbor.workloads.swav.settings import SwAV


def run(settings: SwAV, context: JobContext) -> dict[str, Any]:
    dataset = dataset_for(settings)
    context.record_data(dataset.fingerprint())
    for note in dataset.notes:
        context.say(note)
    # Fixed before any image is decoded, as the estimate's is.
    batch_shape = batch_shape_for(settings, dataset)
    _check_batches(settings, batch_shape, context)

    with process_group(context.processes) as group:
        model = _new_model(settings, dataset)
        multi_crop = MultiCrop(settings.small_crops, same_size=model.encoder.fixed_size)
        extractor = FeatureExtractor(dataset, model, memory_gb=settings.memory_gb, progress=context.track)
        untrained, pixels = _read_images(extractor, multi_crop, settings, group)
        labels = split_labels(dataset, labels_per_class=settings.labels, seed=settings.seed)
        anomaly = _fit_memory(model, untrained, dataset)
        assignment = _assignment(settings, context.device)
        encoder = TrainedEncoder(model.encoder, multi_crop, pretrained=settings.tune == "finetune")
        trainer = SwAVTrainer(
            untrained.view_features if pixels is None else pixels,
            encoder=None if pixels is None else encoder,
            head=model.head,
            loss=SwAVLoss(),
            assignment=assignment,
            probabilities=sampling_probabilities(anomaly, settings.oversample),
            batch_shape=batch_shape,
            rate=settings.rate,
            warmup_epochs=settings.warmup,
            seed=settings.seed,
            group=group,
            monitor=ClusterMonitor(model, assignment, labels.test_bags, untrained, pixels, anomaly),
        )
        if not group.is_leader:
            trainer.follow()
            return {}
        context.train(trainer, settings.epochs, "Training")
        trainer.release_followers()

    trained = untrained if pixels is None else extractor.features_of(pixels, replace(multi_crop, small=0))
    outputs = _fit_inspection(model, trained, dataset, labels, settings)
    model.save(context.dir)

    result = training_result(outputs, context.metrics, batch_shape) | evaluate(outputs, untrained, model)
    if dataset.unreadable:
        context.say(f"{len(dataset.unreadable):,} unreadable images were left out; the result names them.")
    if result["collapsed"]:
        context.say("The training collapsed, so the clusters mean nothing. Try more `epochs`, or other settings.")
    write_page(context.page, outputs, result, context.metrics, settings)
    return result


def _check_batches(settings: SwAV, shape: BatchShape, context: JobContext) -> None:
    """Refuse now what would otherwise fail after all the images were encoded."""
    if shape.size < context.processes:
        raise InputError(
            f"A batch of {shape.size} cannot be shared by {context.processes} processes. Raise `batch_size`."
        )
    work = assignment_work(settings, shape)
    work.check(context.device.spec)
    work.check_memory(context.device.spec)


def _new_model(settings: SwAV, dataset: Dataset) -> InspectionModel:
    torch.manual_seed(settings.seed)
    config = ModelConfig(
        encoder=settings.encoder,
        image_size=settings.image_size,
        tile=dataset.tile,
        tile_above=settings.tile_above,
        prototypes=settings.prototypes,
        black=dataset.levels.integers[0],
        white=dataset.levels.integers[1],
        float_range=dataset.levels.floats,
    )
    return InspectionModel(config, settings.weights)


def _assignment(settings: SwAV, device: Device) -> MaxCutAssignment | SinkhornAssignment:
    if settings.assign == "sinkhorn":
        return SinkhornAssignment()
    return MaxCutAssignment(**settings.method().model_dump(), edges=settings.edges, device=device)


def _read_images(
    extractor: FeatureExtractor, multi_crop: MultiCrop, settings: SwAV, group: ProcessGroup
) -> tuple[TileFeatures, Tensor | None]:
    """The untrained encoder's features, and the pixels too if the encoder is to be trained."""
    if settings.tune != "frozen":
        pixels = extractor.pixels()
        return extractor.features_of(pixels), pixels
    cache = FeatureCache(settings.cache_gb)
    if group.size > 1 and settings.cache_gb:
        extractor.frozen_features(multi_crop, cache, settings.weights, group.shard)
        group.barrier()
    return extractor.frozen_features(multi_crop, cache, settings.weights), None


def _fit_memory(model: InspectionModel, tiles: TileFeatures, dataset: Dataset) -> np.ndarray:
    """Gives the anomaly of the training tiles, which come first."""
    return model.fit_memory(tiles.features[: dataset.train_tiles], tiles.exposures[: dataset.train_tiles])


def _fit_inspection(
    model: InspectionModel, tiles: TileFeatures, dataset: Dataset, labels: LabelSplit, settings: SwAV
) -> DatasetOutputs:
    """Fit everything that reads the trained features, and give what the model then says of every image."""
    training_anomaly = _fit_memory(model, tiles, dataset)
    sample = even_sample(dataset.train_tiles, SAMPLE_TILES)
    model.fit_clusters(tiles.features[sample], training_anomaly[sample])
    label_free = model.tile_outputs(tiles.features, tiles.exposures)
    if not len(labels.train):
        return DatasetOutputs(dataset, labels, model.config, label_free, label_free.of_images(dataset.tile_counts))

    fitted = _fit_probe(tiles, label_free, dataset, labels, settings)
    clusters = labels.train_bags.highest(label_free.cluster_margin.numpy()) > 0
    model.add_labels(fitted, name_clusters(clusters, labels.train_bags.defective))
    images = model.tile_outputs(tiles.features, tiles.exposures).of_images(dataset.tile_counts)
    images.defect_logit[labels.train] = torch.from_numpy(fitted.train_logits).float()
    return DatasetOutputs(dataset, labels, model.config, label_free, images)


def _fit_probe(
    tiles: TileFeatures, label_free: Outputs, dataset: Dataset, labels: LabelSplit, settings: SwAV
) -> FittedProbe:
    training = slice(dataset.train_tiles)
    space = FeatureSpace.fit(tiles.features[training], tiles.view_features[training, :LARGE_VIEWS], len(labels.train))
    return fit_probe(
        space,
        tiles.features,
        label_free.anomaly.numpy(),
        labels.train_bags,
        [str(dataset.images[index].label) for index in labels.train],
        sound=dataset.sound,
        recall=settings.recall,
        defect_rate=settings.defect_rate,
    )
