"""A TOML file of settings and launch options."""

from pathlib import Path
from typing import Any

from qharbor.aws.addresses import is_s3_uri
from qharbor.errors import InputError
from qharbor.files import expanded
from qharbor.runtime.job import Job
from qharbor.runtime.registry import job_names
from qharbor.tables import read_toml


def read_config(path: Path, job: Job) -> dict[str, Any]:
    """The file's top level, then its `[launch]` and `[<job>]` tables. Paths are relative to it."""
    top = _by_field_name(path, read_toml(path))
    table_names = map(_field_name, ("launch", *job_names()))
    tables = {name: top.pop(name) for name in table_names if isinstance(top.get(name), dict)}
    values = top
    for name in ("launch", _field_name(job.name)):
        values |= _by_field_name(path, tables.get(name, {}))
    for name in job.settings.path_fields():
        if isinstance(text := values.get(name), str) and text and not is_s3_uri(text):
            values[name] = path.parent / expanded(text)
    for name in job.settings.name_or_file:
        if isinstance(text := values.get(name), str) and (path.parent / text).is_file():
            values[name] = str(path.parent / text)
    return values


def _field_name(key: str) -> str:
    return key.strip().lower().replace("-", "_").replace(" ", "_")


def _by_field_name(path: Path, table: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in table.items():
        if (name := _field_name(key)) in values:
            raise InputError(f"{path} sets {name} twice. Keep one.")
        values[name] = value
    return values
