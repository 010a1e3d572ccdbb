"""Files to and from S3, always by an explicit list."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from qharbor.aws.addresses import split_uri
from qharbor.aws.clients import client
from qharbor.aws.errors import explained
from qharbor.errors import InputError
from qharbor.files import cache_dir, fingerprint, visible_files

THREADS = 8


@explained()
def upload_file(path: Path, uri: str, region: str) -> None:
    client("s3", region).upload_file(str(path), *split_uri(uri))


@explained()
def upload_text(text: str, uri: str, region: str) -> None:
    bucket, key = split_uri(uri)
    client("s3", region).put_object(Bucket=bucket, Key=key, Body=text.encode())


def upload(path: Path, prefix: str, region: str) -> None:
    """Copy a file, or a folder's contents, under an S3 prefix that ends in a slash."""
    client("s3", region)  # Made here, since a session is not safe to share between threads.
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(lambda item: upload_file(item[0], prefix + item[1], region), visible_files(path)))


@explained()
def objects(prefix: str, region: str) -> dict[str, dict[str, Any]]:
    """The objects whose addresses begin with `prefix`, by the rest of their address."""
    bucket, key = split_uri(prefix)
    pages = client("s3", region).get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=key)
    found = (item for page in pages for item in page.get("Contents", ()))
    return {item["Key"].removeprefix(key): item for item in found if not item["Key"].endswith("/")}


def exists(uri: str, region: str) -> bool:
    """Whether an object has this very address."""
    return "" in objects(uri, region)


@explained()
def download(prefix: str, names: Iterable[str], folder: Path, region: str) -> None:
    bucket, key = split_uri(prefix)
    s3 = client("s3", region)

    def fetch(name: str) -> None:
        target = folder / name
        if not target.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"The object {prefix}{name} has a name that leads outside its folder. Rename it.")
        target.parent.mkdir(parents=True, exist_ok=True)
        s3.download_file(bucket, key + name, str(target))

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(fetch, names))


def channel_uri(uri: str, region: str | None) -> str:
    """An S3 input as a channel. A folder gets its slash, or `data` would also bring `data_private`.

    Without a region nothing is looked up, and a name with a suffix is taken for a file.
    """
    is_file = exists(uri, region) if region else bool(Path(split_uri(uri)[1]).suffix)
    return uri if is_file else uri.rstrip("/") + "/"


def cached_copy(uri: str, region: str) -> Path:
    """A copy on this machine of a file or folder in S3. It is downloaded again only when it has changed."""
    channel = channel_uri(uri, region)
    prefix, _, file = channel.rpartition("/")
    found = {file + rest: item for rest, item in objects(channel, region).items() if not (file and rest)}
    if not found:
        raise InputError(f"There is nothing at {uri}.")
    folder = cache_dir() / "s3" / fingerprint(channel, sorted((name, item["ETag"]) for name, item in found.items()))

    def is_whole(name: str) -> bool:
        return (folder / name).is_file() and (folder / name).stat().st_size == found[name]["Size"]

    download(f"{prefix}/", [name for name in found if not is_whole(name)], folder, region)
    return folder / file
