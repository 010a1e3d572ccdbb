"""A run's model as one ONNX file, from an image's pixels to its score."""

import json
import logging
import warnings
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor, nn

from qharbor.errors import InputError
from qharbor.files import atomic
from qharbor.swav.model import Inspector, exposure


class WholeFrame(nn.Module):
    """An upright RGB image in, as uint8 of shape (height, width, 3). Tiling, resizing and scaling are inside."""

    def __init__(self, model: Inspector) -> None:
        super().__init__()
        self.model = model
        self.outputs = ["cluster", "anomaly", "unfamiliar", "embedding"]
        if model.card.threshold is not None:
            self.outputs = ["score", "defective", "class_scores", *self.outputs]

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        tiles, card = self.model.tiles(image), self.model.card
        frame = self.model.read(self.model.encoder(tiles), exposure(tiles)).of_frame()
        unsupervised = (frame.cluster > 0).long(), frame.anomaly, frame.unfamiliar > 0, frame.embedding
        if card.threshold is None:
            return unsupervised
        score = card.score(frame.defect)
        return score, score >= card.threshold, frame.classes, *unsupervised


def export(
    run: Path | str, out: Path | str, *, threshold: float | None = None, defect_rate: float | None = None
) -> list[str]:
    """Write the model to `out`, with its card in the metadata under `qharbor`. Gives the names of its outputs."""
    if not find_spec("onnxscript"):
        raise InputError('Exporting needs ONNX. In the checkout: pip install ".[export]".')
    model = Inspector.load(run).cpu()
    model.card = model.card.adjusted(threshold, defect_rate)
    whole, side = WholeFrame(model).eval(), model.card.tile_above + 2 * model.card.tile
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            whole,
            (torch.zeros(side, side + model.card.tile, 3, dtype=torch.uint8),),
            input_names=["image"],
            output_names=whole.outputs,
            dynamic_shapes=({0: "height", 1: "width"},),
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    program.model.metadata_props["qharbor"] = json.dumps(asdict(model.card))
    with atomic(Path(out)) as partial:
        program.save(partial, external_data=False)
    return whole.outputs
