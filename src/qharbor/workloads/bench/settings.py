"""The benchmark job's settings."""

from typing import ClassVar

from pydantic import Field

from qharbor.options import InputPath
from qharbor.runtime.settings import JobSettings

HISTORY, NO_HISTORY = "history", "none"


class Bench(JobSettings):
    """The settings of a run of a suite of cases. `qharbor run bench --help` lists them.

    `device`, `shots` and `noise` hold for the cases that name no devices of their own.

    Example:
        >>> Bench(suite="nightly").history
        'history'
    """

    name_or_file: ClassVar[tuple[str, ...]] = ("suite",)

    suite: str = Field("smoke", description="smoke, nightly, or a TOML file.")
    history: str = Field(HISTORY, description="The folder or s3:// address that gets the run's record; none for none.")
    cases: InputPath | None = Field(None, description="The suite with its data, as the launcher lays it out.")
