import csv
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qaoa_oracles import all_cuts, cut_value, probabilities, signed_graph
from scipy import sparse

from qharbor.devices import open_device
from qharbor.errors import InputError
from qharbor.maxcut import qaoa_energy, qaoa_gradient, read_graph, solve

SOLVERS = ["qaoa", "exact", "anneal", "gw", "random"]
POST = {"angles": "adagrad", "observable": "unweighted", "pick": "likeliest", "merge": "average", "rounds": 0}


@given(
    st.integers(0, 20) | st.integers(33, 90),
    st.sampled_from(SOLVERS),
    st.integers(2, 9),
    st.sampled_from([0.0, 0.05, 1.0]),
    st.integers(0, 9),
    st.sampled_from(["recursive", "average"]),
)
def test_the_value_is_that_of_the_sides(nodes, solver, sample_size, density, rounds, merge):
    weights = np.sign(signed_graph(nodes, 0, density))  # whole numbers, so that merged weights cancel to 0
    cut = solve(weights, solver, sample_size=sample_size, shots=20, rounds=rounds, merge=merge)
    assert cut.sides.shape == (nodes,)
    assert set(cut.sides) <= {0, 1}
    assert cut.value == cut_value(weights, cut.sides)


@pytest.mark.parametrize("nodes", [2, 3, 8, 15, 19])
def test_exact_is_brute_force(nodes):
    weights = signed_graph(nodes, 1)
    weights[0, 1] = weights[1, 0] = 1e9  # float32 would lose every other edge beside it
    cut = solve(weights, "exact", sample_size=4)
    assert cut.optimal
    assert cut.value == pytest.approx(all_cuts(weights).max(), abs=1e-5)


def test_exact_finds_a_planted_cut_of_28_nodes():
    sides = np.random.default_rng(0).integers(2, size=28)
    weights = abs(signed_graph(28, 0)) * np.where(sides[:, None] != sides, 1, -1)
    np.testing.assert_array_equal(solve(weights, "exact").sides, sides ^ sides[0])


def test_only_a_whole_enumeration_is_called_optimal():
    assert not solve(signed_graph(40, 0), "exact", rounds=1).optimal
    assert not solve(signed_graph(5, 0)).optimal


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(("weights", "value"), [([], 0), ([[0]], 0), ([[0, 2], [2, 0]], 2), ([[0, -2], [-2, 0]], 0)])
def test_the_smallest_graphs(solver, weights, value):
    assert solve(weights, solver).value == value


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_scale_changes_nothing(solver, scale):
    weights = signed_graph(40, 2)
    assert solve(scale * weights, solver, rounds=100).value / scale > 0.95 * solve(weights, "anneal").value


def test_qaoa_beats_random_cuts_at_equal_shots():
    graphs = [signed_graph(14, seed) for seed in range(20)]
    best = np.array([all_cuts(weights).max() for weights in graphs])
    random, one, three = (
        np.mean([solve(weights, solver, layers=layers, shots=30).value for weights in graphs] / best)
        for solver, layers in (("random", 1), ("qaoa", 1), ("qaoa", 3))
    )
    assert random + 0.1 < one < three


def test_one_shot_is_one_sample_and_no_classical_polish():
    weights = signed_graph(10, 3)
    values = [solve(weights, shots=1, seed=seed).value for seed in range(200)]
    assert all_cuts(weights).mean() < np.mean(values) < 0.8 * all_cuts(weights).max()


def test_a_sampler_of_ones_own_makes_every_move():
    def every_cut(weights, shots, rng):
        nodes = weights.shape[1]
        return np.tile(np.arange(2**nodes)[:, None] >> np.arange(nodes) & 1, (len(weights), 1, 1))

    def no_cut(weights, shots, rng):
        return np.zeros((len(weights), shots, weights.shape[1]), bool)

    small, large = signed_graph(9, 0), signed_graph(60, 0)
    assert solve(small, sampler=every_cut).value == pytest.approx(all_cuts(small).max())
    options = {"sample_size": 8, "rounds": 30}
    cut = solve(large, sampler=every_cut, **options)
    assert (cut.value > 0.9 * solve(large, "anneal").value, cut.circuits, cut.optimal) == (True, 0, False)
    assert solve(large, sampler=no_cut, **options).value == 0


def test_the_seed_decides_the_answer():
    first, again, other = (solve(signed_graph(60, 0), shots=5, rounds=3, seed=seed).sides for seed in (1, 1, (1, 2)))
    assert (first == again).all()
    assert (first != other).any()


@pytest.mark.parametrize("solver", ["qaoa", "anneal", "gw"])
@pytest.mark.parametrize("graph", [nx.cycle_graph(100), nx.grid_2d_graph(12, 12), nx.star_graph(80)], ids=str)
def test_bipartite_graphs_are_cut_whole(solver, graph):
    assert solve(graph, solver).value >= 0.98 * graph.number_of_edges()


def test_one_round_recovers_two_clusters():
    rng = np.random.default_rng(0)
    labels = rng.random(256) < 0.2
    features = rng.normal(size=(256, 8)) + 8 * np.eye(8)[labels.astype(int)]
    weights = (1 - np.corrcoef(features)) / 2
    sides = solve(weights - weights.mean(), problem="maxcut", rounds=1).sides
    assert np.mean(sides == labels ^ labels[0]) > 0.98


