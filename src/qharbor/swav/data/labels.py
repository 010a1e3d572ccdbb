"""Labels from folder names or a `path,label` file, and which classes are defects."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from qharbor.errors import InputError
from qharbor.swav.data.sources import SUFFIXES
from qharbor.tables import Row, Sheet, folded, read_sheet, simplify

SOUND_WORDS = frozenset({"sound", "ok", "okay", "good", "normal", "pass", "intact", "nodefect", "uncracked"})
NO_LABEL_WORDS = frozenset({"unlabelled", "unlabeled", "unknown", "unsorted"})
MAX_CLASSES = 100
MAX_LABEL_BYTES = 64 * 2**20
COLUMNS = {
    "path": ["path", "file path", "image path", "file", "file name", "image", "image name", "photo", "name"],
    "label": ["label", "class", "class name", "category", "defect", "type"],
}


def fold(text: str) -> str:
    """The form in which names are compared: macOS and Windows differ in accents and letter case."""
    return folded(text).strip().rstrip(".")


def _wanted(named: str) -> set[str]:
    return {fold(named), *map(fold, named.split(","))}


def _means_sound(name: str) -> bool:
    return simplify(fold(name)) in SOUND_WORDS


def with_parents(folders: Iterable[tuple[str, ...]]) -> set[tuple[str, ...]]:
    """The paths of these folders, and of every folder above them."""
    return {parts[: depth + 1] for parts in folders for depth in range(len(parts))}


def folder_labels(folders: Sequence[Sequence[str]], named: str | None) -> list[str | None]:
    """Each image's class, from the folders above it.

    The classes are the folders beside one that has the `named` class's name, or else a name that means sound. A folder
    that holds class folders of its own, such as a month's, is no class.
    """
    wanted = _wanted(named) if named else set()
    image_folders = set(map(tuple, folders))
    paths = with_parents(image_folders)
    marked = {path for path in paths if (fold(path[-1]) in wanted if named else _means_sound(path[-1]))}
    if not marked:
        return [None] * len(folders)
    parents = {path[:-1] for path in marked}
    class_names = {fold(path[-1]) for path in paths if path[:-1] in parents}
    class_depth = min(map(len, marked))
    top_names = {fold(path[-1]) for path in paths - marked if len(path) == class_depth}
    inside: dict[tuple[str, ...], set[tuple[str, ...]]] = defaultdict(set)
    for path in (path for path in paths if fold(path[-1]) in class_names):
        for depth in range(1, len(path)):
            if fold(path[depth - 1]) != fold(path[-1]):
                inside[path[:depth]].add(path)

    def holds_classes(folder: tuple[str, ...]) -> bool:
        """One with images of its own, or with a sound name, is a class unless the signs are plain."""
        has_marked = bool(inside[folder] & marked)
        if folder in image_folders:
            return has_marked and any(fold(path[-1]) in top_names for path in inside[folder])
        return has_marked or folder not in marked

    holders = set(filter(holds_classes, inside))

    @cache
    def label(parts: tuple[str, ...]) -> str | None:
        for depth, part in enumerate(parts, 1):
            if parts[:depth] not in holders and (depth >= class_depth or fold(part) in class_names):
                return _as_label(part)
        return None

    return [label(tuple(parts)) for parts in folders]


def _as_label(text: str) -> str | None:
    return None if not text or simplify(text) in NO_LABEL_WORDS else text


def read_label_file(path: Path, names: Sequence[str]) -> dict[str, str]:
    """The label of each image that the file names. A path may be longer or shorter than ours, if it names just one."""
    sheet = read_sheet(path, max_bytes=MAX_LABEL_BYTES)
    columns, rows = sheet.find_header(COLUMNS, COLUMNS) or _without_header(sheet)
    finder = _Finder(names)
    labels: dict[str, str] = {}
    for row in rows:
        written = row.cell(columns["path"])
        label = _as_label(row.cell(columns["label"]))
        if label is None:
            continue
        found = finder.find(written)
        if len(finder.roots) > 1:
            first, second = sorted(finder.roots)
            raise sheet.error(row, f"the paths lead into both {first!r} and {second!r}. Keep the rows of `data` alone.")
        if not found:
            raise sheet.error(row, f"there is no image {written!r}. Give paths from `data`, such as {names[0]!r}.")
        if len(found) > 1:
            raise sheet.error(row, f"{written!r} could be {found[0]!r} or {found[1]!r}. Give its folder too.")
        if fold(labels.setdefault(found[0], label)) != fold(label):
            raise sheet.error(row, f"{written!r} is {label!r} here and {labels[found[0]]!r} above. Keep one.")
    if not labels:
        raise InputError(f"{path} labels no image. Fill in its `label` column.")
    return labels


def _without_header(sheet: Sheet) -> tuple[dict[str, int], list[Row]]:
    """Two columns, of which one holds image names, from the first such row on."""
    for index, row in enumerate(sheet.rows):
        filled = [column for column, cell in enumerate(row.cells) if cell]
        images = [column for column in filled if PurePosixPath(row.cells[column]).suffix.lower() in SUFFIXES]
        if len(filled) == 2 and len(images) == 1:
            return {"path": images[0], "label": sum(filled) - images[0]}, sheet.rows[index:]
        if len(filled) > 2 and images:
            break
    raise InputError(f"{sheet.path} needs two columns, headed `path` and `label`.")


class _Finder:
    """Finds images by the ends of their paths, with or without the extension."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = set(names)
        self.roots: set[str] = set()
        """What the paths so far had in front of our names. Cameras use the same names in every folder."""
        self.whole: dict[str, list[str]] = defaultdict(list)
        self.ends: dict[str, list[str]] = defaultdict(list)
        for name in sorted(self.names):
            self.whole[fold(name)].append(name)
            for end in self._ends(name):
                self.ends[end].append(name)
                self.ends[end.rpartition(".")[0]].append(name)

    @staticmethod
    def _ends(path: str) -> list[str]:
        parts = [part for part in fold(path).replace("\\", "/").split("/") if part not in ("", ".")]
        return ["/".join(parts[start:]) for start in range(len(parts))]

    def find(self, written: str) -> list[str]:
        if written in self.names:
            return [written]
        ends = self._ends(written) or [""]
        if found := self.whole.get(ends[0]) or self.ends.get(ends[0]):
            return found
        if end := next(filter(self.whole.get, ends), None):
            self.roots.add(ends[0].removesuffix(end).rstrip("/").rpartition("/")[2])
        return self.whole[end] if end else []


