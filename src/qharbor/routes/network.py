"""searoute's shipping lanes as a sparse graph, so that one Dijkstra run gives the distances between all ports."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

import numpy as np
import searoute
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from qharbor.files import cached, fingerprint

EARTH_RADIUS_NMI = 6_371_008.8 / 1_852
# As in searoute, by default. Its `restrictions` argument replaces this ban, where ours add to it.
ALWAYS_CLOSED = ("northwest",)
_SOURCES_AT_ONCE = 256


def great_circle_nmi(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The distance between points (..., 2) of longitude and latitude in degrees."""
    start, end = np.radians(start), np.radians(end)
    half = np.sin((end - start) / 2) ** 2
    haversine = half[..., 1] + half[..., 0] * np.cos(start[..., 1]) * np.cos(end[..., 1])
    return 2 * EARTH_RADIUS_NMI * np.arcsin(np.sqrt(np.minimum(haversine, 1)))


@dataclass(frozen=True)
class Network:
    points: np.ndarray
    """(nodes, 2): longitude and latitude in degrees."""
    lanes: np.ndarray
    """(lanes, 2): the nodes at each end."""
    passages: np.ndarray
    """(lanes,): the name of the strait or canal, or nothing."""

    def snap(self, points: np.ndarray) -> np.ndarray:
        """The node nearest to each point. Like searoute, it measures in plain degrees."""
        return KDTree(self.points).query(points)[1]

    def distances_nmi(self, nodes: np.ndarray, closed: Collection[str] = ()) -> np.ndarray:
        """Sea distances (nodes, nodes), infinite where no route is open. A large table is cached on disk."""
        if len(nodes) <= _SOURCES_AT_ONCE:
            return self._shortest(nodes, closed)
        key = fingerprint(searoute.__version__, sorted({*closed, *ALWAYS_CLOSED}), nodes)
        return cached(f"distances-{key}.npy", lambda path: np.save(path, self._shortest(nodes, closed)), np.load)

    def route(self, start: int, end: int, closed: Collection[str] = ()) -> np.ndarray:
        """The points (count, 2) of the shortest route between two nodes, and none if there is no route."""
        _, previous = dijkstra(self._open_lanes(closed), indices=end, return_predecessors=True)
        path = [start]
        while previous[path[-1]] >= 0:
            path.append(previous[path[-1]])
        return self.points[path if path[-1] == end else []]

    def _shortest(self, nodes: np.ndarray, closed: Collection[str]) -> np.ndarray:
        lanes = self._open_lanes(closed)
        starts = range(0, len(nodes), _SOURCES_AT_ONCE)
        return np.concatenate([dijkstra(lanes, indices=nodes[at : at + _SOURCES_AT_ONCE])[:, nodes] for at in starts])

    def _open_lanes(self, closed: Collection[str]) -> csr_array:
        lanes = self.lanes[~np.isin(self.passages, [*closed, *ALWAYS_CLOSED])]
        start, end = np.concatenate([lanes, lanes[:, ::-1]]).T
        # The lanes that join longitudes 180 and -180 have no length, and a zero would mean no lane.
        lengths = np.maximum(great_circle_nmi(self.points[start], self.points[end]), 1e-9)
        return csr_array((lengths, (start, end)), shape=(len(self.points),) * 2)


@cache
def network() -> Network:
    graph = searoute.setup_M()
    number = {point: node for node, point in enumerate(graph.nodes)}
    lanes = list(graph.edges(data="passage", default=""))
    return Network(
        points=np.array(list(number), float),
        lanes=np.array([(number[start], number[end]) for start, end, _ in lanes]),
        passages=np.array([passage for *_, passage in lanes]),
    )
