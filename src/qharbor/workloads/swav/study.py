"""The blog post's experiment: MaxCut against Sinkhorn, as defects grow rare."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import Field

from qharbor.files import cache_dir
from qharbor.notices import notify
from qharbor.options import InputPath
from qharbor.runtime.job import Study
from qharbor.workloads.swav.settings import SwAV

if TYPE_CHECKING:
    from qharbor.runtime.folder import RunFolder
    from qharbor.runtime.pages.page import Page

Arm = Literal["qaoa", "exact", "random", "post", "sinkhorn-2", "sinkhorn-64"]
ARMS: dict[Arm, dict[str, Any]] = {
    "qaoa": {},
    "exact": {"assign": "exact"},
    "random": {"assign": "random"},
    "post": {"preset": "post"},
    "sinkhorn-2": {"assign": "sinkhorn"},
    "sinkhorn-64": {"assign": "sinkhorn", "prototypes": 64},
}
SYNTHETIC = "With no data given, the images are synthetic, and the study says nothing about photographs."


class PostStudy(Study):
    """Test the blog post's claims on convergence, imbalance and epoch time."""

    data: InputPath | None = Field(
        None, description="Labelled images: class folders, or train and test folders of them. Default: synthetic ones."
    )
    defect: str | None = Field(None, description="The class of defective images, if the names do not show it.")
    sound: str | None = Field(None, description="The class of sound images, if the names do not show it.")
    arms: tuple[Arm, ...] = Field(tuple(ARMS), min_length=1, description="The assignments to compare.")
    shares: tuple[Annotated[float, Field(gt=0, lt=1)], ...] = Field(
        (0.5, 0.1, 0.03), min_length=1, description="Shares of defects among the training images."
    )
    seeds: int = Field(5, ge=1, le=100, description="Runs of each arm at each share.")
    epochs: int = Field(20, ge=1, description="Epochs of each run.")
    batch_size: int = Field(128, ge=4, description="Images in a batch, in every arm.")
    labels: int = Field(10, ge=2, description="Labels of each class for the probe on SwAV's embedding.")
    tune: Literal["frozen", "finetune", "scratch"] | None = Field(None, description="As for a run.")
    encoder: str | None = Field(None, description="The encoder, as for a run.")
    oversample: float = Field(
        0.0, ge=0, le=1, description="As for a run. It is off, because it would hide the imbalance from every arm."
    )

    def cells(self) -> dict[str, tuple[Arm, float, int]]:
        """Each run's arm, share and seed, by its name."""
        return {
            f"{arm}-{100 * share:g}-percent-seed-{seed}": (arm, share, seed)
            for seed in range(self.seeds)
            for share in self.shares
            for arm in self.arms
        }

    def plan(self) -> dict[str, SwAV]:
        shared = self.model_dump(exclude={"arms", "shares", "seeds"}, exclude_none=True)
        if self.data is None:
            from qharbor.swav.synthetic import write_synthetic

            notify(SYNTHETIC)
            shared["data"] = write_synthetic(cache_dir() / "study-images", sound=500, cracked=500)
        return {
            name: SwAV(**shared | ARMS[arm], thin_defects=share, seed=seed, figures=False)
            for name, (arm, share, seed) in self.cells().items()
        }

    def conclude(self, folders: Mapping[str, "RunFolder"], page: "Page") -> dict[str, Any]:
        from qharbor.workloads.swav.study_report import answer_claims

        groups: dict[tuple[str, float], list[RunFolder]] = {}
        for name, (arm, share, _) in self.cells().items():
            groups.setdefault((arm, share), []).append(folders[name])
        if self.data is None:
            page.text(SYNTHETIC)
        return answer_claims(groups, page)
