from itertools import permutations

import networkx
import numpy as np
import pytest
import tsplib95
from hypothesis import given
from hypothesis import strategies as st

from qharbor.errors import InputError
from qharbor.routes import matrices, to_networkx
from qharbor.routes.edges import is_metric, is_valid, normalised, relabelled
from qharbor.routes.export import check_destination, export
from qharbor.routes.graph_files import whole_matrices
from qharbor.routes.options import OutputOptions


def on_a_line(rng, count, ports):
    """Every triangle of these is flat, so that any careless rounding breaks one."""
    places = rng.random((count, ports))
    first, second = np.triu_indices(ports, 1)
    return normalised(np.abs(places[:, first] - places[:, second]))


def obeys_triangles(matrix):
    return all(matrix[a, c] <= matrix[a, b] + matrix[b, c] for a, b, c in permutations(range(len(matrix)), 3))


@given(st.integers(0, 2**32 - 1), st.integers(3, 6))
def test_the_triangle_test_matches_brute_force_and_ignores_labels(seed, ports):
    rng = np.random.default_rng(seed)
    graphs = rng.uniform(0.7, 2, (10, ports * (ports - 1) // 2))
    expected = list(map(obeys_triangles, matrices(graphs)))
    assert is_metric(graphs).tolist() == is_metric(relabelled(graphs, rng)).tolist() == expected


def test_a_zero_edge_is_not_valid():
    assert is_valid(np.array([[0, 0.5, 0.5], [0.25, 0.25, 0.5 + 1e-7], [0, 0, 0]])).tolist() == [False, True, False]


def test_relabelling_reaches_every_order():
    graph = np.arange(1.0, 7)
    assert len(np.unique(relabelled(np.tile(graph, (500, 1)), np.random.default_rng(0)), axis=0)) == 24


@given(st.integers(0, 2**32 - 1), st.integers(3, 7), st.sampled_from([10, 1e3, 1e6, 1e9]))
def test_rounding_keeps_a_metric(seed, ports, scale):
    graphs = on_a_line(np.random.default_rng(seed), 5, ports).astype(np.float32)
    for whole, exact in zip(whole_matrices(graphs, scale), matrices(graphs), strict=True):
        assert obeys_triangles(whole)
        np.testing.assert_allclose(whole, exact * scale, atol=1 + scale * 1e-7)


def test_rounding_does_not_repair_an_invalid_graph():
    assert whole_matrices(np.array([[1.0, 1, 5]]), 1)[0, 1, 2] == 5


@pytest.mark.parametrize("scale", [1, 9.9999999999, 30_000, 1e9, 1e15])
def test_csv_numbers_read_back(tmp_path, scale):
    graphs = np.concatenate([on_a_line(np.random.default_rng(0), 40, 4), [[1, 0, 1e-5, 0.5, 0.1, 0.01]]]) * scale
    export(tmp_path / "graphs.csv", [graphs[:7], graphs[:0], graphs[7:]], 4, OutputOptions())
    header, *lines = (tmp_path / "graphs.csv").read_text().splitlines()
    assert header == "d_0_1,d_0_2,d_0_3,d_1_2,d_1_3,d_2_3"
    np.testing.assert_allclose(np.loadtxt(lines, delimiter=","), graphs, atol=1e-9 * scale)
    assert not any(cell.startswith("0") and cell[1] != "." for line in lines for cell in line.split(","))


def test_an_independent_reader_opens_tsplib(tmp_path):
    graphs = on_a_line(np.random.default_rng(0), 12, 5)
    export(tmp_path / "many", [graphs], 5, OutputOptions(count=12, format="tsplib"))
    export(tmp_path / "one.tsp", [graphs[:1]], 5, OutputOptions(count=1, format="tsplib"))
    files = [*sorted((tmp_path / "many").iterdir()), tmp_path / "one.tsp"]
    for file, graph in zip(files, [*graphs, graphs[0]], strict=True):
        read = networkx.to_numpy_array(tsplib95.load(file).get_graph())
        assert obeys_triangles(read)
        np.testing.assert_allclose(read, matrices(graph) * 1e6, atol=1)


def test_a_bad_destination_is_refused(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="not an empty folder"):
        check_destination(tmp_path, OutputOptions(format="tsplib"))
    with pytest.raises(InputError, match="is a folder"):
        check_destination(tmp_path, OutputOptions())
    with pytest.raises(InputError, match="Use CSV"):
        check_destination(tmp_path / "new", OutputOptions(format="tsplib", count=10**6))


def test_networkx_gets_each_edge():
    graph = np.arange(1.0, 7)
    assert (networkx.to_numpy_array(to_networkx(graph)) == matrices(graph)).all()
