"""Frozen features on disk, by the contents of the image and of the encoder, for later runs to reuse."""

import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager

from qharbor.errors import JobError
from qharbor.files import cache_dir

FILE = "swav-features.sqlite"
_CREATE = "CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, value BLOB)"
_IN_USE = threading.Lock()


class FeatureCache:
    """Shared between threads and processes. Past `limit_gb` the oldest entries make room."""

    def __init__(self, limit_gb: float) -> None:
        self.limit = limit_gb * 2**30

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """A damaged file ends the block early, and is deleted, so that the next use begins a new one."""
        try:
            path = cache_dir() / FILE
            with _IN_USE:
                try:
                    with closing(sqlite3.connect(path, timeout=600)) as database, database:
                        yield database
                except sqlite3.DatabaseError as error:
                    if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                        raise
                    path.unlink(missing_ok=True)
        except (sqlite3.Error, OSError) as error:
            raise JobError(
                f"The feature cache {FILE} cannot be used: {error}. "
                "Delete it, set QHARBOR_CACHE to another folder, or give `cache_gb=0`."
            ) from None

    def get(self, keys: Sequence[str]) -> dict[str, bytes]:
        if self.limit:
            with self._open() as database:
                database.execute(_CREATE)
                query = f"SELECT * FROM features WHERE key IN ({','.join('?' * len(keys))})"
                return dict(database.execute(query, keys))
        return {}

    def put(self, entries: Mapping[str, bytes]) -> None:
        if not self.limit or not entries:
            return
        with self._open() as database:
            database.execute("PRAGMA synchronous = OFF")
            database.execute(_CREATE)
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", entries.items())
            used = "SELECT (page_count - freelist_count) * page_size FROM "
            used += "pragma_page_count, pragma_freelist_count, pragma_page_size"
            oldest = "DELETE FROM features WHERE rowid IN (SELECT rowid FROM features ORDER BY rowid LIMIT 8)"
            while database.execute(used).fetchone()[0] > self.limit and database.execute(oldest).rowcount:
                pass
