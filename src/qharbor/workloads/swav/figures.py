"""The figures of a SwAV run's report."""

import math
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from PIL import Image
from scipy.stats.contingency import crosstab
from sklearn.metrics import roc_auc_score, roc_curve

from qharbor.runtime.pages.page import Page, literal
from qharbor.swav.data.decoding import decode
from qharbor.swav.sampling import even_sample
from qharbor.workloads.swav.evaluation import DatasetOutputs

ACROSS, THUMBNAIL = 10, 112
MOST_POINTS, MOST_CLASSES = 3000, 8


def short(text: str, length: int = 16) -> str:
    """A user's name for a figure: printable, and cut to its end."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    return literal(text if len(text) <= length else "…" + text[1 - length :])


def curves(page: Page, metrics: list[dict[str, Any]], prototypes: int) -> None:
    panels = {
        "Loss": {"loss": "loss"},
        "Clusters' balanced accuracy": {"cluster_accuracy": "clusters"},
        "Share of the positive weight cut": {"cut": "solver", "random_cut": "random samples"},
    }
    panels = {title: lines for title, lines in panels.items() if metrics and lines.keys() <= metrics[-1].keys()}
    if not panels:
        return
    with page.figure("curves", "Training by epoch. Labels only measure the accuracy.", (9, 2.8)) as figure:
        for axes, (title, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
            for key, name in lines.items():
                rows = [row for row in metrics if key in row]
                axes.plot([row["step"] for row in rows], [row[key] for row in rows], marker=".", label=name)
            if "loss" in lines:
                axes.axhline(math.log(prototypes), color="grey", linestyle=":", label="guessing")
                axes.set_ylim(bottom=0)
            if "cluster_accuracy" in lines:
                axes.set_ylim(0.5, 1.01)
            else:
                axes.legend()
            axes.set(title=title, xlabel="epoch")
            axes.locator_params(axis="x", integer=True)


def embedding(page: Page, outputs: DatasetOutputs) -> None:
    shown = even_sample(len(outputs.verdicts), MOST_POINTS)
    points = outputs.images.embedding.numpy()[shown]
    points = points - points.mean(0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2][:2].T
    groups = {"By cluster": np.array([f"cluster {cluster}" for cluster in outputs.clusters[shown]])}
    if any(labels := [outputs.dataset.images[index].label for index in shown]):
        groups["By label"] = np.array([label or "" for label in labels])
    with page.figure("embedding", "The embedding's two principal components.", (9, 3.4)) as figure:
        for axes, (title, names) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups.items(), strict=True):
            axes.scatter(*points[names == ""].T, s=5, color="lightgrey", linewidths=0)
            kinds = sorted(set(names) - {""}, key=lambda name: (name not in outputs.dataset.sound, name))[:MOST_CLASSES]
            dots = [axes.scatter(*points[names == name].T, s=7, alpha=0.7, linewidths=0) for name in kinds]
            axes.legend(dots, map(short, kinds), markerscale=2, loc="upper left", bbox_to_anchor=(1, 1))
            axes.set(title=title, xticks=[], yticks=[])


def gallery(page: Page, name: str, caption: str, outputs: DatasetOutputs, rows: Mapping[str, np.ndarray]) -> None:
    """A row of up to ten images under each title. They are pasted into one picture, which draws far faster."""
    rows = {title: chosen[:ACROSS] for title, chosen in rows.items() if len(chosen)}
    if not rows:
        return
    with page.figure(name, caption, (10, 1.35 * len(rows))) as figure:
        for axes, (title, chosen) in zip(figure.subplots(len(rows), squeeze=False)[:, 0], rows.items(), strict=True):
            strip = Image.new("RGB", (ACROSS * THUMBNAIL, THUMBNAIL), "white")
            images = [outputs.dataset.images[index] for index in chosen]
            for place, record in enumerate(images):
                image = Image.fromarray(decode(record.read(), outputs.config.levels)[0])
                strip.paste(image.resize((THUMBNAIL - 4, THUMBNAIL - 4), reducing_gap=2), (place * THUMBNAIL + 2, 2))
                name = short(PurePosixPath(record.name).name)
                axes.text((place + 0.5) * THUMBNAIL, THUMBNAIL, name, ha="center", va="top", fontsize=6)
            axes.imshow(strip)
            axes.set_title(title, loc="left")
            axes.axis("off")


def cluster_galleries(page: Page, outputs: DatasetOutputs) -> None:
    margins = outputs.images.cluster_margin.abs().numpy()
    rows = {}
    for cluster in (0, 1):
        members = np.flatnonzero(outputs.clusters == cluster)
        members = members[(-margins[members]).argsort()]
        rows[f"Cluster {cluster}, from its centre to its edge"] = members[even_sample(len(members), ACROSS)]
    rows["The highest anomaly scores"] = (-outputs.images.anomaly.numpy()).argsort()
    gallery(page, "clusters", "Images of each cluster, and the rarest images.", outputs, rows)


def error_galleries(page: Page, outputs: DatasetOutputs) -> None:
    test = outputs.labels.test
    test = test[outputs.images.defect_logit.numpy()[test].argsort()]
    defective = outputs.labels.bags.defective[test]
    rejected = outputs.rejected[test]
    rows = {"Missed defects": test[defective & ~rejected], "False rejects": test[~defective & rejected][::-1]}
    gallery(page, "errors", "The worst errors first. Some may be wrong labels.", outputs, rows)


def roc_and_confusion(page: Page, outputs: DatasetOutputs) -> None:
    test = outputs.labels.test
    has_probe = outputs.labels.can_test_probe
    defective = outputs.labels.bags.defective[test]
    scores = {"probe": outputs.images.defect_logit} if has_probe else {}
    truths = [str(outputs.dataset.images[index].label) for index in test]
    verdicts = [outputs.verdicts[index] for index in test]
    calls = [(v.label or "(unfamiliar)") if has_probe else f"cluster {v.cluster}" for v in verdicts]
    (rows, columns), counts = crosstab(truths, calls)

    with page.figure("roc", f"ROC curves and the confusion matrix, on {len(test):,} images.", (9, 3.6)) as figure:
        roc, matrix = figure.subplots(1, 2)
        for name, values in (scores | {"anomaly": outputs.images.anomaly}).items():
            area = roc_auc_score(defective, values[test])
            roc.plot(*roc_curve(defective, values[test])[:2], label=f"{name}, AUC {area:.4f}")
        if has_probe:
            rejected = outputs.rejected[test]
            roc.plot(rejected[~defective].mean(), rejected[defective].mean(), "ko", label="the threshold")
        roc.set(xlabel="share of sound images rejected", ylabel="share of defects caught")
        roc.legend(loc="lower right")
        matrix.imshow(counts, cmap="Blues", vmin=0, vmax=1.6 * counts.max())
        if counts.size <= MOST_CLASSES**2:
            for (row, column), count in np.ndenumerate(counts):
                matrix.text(column, row, f"{count:,}", ha="center", va="center")
        matrix.set_xticks(range(len(columns)), map(short, columns), rotation=0 if len(columns) < 4 else 90)
        matrix.set_yticks(range(len(rows)), map(short, rows))
        matrix.set(xlabel="called", ylabel="label")
