"""Writing files so that a kill never leaves half of one, and telling whether data has changed."""

import hashlib
import json
import math
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from qharbor.errors import InputError

PARTIAL = ".partial-"

Value = TypeVar("Value")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a temporary path with the same suffix, which replaces `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield partial
        with partial.open("r+b") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def expanded(path: os.PathLike[str] | str) -> Path:
    """With `~` as the home folder. Unlike `Path.expanduser`, this leaves a name such as `~$graph.csv` alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON: arrays become lists, paths text, and NaN or infinity None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, Path) else value


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(plain(value), indent=1) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def read_own_json(path: Path) -> Any:
    """A file that qharbor wrote."""
    try:
        return read_json(path)
    except (FileNotFoundError, ValueError):
        raise InputError(f"{path} is missing or damaged.") from None


def visible_files(path: Path) -> Iterator[tuple[Path, str]]:
    """A file, or the files under a folder, with their relative names. Hidden ones, such as `.env`, are left out."""
    if path.is_file():
        yield path, path.name
        return
    for entry in sorted(path.iterdir()):
        if entry.name.startswith(".") or (entry.is_symlink() and path.resolve().is_relative_to(entry.resolve())):
            continue
        if entry.is_dir():
            yield from ((file, f"{entry.name}/{name}") for file, name in visible_files(entry))
        elif entry.is_file():
            yield entry, entry.name


def size_of(paths: Iterable[Path]) -> int:
    """The bytes of the visible files."""
    return sum(file.stat().st_size for path in paths for file, _ in visible_files(path))


def cache_dir() -> Path:
    """Where results that can be computed again are kept: `QHARBOR_CACHE`, or the user's cache folder."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("QHARBOR_CACHE") or user_cache_path("qharbor"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str, write: Callable[[Path], object], read: Callable[[Path], Value]) -> Value:
    """Read a file of the cache, after writing it if it is missing or damaged."""
    path = cache_dir() / name
    with suppress(Exception):  # Readers raise many kinds on a damaged file.
        return read(path)
    with atomic(path) as partial:
        write(partial)
    return read(path)


def fingerprint(*parts: Any) -> str:
    """A short digest of text, bytes, NumPy arrays and the contents of files (given as `Path`)."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            with part.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            data = part.tobytes() if hasattr(part, "tobytes") else part
            digest.update(hashlib.sha256(data if isinstance(data, bytes) else ascii(data).encode()).digest())
    return digest.hexdigest()[:16]


def fingerprint_files(paths: Iterable[Path]) -> str:
    """Of the names and the contents of the visible files."""
    return fingerprint(*(part for path in paths for file, name in visible_files(path) for part in (name, file)))
