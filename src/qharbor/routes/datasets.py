"""Real graphs for training and for judging: drawn from ports, or read from a user's file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qharbor.errors import InputError
from qharbor.routes.edges import normalised, port_count
from qharbor.routes.export import check_destination, export
from qharbor.routes.graph_files import edge_header, read_graphs
from qharbor.routes.options import Output, RouteOptions
from qharbor.routes.pool import PortPool
from qharbor.routes.ports import MAX_PORT_ROWS, in_countries, listed_ports, read_ports
from qharbor.tables import Sheet, read_sheet, simplify

MAX_DATA_BYTES = 96 * 2**20
MIN_OWN_GRAPHS = 20
FRESH_GRAPHS = 20_000
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Dataset:
    """Graphs are normalised, float32, of shape (rows, edges)."""

    training: np.ndarray
    fresh: np.ndarray
    """Graphs that training never sees: new draws, or the held-out part of a user's file."""
    totals: np.ndarray
    """(training rows,): the sums of the training graphs before they were normalised."""
    pool: PortPool | None
    """None for a user's graphs."""


def open_source(options: RouteOptions) -> PortPool | np.ndarray:
    """The ports that the options select, or the graphs (rows, edges) that their file holds."""
    ports = list(listed_ports())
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
        ports = read_ports(sheet)
    ports = in_countries(ports, options.countries) if options.countries else ports
    return PortPool(ports, options.ports, options.min_distance, options.closed)


def load_dataset(options: RouteOptions, count: int, seed: int) -> Dataset:
    """`count` training graphs; a user's file gives all that it has, less the held-out part."""
    source, rng = open_source(options), np.random.default_rng(seed)
    if isinstance(source, PortPool):
        training, fresh = (np.concatenate(list(_real_graphs(source, rows, rng))) for rows in (count, FRESH_GRAPHS))
    elif port_count(source) != options.ports:
        raise InputError(
            f"{options.data} holds graphs of {port_count(source)} ports. Set --ports to match, or drop it."
        )
    else:
        fresh, training = np.split(rng.permutation(source), [min(round(HELD_OUT_SHARE * len(source)), FRESH_GRAPHS)])
    return Dataset(
        training=normalised(training).astype(np.float32, order="C"),
        fresh=normalised(fresh).astype(np.float32, order="C"),
        totals=training.sum(axis=1),
        pool=source if isinstance(source, PortPool) else None,
    )


def write_routes(path: Path, options: RouteOptions, output: Output) -> None:
    """Write real graphs. With the same seed and count they are the graphs that a run trains on."""
    check_destination(path, output)
    pool = open_source(options)
    if not isinstance(pool, PortPool):
        raise InputError(f"{options.data} holds graphs already. Give --data a file of ports.")
    blocks = _real_graphs(pool, output.count, np.random.default_rng(output.seed))
    export(path, blocks if output.units == "nmi" else map(normalised, blocks), options.ports, output)


def _real_graphs(pool: PortPool, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """`count` graphs in nautical miles, in blocks."""
    return map(pool.graphs_nmi, pool.draw(count, rng))


def _check_own_graphs(graphs: np.ndarray, sheet: Sheet, options: RouteOptions) -> None:
    if len(graphs) < MIN_OWN_GRAPHS:
        raise InputError(f"{sheet.path} holds {len(graphs)} graphs, and training needs at least {MIN_OWN_GRAPHS}.")
    for name in ("countries", "closed", "min_distance"):
        if getattr(options, name) != RouteOptions.model_fields[name].default:
            raise InputError(f"--{name.replace('_', '-')} selects ports, and {sheet.path} holds graphs. Drop it.")
