import networkx as nx
import numpy as np
import pytest
from qaoa_oracles import all_cuts, one_layer_energy, probabilities, signed_graph
from scipy.optimize import minimize

from qharbor.sim.qaoa.angles import best_angles

GRAPHS = {
    "signed": signed_graph(10, 0),
    "dense and positive": abs(signed_graph(14, 1, density=1)),
    "negative": -abs(signed_graph(8, 2)),
    "star": nx.to_numpy_array(nx.star_graph(15)),
    "mostly isolated": np.pad(signed_graph(3, 3, density=1), (0, 12)),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_one_layer_is_at_a_maximum(name):
    weights = GRAPHS[name]
    start = np.ravel(best_angles(weights[None], 1))
    mean, polished = weights.sum() / 4, -minimize(lambda angles: -one_layer_energy(weights, *angles), start).fun
    assert one_layer_energy(weights, *start) - mean > 0.998 * (polished - mean) > 0


def test_a_ring_reaches_the_known_optimum_at_each_depth():
    """Farhi, Goldstone and Gutmann: p layers cut (2p + 1) / (2p + 2) of a long ring's edges."""
    ring = nx.to_numpy_array(nx.cycle_graph(12))
    for layers in (1, 2, 3, 4):
        [gammas], [betas] = best_angles(ring[None], layers)
        share = probabilities(ring, gammas, betas) @ all_cuts(ring) / 12
        assert share == pytest.approx((2 * layers + 1) / (2 * layers + 2), abs=1e-3)


@pytest.mark.parametrize("name", GRAPHS)
def test_depth_helps(name):
    weights = GRAPHS[name]
    shallow, deep = (probabilities(weights, *np.squeeze(best_angles(weights[None], p), 1)) for p in (1, 3))
    assert deep @ all_cuts(weights) > shallow @ all_cuts(weights)


def test_angles_follow_the_scale_of_each_graph():
    scales = np.array([1e-40, 1, 1e40])
    gammas, betas = best_angles(scales[:, None, None] * GRAPHS["signed"], 2)
    np.testing.assert_allclose(gammas * scales[:, None], [gammas[1]] * 3, rtol=1e-3)
    np.testing.assert_allclose(betas, [betas[1]] * 3, rtol=1e-3)


def test_a_graph_without_edges_gets_finite_angles():
    assert np.isfinite(best_angles(np.zeros((1, 5, 5)), 2)).all()
