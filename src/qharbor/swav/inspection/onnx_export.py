"""A trained model as one ONNX file, from an image's pixels to its score."""

import json
import logging
import os
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from qharbor.errors import InputError
from qharbor.files import atomic
from qharbor.outputs import check_output
from qharbor.swav.inspection.anomaly import exposure
from qharbor.swav.inspection.model import InspectionModel

_METADATA_KEY = "qharbor"


class WholeImage(nn.Module):
    """An upright RGB image in, as uint8 of shape (height, width, 3). Tiling, resizing and scaling are inside."""

    def __init__(self, model: InspectionModel) -> None:
        super().__init__()
        self.model = model
        self.output_names = ["cluster", "anomaly", "unfamiliar", "embedding"]
        if model.config.threshold is not None:
            self.output_names = ["score", "defective", "class_scores", *self.output_names]

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        config = self.model.config
        tiles = self.model.tiles(image)
        outputs = self.model(self.model.encoder(tiles), exposure(tiles)).of_image()
        label_free = (outputs.cluster_margin > 0).long(), outputs.anomaly, outputs.novelty_margin > 0, outputs.embedding
        if config.threshold is None:
            return label_free
        score = config.score(outputs.defect_logit)
        return score, score >= config.threshold, outputs.class_logits, *label_free


def export(
    run: os.PathLike[str] | str, out: Path | str, *, threshold: float | None = None, defect_rate: float | None = None
) -> list[str]:
    """Write a trained SwAV model as ONNX, with its description in the metadata under `qharbor`.

    Args:
        run: A run's folder or handle, or any folder with its `model.json` and `model.safetensors`.
        out: The ONNX file to write, which may replace an earlier export and no other file. Its input is
            one upright RGB image, as uint8 of shape (height, width, 3).
        threshold: The score from which an image is defective, in place of the model's.
        defect_rate: The line's real share of defects, which the scores then allow for.

    Returns:
        The names of the file's outputs.

    Example:
        >>> export("runs/cracks", "model.onnx")  # doctest: +SKIP
    """
    if not find_spec("onnxscript"):
        raise InputError('Exporting needs ONNX. In the checkout: pip install ".[export]".')
    check_output(Path(out), "ONNX model", _is_own_model)
    model = InspectionModel.load(run, threshold=threshold, defect_rate=defect_rate).cpu()
    whole_image = WholeImage(model).eval()
    # Several tiles each way, and not square, so that the exporter takes no size for fixed.
    height = model.config.tile_above + 2 * model.config.tile
    example = torch.zeros(height, height + model.config.tile, 3, dtype=torch.uint8)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            whole_image,
            (example,),
            input_names=["image"],
            output_names=whole_image.output_names,
            dynamic_shapes=({0: "height", 1: "width"},),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props[_METADATA_KEY] = json.dumps(asdict(model.config))
    with atomic(Path(out)) as partial:
        program.save(partial, external_data=False)
    return whole_image.output_names


def _is_own_model(path: Path) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        model = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError:
        return False
    return any(entry.key == _METADATA_KEY for entry in model.metadata_props)
