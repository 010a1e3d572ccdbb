"""The paper's experiment at the paper's settings, and then ours with its controls."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import Field

from qharbor.qugan.presets import PAPER_PRESETS
from qharbor.runtime.job import Study
from qharbor.workloads.qugan.settings import QuGAN

if TYPE_CHECKING:
    from qharbor.runtime.folder import RunFolder
    from qharbor.runtime.pages.page import Page

_SIZES = (9, 18, 36)


class PaperStudy(Study):
    seeds: int = Field(5, ge=1, le=100, description="Seeds for each model.")
    epochs: int = Field(1_000, ge=1, le=100_000, description="Epochs of the paper's models.")
    controls: bool = Field(
        True, description="Also train tuned and classical at several sizes, and tuned without entanglement."
    )
    control_epochs: int = Field(120, ge=1, le=100_000, description="Epochs of those.")

    def plan(self) -> dict[str, QuGAN]:
        models: dict[str, dict[str, Any]] = {name: {"preset": name, "epochs": self.epochs} for name in PAPER_PRESETS}
        if self.controls:
            budget = {"epochs": self.control_epochs}
            for preset in ("tuned", "classical"):
                models |= {f"{preset}-{size}": {"preset": preset, "parameters": size, **budget} for size in _SIZES}
            models["unentangled"] = {"preset": "tuned", "parameters": _SIZES[-1], "entangle": False, **budget}
        return {
            f"{name}-seed-{seed}": QuGAN(**values, seed=seed, figures=False)
            for name, values in models.items()
            for seed in range(self.seeds)
        }

    def conclude(self, folders: Mapping[str, "RunFolder"], page: "Page") -> dict[str, str]:
        from qharbor.workloads.qugan.study_report import show_controls, show_paper, summary_line

        models = defaultdict(list)
        for name, folder in folders.items():
            models[name.rpartition("-seed-")[0]].append(folder)
        show_paper(page, {name: runs for name, runs in models.items() if name in PAPER_PRESETS})
        if self.controls:
            show_controls(page, {name: runs for name, runs in models.items() if name not in PAPER_PRESETS})
        return {name: summary_line(runs) for name, runs in models.items()}
