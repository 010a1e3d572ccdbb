"""One immutable JSON record for each run, in a folder or in S3. Needs only boto3, since the handlers ship this file."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from qharbor.aws.addresses import split_uri
from qharbor.bench.records import FORMAT
from qharbor.errors import InputError
from qharbor.files import write_json


class History:
    """`location` is a folder, or an s3:// address, which needs the client `s3`."""

    def __init__(self, location: str, s3: Any = None) -> None:
        self.location = location
        self.s3 = s3
        self.bucket, key = split_uri(location)
        self.prefix = f"{key.rstrip('/')}/".lstrip("/")

    def add(self, record: dict[str, Any]) -> None:
        """A record that is already there stays as it is."""
        name = f"{Path(record['id']).name}.json"
        if self.s3 is None:
            if not Path(self.location, name).exists():
                write_json(Path(self.location, name), record)
            return
        try:
            self.s3.put_object(Bucket=self.bucket, Key=self.prefix + name, Body=json.dumps(record), IfNoneMatch="*")
        except self.s3.exceptions.ClientError as error:
            if error.response["Error"]["Code"] not in ("PreconditionFailed", "ConditionalRequestConflict"):
                raise

    def records(self, last: int | None = None) -> list[dict[str, Any]]:
        """Oldest first: all of them, or the `last` few."""
        if self.s3 is None:
            names = [path.name for path in Path(self.location).glob("*.json")]
        else:
            pages = self.s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=self.prefix)
            names = [item["Key"].removeprefix(self.prefix) for page in pages for item in page.get("Contents", ())]
        names = sorted(name for name in names if name.endswith(".json") and name[0].isdigit())
        with ThreadPoolExecutor(8) as pool:
            return list(pool.map(self._read, names[-last:] if last else names))

    def _read(self, name: str) -> dict[str, Any]:
        if self.s3 is None:
            data = Path(self.location, name).read_bytes()
        else:
            data = self.s3.get_object(Bucket=self.bucket, Key=self.prefix + name)["Body"].read()
        try:
            record = json.loads(data)
            newer = record["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{self.location}/{name} is not a benchmark record. Move it out of the history.") from None
        if newer:
            raise InputError(f"{self.location}/{name} has format {record['format']}, which needs a newer qharbor.")
        return record
