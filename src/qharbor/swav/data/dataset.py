"""A data set of images: each distinct file once, with its label, its tiles and its side of the split.

The split and the order follow from the files' contents alone, so neither labels nor names reach the training.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median_low

import numpy as np

from qharbor.errors import InputError
from qharbor.files import fingerprint
from qharbor.swav.data.decoding import Header, read_pixels
from qharbor.swav.data.index import Identity, ImageIndex
from qharbor.swav.data.levels import Levels, fit_levels
from qharbor.swav.data.listing import ListedFile, list_images
from qharbor.swav.data.sources import ImageSource, Unreadable
from qharbor.swav.data.tiling import DEFAULT_TILE, SMALLEST_TILE, tile_count

MIN_TILES, MAX_TILES = 4, 2_000_000
_IMAGES_FOR_LEVELS = 64


@dataclass
class ImageRecord:
    source: ImageSource
    name: str
    held_out: bool
    label: str | None
    digest: str
    header: Header
    tiles: int = 1

    def read(self) -> bytes:
        return self.source.read(self.name)


@dataclass
class Dataset:
    images: list[ImageRecord] = field(default_factory=list)
    """The training images and then the held-out ones, each in the order of their digests."""
    sound: set[str] = field(default_factory=set)
    """The classes of good parts."""
    tile: int = DEFAULT_TILE
    levels: Levels = field(default_factory=Levels)
    given_test: bool = False
    """Whether the user chose the held-out images."""
    duplicates: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why, by name."""
    notes: list[str] = field(default_factory=list)

    @property
    def training_images(self) -> list[ImageRecord]:
        return [image for image in self.images if not image.held_out]

    @property
    def train_tiles(self) -> int:
        return sum(image.tiles for image in self.training_images)

    @property
    def tile_counts(self) -> list[int]:
        return [image.tiles for image in self.images]

    def is_defective(self, image: ImageRecord) -> bool:
        return image.label is not None and image.label not in self.sound

    def fingerprint(self) -> str:
        """Levels count where they are used, so that no run goes on with its pixels on another scale."""
        levels = [self.levels] if self.levels != Levels() else []
        return fingerprint([(image.digest, image.held_out) for image in self.images], *levels)

    def drop_unreadable(self, failures: Sequence[tuple[ImageRecord, str]]) -> None:
        """For images whose header was sound, and whose pixels were not."""
        self.unreadable |= {image.name: why for image, why in failures}
        digests = {image.digest for image, _ in failures}
        self.images = [image for image in self.images if image.digest not in digests]
        self.check_size()

    def check_size(self) -> None:
        if self.train_tiles < MIN_TILES:
            causes = "".join(f" {name} is {why}." for name, why in list(self.unreadable.items())[:3])
            raise InputError(
                f"Training needs at least {MIN_TILES} different readable images, and has {self.train_tiles}.{causes}"
            )
        if (tiles := sum(self.tile_counts)) > MAX_TILES:
            raise InputError(f"The images make {tiles:,} tiles, above the limit of {MAX_TILES:,}. Raise `tile`.")


def read_dataset(
    data: Path,
    *,
    test: Path | None,
    label_file: Path | None,
    sound: str | None,
    defect: str | None,
    holdout: float,
    tile: int | None,
    tile_above: int,
    thin_defects: float | None,
    seed: int,
) -> Dataset:
    """List, label and split the images. This reads their headers, and decodes only a few deep ones."""
    listing = list_images(data, test=test, label_file=label_file, sound=sound, defect=defect)
    given_test = any(file.held_out for file in listing.files)
    dataset = Dataset(sound=listing.sound, given_test=given_test, notes=listing.notes)
    _add_distinct_images(dataset, listing.files)

    dataset.tile = tile or _usual_tile(dataset.training_images, tile_above)
    for image in dataset.images:
        image.tiles = tile_count(image.header.sizes, dataset.tile, tile_above)
    dataset.levels = fit_levels(_deep_sample(dataset.training_images))
    if not given_test:
        for image in _shuffled(dataset.images, seed)[: int(holdout * len(dataset.images))]:
            image.held_out = True
    dataset.images.sort(key=lambda image: (image.held_out, image.digest))
    if thin_defects is not None:
        _thin_defects(dataset, thin_defects, seed)
    dataset.check_size()
    return dataset


def _add_distinct_images(dataset: Dataset, files: list[ListedFile]) -> None:
    """One of each set of identical files: a training file where there is one, so that none is also tested."""
    indexes = {source: ImageIndex(source) for source in {file.source for file in files}}
    copies_of: dict[Identity, list[ListedFile]] = defaultdict(list)
    for file in files:
        try:
            identity = indexes[file.source].identify(file.name)
        except Unreadable as why:
            dataset.unreadable[file.name] = str(why)
        else:
            copies_of[identity].append(file)
    for index in indexes.values():
        index.save()

    disputed = []
    for identity, copies in copies_of.items():
        kept = min(copies, key=lambda file: (file.held_out, file.label is None))
        labels_differ = len({file.label for file in copies} - {None}) > 1
        if labels_differ:
            disputed.append(kept.name)
        label = None if labels_differ else kept.label
        dataset.images.append(ImageRecord(kept.source, kept.name, kept.held_out, label, *identity))
        dataset.duplicates += len(copies) - 1
    if disputed:
        dataset.notes.append(
            f"{len(disputed)} images count as unlabelled, since copies differ in label: {', '.join(disputed[:5])}."
        )


def _deep_sample(images: list[ImageRecord]) -> Iterator[np.ndarray]:
    deep = sorted((image for image in images if image.header.is_deep), key=lambda image: image.digest)
    for image in deep[:_IMAGES_FOR_LEVELS]:
        with suppress(Unreadable):  # It is reported when all the images are decoded.
            yield from (pixels for pixels in read_pixels(image.read()) if pixels.dtype != np.uint8)


def _usual_tile(training: list[ImageRecord], tile_above: int) -> int:
    """Large images are cut to the scale of the others, if those are the most."""
    usual_side = median_low([max(image.header.sizes[0]) for image in training] or [DEFAULT_TILE])
    return max(usual_side, SMALLEST_TILE) if usual_side <= tile_above else DEFAULT_TILE


def _thin_defects(dataset: Dataset, share: float, seed: int) -> None:
    """Drop training images of whichever kind is in surplus, until defects are `share` of them."""
    training = _shuffled(dataset.training_images, seed)
    defects = [image for image in training if dataset.is_defective(image)]
    others = [image for image in training if not dataset.is_defective(image)]
    if not defects:
        raise InputError("Thinning out the defects needs their labels. Name their class with `defect`.")
    most_defects = round(len(others) * share / (1 - share))
    surplus = defects[most_defects:] or others[round(len(defects) * (1 - share) / share) :]
    dropped = {image.digest for image in surplus}
    dataset.images = [image for image in dataset.images if image.digest not in dropped]


def _shuffled(images: list[ImageRecord], seed: int) -> list[ImageRecord]:
    return sorted(images, key=lambda image: fingerprint(seed, image.digest))
