"""Where and within which limits a job runs, and the config file that can hold this beside the settings."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from qharbor.catalog import JOBS, Job
from qharbor.errors import InputError
from qharbor.files import expanded
from qharbor.runs.settings import Options, s3_uri
from qharbor.tables import read_toml


class Launch(Options):
    on: Literal["local", "braket", "sagemaker"] = Field("local", description="Where the script runs.")
    max_cost: float | None = Field(None, ge=0, description="The most that may be spent, in US dollars.")
    time_limit: float | None = Field(
        None, gt=0, le=7_000, description="Minutes of work after which the job stops. In the cloud, from the estimate."
    )
    bucket: str | None = Field(
        None, pattern=r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", description="The S3 bucket's name. Default: the stack's."
    )
    role: str | None = Field(None, description="The ARN of the job's role. Default: the stack's.")
    region: str | None = Field(
        None, pattern=r"^[a-z]{2}(-[a-z]+)+-\d$", description="The AWS region. Default: the QPU's, or your profile's."
    )
    instance: str | None = Field(None, description="The instance type. Default: the smallest that fits.")
    instances: int = Field(1, ge=1, le=8, description="On SageMaker, the instances that train one SwAV model.")
    spot: bool = Field(False, description="On SageMaker, use spot capacity.")
    image: str | None = Field(None, description="The container image. Default: Braket's PyTorch image.")
    reservation: str | None = Field(None, description="The ARN of a device reservation.")
    tags: dict[str, str] = Field({}, max_length=45, description="Tags for the cloud job, as KEY=VALUE.")

    @field_validator("tags", mode="before")
    @classmethod
    def _pairs(cls, tags: Any) -> Any:
        if isinstance(tags, list):
            if not all("=" in str(tag) for tag in tags):
                raise ValueError("write each tag as KEY=VALUE")
            return dict(tag.split("=", 1) for tag in tags)
        return tags


def read_config(path: Path, job: Job) -> dict[str, Any]:
    """The settings and launch options in a TOML file: its top level, then its `[launch]` and `[<job>]` tables."""
    top = _field_names(path, read_toml(path))
    tables = {name: top.pop(name) for name in ("launch", *JOBS) if isinstance(top.get(name), dict)}
    values = top | _field_names(path, tables.get("launch", {})) | _field_names(path, tables.get(job.name, {}))
    for name in job.settings.path_fields():
        if isinstance(text := values.get(name), str) and text and not s3_uri(Path(text)):
            values[name] = path.parent / expanded(text)
    for name in job.settings.name_or_file:
        if isinstance(text := values.get(name), str) and (path.parent / text).is_file():
            values[name] = str(path.parent / text)
    return values


def _field_names(path: Path, table: dict[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.strip().lower().replace("-", "_").replace(" ", "_")
        if name in values:
            raise InputError(f"{path} sets {name} twice. Keep one.")
        values[name] = value
    return values


def split_options(values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A job's settings and the launch options, from one mapping of both."""
    launch = {name: value for name, value in values.items() if name in Launch.model_fields}
    return {name: value for name, value in values.items() if name not in launch}, launch
