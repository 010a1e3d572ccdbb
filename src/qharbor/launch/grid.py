"""A grid of settings times seeds, as named runs."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from qharbor.errors import InputError
from qharbor.files import fingerprint
from qharbor.runtime.settings import JobSettings

MAX_RUNS = 2_000


def parse_grid(axes: Sequence[str]) -> dict[str, list[str]]:
    """`["layers=1,2", "solver=qaoa,random"]` as a mapping."""
    grid: dict[str, list[str]] = {}
    for axis in axes:
        field, _, text = axis.partition("=")
        name = field.strip().replace("-", "_")
        values = [value.strip() for value in text.split(",")]
        if not all(values):
            raise InputError(f"{axis!r} is no axis of a grid: it is not of the form FIELD=A,B.")
        grid.setdefault(name, []).extend(values)
    return grid


def grid_plan(
    settings_class: type[JobSettings], base: Mapping[str, Any], grid: Mapping[str, Sequence[Any]], seeds: int
) -> dict[str, JobSettings]:
    """Each point of the grid with each seed, by the name of its folder."""
    if "seed" in grid and seeds != 1:
        raise InputError("Give seeds in the grid or with `seeds`, not both.")
    count = seeds * math.prod(map(len, grid.values()))
    if not 1 <= count <= MAX_RUNS:
        raise InputError(f"A sweep holds 1 to {MAX_RUNS:,} runs, and this one has {count:,}.")
    plan = {}
    for values in itertools.product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        first = settings_class(**{**base, **point})
        words = [f"{name}-{_word(value)}" for name, value in point.items() if name != "seed"]
        for seed in range(first.seed, first.seed + seeds):
            plan["_".join([*words, f"seed-{seed}"])] = first.changed(seed=seed)
    return plan


def _word(value: Any) -> str:
    """A value as part of a folder's name, with a digest wherever characters are lost."""
    text = str(value)
    word = re.sub(r"[^a-z0-9.+-]+", "-", text.lower())[-24:].strip(".")
    return word if word == text else f"{word}-{fingerprint(text)[:6]}"
