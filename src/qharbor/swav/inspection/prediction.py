"""Scoring any number of images with a trained model, a few at a time."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qharbor.errors import InputError
from qharbor.outputs import check_output, start_of
from qharbor.swav.compute import CHUNK, encode, in_threads
from qharbor.swav.data.decoding import decode
from qharbor.swav.data.sources import ImageSource, Unreadable
from qharbor.swav.head import EMBEDDING_WIDTH
from qharbor.swav.inspection.anomaly import exposure
from qharbor.swav.inspection.heat_maps import draw_heat_map
from qharbor.swav.inspection.model import InspectionModel
from qharbor.swav.inspection.outputs import Verdict, verdicts_of
from qharbor.tables import write_csv

COLUMNS = ("path", *Verdict._fields)
_DECIMALS = 6


class Prediction(NamedTuple):
    """What a model says of one image."""

    path: str
    """Relative to the folder or zip."""
    status: str
    """`ok`, `unfamiliar` or `unreadable`."""
    cluster: int | None = None
    anomaly: float | None = None
    label: str | None = None
    score: float | None = None
    """The probability of a defect. Like `label`, it is None for a model that had no labels."""
    embedding: np.ndarray | None = None


@dataclass
class Predictions:
    """The predictions in the order of their paths. Each is made as it is asked for."""

    model: InspectionModel
    source: ImageSource
    heat_maps: Path | None

    def __len__(self) -> int:
        return len(self.source.names)

    def __iter__(self) -> Iterator[Prediction]:
        # With few images, smaller shares keep every thread busy.
        share_size = max(1, min(2 * CHUNK, len(self) // torch.get_num_threads()))
        shares = (self.source.names[start : start + share_size] for start in range(0, len(self), share_size))
        return chain.from_iterable(in_threads(self._predict_files, shares))

    def _predict_files(self, names: list[str]) -> list[Prediction]:
        predictions: dict[str, Prediction] = {}
        waiting: dict[str, Tensor] = {}
        for name in names:
            with suppress(Unreadable):
                waiting[name] = self.model.decode_tiles(self.source.read(name))
            if waiting and (sum(map(len, waiting.values())) >= CHUNK or name == names[-1]):
                predictions |= self._predict_tiles(waiting)
                waiting = {}
        return [predictions.get(name) or Prediction(name, "unreadable") for name in names]

    def _predict_tiles(self, tiles_of: dict[str, Tensor]) -> dict[str, Prediction]:
        tiles = torch.cat(list(tiles_of.values()))
        tile_outputs = self.model.tile_outputs(encode(self.model.encoder, tiles), exposure(tiles))
        outputs = tile_outputs.of_images([len(own) for own in tiles_of.values()])
        if self.heat_maps:
            for name in tiles_of:
                for number, page in enumerate(decode(self.source.read(name), self.model.config.levels), 1):
                    stem = name.replace(":", "_") + (f".page-{number}" if number > 1 else "")
                    draw_heat_map(self.model, page, self.heat_maps / f"{stem}.png")
        rows = zip(tiles_of, verdicts_of(outputs, self.model.config), outputs.embedding.numpy(), strict=True)
        return {name: Prediction(name, *verdict, embedding) for name, verdict, embedding in rows}


def predict(
    run: os.PathLike[str] | str,
    images: Path | str,
    *,
    threshold: float | None = None,
    defect_rate: float | None = None,
    heat_maps: Path | str | None = None,
) -> Predictions:
    """Score images with a trained SwAV model.

    Args:
        run: A run's folder or handle, or any folder with its `model.json` and `model.safetensors`.
        images: A folder or a zip of images, or one image's file.
        threshold: The score from which an image is defective, in place of the model's.
        defect_rate: The line's real share of defects, which the scores then allow for.
        heat_maps: A folder for a picture of where each image's score comes from.

    Returns:
        An iterable with a `Prediction` for each image, in the order of their paths.

    Example:
        >>> rejects = [row.path for row in predict("runs/cracks", "today") if row.label != "sound"]  # doctest: +SKIP
    """
    source = ImageSource(Path(images))
    if heat_maps and source.path.is_dir() and Path(heat_maps).resolve().is_relative_to(source.path.resolve()):
        raise InputError(f"The heat maps would lie among the images in {images}. Choose a folder outside it.")
    # In a forked process, the calling thread would wait for ever on OpenMP workers that only its parent has.
    [model] = in_threads(
        lambda folder: InspectionModel.load(folder, threshold=threshold, defect_rate=defect_rate), [run]
    )
    return Predictions(model, source, Path(heat_maps) if heat_maps else None)


def write_predictions(path: Path | str, predictions: Iterable[Prediction], *, embeddings: bool = False) -> None:
    """Stream predictions to a CSV file.

    Args:
        path: The file to write. It may replace earlier predictions, and no other file.
        predictions: What `predict` gives.
        embeddings: Whether to add each image's embedding, as the columns `e0` to `e63`.

    Example:
        >>> write_predictions("scores.csv", predict("runs/cracks", "today"))  # doctest: +SKIP
    """

    check_output(Path(path), "file of predictions", _holds_predictions)

    def rounded(value: float | None) -> float | None:
        return None if value is None else round(value, _DECIMALS)

    def cells(row: Prediction) -> list[object]:
        verdict: list[object] = [row.path, row.status, row.cluster, rounded(row.anomaly), row.label, row.score]
        if not embeddings:
            return verdict
        return [
            *verdict,
            *([None] * EMBEDDING_WIDTH if row.embedding is None else map(rounded, row.embedding.tolist())),
        ]

    embedding_columns = [f"e{index}" for index in range(EMBEDDING_WIDTH)] if embeddings else []
    write_csv(Path(path), [*COLUMNS, *embedding_columns], map(cells, predictions))


def _holds_predictions(path: Path) -> bool:
    """One to which the user has added a column is their work."""
    header = start_of(path).partition("\n")[0]
    return bool(re.fullmatch(",".join(COLUMNS) + r"(,e\d+)*", header))
