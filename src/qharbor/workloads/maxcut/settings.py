"""The MaxCut job's settings."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from qharbor.devices.catalogue import find_device
from qharbor.maxcut.method import SAMPLE_SIZE, Method, fitting_size
from qharbor.options import InputPath
from qharbor.runtime.settings import JobSettings


class MaxCut(Method, JobSettings):
    """The settings of a run that finds a large cut of a weighted graph. `qharbor run maxcut --help` lists them.

    Example:
        >>> MaxCut(data="graph.csv", layers=2).sample_size
        16
    """

    data: InputPath = Field(description="The graph: a Gset or Biq Mac file, a CSV edge list or a CSV matrix.")
    form: Literal["edges", "matrix", "gset"] | None = Field(
        None, description="How to read the file, where its content leaves that open."
    )
    letter_case: Literal["ignore", "keep"] | None = Field(
        None, description="Whether an edge list's names that differ only in case or a full stop are one node or two."
    )
    controls: bool = Field(
        True, description="Beside a QAOA run, also run annealing, and the same search with random cuts."
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"sample_size": fitting_size(SAMPLE_SIZE, find_device(given.get("device", "fast")))}
