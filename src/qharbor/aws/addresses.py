"""S3 addresses. Standard library only, since the stack's handlers ship this file."""

from collections.abc import Mapping
from pathlib import Path

SCHEME = "s3://"


def is_s3_uri(location: str) -> bool:
    return location.startswith(SCHEME)


def join_uri(bucket: str, key: str) -> str:
    return f"{SCHEME}{bucket}/{key}"


def split_uri(uri: str) -> tuple[str, str]:
    """The bucket and the key."""
    bucket, _, key = uri.removeprefix(SCHEME).partition("/")
    return bucket, key


def s3_uri(path: Path) -> str | None:
    """The S3 address that a path stands for, if it does. `Path` folds the scheme's two slashes into one."""
    return SCHEME + "/".join(path.parts[1:]) if path.parts[:1] == ("s3:",) else None


def s3_uris(paths: Mapping[str, Path]) -> dict[str, str]:
    """The addresses of those named paths that are in S3."""
    return {name: uri for name, path in paths.items() if (uri := s3_uri(path))}
