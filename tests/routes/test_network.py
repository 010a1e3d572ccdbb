import warnings

import numpy as np
import pytest
import searoute

from qharbor.routes.network import network
from qharbor.routes.ports import listed_ports, positions
from qharbor.workloads.qugan.route_map import split_at_date_line

ROTTERDAM, SINGAPORE, YOKOHAMA, LOS_ANGELES = ((4.44, 51.9), (103.83, 1.24), (139.65, 35.45), (-118.28, 33.72))


def ours(start, end, closed=()):
    return network().distances_nmi(network().snap(np.array([start, end])), closed)[0, 1]


def theirs(start, end, closed=()):
    with warnings.catch_warnings(action="ignore"):
        route = searoute.searoute(list(start), list(end), units="naut", restrictions=["northwest", *closed])
    return route.properties["length"]


def test_lengths_agree_with_searoute_on_random_pairs():
    for start, end in np.random.default_rng(0).choice(positions(listed_ports()), (200, 2)):
        length = ours(start, end)
        assert (length if np.isfinite(length) else 0) == pytest.approx(theirs(start, end), rel=1e-3, abs=1e-3)


def test_lengths_are_nautical_miles():
    assert ours(ROTTERDAM, SINGAPORE) == pytest.approx(8_300, rel=0.02)


@pytest.mark.parametrize("closed", [("suez",), ("suez", "panama")])
def test_closing_a_passage_keeps_the_northwest_one_closed_and_is_not_remembered(closed):
    for end in (SINGAPORE, LOS_ANGELES):
        assert ours(ROTTERDAM, end, closed) == pytest.approx(theirs(ROTTERDAM, end, closed), rel=1e-3)
    assert ours(ROTTERDAM, SINGAPORE, closed) > 1.3 * ours(ROTTERDAM, SINGAPORE)


def test_a_blocked_route_is_infinite_and_has_no_points():
    assert ours(SINGAPORE, (50.0, 27.0), ["ormuz"]) == np.inf
    assert not len(network().route(*network().snap(np.array([SINGAPORE, (50.0, 27.0)])), ["ormuz"]))


def test_the_cache_keeps_restrictions_apart():
    nodes = np.arange(0, 9_000, 30)
    first, closed, again = (network().distances_nmi(nodes, passages) for passages in ((), ["suez"], ()))
    assert (first == again).all()
    assert (closed > first + 1_000).any()


def test_a_pacific_route_draws_no_stripe():
    line = split_at_date_line(network().route(*network().snap(np.array([YOKOHAMA, LOS_ANGELES]))))
    assert np.isnan(line).any()
    assert np.nanmax(np.abs(np.diff(line[:, 0]))) < 60
    assert np.nanmax(np.abs(line[:, 0])) <= 180
