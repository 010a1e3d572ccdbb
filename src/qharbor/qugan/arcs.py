"""The cuts that `tuned` and its classical control mix.

Put the ports in a ring, and let gap g lie just before the port at place g. Two gaps bound an arc of the ring, and each
arc is a cut. Sea routes suit these cuts: the world's lanes are roughly a ring, through Suez and Panama, with branches.
"""

from typing import NamedTuple

import numpy as np

from qharbor.routes.edges import port_pairs


class ArcLayer(NamedTuple):
    ring: tuple[int, ...]
    """The ports in their order round the ring."""
    arcs: tuple[tuple[int, int], ...]
    """Each arc's two gaps. Gap g also names the noise value that moves the arcs that end there."""

    def inside(self, arc: tuple[int, int]) -> tuple[int, ...]:
        return self.ring[min(arc) : max(arc)]


def arc_layers(ports: int, count: int, relabel: bool) -> list[ArcLayer]:
    """`count` arcs, short ones first, in as many layers as they need.

    One ring is enough where the ports are relabelled afterwards. Otherwise each layer has a ring of its own.
    """
    arcs = sorted(port_pairs(ports), key=lambda arc: min(arc[1] - arc[0], ports - arc[1] + arc[0]))
    layers, rng = [], np.random.default_rng(0)
    for number, done in enumerate(range(0, count, len(arcs))):
        ring = range(ports) if relabel or not number else rng.permutation(ports).tolist()
        layers.append(ArcLayer(tuple(ring), tuple((b, a) if number % 2 else (a, b) for a, b in arcs[: count - done])))
    return layers
