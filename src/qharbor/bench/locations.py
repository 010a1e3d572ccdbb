"""A history by its folder or its S3 address, with the user's own credentials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qharbor.aws.addresses import is_s3_uri
from qharbor.bench.history import History


@contextmanager
def open_history(location: os.PathLike[str] | str) -> Iterator[History]:
    location = os.fspath(location)
    if not is_s3_uri(location):
        yield History(location)
        return
    from qharbor.aws.clients import client, home_region
    from qharbor.aws.errors import explained

    with explained():
        yield History(location, client("s3", home_region()))


def read_history(location: os.PathLike[str] | str, *, last: int | None = None) -> list[dict[str, Any]]:
    """Read benchmark records, oldest first.

    Args:
        location: The history's folder or `s3://` address.
        last: Read only this many of the newest.

    Example:
        >>> read_history("history", last=1)[0]["suite"]  # doctest: +SKIP
        'smoke'
    """
    with open_history(location) as history:
        return history.records(last)
