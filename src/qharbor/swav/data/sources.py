"""Where images come from: a folder, a zip or one file. A zip is read in place and never unpacked."""

import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from qharbor.errors import InputError
from qharbor.results import is_run_folder

SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif", ".jp2"}
    | {".pbm", ".pgm", ".ppm", ".pnm"}
    # Photographs that Pillow cannot open, so that they are reported and not passed over.
    | {".heic", ".heif", ".dng"}
)
MAX_FILE_BYTES = 512 * 2**20
_UTF8_FLAG = 0x800


class Unreadable(Exception):
    """A file that is not a usable image. The message says why."""


class ImageSource:
    """The image files under a path, by their names relative to it, in order."""

    def __init__(self, path: Path, *, limit: int | None = None) -> None:
        self.path = path
        self._zip: zipfile.ZipFile | None = None
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._folder = path if path.is_dir() else path.parent
        self.names: list[str] = []
        for name in self._list():
            self.names.append(name)
            if limit and len(self.names) > limit:
                raise InputError(f"{path} holds more than the limit of {limit:,} images. Train on a part of them.")
        if not self.names:
            raise InputError(f"{path} holds no images. Give a folder or zip of JPEG, PNG, TIFF, BMP or WebP files.")
        self.names.sort()

    def _list(self) -> Iterator[str]:
        if not self.path.exists():
            raise InputError(f"{self.path} does not exist. Give a folder or a zip of images.")
        if self.path.is_dir():
            yield from _walk(self.path, "", frozenset())
        elif _is_image(self.path.name):
            yield self.path.name
        else:
            try:
                self._zip = zipfile.ZipFile(self.path)
            except (zipfile.BadZipFile, OSError, NotImplementedError, ValueError) as error:
                raise InputError(f"{self.path} is not a folder, an image or a whole zip file: {error}.") from None
            for member in self._zip.infolist():
                parts = [part for part in _name_as_typed(member).replace("\\", "/").split("/") if part not in ("", ".")]
                if parts and not member.is_dir() and _is_image(parts[-1]) and not any(map(_is_hidden, parts)):
                    self._members["/".join(parts)] = member
            yield from self._members

    def stat(self, name: str) -> os.stat_result:
        """Of the file that holds an image: its own, or the zip."""
        try:
            return (self.path if self._zip else self._folder / name).stat()
        except OSError as error:
            raise Unreadable(error.strerror) from None

    def read(self, name: str) -> bytes:
        try:
            size = self._members[name].file_size if self._zip else (self._folder / name).stat().st_size
            if not 0 < size <= MAX_FILE_BYTES:
                raise Unreadable(f"larger than the limit of {MAX_FILE_BYTES >> 20} MiB" if size else "empty")
            if not self._zip:
                return (self._folder / name).read_bytes()
            with self._zip.open(self._members[name]) as member:
                return member.read(size)
        except (OSError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise Unreadable(getattr(error, "strerror", None) or "damaged or encrypted in the zip") from None


def _name_as_typed(member: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 with their accents apart, and without the flag that says so."""
    name = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name)


def _is_image(name: str) -> bool:
    return PurePosixPath(name).suffix.lower() in SUFFIXES


def _is_hidden(part: str) -> bool:
    """Also true of `..`, so that no name leads out of its folder."""
    return part.startswith(".") or part in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _walk(folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[str]:
    """Follows links, but not round a loop, and passes over run folders, whose figures are not data."""
    real = folder.resolve()
    if real in above or (prefix and is_run_folder(folder)):
        return
    try:
        entries = os.scandir(folder)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}.") from None
    with entries:
        for entry in entries:
            if _is_hidden(entry.name):
                continue
            if entry.is_dir():
                yield from _walk(folder / entry.name, f"{prefix}{entry.name}/", above | {real})
            elif _is_image(entry.name):
                yield prefix + entry.name
