"""Where real graphs come from, and how graphs are written: the checked arguments of the library's calls."""

import numbers
from typing import Any, Literal

from pydantic import Field, field_validator

from qharbor.errors import InputError
from qharbor.options import InputPath, Options

MIN_PORTS, DEFAULT_PORTS, MAX_PORTS = 3, 4, 12
MIN_DISTANCE_NMI = 100.0
TRAINING_GRAPHS, HELD_OUT_GRAPHS = 50_000, 20_000

Passage = Literal[
    "babalmandab",
    "bering",
    "bosporus",
    "chili",
    "dardanelles",
    "gibraltar",
    "malacca",
    "northwest",
    "ormuz",
    "panama",
    "south_africa",
    "suez",
    "sunda",
]


def check_ports(ports: int) -> int:
    if not (isinstance(ports, numbers.Integral) and MIN_PORTS <= ports <= MAX_PORTS):
        raise InputError(f"`ports={ports!r}`: a graph has {MIN_PORTS} to {MAX_PORTS} ports.")
    return int(ports)


class RouteOptions(Options):
    ports: int = Field(DEFAULT_PORTS, ge=MIN_PORTS, le=MAX_PORTS, description="Ports in each graph.")
    data: InputPath | None = Field(
        None,
        description="A CSV of ports (name, code, or latitude and longitude) or, for training, of graphs (d_0_1, ...). "
        "Without it, searoute's ports.",
    )
    countries: tuple[str, ...] = Field((), description="Draw only these countries' ports: names or two letters.")
    closed: tuple[Passage, ...] = Field(
        (), description="Passages that no route may use, such as suez or panama. The Northwest Passage always is."
    )
    min_distance: float = Field(
        MIN_DISTANCE_NMI, ge=0, description="Least distance between a graph's ports, in nautical miles."
    )
    remote_ports: bool = Field(
        False, description="Allow ports over 300 nautical miles from a lane, whose distances come out too short."
    )

    @field_validator("countries", "closed", mode="before")
    @classmethod
    def _split(cls, value: Any, info: Any) -> Any:
        """Takes `suez,panama` as well as a list."""
        items = [value] if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
            return value
        names = [name.strip() for item in items for name in item.split(",") if name.strip()]
        return [name.lower() for name in names] if info.field_name == "closed" else names


class OutputOptions(Options):
    count: int = Field(1_000, ge=1, le=10**9, description="How many graphs to write.")
    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice.")
    units: Literal["normalised", "nmi"] = Field(
        "normalised", description="Edges that sum to 1, or edges in nautical miles."
    )
    format: Literal["csv", "tsplib"] = Field(
        "csv", description="One CSV file, or a folder with a TSPLIB file for each graph (one file for one graph)."
    )
