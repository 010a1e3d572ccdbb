"""Decoding each image once, and keeping what training needs of it: its features, or its pixels."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qharbor.files import fingerprint
from qharbor.swav.cache import FeatureCache
from qharbor.swav.compute import CHUNK, encode, in_threads, mixed_precision
from qharbor.swav.data.dataset import Dataset, ImageRecord
from qharbor.swav.data.sources import Unreadable
from qharbor.swav.inspection.anomaly import exposure
from qharbor.swav.inspection.model import InspectionModel
from qharbor.swav.views import MultiCrop

# Part of the cache's keys. Raise it when decoding, tiles, views or pooling change.
RECIPE = 2
_EXPOSURE_COLUMNS = 2

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""(items, label, total) -> the same items, while it shows how far they have come."""
_RowsOf = Callable[[list[ImageRecord]], list[Tensor]]
"""For each readable image of a chunk, one row for each of its tiles."""


@dataclass
class TileFeatures:
    """One row for each tile, image after image."""

    exposures: Tensor
    """(tiles, 2): brightness and contrast."""
    features: Tensor
    """(tiles, width)."""
    view_features: Tensor
    """(tiles, views, width). Held-out tiles need none, and theirs are zero."""


def allocate(shape: tuple[int, ...], dtype: type, memory_gb: float) -> Tensor:
    """Zeros, in a temporary file if they pass the bound."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= memory_gb * 2**30:
        return torch.from_numpy(np.zeros(shape, dtype))
    with tempfile.TemporaryFile() as file:
        return torch.from_numpy(np.memmap(file, dtype, "w+", shape=shape))


def chunks(images: Sequence[ImageRecord]) -> Iterator[list[ImageRecord]]:
    """Runs of images with at least a chunk of tiles between them. None mixes training and held-out images."""
    for held_out in (False, True):
        chunk: list[ImageRecord] = []
        for image in (image for image in images if image.held_out == held_out):
            chunk.append(image)
            if sum(each.tiles for each in chunk) >= CHUNK:
                yield chunk
                chunk = []
        if chunk:
            yield chunk


class FeatureExtractor:
    """Passes over a data set's images. One that turns out to be unreadable leaves the data set."""

    def __init__(self, dataset: Dataset, model: InspectionModel, *, memory_gb: float, progress: Progress) -> None:
        self._dataset = dataset
        self._model = model
        self._memory_gb = memory_gb
        self._progress = progress
        self._width = sum(model.encoder.widths)
        self._failures: list[tuple[ImageRecord, str]] = []

    def frozen_features(
        self, multi_crop: MultiCrop, cache: FeatureCache, weights: Path | None, shard: slice = slice(None)
    ) -> TileFeatures:
        """From the files, or from the cache. Several processes can fill the cache with a `shard` each."""
        config = self._model.config
        recipe = fingerprint(RECIPE, weights, config.encoder, config.image_size, config.levels, multi_crop)

        def key(image: ImageRecord) -> str:
            return fingerprint(recipe, image.digest, image.tiles, image.tiles > 1 and config.tile)

        def least_bytes(image: ImageRecord) -> int:
            """An image that was held out of an earlier run has no views yet."""
            return 4 * image.tiles * self._width * (1 if image.held_out else 1 + multi_crop.count)

        def rows_of(images: list[ImageRecord]) -> list[Tensor]:
            stored = cache.get([key(image) for image in images])
            missing = [image for image in images if len(stored.get(key(image), b"")) < least_bytes(image)]
            encoded = self._encode(self._decode(missing), multi_crop)
            new = {key(image): rows.numpy().tobytes() for image, rows in encoded}
            cache.put(new)
            stored |= new
            return [
                torch.frombuffer(bytearray(stored[key(image)]), dtype=torch.float32).view(image.tiles, -1)
                for image in images
                if key(image) in stored
            ]

        return self._collect_features(rows_of, self._dataset.images[shard], multi_crop.count)

    def pixels(self) -> Tensor:
        """Every tile as uint8, of shape (tiles, 3, size, size)."""
        size = self._model.config.image_size

        def rows_of(images: list[ImageRecord]) -> list[Tensor]:
            return [tiles.round().flatten(1) for _, tiles in self._decode(images)]

        rows = self._collect(rows_of, self._dataset.images, 3 * size * size, np.uint8, "Reading images")
        return rows.view(-1, 3, size, size)

    def features_of(self, pixels: Tensor, multi_crop: MultiCrop | None = None) -> TileFeatures:
        """From the encoder as it now is."""
        all_images = self._dataset.images
        tiles_by_image = pixels.split([image.tiles for image in all_images])
        tiles_of = {image.digest: tiles for image, tiles in zip(all_images, tiles_by_image, strict=True)}

        def rows_of(images: list[ImageRecord]) -> list[Tensor]:
            decoded = [(image, tiles_of[image.digest].float()) for image in images]
            return [rows for _, rows in self._encode(decoded, multi_crop)]

        return self._collect_features(rows_of, all_images, multi_crop.count if multi_crop else 0)

    def _decode(self, images: list[ImageRecord]) -> list[tuple[ImageRecord, Tensor]]:
        decoded = []
        for image in images:
            try:
                decoded.append((image, self._model.decode_tiles(image.read())))
            except Unreadable as why:
                self._failures.append((image, str(why)))
        return decoded

    def _encode(
        self, decoded: list[tuple[ImageRecord, Tensor]], multi_crop: MultiCrop | None
    ) -> list[tuple[ImageRecord, Tensor]]:
        """Each tile's row holds its exposure, its features, and then those of its views."""
        if not decoded:
            return []
        images = [image for image, _ in decoded]
        tiles = torch.cat([own for _, own in decoded])
        columns = [exposure(tiles), encode(self._model.encoder, tiles)]
        if multi_crop and not images[0].held_out:
            columns.append(self._encode_views(images, tiles, multi_crop))
        rows = torch.cat(columns, dim=1).split([image.tiles for image in images])
        return list(zip(images, rows, strict=True))

    def _encode_views(self, images: list[ImageRecord], tiles: Tensor, multi_crop: MultiCrop) -> Tensor:
        """(tiles, views * width). The views follow from the image and not from the seed, so any run can reuse them."""
        draws = torch.cat([multi_crop.draw(each.tiles, np.random.default_rng(int(each.digest, 16))) for each in images])
        rows = []
        for some_tiles, their_draws in zip(tiles.split(CHUNK), draws.split(CHUNK), strict=True):
            views_by_size = multi_crop.make(some_tiles, their_draws)
            with mixed_precision():
                features = [encode(self._model.encoder, views).view(len(some_tiles), -1) for views in views_by_size]
            rows.append(torch.cat(features, dim=1))
        return torch.cat(rows)

    def _collect_features(self, rows_of: _RowsOf, images: list[ImageRecord], views: int) -> TileFeatures:
        row_width = _EXPOSURE_COLUMNS + (1 + views) * self._width
        rows = self._collect(rows_of, images, row_width, np.float32, "Encoding images")
        features = rows[:, _EXPOSURE_COLUMNS:].unflatten(1, (1 + views, self._width))
        return TileFeatures(rows[:, :_EXPOSURE_COLUMNS], features[:, 0], features[:, 1:])

    def _collect(self, rows_of: _RowsOf, images: list[ImageRecord], row_width: int, dtype: type, label: str) -> Tensor:
        store = allocate((sum(image.tiles for image in images), row_width), dtype, self._memory_gb)
        work = list(chunks(images))
        filled = 0
        for chunk_rows in self._progress(in_threads(rows_of, work), label, len(work)):
            for rows in chunk_rows:
                store[filled : filled + len(rows), : rows.shape[1]] = rows
                filled += len(rows)
        self._dataset.drop_unreadable(self._failures)
        return store[:filled]
