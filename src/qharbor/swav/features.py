"""Decoding each image once, and keeping what training needs of it: its features, or its pixels."""

import math
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from qharbor.files import fingerprint
from qharbor.runs.console import track
from qharbor.swav.cache import FeatureCache
from qharbor.swav.dataset import Dataset, Photo
from qharbor.swav.model import Inspector, exposure, mixed_precision
from qharbor.swav.settings import SwAV
from qharbor.swav.sources import Unreadable
from qharbor.swav.views import Crops
from qharbor.swav.workers import CHUNK, encode, in_threads

# Part of the cache's keys. Raise it when decoding, tiles, views or pooling change.
RECIPE = 1


@dataclass
class Described:
    """One row for each tile, image after image."""

    exposures: Tensor
    features: Tensor
    views: Tensor
    """The features of each tile's views, of shape (tiles, views, width). Held-out tiles need none."""


def allocate(shape: tuple[int, ...], dtype: type, memory_gb: float) -> Tensor:
    """Zeros, in a temporary file if they pass the bound."""
    if math.prod(shape) * np.dtype(dtype).itemsize <= memory_gb * 2**30:
        return torch.from_numpy(np.zeros(shape, dtype))
    with tempfile.TemporaryFile() as file:
        return torch.from_numpy(np.memmap(file, dtype, "w+", shape=shape))


def chunks(photos: Sequence[Photo]) -> Iterator[list[Photo]]:
    """Runs of images with at least a chunk of tiles between them."""
    chunk: list[Photo] = []
    for photo in photos:
        chunk.append(photo)
        if sum(photo.tiles for photo in chunk) >= CHUNK:
            yield chunk
            chunk = []
    if chunk:
        yield chunk


class Scanner:
    """Passes over a data set's images. One that turns out to be unreadable leaves the data set."""

    def __init__(self, dataset: Dataset, model: Inspector, settings: SwAV) -> None:
        self.dataset, self.model, self.settings = dataset, model, settings
        self.width = sum(model.encoder.widths)
        self._failed: set[str] = set()

    def frozen(self, crops: Crops, part: slice = slice(None)) -> Described:
        """Features from the files, or from the cache. Several processes can fill the cache with a `part` each."""
        cache, card = FeatureCache(self.settings.cache_gb), self.model.card
        recipe = fingerprint(RECIPE, self.settings.weights, card.encoder, card.image_size, card.white, crops)

        def key(photo: Photo) -> str:
            return fingerprint(recipe, photo.digest, photo.tiles > 1 and card.tile)

        def rows_of(photos: list[Photo]) -> list[Tensor]:
            kept = cache.get([key(photo) for photo in photos])
            # An image that was held out of an earlier run has no views yet.
            tile_bytes = 4 * self.width * (1 if photos[0].held_out else 1 + crops.count)
            missing = [photo for photo in photos if len(kept.get(key(photo), b"")) < photo.tiles * tile_bytes]
            new = self._describe(self._decode(missing), crops)
            fresh = {key(photo): rows.numpy().tobytes() for photo, rows in new}
            cache.put(fresh)
            kept |= fresh
            return [
                torch.frombuffer(bytearray(kept[key(photo)]), dtype=torch.float32).view(photo.tiles, -1)
                for photo in photos
                if key(photo) in kept
            ]

        return self._collect_features(rows_of, crops, self.dataset.photos[part])

    def pixels(self) -> Tensor:
        """Every tile as uint8, of shape (tiles, 3, size, size)."""
        size = self.model.card.image_size

        def rows_of(photos: list[Photo]) -> list[Tensor]:
            return [tiles.round().flatten(1) for _, tiles in self._decode(photos)]

        rows = self._collect(rows_of, self.dataset.photos, 3 * size * size, np.uint8, "Reading images")
        return rows.view(-1, 3, size, size)

    def from_pixels(self, pixels: Tensor, crops: Crops | None) -> Described:
        """Features from the encoder as it now is."""
        photos = self.dataset.photos
        own = dict(zip((photo.digest for photo in photos), pixels.split([p.tiles for p in photos]), strict=True))

        def rows_of(photos: list[Photo]) -> list[Tensor]:
            return [rows for _, rows in self._describe([(p, own[p.digest].float()) for p in photos], crops)]

        return self._collect_features(rows_of, crops, photos)

    def _decode(self, photos: list[Photo]) -> list[tuple[Photo, Tensor]]:
        decoded = []
        for photo in photos:
            try:
                decoded.append((photo, self.model.decode_tiles(photo.read())))
            except Unreadable as why:
                self.dataset.unreadable[photo.name] = str(why)
                self._failed.add(photo.digest)
        return decoded

    def _describe(self, decoded: list[tuple[Photo, Tensor]], crops: Crops | None) -> list[tuple[Photo, Tensor]]:
        """Rows of exposure, features and views' features. The views follow from the image, not the seed."""
        if not decoded:
            return []
        photos, tiles = [photo for photo, _ in decoded], torch.cat([tiles for _, tiles in decoded])
        columns = [exposure(tiles), encode(self.model.encoder, tiles)]
        if crops and not photos[0].held_out:
            draws = torch.cat([crops.draw(p.tiles, np.random.default_rng(int(p.digest, 16))) for p in photos])
            parts = []
            for some, own in zip(tiles.split(CHUNK), draws.split(CHUNK), strict=True):
                kinds = crops.make(some, own)
                with mixed_precision():
                    parts.append([encode(self.model.encoder, views).view(len(some), -1) for views in kinds])
            columns += [torch.cat(kind) for kind in zip(*parts, strict=True)]
        return list(zip(photos, torch.cat(columns, dim=1).split([photo.tiles for photo in photos]), strict=True))

    def _collect_features(
        self, rows_of: Callable[[list[Photo]], list[Tensor]], crops: Crops | None, photos: list[Photo]
    ) -> Described:
        views = crops.count if crops else 0
        rows = self._collect(rows_of, photos, 2 + (1 + views) * self.width, np.float32, "Encoding images")
        features = rows[:, 2:].unflatten(1, (1 + views, self.width))
        return Described(rows[:, :2], features[:, 0], features[:, 1:])

    def _collect(
        self, rows_of: Callable[[list[Photo]], list[Tensor]], photos: list[Photo], width: int, dtype: type, label: str
    ) -> Tensor:
        store = allocate((sum(photo.tiles for photo in photos), width), dtype, self.settings.memory_gb)
        work = [chunk for side in (False, True) for chunk in chunks([p for p in photos if p.held_out == side])]
        filled = 0
        for found in track(in_threads(rows_of, work), label, len(work)):
            for rows in found:
                store[filled : filled + len(rows), : rows.shape[1]] = rows
                filled += len(rows)
        self.dataset.photos = [photo for photo in self.dataset.photos if photo.digest not in self._failed]
        self.dataset.check_size()
        return store[:filled]