def spell_alike(labels: Sequence[str | None]) -> list[str | None]:
    """One spelling for each class: `Cracked` and `cracked` are the same, and the commoner wins."""
    counts = Counter(filter(None, labels))
    ranked = sorted(counts, key=lambda label: (counts[label], -len(label.encode(errors="replace")), label))
    spelling = {fold(label): label for label in ranked}
    if len(spelling) > MAX_CLASSES:
        raise InputError(f"The labels have {len(spelling):,} classes, above the limit of {MAX_CLASSES}. Merge some.")
    return [spelling[fold(label)] if label else None for label in labels]


def sound_classes(classes: Collection[str], *, defect: str | None, sound: str | None) -> set[str]:
    """The classes of good parts. Every other class is a defect."""
    choices = ", ".join(map(repr, sorted(classes)))
    if sound:
        return _named_classes("sound", sound, classes)
    rest = set(classes) - (_named_classes("defect", defect, classes) if defect else set())
    if defect and len(rest) <= 1:
        return rest
    by_name = set(filter(_means_sound, rest))
    if classes and not by_name:
        raise InputError(f"It is not clear which of the classes {choices} are sound. Name them with `sound`.")
    if defect and rest != by_name:
        raise InputError(
            f"`defect` leaves open whether {min(rest - by_name)!r} is a defect. Add it there, after a comma; or name "
            "the sound classes with `sound`; or call it unlabelled."
        )
    return by_name


def _named_classes(argument: str, named: str, classes: Collection[str]) -> set[str]:
    known = {fold(name): name for name in classes}
    names = [named] if fold(named) in known else named.split(",")
    if missing := [name for name in names if fold(name) not in known]:
        raise InputError(
            f"`{argument}={missing[0]!r}`: there is no such class. The classes are {', '.join(sorted(classes))}."
        )
    return {known[fold(name)] for name in names}
