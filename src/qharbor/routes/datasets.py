"""Real graphs for training and for judging: drawn from ports, or read from a user's file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from qharbor.errors import InputError
from qharbor.routes.edges import normalised, port_count
from qharbor.routes.export import check_destination, export
from qharbor.routes.graph_files import edge_header, read_graphs
from qharbor.routes.options import (
    DEFAULT_PORTS,
    HELD_OUT_GRAPHS,
    MIN_DISTANCE_NMI,
    OutputOptions,
    Passage,
    RouteOptions,
)
from qharbor.routes.pool import PortPool
from qharbor.routes.port_files import MAX_PORT_ROWS, read_ports
from qharbor.routes.ports import in_countries, listed_ports, ports_near_lanes
from qharbor.tables import Sheet, read_sheet, simplify

MAX_DATA_BYTES = 96 * 2**20
MIN_OWN_GRAPHS = 20
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class GraphDataset:
    """Graphs are normalised, float32, of shape (rows, edges)."""

    training: np.ndarray
    held_out: np.ndarray
    """Graphs that training never sees: new draws, or the held-out part of a user's file."""
    totals: np.ndarray
    """(training rows,): the sums of the training graphs before they were normalised."""
    pool: PortPool | None
    """None for a user's graphs."""


def open_source(options: RouteOptions) -> PortPool | np.ndarray:
    """The ports that the options select, or the graphs (rows, edges) that their file holds."""
    if options.data:
        sheet = read_sheet(options.data, max_bytes=MAX_DATA_BYTES, first=MAX_PORT_ROWS + 1)
        if (header := edge_header(sheet)) and len(sheet.rows) > MAX_PORT_ROWS:
            sheet = read_sheet(options.data)
        if simplify(sheet.rows[-1].cells[0]) in ("total", "sum", "average", "mean"):
            raise sheet.error(sheet.rows[-1], "this row sums up the others. Delete it.")
        if header:
            graphs = read_graphs(sheet, header)
            _check_own_graphs(graphs, sheet, options)
            return graphs
        ports = read_ports(sheet, remote_ports=options.remote_ports)
    else:
        ports = list(listed_ports() if options.remote_ports else ports_near_lanes())
    ports = in_countries(ports, options.countries) if options.countries else ports
    return PortPool(ports, options.ports, options.min_distance, options.closed)


def open_ports(options: RouteOptions) -> PortPool:
    source = open_source(options)
    if not isinstance(source, PortPool):
        raise InputError(f"{options.data} holds graphs already. Give `data` a file of ports.")
    return source


def draw_graphs(pool: PortPool, count: int, rng: np.random.Generator) -> np.ndarray:
    """Graphs (count, edges) in nautical miles."""
    return np.concatenate(list(_graph_blocks(pool, count, rng)))


def sample(
    ports: int = DEFAULT_PORTS,
    count: int = 1_000,
    *,
    units: Literal["normalised", "nmi"] = "normalised",
    seed: int = 0,
    data: Path | str | None = None,
    countries: Sequence[str] = (),
    closed: Sequence[Passage] = (),
    min_distance: float = MIN_DISTANCE_NMI,
) -> np.ndarray:
    """Draw real graphs: random ports, and the sea distances between them. A run with the same seed trains on these.

    Args:
        ports: The ports in each graph, from 3 to 12.
        count: How many graphs to draw.
        units: `normalised` edges sum to 1, and `nmi` are in nautical miles.
        seed: The seed of the draws.
        data: A CSV file of ports, by name, by code, or by latitude and longitude. Default: searoute's.
        countries: Draw only these countries' ports, each given by its name or its two letters.
        closed: Passages that no route may use, such as `suez` or `panama`. The Northwest Passage always is.
        min_distance: The least distance between a graph's ports, in nautical miles.

    Returns:
        An array (count, edges), with each graph's upper triangle row by row.

    Example:
        >>> sample(ports=4, count=100, countries=["Japan"]).shape
        (100, 6)
    """
    output = OutputOptions(count=count, units=units, seed=seed)
    options = RouteOptions(ports=ports, data=data, countries=countries, closed=closed, min_distance=min_distance)
    graphs = draw_graphs(open_ports(options), output.count, np.random.default_rng(output.seed))
    return graphs if units == "nmi" else normalised(graphs)


def load_dataset(options: RouteOptions, count: int, seed: int) -> GraphDataset:
    """`count` training graphs; a user's file gives all that it has, less the held-out part."""
    source = open_source(options)
    rng = np.random.default_rng(seed)
    if isinstance(source, PortPool):
        training = draw_graphs(source, count, rng)
        held_out = draw_graphs(source, HELD_OUT_GRAPHS, rng)
    elif port_count(source) != options.ports:
        raise InputError(
            f"{options.data} holds graphs of {port_count(source)} ports. Set `ports` to match, or drop it."
        )
    else:
        held_out_count = min(round(HELD_OUT_SHARE * len(source)), HELD_OUT_GRAPHS)
        held_out, training = np.split(rng.permutation(source), [held_out_count])
    return GraphDataset(
        training=normalised(training).astype(np.float32, order="C"),
        held_out=normalised(held_out).astype(np.float32, order="C"),
        totals=training.sum(axis=1),
        pool=source if isinstance(source, PortPool) else None,
    )


def write_routes(path: Path, options: RouteOptions, output: OutputOptions) -> None:
    """Stream the graphs of `sample` to a file."""
    check_destination(path, output)
    blocks = _graph_blocks(open_ports(options), output.count, np.random.default_rng(output.seed))
    export(path, blocks if output.units == "nmi" else map(normalised, blocks), options.ports, output)


def _graph_blocks(pool: PortPool, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    return map(pool.graphs_nmi, pool.draw(count, rng))


def _check_own_graphs(graphs: np.ndarray, sheet: Sheet, options: RouteOptions) -> None:
    if len(graphs) < MIN_OWN_GRAPHS:
        raise InputError(f"{sheet.path} holds {len(graphs)} graphs, and training needs at least {MIN_OWN_GRAPHS}.")
    for name in ("countries", "closed", "min_distance"):
        if getattr(options, name) != RouteOptions.model_fields[name].default:
            raise InputError(f"`{name}` selects ports, and {sheet.path} holds graphs. Drop it.")
