"""A run's images: each distinct file once, with its label, its tiles and its side of the split.

The split and the order follow from the files' contents alone, so neither labels nor names reach the training.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from statistics import median_low

from qharbor.errors import InputError
from qharbor.files import fingerprint
from qharbor.swav.labels import NO_LABEL_WORDS, fold, folder_labels, read_label_file, sound_classes, spell_alike
from qharbor.swav.pixels import WHITE, grid, read_size, white_level
from qharbor.swav.settings import SwAV
from qharbor.swav.sources import Source, Unreadable

MIN_TILES, MAX_TILES, MAX_IMAGES = 4, 2_000_000, 500_000
DEFAULT_TILE = 224
TRAIN_FOLDERS = frozenset({"train", "training"})
TEST_FOLDERS = frozenset({"test", "testing", "val", "valid", "validation"})


@dataclass
class Photo:
    source: Source
    name: str
    held_out: bool
    label: str | None = None
    digest: str = ""
    size: tuple[int, int] = (0, 0)
    tiles: int = 1

    def read(self) -> bytes:
        return self.source.read(self.name)


@dataclass
class Dataset:
    photos: list[Photo] = field(default_factory=list)
    """The training images and then the held-out ones, each in the order of their digests."""
    sound: set[str] = field(default_factory=set)
    tile: int = DEFAULT_TILE
    white: int = WHITE
    given_test: bool = False
    """Whether the user chose the held-out images."""
    duplicates: int = 0
    unreadable: dict[str, str] = field(default_factory=dict)
    """Why, by name."""
    notes: list[str] = field(default_factory=list)

    @property
    def train_tiles(self) -> int:
        return sum(photo.tiles for photo in self.photos if not photo.held_out)

    def fingerprint(self) -> str:
        return fingerprint([(photo.digest, photo.held_out) for photo in self.photos])

    def check_size(self) -> None:
        if self.train_tiles < MIN_TILES:
            causes = "".join(f" {name} is {why}." for name, why in list(self.unreadable.items())[:3])
            raise InputError(
                f"Training needs at least {MIN_TILES} different readable images, and has {self.train_tiles}.{causes}"
            )
        if (tiles := sum(photo.tiles for photo in self.photos)) > MAX_TILES:
            raise InputError(f"The images make {tiles:,} tiles, above the limit of {MAX_TILES:,}. Raise --tile.")


def read_dataset(settings: SwAV) -> Dataset:
    """Lists, labels and splits the images. Hashes every file, and decodes only a few deep ones."""
    dataset = Dataset()
    files = _labelled_files(settings, dataset)
    dataset.given_test = any(file.held_out for file in files)
    photos = _distinct(files, dataset)

    # Large frames are cut to the scale of the other images, if those are the most.
    usual = median_low([max(photo.size) for photo in photos if not photo.held_out] or [DEFAULT_TILE])
    dataset.tile = settings.tile or (max(usual, 32) if usual <= settings.tile_above else DEFAULT_TILE)
    for photo in photos:
        rows, columns = grid(*photo.size, dataset.tile, settings.tile_above)
        photo.tiles = rows * columns
    if not dataset.given_test:
        for photo in _shuffled(photos, settings.seed)[: int(settings.holdout * len(photos))]:
            photo.held_out = True
    dataset.photos = sorted(photos, key=lambda photo: (photo.held_out, photo.digest))
    if settings.thin_defects is not None:
        _thin_defects(dataset, settings.thin_defects, settings.seed)
    dataset.check_size()
    dataset.white = white_level(photo.read() for photo in dataset.photos[:64] if not photo.held_out)
    return dataset


def _thin_defects(dataset: Dataset, share: float, seed: int) -> None:
    train = _shuffled([photo for photo in dataset.photos if not photo.held_out], seed)
    defects = [photo for photo in train if photo.label and photo.label not in dataset.sound]
    if not defects:
        raise InputError("Thinning out the defects needs their labels. Name their class with --defect.")
    others = [photo for photo in train if not photo.label or photo.label in dataset.sound]
    surplus = defects[round(len(others) * share / (1 - share)) :] or others[round(len(defects) * (1 - share) / share) :]
    dropped = {photo.digest for photo in surplus}
    dataset.photos = [photo for photo in dataset.photos if photo.digest not in dropped]


def _shuffled(photos: list[Photo], seed: int) -> list[Photo]:
    return sorted(photos, key=lambda photo: fingerprint(seed, photo.digest))


def _labelled_files(settings: SwAV, dataset: Dataset) -> list[Photo]:
    named = settings.sound or settings.defect
    files, folders = _list(settings.data, dataset, held_out=False)
    labels = folder_labels(folders, named)
    if settings.label_file:
        listed = read_label_file(settings.label_file, [file.name for file in files])
        labels = [listed.get(f.name, label if f.held_out else None) for f, label in zip(files, labels, strict=True)]
    if settings.test:
        tests, test_folders = _list(settings.test, dataset, held_out=True)
        known = ",".join(set(filter(None, [named, *labels])))
        files, labels = files + tests, labels + folder_labels(test_folders, known)
    for file, label in zip(files, spell_alike(labels), strict=True):
        file.label = label

    classes = {file.label for file in files if file.label}
    tops = ", ".join(sorted({parts[0] for parts in folders if parts})[:10])
    if named and not classes:
        found = f"The folders are {tops}." if tops else "Sort images into class folders, or give --label-file."
        raise InputError(f"No folder of images in {settings.data} is called {named!r}. {found}")
    dataset.sound = sound_classes(classes, defect=settings.defect, sound=settings.sound)
    if classes:
        sides = [", ".join(sorted(side)) or "none" for side in (dataset.sound, classes - dataset.sound)]
        dataset.notes.append(f"Sound classes: {sides[0]}. Defect classes: {sides[1]}.")
    elif "," in tops:
        dataset.notes.append(f"The folders ({tops}) are not taken as labels. If they are, give --defect or --sound.")
    return files


def _list(path: Path, dataset: Dataset, *, held_out: bool) -> tuple[list[Photo], list[list[str]]]:
    """The files, and the folders above each one without its `train` or `test` folder, which may be at any depth."""
    source = Source(path, limit=MAX_IMAGES)
    above = {name: name.split("/")[:-1] for name in source.names}
    shared = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, zip(*above.values(), strict=False)))
    sides: dict[str, str] = {}
    for name, parts in above.items():
        if side := next((part for part in parts[shared:] if fold(part) in TRAIN_FOLDERS | TEST_FOLDERS), None):
            sides[name] = fold(parts.pop(parts.index(side, shared)))
    tested = {name for name, side in sides.items() if side in TEST_FOLDERS}
    if len(tested) < len(sides):  # What lies beside train and test is often masks or figures.
        used = [name for name in above if name in sides or NO_LABEL_WORDS & set(map(fold, above[name]))]
        if len(used) < len(above):
            dataset.notes.append(f"{len(above) - len(used):,} images outside train, test and unlabelled are left out.")
        above = {name: above[name] for name in used}
    files = [Photo(source, name, held_out or (name in tested and len(tested) < len(above))) for name in above]
    return files, list(above.values())


def _distinct(files: list[Photo], dataset: Dataset) -> list[Photo]:
    """One of each set of identical files: a training file where there is one, so that none is also tested."""
    copies: dict[str, list[Photo]] = defaultdict(list)
    for file in files:
        try:
            data = file.read()
            file.size, file.digest = read_size(data), fingerprint(data)
            copies[file.digest].append(file)
        except Unreadable as why:
            dataset.unreadable[file.name] = str(why)
    photos, disputed = [], []
    for same in copies.values():
        photo = min(same, key=lambda file: (file.held_out, file.label is None))
        if len({file.label for file in same} - {None}) > 1:
            photo.label = None
            disputed.append(photo.name)
        dataset.duplicates += len(same) - 1
        photos.append(photo)
    if disputed:
        dataset.notes.append(
            f"{len(disputed)} images count as unlabelled, since copies differ in label: {', '.join(disputed[:5])}."
        )
    return photos
