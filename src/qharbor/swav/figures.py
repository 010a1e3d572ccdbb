"""The figures of a SwAV run's report."""

import math
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score, roc_curve

from qharbor.runs.page import Page, literal
from qharbor.swav.evaluation import Findings, has_probe_scores
from qharbor.swav.pixels import decode
from qharbor.swav.unsupervised import spread_out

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


def embedding(page: Page, findings: Findings) -> None:
    shown = spread_out(len(findings.verdicts), MOST_POINTS).numpy()
    points = findings.reading.embedding.numpy()[shown]
    points = points - points.mean(0)
    points = points @ np.linalg.svd(points, full_matrices=False)[2][:2].T
    groups = {"By cluster": np.array([f"cluster {cluster}" for cluster in findings.clusters[shown]])}
    if any(labels := [findings.dataset.photos[index].label for index in shown]):
        groups["By label"] = np.array([label or "" for label in labels])
    with page.figure("embedding", "The embedding's two principal components.", (9, 3.4)) as figure:
        for axes, (title, names) in zip(figure.subplots(1, len(groups), squeeze=False)[0], groups.items(), strict=True):
            axes.scatter(*points[names == ""].T, s=5, color="lightgrey", linewidths=0)
            kinds = sorted(set(names) - {""}, key=lambda name: (name not in findings.dataset.sound, name))[
                :MOST_CLASSES
            ]
            dots = [axes.scatter(*points[names == name].T, s=7, alpha=0.7, linewidths=0) for name in kinds]
            axes.legend(dots, map(short, kinds), markerscale=2, loc="upper left", bbox_to_anchor=(1, 1))
            axes.set(title=title, xticks=[], yticks=[])


def gallery(page: Page, name: str, caption: str, findings: Findings, rows: Mapping[str, np.ndarray]) -> None:
    """A row of up to ten images under each title. They are pasted into one picture, which draws far faster."""
    rows = {title: chosen[:ACROSS] for title, chosen in rows.items() if len(chosen)}
    if not rows:
        return
    with page.figure(name, caption, (10, 1.35 * len(rows))) as figure:
        for axes, (title, chosen) in zip(figure.subplots(len(rows), squeeze=False)[:, 0], rows.items(), strict=True):
            strip = Image.new("RGB", (ACROSS * THUMBNAIL, THUMBNAIL), "white")
            photos = [findings.dataset.photos[index] for index in chosen]
            for place, photo in enumerate(photos):
                image = Image.fromarray(decode(photo.read(), findings.card.white))
                strip.paste(image.resize((THUMBNAIL - 4, THUMBNAIL - 4), reducing_gap=2), (place * THUMBNAIL + 2, 2))
                name = short(PurePosixPath(photo.name).name)
                axes.text((place + 0.5) * THUMBNAIL, THUMBNAIL, name, ha="center", va="top", fontsize=6)
            axes.imshow(strip)
            axes.set_title(title, loc="left")
            axes.axis("off")


def cluster_galleries(page: Page, findings: Findings) -> None:
    margins, rows = findings.reading.cluster.abs().numpy(), {}
    for cluster in (0, 1):
        members = np.flatnonzero(findings.clusters == cluster)
        members = members[(-margins[members]).argsort()]
        rows[f"Cluster {cluster}, from its centre to its edge"] = members[spread_out(len(members), ACROSS).numpy()]
    rows["The highest anomaly scores"] = (-findings.reading.anomaly.numpy()).argsort()
    gallery(page, "clusters", "Images of each cluster, and the rarest images.", findings, rows)


def error_galleries(page: Page, findings: Findings) -> None:
    judged = findings.labelling.judged
    judged = judged[findings.reading.defect.numpy()[judged].argsort()]
    defective, rejected = findings.labelling.frames.defective[judged], findings.rejected[judged]
    rows = {"Missed defects": judged[defective & ~rejected], "False rejects": judged[~defective & rejected][::-1]}
    gallery(page, "errors", "The worst errors first. Some may be wrong labels.", findings, rows)


def roc_and_confusion(page: Page, findings: Findings) -> None:
    judged, has_probe = findings.labelling.judged, has_probe_scores(findings.labelling)
    defective = findings.labelling.frames.defective[judged]
    scores = {"probe": findings.reading.defect} if has_probe else {}
    truths = [str(findings.dataset.photos[index].label) for index in judged]
    verdicts = [findings.verdicts[index] for index in judged]
    calls = [(v.label or "(unfamiliar)") if has_probe else f"cluster {v.cluster}" for v in verdicts]
    (rows, row_of), (columns, column_of) = (np.unique(names, return_inverse=True) for names in (truths, calls))
    counts = np.zeros((len(rows), len(columns)), dtype=int)
    np.add.at(counts, (row_of, column_of), 1)

    with page.figure("roc", f"ROC curves and the confusion matrix, on {len(judged):,} images.", (9, 3.6)) as figure:
        roc, matrix = figure.subplots(1, 2)
        for name, values in (scores | {"anomaly": findings.reading.anomaly}).items():
            area = roc_auc_score(defective, values[judged])
            roc.plot(*roc_curve(defective, values[judged])[:2], label=f"{name}, AUC {area:.4f}")
        if has_probe:
            rejected = findings.rejected[judged]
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
