"""Telling the masks that come with a data set from its images."""

import re
from collections import defaultdict
from contextlib import suppress

import numpy as np

from qharbor.swav.data.decoding import read_pixels
from qharbor.swav.data.sources import ImageSource, Unreadable

_WORDS = r"masks?|gt|ground[ _-]?truths?|labels?|annotations?|seg|segmentations?"
_MASK_NAME = re.compile(rf"(?:^|/)({_WORDS})/|(?:^|[/ _.-])({_WORDS})(?:[ _.-]?\d+)?\.\w+$", re.IGNORECASE)
_SAMPLED_FILES = 9
_FLAT_SHARE = 0.9


def find_masks(source: ImageSource) -> set[str]:
    """The files that are named as masks are, if they also look like masks. Photographs of labels are named so too."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in source.names:
        if match := _MASK_NAME.search(name):
            groups[name[: match.end()] if match[1] else match[2].lower()].append(name)
    masks = set()
    for names in groups.values():
        sample = names[:: max(1, len(names) // _SAMPLED_FILES)]
        if 2 * sum(_is_flat(source, name) for name in sample) > len(sample):
            masks.update(names)
    return masks if len(masks) < len(source.names) else set()


def _is_flat(source: ImageSource, name: str) -> bool:
    """Whether three values fill nearly all of it."""
    with suppress(Unreadable):
        _, counts = np.unique(read_pixels(source.read(name))[0][::2, ::2], return_counts=True)
        return bool(np.sort(counts)[-3:].sum() >= _FLAT_SHARE * counts.sum())
    return False
