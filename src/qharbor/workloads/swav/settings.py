"""The SwAV job's settings."""

from collections.abc import Mapping
from copy import copy
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from qharbor.devices.catalogue import find_device
from qharbor.maxcut.method import Angles, Merge, Method, Objective, Pick, fitting_size
from qharbor.options import InputPath
from qharbor.runtime.settings import JobSettings
from qharbor.swav.encoder_names import DEFAULT_ENCODER, SMALL_ENCODER

PICKLES = (".pt", ".pth", ".bin", ".ckpt", ".pkl")

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "post": {
        "edges": "similar",
        "angles": "adagrad",
        "observable": "unweighted",
        "pick": "likeliest",
        "merge": "average",
        "rounds": 0,
        "batch_size": 256,
        "oversample": 0.0,
    },
}


def _as_in_maxcut(name: str) -> Any:
    return copy(Method.model_fields[name])


class SwAV(JobSettings):
    """The settings of a run that learns to tell defective from sound images. `qharbor run swav --help` lists them.

    Example:
        >>> SwAV(data="photos", encoder="small").tune
        'scratch'
    """

    name_or_file: ClassVar[tuple[str, ...]] = ("encoder",)

    data: InputPath = Field(description="The images: a folder or zip; flat, in class folders, or in train and test.")
    test: InputPath | None = Field(None, description="Images to evaluate on, if they are not in the data's folder.")
    holdout: float = Field(0.2, ge=0, le=0.9, description="Share of the images held out when no test set is given.")
    thin_defects: float | None = Field(
        None, ge=0, lt=1, description="For experiments: drop images until labelled defects are this share of training."
    )
    preset: Literal["default", "post"] = Field("default", description="post: the blog post's method, errors included.")

    defect: str | None = Field(None, description="The class of defective images; several are separated by commas.")
    sound: str | None = Field(None, description="The class of sound images. Every other class is a defect.")
    label_file: InputPath | None = Field(None, description="A `path,label` CSV for some or all of the images.")
    labels: int | None = Field(None, ge=0, description="Labels of each class that the probe gets. By default, all.")
    recall: float = Field(0.99, gt=0, le=1, description="Share of the defects that the threshold is to catch.")
    defect_rate: float | None = Field(
        None,
        gt=0,
        lt=1,
        description="The line's real share of defects, which scores allow for. By default the labels'.",
    )

    encoder: str = Field(DEFAULT_ENCODER, description="A timm model's name, a safetensors file of one, or `small`.")
    weights: InputPath | None = Field(None, description="The encoder's weights as safetensors, in place of a download.")
    tune: Literal["frozen", "finetune", "scratch"] = Field("frozen", description="How the encoder is trained.")
    image_size: int = Field(160, ge=32, le=1024, description="Side in pixels at which the encoder sees a tile.")
    tile: int | None = Field(
        None, ge=32, description="Side of a large frame's tiles. By default that of the other images, or else 224."
    )
    tile_above: int = Field(640, ge=32, le=2**30, description="Frames with a longer side than this are tiled.")

    epochs: int = Field(10, ge=0, le=100_000, description="Passes over the training images.")
    batch_size: int = Field(128, ge=4, le=4096, description="Images in a batch, and so nodes in the graph to cut.")
    batches: int | None = Field(None, ge=1, description="The most batches in an epoch.")
    small_crops: int = Field(4, ge=0, le=16, description="Small views of each image, beside the two large ones.")
    oversample: float = Field(
        0.5, ge=0, le=1, description="Share of each batch that is drawn in favour of rare images."
    )
    rate: float = Field(1e-3, gt=0, description="Adam's learning rate. A fine-tuned encoder gets a tenth of it.")

    assign: Literal["qaoa", "exact", "anneal", "random", "sinkhorn"] = Field(
        "qaoa", description="What assigns a batch to the prototypes: a MaxCut solver, or SwAV's own Sinkhorn."
    )
    prototypes: int = Field(2, ge=2, le=10_000, description="Prototypes. More than two need Sinkhorn.")
    warmup: int = Field(0, ge=0, description="Epochs of Sinkhorn before MaxCut takes over.")
    edges: Literal["centred", "dissimilar", "similar"] = Field(
        "centred", description="Edge weights: (1 - cos) / 2 less its mean, the same uncentred, or the post's |cos|."
    )
    shots: int = _as_in_maxcut("shots")
    sample_size: int = _as_in_maxcut("sample_size")
    layers: int = _as_in_maxcut("layers")
    rounds: int = Field(1, ge=0, le=10_000, description="Rounds of refinement of each cut, each one device call.")
    angles: Angles = _as_in_maxcut("angles")
    observable: Objective = _as_in_maxcut("observable")
    pick: Pick = _as_in_maxcut("pick")
    merge: Merge = _as_in_maxcut("merge")

    memory_gb: float = Field(2.0, gt=0, description="Images or features beyond this are kept in a temporary file.")
    cache_gb: float = Field(2.0, ge=0, description="Disk for frozen features that later runs reuse; 0 keeps none.")

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        values = dict(PRESETS[given.get("preset", "default")])
        if given.get("encoder", SMALL_ENCODER if given.get("tune") == "scratch" else DEFAULT_ENCODER) == SMALL_ENCODER:
            values |= {"encoder": SMALL_ENCODER, "tune": "scratch", "image_size": 48}
        spec = find_device(given.get("device", "fast"))
        if spec.slow and given.get("assign", "qaoa") == "qaoa":
            # Few steps, so each is a longer one.
            values |= {"epochs": 2, "batches": 4, "batch_size": 64, "rate": 3e-3}
            values["sample_size"] = fitting_size(12, spec)
            if spec.billed:
                values["shots"] = max(100, spec.shot_range[0])
        return values

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.defect and self.sound:
            raise ValueError("Give `defect` or `sound`, not both")
        if self.prototypes != 2 and self.assign != "sinkhorn":
            raise ValueError("A cut has two sides. For more `prototypes`, use `assign='sinkhorn'`")
        if self.encoder == SMALL_ENCODER and self.tune != "scratch":
            raise ValueError("The small encoder has no pretrained weights. Use `tune='scratch'`, or another `encoder`")
        if self.weights and self.tune == "scratch":
            raise ValueError("`tune='scratch'` starts from random weights. Drop `weights`, or use `tune='finetune'`")
        for file in (self.encoder, str(self.weights)):
            if file.lower().endswith(PICKLES):
                raise ValueError(f"{file} is a pickle, which can run code. Save the weights as safetensors")
        return self

    def method(self) -> Method:
        """How a batch's graph is cut. Not for Sinkhorn."""
        shared = {name: getattr(self, name) for name in Method.model_fields if name != "solver"}
        return Method(**shared | {"solver": self.assign})
