"""Telling the masks that come with a data set from its images."""

import re
from collections import defaultdict
from contextlib import suppress

import numpy as np

from qharbor.swav.data.decoding import read_pixels
from qharbor.swav.data.sources import ImageSource, Unreadable

_MASK_WORD = re.compile(
    r"(?<![a-z])(masks?|gt|ground[ _-]?truths?|labels?|annotations?|seg|segmentation[a-z]*)(?![a-z])", re.IGNORECASE
)
_SAMPLED_FILES = 9
_FLAT_SHARE = 0.9
_FEW_VALUES = 32


def find_masks(source: ImageSource) -> set[str]:
    """The files that are named as masks are, if they look like masks and the other files do not."""
    stems_of_jpegs = {name.rpartition(".")[0] for name in source.names if name.lower().endswith((".jpg", ".jpeg"))}
    groups: dict[str | None, list[str]] = defaultdict(list)
    for name in source.names:
        folder, _, file = name.rpartition("/")
        if words := _MASK_WORD.findall(file):
            groups[f"files: {words[-1].lower()}"].append(name)
        elif name.lower().endswith(".png") and name[:-4] in stems_of_jpegs:
            groups["beside a photograph"].append(name)
        else:
            groups[f"folders: {_MASK_WORD.findall(folder)}" if _MASK_WORD.search(folder) else None].append(name)
    others = groups.pop(None, [])
    found = [names for names in groups.values() if _look_like_masks(source, names)]
    masks = {name for names in found for name in names}
    is_plain = bool(masks) and len(masks) < len(source.names) and not _look_like_masks(source, others)
    return masks if is_plain else set()


def _look_like_masks(source: ImageSource, names: list[str]) -> bool:
    sample = names[:: max(1, len(names) // _SAMPLED_FILES)]
    return 2 * sum(_is_flat(source, name) for name in sample) > len(sample)


def _is_flat(source: ImageSource, name: str) -> bool:
    """Whether it has few values; or, as a mask with soft edges, is black with three values in nearly all of it."""
    with suppress(Unreadable):
        values, counts = np.unique(read_pixels(source.read(name))[0][::2, ::2], return_counts=True)
        is_flat = np.sort(counts)[-3:].sum() >= _FLAT_SHARE * counts.sum()
        return bool(is_flat and (len(values) <= _FEW_VALUES or values[counts.argmax()] == 0))
    return False
