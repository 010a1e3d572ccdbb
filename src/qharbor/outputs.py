"""What a file that the user asks for may replace: an earlier one of its own kind, and nothing else."""

from collections.abc import Callable, Iterable
from pathlib import Path

from qharbor.errors import InputError
from qharbor.results import MANIFEST, SWEEP

_RUNS_OWN = {"report.html", "checkpoints", "figures", "inputs", "tables"}
_START_BYTES = 2**14


def check_output(out: Path, kind: str, is_own_kind: Callable[[Path], bool], *, argument: str = "out") -> None:
    """Refuse `out` unless it is new, empty, or an earlier `kind` of file that belongs to no run."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give `{argument}` a file's name.")
    place = out.resolve()
    for part in (place, *place.parents):
        if part.name in _RUNS_OWN and any((part.parent / record).exists() for record in (MANIFEST, SWEEP)):
            raise InputError(f"{out} is a place for the files of {part.parent}. Choose another `{argument}`.")
    if out.exists() and not (out.is_file() and (out.stat().st_size == 0 or is_own_kind(out))):
        raise InputError(
            f"{out} exists, and is no {kind} that qharbor wrote. Choose another `{argument}`, or delete it."
        )


def refuse_replacing(out: Path, inputs: Iterable[Path | None]) -> None:
    if out.exists() and any(path and path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} would replace an input. Choose another `out`.")


def start_of(path: Path) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(_START_BYTES)
