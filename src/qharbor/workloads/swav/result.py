"""What every SwAV result says of its data and its training, with labels or without."""

import math
from statistics import fmean
from typing import Any

import numpy as np

from qharbor.swav.sampling import BatchShape
from qharbor.workloads.swav.evaluation import DatasetOutputs

# Batches after which a loss that is still at chance will stay there.
_SETTLING_STEPS = 10
_MOST_NAMED_FILES = 1000


def training_result(outputs: DatasetOutputs, metrics: list[dict[str, Any]], shape: BatchShape) -> dict[str, Any]:
    dataset, config = outputs.dataset, outputs.config
    held_out = np.array([image.held_out for image in dataset.images])
    loss = metrics[-1]["loss"] if metrics else None
    epochs_with_cuts = [row for row in metrics if "cut" in row]
    return {
        "images": len(dataset.images),
        "train_images": int((~held_out).sum()),
        "held_out_images": int(held_out.sum()),
        "train_tiles": dataset.train_tiles,
        "duplicates": dataset.duplicates,
        "unreadable": len(dataset.unreadable),
        "unreadable_files": sorted(dataset.unreadable)[:_MOST_NAMED_FILES],
        "epochs": len(metrics),
        "loss": loss,
        "collapsed": _has_collapsed(outputs, loss, steps=len(metrics) * shape.batches),
        **{name: fmean(row[name] for row in epochs_with_cuts) for name in ("cut", "random_cut") if epochs_with_cuts},
        "cluster_sizes": np.bincount(outputs.clusters[~held_out], minlength=2).tolist(),
        "cluster_names": config.cluster_names,
        "labels": len(outputs.labels.train),
        "classes": config.classes,
        "threshold": config.threshold,
        "defect_rate": config.defect_rate,
    }


def _has_collapsed(outputs: DatasetOutputs, loss: float | None, steps: int) -> bool:
    # Guessing evenly gives ln K, and so does a model whose embeddings are all alike.
    is_at_chance = loss is not None and loss > 0.98 * math.log(outputs.config.prototypes)
    embeddings_are_alike = float(outputs.images.embedding.std(0).mean()) < 1e-3
    return (is_at_chance and steps >= _SETTLING_STEPS) or embeddings_are_alike
