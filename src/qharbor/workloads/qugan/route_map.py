"""A map of a real graph. The shipping lanes and the ports outline the coasts, so it needs no map data."""

from typing import Any

import numpy as np

from qharbor.routes.edges import port_pairs
from qharbor.routes.network import network
from qharbor.routes.pool import PortPool
from qharbor.routes.ports import listed_ports, positions
from qharbor.runtime.pages.page import literal

_MARGIN_DEGREES = 8
_LONGEST_LABEL = 30


def split_at_date_line(points: np.ndarray) -> np.ndarray:
    """A line's points within longitudes -180 to 180, with a gap of NaN wherever it would stripe the map."""
    points = np.column_stack([np.where(points[:, 0] > 180, points[:, 0] - 360, points[:, 0]), points[:, 1]])
    return np.insert(points, np.flatnonzero(np.abs(np.diff(points[:, 0])) > 180) + 1, np.nan, axis=0)


def draw_routes(axes: Any, pool: PortPool) -> None:
    """Draw the routes of one of the pool's graphs on matplotlib axes."""
    draw = next(pool.draw(1, np.random.default_rng(0)))[0]
    ends = network().points[network().lanes]
    lanes = np.concatenate([ends, np.full((len(ends), 1, 2), np.nan)], axis=1).reshape(-1, 2)
    axes.plot(*split_at_date_line(lanes).T, color="0.9", linewidth=0.3)
    axes.plot(*positions(listed_ports()).T, ".", color="0.7", markersize=1)
    routes = [split_at_date_line(pool.route(draw[first], draw[second])) for first, second in port_pairs(pool.size)]
    for route in routes:
        axes.plot(*route.T, color="C0", linewidth=1.2)
    ports = [pool.ports[at] for at in draw]
    axes.plot(*positions(ports).T, "o", color="C1", markersize=5)
    for port in ports:
        label = literal(port.name[:_LONGEST_LABEL])
        place = (port.longitude, port.latitude)
        axes.annotate(label, place, xytext=(4, 4), textcoords="offset points")
    shown = np.concatenate([*routes, positions(ports), positions(pool.ports)])
    low = np.maximum(np.nanmin(shown, axis=0) - _MARGIN_DEGREES, (-180, -90))
    high = np.minimum(np.nanmax(shown, axis=0) + _MARGIN_DEGREES, (180, 90))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", xlabel="Longitude", ylabel="Latitude")
