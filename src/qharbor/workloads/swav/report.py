"""The words and tables of a SwAV run's report."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from qharbor.runtime.pages.page import Page
from qharbor.swav.inspection.config import logit
from qharbor.workloads.swav import figures
from qharbor.workloads.swav.evaluation import DatasetOutputs
from qharbor.workloads.swav.settings import SwAV

TO_LABEL = 20
CONTROLS = {
    "brightness_auc": ("Mean brightness alone", "ROC AUC"),
    "contrast_auc": ("Pixel standard deviation alone", "ROC AUC"),
    "anomaly_auc": ("This model's anomaly score (no labels)", "ROC AUC"),
    "untrained_probe_auc": ("A plain probe on the encoder before training", "ROC AUC"),
    "embedding_probe_auc": ("A plain probe on SwAV's embedding", "ROC AUC"),
    "auc": ("This model's probe", "ROC AUC"),
    "two_means_accuracy": ("2-means on the encoder before training (no labels)", "balanced accuracy"),
    "cluster_accuracy": ("This model's clusters (no labels)", "balanced accuracy"),
    "random_cut": ("The same search with random samples", "share of the positive weight cut"),
    "cut": ("The solver's cuts", "share of the positive weight cut"),
}


def write_page(
    page: Page, outputs: DatasetOutputs, result: Mapping[str, Any], metrics: list[dict[str, Any]], settings: SwAV
) -> None:
    _describe_data(page, outputs, result)
    page.heading("Clusters")
    if result["collapsed"]:
        page.text("The training collapsed: it did no better than guessing, so these clusters mean nothing.")
    names = outputs.config.cluster_names
    page.text(
        f"The clusters hold {result['cluster_sizes'][0]:,} and {result['cluster_sizes'][1]:,} training images. "
        + (f"By the labels, cluster 0 is {names[0]} and cluster 1 {names[1]}." if names else "They have no names.")
        + " A cut always makes two clusters: they may be two products or two kinds of lighting, so look at them."
    )
    if settings.figures:
        figures.curves(page, metrics, settings.prototypes)
        figures.embedding(page, outputs)
        figures.cluster_galleries(page, outputs)
    if "auc" in result:
        _describe_errors(page, outputs, result, settings)
    if settings.figures and len(outputs.labels.test):
        figures.roc_and_confusion(page, outputs)
    known = {**result, **result.get("controls", {})}
    rows = [{"method": name, "measure": unit, "value": known[k]} for k, (name, unit) in CONTROLS.items() if k in known]
    if rows:
        page.heading("Controls")
        page.table("controls", rows, "If a simple measure does as well as the model, the images hold a shortcut.")
    _suggest_labels(page, outputs, settings)


def _describe_data(page: Page, outputs: DatasetOutputs, result: Mapping[str, Any]) -> None:
    dataset = outputs.dataset
    page.heading("Images")
    page.text(
        f"{result['train_images']:,} images ({result['train_tiles']:,} tiles) were trained on with no labels, and "
        f"{result['held_out_images']:,} were held out. {result['duplicates']:,} identical copies were dropped. "
        + (
            f"Afterwards, {result['labels']:,} labels were used to fit the probe."
            if result["labels"]
            else "There is no probe, which needs labels of both sound and defective images."
        )
    )
    for note in dataset.notes:
        page.text(note.replace("`", ""))
    if dataset.unreadable:
        rows = [{"path": name, "cause": why} for name, why in sorted(dataset.unreadable.items())]
        page.table("unreadable", rows, "Unreadable images, which were left out.")


def _describe_errors(page: Page, outputs: DatasetOutputs, result: Mapping[str, Any], settings: SwAV) -> None:
    labels = outputs.labels
    defective = labels.test_bags.defective
    page.heading("Missed defects and false rejects")
    defects = int(labels.train_bags.defective.sum())
    text = f"The threshold of {result['threshold']:.3g} aims at a recall of {settings.recall:.1%}. "
    if defects / (defects + 1) < settings.recall:
        text += f"With {defects} labelled defects, no more than {defects / (defects + 1):.1%} can be expected. "
    if not labels.test_is_held_out:
        text += "Too few labels were held out, so the figures are from the cross-validation that also chose the "
        text += "threshold, and flatter it. "
    page.text(text + f"Scores allow for a defect rate of {result['defect_rate']:.1%}.")
    rows = [
        {"error": name, "of images": int(count), "share": result[key]}
        | dict(zip(("95% from", "95% to"), result[f"{key}_interval"], strict=True))
        for name, key, count in (
            ("Missed defects", "missed", defective.sum()),
            ("False rejects", "false_rejects", (~defective).sum()),
        )
    ]
    page.table("errors", rows, "An unfamiliar image counts as rejected.")
    if settings.figures:
        figures.error_galleries(page, outputs)


def worth_labelling(outputs: DatasetOutputs) -> np.ndarray:
    """With a probe, the images nearest its threshold. Without, each cluster's from the rarest to the most usual."""
    config = outputs.config
    images = outputs.images
    dataset = outputs.dataset
    usable = np.flatnonzero([not (record.held_out and dataset.given_test) for record in dataset.images])
    unused = np.setdiff1d(usable, outputs.labels.train)
    unlabelled = unused[[dataset.images[index].label is None for index in unused]]
    free = unlabelled if len(unlabelled) else unused
    if config.threshold is not None and config.defect_rate is not None:
        doubt = np.abs(images.defect_logit.numpy()[free] + logit(config.defect_rate) - logit(config.threshold))
        return free[doubt.argsort()[:TO_LABEL]]
    free = free[(-images.anomaly.numpy()[free]).argsort()]
    chosen = []
    for members in (free[outputs.clusters[free] == cluster] for cluster in (1, 0)):
        # Steps that lengthen, since defects are among the rare images.
        ranks = np.linspace(0, 1, min(len(members), TO_LABEL // 2)) ** 2 * (len(members) - 1)
        chosen.append(members[np.unique(ranks.astype(int))])
    return np.concatenate(chosen)


def _suggest_labels(page: Page, outputs: DatasetOutputs, settings: SwAV) -> None:
    chosen = worth_labelling(outputs)
    page.heading("Worth labelling next")
    if not len(chosen):
        page.text("Every training image has a label already.")
        return
    rows = [
        {"path": outputs.dataset.images[index].name, "label": None}
        | {name: getattr(outputs.verdicts[index], name) for name in ("cluster", "anomaly", "score")}
        for index in chosen
    ]
    page.table("to-label", rows, "Fill in `label`, add the rows to your label file, and run again with --label-file.")
    if settings.figures:
        figures.gallery(page, "to-label", "The same images, in order.", outputs, {"": chosen[:10], " ": chosen[10:]})
