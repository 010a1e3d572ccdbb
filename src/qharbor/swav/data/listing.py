"""The image files that a user gave, with their labels and their sides of any split that the folders make."""

from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from qharbor.errors import InputError
from qharbor.swav.data.labels import (
    NO_LABEL_WORDS,
    fold,
    folder_labels,
    read_label_file,
    sound_classes,
    spell_alike,
    with_parents,
)
from qharbor.swav.data.masks import find_masks
from qharbor.swav.data.sources import ImageSource

MAX_IMAGES = 500_000
TRAIN_FOLDERS = frozenset({"train", "training"})
TEST_FOLDERS = frozenset({"test", "testing", "val", "valid", "validation"})


@dataclass
class ListedFile:
    source: ImageSource
    name: str
    folders: list[str]
    """Those above it, without its `train` or `test` folder."""
    held_out: bool
    label: str | None = None


@dataclass
class Listing:
    files: list[ListedFile] = field(default_factory=list)
    sound: set[str] = field(default_factory=set)
    """The classes of good parts."""
    notes: list[str] = field(default_factory=list)


def list_images(
    data: Path, *, test: Path | None, label_file: Path | None, sound: str | None, defect: str | None
) -> Listing:
    listing = Listing()
    files = _list_files(data, listing.notes, held_out=False)
    folder_names = {fold(folder) for folder in {folder for file in files for folder in file.folders}}
    if {"valid", "invalid"} <= folder_names:
        sound = sound or (None if defect or label_file else "valid")
    elif "valid" in folder_names and not label_file and "valid" not in fold(f"{sound},{defect}").split(","):
        raise InputError(
            f"The folder valid in {data} may be a class or a test set. Name it in `sound`, or call it test."
        )
    named_class = sound or defect
    top_folders = sorted({file.folders[0] for file in files if file.folders})
    labels = folder_labels([file.folders for file in files], named_class)
    if label_file:
        listed = read_label_file(label_file, [file.name for file in files])
        # Beside a label file, folders label the test images only.
        labels = [
            listed.get(file.name, own if file.held_out else None) for file, own in zip(files, labels, strict=True)
        ]
    if test:
        test_files = _list_files(test, listing.notes, held_out=True)
        known_classes = ",".join(set(filter(None, [named_class, *labels])))
        labels += folder_labels([file.folders for file in test_files], known_classes)
        files += test_files
    for file, label in zip(files, spell_alike(labels), strict=True):
        file.label = label
    listing.files = files

    classes = {file.label for file in files if file.label}
    shown_folders = ", ".join(top_folders[:10])
    if named_class and not classes:
        advice = (
            f"The folders are {shown_folders}."
            if top_folders
            else "Sort images into class folders, or give `label_file`."
        )
        raise InputError(f"No folder of images in {data} is called {named_class!r}. {advice}")
    listing.sound = sound_classes(classes, defect=defect, sound=sound)
    if classes:
        sound_names = ", ".join(sorted(listing.sound)) or "none"
        defect_names = ", ".join(sorted(classes - listing.sound)) or "none"
        listing.notes.append(f"Sound classes: {sound_names}. Defect classes: {defect_names}.")
    elif len(top_folders) > 1:
        listing.notes.append(
            f"The folders ({shown_folders}) are not taken as labels. If they are, give `defect` or `sound`."
        )
    return listing


def _list_files(path: Path, notes: list[str], *, held_out: bool) -> list[ListedFile]:
    """A `train` or `test` folder may be at any depth, but one that holds every file makes no split."""
    source = ImageSource(path, limit=MAX_IMAGES)
    if masks := find_masks(source):
        notes.append(f"{len(masks):,} masks, such as {min(masks)}, are left out.")
    folders_of = {name: name.split("/")[:-1] for name in source.names if name not in masks}
    split_folders = _split_folders({tuple(folders) for folders in folders_of.values()})
    levels = zip(*folders_of.values(), strict=False)
    shared_depth = sum(1 for _ in takewhile(lambda level: len(set(level)) == 1, levels))

    split_folder_of: dict[str, str] = {}
    for name, folders in folders_of.items():
        depths = range(shared_depth, len(folders))
        depth = next((depth for depth in depths if tuple(folders[: depth + 1]) in split_folders), None)
        if depth is not None:
            split_folder_of[name] = fold(folders.pop(depth))
    in_test = {name for name, folder in split_folder_of.items() if folder in TEST_FOLDERS}

    names = list(folders_of)
    if len(in_test) < len(split_folder_of):  # What lies beside train and test is often masks or figures.
        names = [name for name in names if name in split_folder_of or NO_LABEL_WORDS & set(map(fold, folders_of[name]))]
        if left_out := len(folders_of) - len(names):
            notes.append(f"{left_out:,} images outside train, test and unlabelled are left out.")
    has_training = len(in_test) < len(names)
    return [
        ListedFile(source, name, folders_of[name], held_out or (has_training and name in in_test)) for name in names
    ]


def _split_folders(image_folders: set[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """The paths of the `train` and `test` folders. `valid` is one beside `train`, or if it holds class folders."""
    paths = with_parents(image_folders)

    def is_split(path: tuple[str, ...]) -> bool:
        if fold(path[-1]) != "valid":
            return fold(path[-1]) in TRAIN_FOLDERS | TEST_FOLDERS
        siblings = {fold(other[-1]) for other in paths if other[:-1] == path[:-1]}
        return bool(siblings & TRAIN_FOLDERS) or ("invalid" not in siblings and path not in image_folders)

    return set(filter(is_split, paths))
