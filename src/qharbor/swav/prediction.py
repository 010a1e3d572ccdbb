"""Scoring any number of images with a run's model, a few at a time."""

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
from qharbor.swav.heat import draw_heat_map
from qharbor.swav.model import EMBEDDING, Inspector, exposure
from qharbor.swav.pixels import decode
from qharbor.swav.readings import Verdict, judge
from qharbor.swav.sources import Source, Unreadable
from qharbor.swav.unsupervised import read_all
from qharbor.swav.workers import CHUNK, encode, in_threads
from qharbor.tables import write_csv

COLUMNS = ("path", *Verdict._fields)


class Prediction(NamedTuple):
    path: str
    status: str
    """`ok`, `unfamiliar` or `unreadable`."""
    cluster: int | None = None
    anomaly: float | None = None
    label: str | None = None
    score: float | None = None
    embedding: np.ndarray | None = None


@dataclass
class Predictions:
    """The predictions in the order of their paths. Each is made as it is asked for."""

    model: Inspector
    source: Source
    heat_maps: Path | None

    def __len__(self) -> int:
        return len(self.source.names)

    def __iter__(self) -> Iterator[Prediction]:
        # With few images, smaller shares keep every thread busy.
        names, share = self.source.names, max(1, min(2 * CHUNK, len(self) // torch.get_num_threads()))
        shares = (names[start : start + share] for start in range(0, len(names), share))
        return chain.from_iterable(in_threads(self._predict, shares))

    def _predict(self, names: list[str]) -> list[Prediction]:
        found: dict[str, Prediction] = {}
        waiting: dict[str, Tensor] = {}
        for name in names:
            with suppress(Unreadable):
                waiting[name] = self.model.decode_tiles(self.source.read(name))
            if waiting and (sum(map(len, waiting.values())) >= CHUNK or name == names[-1]):
                found |= self._judge(waiting)
                waiting = {}
        return [found.get(name) or Prediction(name, "unreadable") for name in names]

    def _judge(self, images: dict[str, Tensor]) -> dict[str, Prediction]:
        tiles = torch.cat(list(images.values()))
        reading = read_all(self.model, encode(self.model.encoder, tiles), exposure(tiles))
        frames = reading.of_frames([len(own) for own in images.values()])
        if self.heat_maps:
            for name, own in images.items():
                frame = decode(self.source.read(name), self.model.card.white)
                draw_heat_map(self.model, frame, own, self.heat_maps / f"{name.replace(':', '_')}.png")
        rows = zip(images, judge(frames, self.model.card), frames.embedding.numpy(), strict=True)
        return {name: Prediction(name, *verdict, embedding) for name, verdict, embedding in rows}


def predict(
    run: Path | str,
    images: Path | str,
    *,
    threshold: float | None = None,
    defect_rate: float | None = None,
    heat_maps: Path | str | None = None,
) -> Predictions:
    """Score the images in a folder, a zip or one file. `heat_maps` is a folder for a picture of each.

    >>> rejects = [row.path for row in predict("runs/cracks", "today") if row.label != "sound"]  # doctest: +SKIP
    """
    source = Source(Path(images))
    if heat_maps and source.path.is_dir() and Path(heat_maps).resolve().is_relative_to(source.path.resolve()):
        raise InputError(f"The heat maps would lie among the images in {images}. Choose a folder outside it.")
    model = Inspector.load(run)
    model.card = model.card.adjusted(threshold, defect_rate)
    return Predictions(model, source, Path(heat_maps) if heat_maps else None)


def write_predictions(path: Path | str, predictions: Iterable[Prediction], *, embeddings: bool = False) -> None:
    """Stream predictions to a CSV file, with the embedding in columns `e0` to `e63` if asked."""
    extra = [f"e{index}" for index in range(EMBEDDING * embeddings)]

    def cells(row: Prediction) -> list[object]:
        vector = [None] * EMBEDDING if row.embedding is None else row.embedding.tolist()
        rounded = (value and round(value, 6) for value in (row.anomaly, *vector[: len(extra)]))
        return [row.path, row.status, row.cluster, next(rounded), row.label, row.score, *rounded]

    write_csv(Path(path), [*COLUMNS, *extra], map(cells, predictions))