def test_the_posts_method_separates_clear_clusters():
    labels = np.arange(24) % 2
    weights = np.where(labels[:, None] != labels, 1.0, 0.05) * (1 - np.eye(24))
    np.testing.assert_array_equal(solve(weights, sample_size=6, **POST).sides, labels)


def test_the_posts_observable_ignores_the_weights():
    graphs = [signed_graph(6, seed, density=1) for seed in range(20)]
    weighted, unweighted = (
        np.mean([solve(weights, **POST | {"observable": observable}).value for weights in graphs])
        for observable in ("weighted", "unweighted")
    )
    assert weighted > unweighted + 1


def test_arrays_sparse_matrices_and_networkx_graphs_agree():
    weights = signed_graph(30, 4, density=0.1)
    looped = weights + np.eye(30)
    halves = sparse.coo_array(looped / 2)
    doubled = sparse.coo_array((np.tile(halves.data, 2), np.tile(halves.coords, 2)), shape=(30, 30))
    multigraph = nx.MultiGraph(nx.from_numpy_array(looped / 2))
    multigraph.add_edges_from(list(multigraph.edges(data=True)))
    forms = [looped.tolist(), np.asfortranarray(looped), sparse.csr_matrix(looped), doubled, multigraph]
    for form in forms:
        np.testing.assert_array_equal(solve(form, problem="maxcut", rounds=5).sides, solve(weights, rounds=5).sides)


def test_sparse_graphs_stay_sparse():
    ring = sparse.diags_array([np.ones(19_999)] * 2, offsets=[-1, 1])
    solve(ring.tocsr()[:40, :40], rounds=1)
    tracemalloc.start()
    value = solve(ring, rounds=1).value
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert value > 19_500
    assert peak < 50e6


@pytest.mark.parametrize(
    ("weights", "options", "message"),
    [
        ([[0, 1], [2, 0]], {}, "not symmetric.*row 0, column 1"),
        (sparse.csr_array([[0, 1], [0, 0]]), {}, "add the transpose"),
        ([[0, np.nan], [np.nan, 0]], {}, "A weight is nan"),
        (sparse.csr_array([[0, np.inf], [np.inf, 0]]), {}, "A weight is inf"),
        (np.ones((2, 3)), {}, "square"),
        ([[0, 1j], [1j, 0]], {}, "real numbers"),
        ("graph.csv", {}, "real numbers"),
        (nx.DiGraph([(0, 1)]), {}, "directed"),
        (sparse.coo_array((10**9, 10**9)), {}, "limit is 5,000,000"),
        (1 - np.eye(3), {"solver": "best"}, "solver"),
        (1 - np.eye(3), {"shots": 0}, "shots"),
        (1 - np.eye(3), {"seed": -1}, "seed"),
        (1 - np.eye(3), {"sampler": "mine"}, "`sampler` must be a function"),
        (1 - np.eye(3), {"sampler": lambda *_: np.zeros((1, 3))}, r"shape \(1, samples, 3\)"),
        (1 - np.eye(3), {"sampler": lambda *_: -np.ones((1, 2, 3))}, "spins"),
        (1 - np.eye(3), {"sampler": print, "solver": "anneal"}, "takes the place"),
        (1 - np.eye(60), {"sample_size": 50}, "`sample_size`"),
        (1 - np.eye(60), {"sample_size": 40, "solver": "exact"}, "at most 32"),
        (1 - np.eye(60), {"device": open_device("braket-dm")}, "braket-dm has 13"),
    ],
)
def test_bad_input_names_its_cause(weights, options, message):
    with pytest.raises(InputError, match=message):
        solve(weights, **options)


def test_energy_and_gradient_take_plain_lists():
    weights, gammas, betas = signed_graph(6, 0), [1, 0.5], [0.3, 2]
    expected = probabilities(weights, gammas, betas) @ all_cuts(weights)
    assert qaoa_energy(weights.tolist(), gammas, betas) == pytest.approx(expected, abs=1e-5)
    assert qaoa_gradient(nx.from_numpy_array(weights), gammas, betas)[0] == pytest.approx(expected, abs=1e-5)
    assert qaoa_energy([], 0.1, 0.2) == qaoa_energy([[0]], 0.1, 0.2) == 0
    assert qaoa_energy(weights, [], []) == pytest.approx(weights.sum() / 4, abs=1e-5)


@pytest.mark.parametrize(
    ("nodes", "gammas", "message"), [(3, [1, 2], "every layer"), (3, [np.nan], "finite"), (70, [1], "bytes")]
)
def test_energy_refuses_bad_input(nodes, gammas, message):
    with pytest.raises(InputError, match=message):
        qaoa_energy(1 - np.eye(nodes), gammas, [0.1])


@pytest.mark.parametrize("name", ["g05_60.0", "pm1s_80.0", "w05_100.1", "G14"])
def test_published_graphs(shared_data, name):
    with (shared_data / "maxcut" / "best.csv").open() as file:
        best = next(float(row["best"]) for row in csv.DictReader(file) if row["file"] == name)
    assert 0.98 * best <= solve(read_graph(shared_data / "maxcut" / name).graph).value <= best
