"""What a study's runs say of the blog post's three claims."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from qharbor.errors import InputError
from qharbor.runtime.folder import RunFolder
from qharbor.runtime.pages.page import Page
from qharbor.runtime.pages.plots import plot_median_and_range

CONVERGED = 0.95
# Medians of a few seeds that differ by less than this are called alike.
ALIKE = 0.02
CUT_ARMS, SINKHORN_ARMS = ("qaoa", "post"), ("sinkhorn-2", "sinkhorn-64")


@dataclass
class Cell:
    """The runs of one arm at one share of defects."""

    accuracy: np.ndarray
    """Of the clusters, with shape (seeds, epochs)."""
    probe_auc: float
    untrained_probe_auc: float
    epoch_seconds: float

    @classmethod
    def of(cls, folders: list[RunFolder]) -> "Cell":
        curves = [folder.metrics() for folder in folders]
        controls = [folder.result().get("controls", {}) for folder in folders]
        if not all("embedding_probe_auc" in own for own in controls):
            raise InputError(f"{folders[0].path} had too few labelled defects to measure. Raise `shares`.")
        return cls(
            np.array([[row["cluster_accuracy"] for row in curve] for curve in curves]),
            float(np.median([own["embedding_probe_auc"] for own in controls])),
            float(np.median([own["untrained_probe_auc"] for own in controls])),
            float(np.median([row["epoch_seconds"] for curve in curves for row in curve])),
        )

    @property
    def curve(self) -> np.ndarray:
        return np.median(self.accuracy, axis=0)

    @property
    def converged(self) -> int | None:
        """The epoch from which the median stays at or above the mark."""
        below = np.flatnonzero(self.curve < CONVERGED)
        first = int(below[-1]) + 2 if len(below) else 1
        return first if first <= len(self.curve) else None


def answer_claims(groups: Mapping[tuple[str, float], list[RunFolder]], page: Page) -> dict[str, Any]:
    cells = {key: Cell.of(folders) for key, folders in groups.items()}
    shares = sorted({share for _, share in cells}, reverse=True)
    common, rare = ({arm: cell for (arm, own), cell in cells.items() if own == at} for at in (shares[0], shares[-1]))
    answers = {}
    if common.keys() & CUT_ARMS and common.keys() & SINKHORN_ARMS:
        answers = {
            "convergence": _convergence(common, shares[0]),
            "imbalance": _imbalance(rare, shares[-1]),
            "epoch_time": _epoch_time(common),
        }
        page.heading("The post's three claims")
    for answer in answers.values():
        page.text(answer)
    rows = [
        {
            "arm": arm,
            "defects": f"{100 * share:g}%",
            **{f"epoch {epoch}": cell.curve[epoch - 1] for epoch in (1, 2) if epoch < len(cell.curve)},
            "at the end": cell.curve[-1],
            "worst seed": cell.accuracy[:, -1].min(),
            "converged at": cell.converged,
            "probe AUC": cell.probe_auc,
            "untrained probe AUC": cell.untrained_probe_auc,
            "epoch seconds": cell.epoch_seconds,
        }
        for (arm, share), cell in cells.items()
    ]
    caption = "Medians: the clusters' balanced accuracy, and few-label probes on SwAV's embedding and on the encoder."
    page.table("study", rows, caption)
    _draw(cells, shares, page)
    return answers


def _convergence(cells: Mapping[str, Cell], share: float) -> str:
    epochs = {arm: cell.converged for arm, cell in cells.items()}
    sinkhorn = min((epochs[arm] or np.inf) for arm in SINKHORN_ARMS if arm in epochs)
    verdicts = []
    for arm in filter(cells.__contains__, CUT_ARMS):
        quick = (epochs[arm] or np.inf) <= 2
        gap = "holds" if sinkhorn >= 15 else "half holds, since Sinkhorn needs fewer than 15"
        verdicts.append(f"For {arm} it {gap if quick else 'does not hold'}.")
    found = ", ".join(f"{arm} {epoch or 'never'}" for arm, epoch in epochs.items())
    return (
        f"Claim: MaxCut converges in 1-2 epochs, and Sinkhorn in up to 15-20. At {100 * share:g}% defects, the epoch "
        f"from which the clusters stay at {CONVERGED} or better is: {found}. {' '.join(verdicts)}"
    )


def _imbalance(cells: Mapping[str, Cell], share: float) -> str:
    final = {arm: cell.curve[-1] for arm, cell in cells.items()}
    sinkhorn = max((final[arm] for arm in SINKHORN_ARMS if arm in final), default=0.0)
    verdicts = [
        f"For {arm} it {'holds' if final[arm] > sinkhorn + ALIKE else 'does not hold'}."
        for arm in CUT_ARMS
        if arm in final
    ]
    if {"qaoa", "random"} <= final.keys() and final["random"] > final["qaoa"] - ALIKE:
        verdicts.append("Random samples in place of QAOA's do as well, so nothing here is owed to the circuit.")
    found = ", ".join(f"{arm} {value:.3f}" for arm, value in final.items())
    return (
        f"Claim: MaxCut is more robust to imbalance than Sinkhorn. At {100 * share:g}% defects, the clusters' final "
        f"balanced accuracy is: {found}. {' '.join(verdicts)}"
    )


def _epoch_time(cells: Mapping[str, Cell]) -> str:
    sinkhorn = next(cells[arm].epoch_seconds for arm in SINKHORN_ARMS if arm in cells)
    ratios = {arm: cells[arm].epoch_seconds / sinkhorn for arm in CUT_ARMS if arm in cells}
    verdicts = [
        f"For {arm} it takes {ratio:.3g} times as long, so the claim {'holds' if ratio >= 50 else 'does not hold'}."
        for arm, ratio in ratios.items()
    ]
    return (
        f"Claim: a QAOA epoch takes 50-60 times a Sinkhorn epoch, which takes {sinkhorn:.3g} s here. "
        f"{' '.join(verdicts)} These circuits ran on the fast engine, and the post's on Braket's local simulator."
    )


def _draw(cells: Mapping[tuple[str, float], Cell], shares: list[float], page: Page) -> None:
    arms = list(dict.fromkeys(arm for arm, _ in cells))
    caption = "The clusters' balanced accuracy on held-out images: the median, and the range over seeds."
    with page.figure("study", caption, (10, 3.4)) as figure:
        panels = dict(zip(shares, figure.subplots(1, len(shares), sharey=True, squeeze=False)[0], strict=True))
        lines = {}
        for (arm, share), cell in cells.items():
            axes = panels[share]
            epochs = range(1, len(cell.curve) + 1)
            style = {"color": f"C{arms.index(arm)}", "markersize": 3}
            lines[arm] = plot_median_and_range(axes, epochs, cell.accuracy.T.tolist(), **style)
            axes.set(title=f"{100 * share:g}% defects", xlabel="epoch", ylim=(0.48, 1.01))
            axes.locator_params(axis="x", integer=True)
        figure.legend(lines.values(), lines.keys(), loc="outside right center")
