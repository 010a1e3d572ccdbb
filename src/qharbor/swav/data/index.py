"""Each image's digest and header, kept in the cache, so that an estimate and its job hash a file once between them."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from qharbor.files import cache_dir, fingerprint, plain, read_json, write_json
from qharbor.swav.data.decoding import Header, read_header
from qharbor.swav.data.sources import ImageSource

_KEPT_INDEXES = 100
# A file can change again within one tick of the file system's clock, and keep its times. Some tick in whole seconds.
_FINE_TICK_NS, _COARSE_TICK_NS = 20 * 10**6, 2 * 10**9


class Identity(NamedTuple):
    digest: str
    header: Header


class ImageIndex:
    """An entry holds for as long as its file's length and times stay the same, as in git's index."""

    def __init__(self, source: ImageSource) -> None:
        self._source = source
        self._earlier: dict[str, Any] = {}
        self._current: dict[str, Any] = {}
        with suppress(OSError, TypeError, ValueError):  # With no index, or a damaged one, the files are hashed.
            self._earlier = dict(read_json(self._path))

    def identify(self, name: str) -> Identity:
        """Raises `Unreadable`."""
        status = self._source.stat(name)
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
        match self._earlier.get(name):
            case [str(earlier_stamp), str(digest), [list(sizes), bool(is_deep)]] if earlier_stamp == stamp:
                self._current[name] = self._earlier[name]
                return Identity(digest, Header(tuple(map(tuple, sizes)), is_deep))
        tick_ns = _FINE_TICK_NS if status.st_ctime_ns % 10**9 else _COARSE_TICK_NS
        has_settled = time.time_ns() - status.st_ctime_ns > tick_ns
        data = self._source.read(name)
        identity = Identity(fingerprint(data), read_header(data))
        if has_settled:
            self._current[name] = plain([stamp, *identity])
        return identity

    def save(self) -> None:
        if self._current == self._earlier:
            return
        with suppress(OSError):  # A cache that cannot be written costs time, and nothing else.
            write_json(self._path, self._current)
            newest_first = sorted(self._path.parent.glob("[!.]*"), key=lambda path: -path.stat().st_mtime)
            for path in newest_first[_KEPT_INDEXES:]:
                path.unlink()

    @property
    def _path(self) -> Path:
        return cache_dir() / "image-indexes" / f"{fingerprint(str(self._source.path.resolve()))}.json"
