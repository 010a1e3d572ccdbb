"""Drawing real graphs: random ports, none closer than a minimum distance, and the sea distances between them."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from qharbor.errors import InputError
from qharbor.routes.network import network
from qharbor.routes.ports import Port, positions

_DRAWS_AT_ONCE = 20_000
# Below this share of good draws a data set takes minutes, and holds the same few graphs again and again.
_RAREST = 1e-3


class PortPool:
    """The source of graphs of `size` ports, uniform over those whose ports are all far enough apart."""

    def __init__(self, ports: Sequence[Port], size: int, min_distance_nmi: float, closed: Collection[str] = ()) -> None:
        if len(ports) < size:
            raise InputError(f"Graphs of {size} ports cannot be drawn from {len(ports)}. Add ports, or lower `ports`.")
        self.ports = ports
        self.size = size
        self.closed = closed
        self._nodes, self._rows = np.unique(network().snap(positions(ports)), return_inverse=True)
        distances = network().distances_nmi(self._nodes, closed)
        # Neither a blocked route nor two ports on one node is a distance.
        self._distances = np.where((distances > 1e-3) & np.isfinite(distances), distances, -1)
        self._minimum = min_distance_nmi
        self._check_minimum()

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """`count` draws in all, in blocks (rows, size) of positions in `ports`."""
        while count > 0:
            block = self._attempt(self._minimum, rng)[:count]
            count -= len(block)
            yield block

    def graphs_nmi(self, draws: np.ndarray) -> np.ndarray:
        """The edges (rows, edges) of draws (rows, size)."""
        first, second = np.triu_indices(self.size, 1)
        rows = self._rows[draws]
        return self._distances[rows[:, first], rows[:, second]]

    def route(self, start: int, end: int) -> np.ndarray:
        """The points of the route between two of `ports`."""
        return network().route(self._nodes[self._rows[start]], self._nodes[self._rows[end]], self.closed)

    def _attempt(self, minimum: float, rng: np.random.Generator) -> np.ndarray:
        """The good ones of many draws without replacement. A draw is dropped at its first bad port."""
        draws = np.empty((_DRAWS_AT_ONCE, 0), np.int64)
        for drawn in range(self.size):
            ports = rng.integers(len(self.ports) - drawn, size=len(draws))
            for taken in np.sort(draws, axis=1).T:
                ports += ports >= taken
            good = (self._distances[self._rows[ports, None], self._rows[draws]] >= minimum).all(axis=1)
            draws = np.column_stack([draws, ports])[good]
        return draws

    def _check_minimum(self) -> None:
        enough = round(_RAREST * _DRAWS_AT_ONCE)
        if len(self._attempt(self._minimum, np.random.default_rng(0))) >= enough:
            return
        shortest = np.sort(self.graphs_nmi(self._attempt(0, np.random.default_rng(0))).min(axis=1))
        if len(shortest) < 4 * enough:
            raise InputError(
                f"Hardly any {self.size} of these {len(self.ports)} ports are on different points of the lanes, with "
                "open routes between them. Add ports, open a passage, or lower `ports`."
            )
        works = shortest[-min(len(shortest), 10 * enough)]
        unit = 10 ** max(0, int(math.log10(works)) - 1)
        raise InputError(
            f"Fewer than 1 in {1 / _RAREST:,.0f} draws of {self.size} of these {len(self.ports):,} ports has them all "
            f"{self._minimum:g} nautical miles apart. Use `min_distance={int(works // unit * unit)}` or less."
        )
