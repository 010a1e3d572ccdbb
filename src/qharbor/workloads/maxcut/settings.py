"""The MaxCut job's settings."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import Field

from qharbor.devices.catalogue import find_device
from qharbor.maxcut.method import SAMPLE_SIZE, Method, fitting_size
from qharbor.maxcut.readers.options import ReadOptions
from qharbor.options import InputPath
from qharbor.runtime.settings import JobSettings


class MaxCut(ReadOptions, Method, JobSettings):
    """The settings of a run that finds a large cut of a weighted graph. `qharbor run maxcut --help` lists them.

    Example:
        >>> MaxCut(data="graph.csv", layers=2).sample_size
        16
    """

    earlier_values: ClassVar = {"problem": "maxcut"}

    data: InputPath = Field(
        description="The graph: an edge list or a matrix as a table, or a Gset, Biq Mac, DIMACS, GML, GraphML or "
        "Matrix Market file."
    )
    controls: bool = Field(
        True, description="Beside a QAOA run, also run annealing, and the same search with random cuts."
    )

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return {"sample_size": fitting_size(SAMPLE_SIZE, find_device(given.get("device", "fast")))}
