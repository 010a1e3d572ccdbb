"""Graphs as NetworkX, SciPy, pandas and `csv` write them read back as the same graph, or get a question."""

import csv
import itertools

import dimod
import networkx as nx
import numpy as np
import pytest
from helpers import command, json_command
from scipy import io, sparse

import qharbor
from qharbor.errors import InputError
from qharbor.maxcut import qaoa_energy, read_graph, solve

NAMINGS = {
    "from 0": int,
    "from 1": lambda node: node + 1,
    "codes": lambda node: 1000 + 7 * node,
    "letters": "uvabcdefghij".__getitem__,
    "buses": lambda node: f"Bus {node}",
    "towns": lambda node: f"New Town{node}",
}
WEIGHTS = {
    "none": None,
    "whole": lambda rng: int(rng.integers(1, 4)),
    "signed": lambda rng: float(rng.normal()),
    "three decimals": lambda rng: round(rng.uniform(1, 9), 3),
}


def random_graph(rng, naming, weights):
    nodes = int(rng.integers(2, 9))
    graph = nx.gnm_random_graph(nodes, int(rng.integers(1, 2 * nodes)), seed=int(rng.integers(1000)))
    graph.remove_nodes_from(list(nx.isolates(graph)))
    for *_, data in graph.edges(data=True) if WEIGHTS[weights] else ():
        data["weight"] = WEIGHTS[weights](rng)
    return nx.relabel_nodes(graph, NAMINGS[naming])


def with_csv(graph, path, header, **dialect):
    rows = [[u, v, *data.values()] for u, v, data in graph.edges(data=True)]
    with path.open("w", newline="") as file:
        csv.writer(file, **dialect).writerows([header[: len(rows[0])]] * bool(header) + rows)


def edges(graph, names=("source", "target", "weight")):
    table = nx.to_pandas_edgelist(graph)
    return table.set_axis(names[: table.shape[1]], axis=1)


def matrix_market(graph, path, form, **options):
    with path.open("wb") as file:
        io.mmwrite(file, form(nx.to_numpy_array(graph)), **options)


# These must be read with no question.
CLEAR = {
    "gml": lambda graph, path: nx.write_gml(graph, path),
    "graphml": nx.write_graphml,
    "pandas": lambda graph, path: edges(graph).to_csv(path),
    "pandas, no index": lambda graph, path: edges(graph).to_csv(path, index=False),
    "pandas, own names": lambda graph, path: edges(graph, ("left", "right", "km")).to_csv(path),
    "pandas, tabs": lambda graph, path: edges(graph).to_csv(path, sep="\t"),
    "pandas, adjacency": lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path),
    "csv, quoted": lambda graph, path: with_csv(graph, path, ["Source", "Target", "Weight"], dialect="unix"),
    "matrix market": lambda graph, path: matrix_market(graph, path, sparse.coo_array),
    "matrix market, general": lambda graph, path: matrix_market(graph, path, sparse.coo_array, symmetry="general"),
    "matrix market, triangle": lambda graph, path: matrix_market(graph, path, sparse.triu),
    "matrix market, dense": lambda graph, path: matrix_market(graph, path, np.asarray),
    "numpy": lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph)),
}
OPEN = {
    "edgelist": nx.write_edgelist,
    "edgelist, commas": lambda graph, path: nx.write_edgelist(graph, path, delimiter=","),
    "weighted edgelist, tabs": lambda graph, path: nx.write_weighted_edgelist(graph, path, delimiter="\t"),
    "pandas, german": lambda graph, path: edges(graph).to_csv(path, sep=";", decimal=","),
    "pandas, spaces": lambda graph, path: edges(graph).to_csv(path, sep=" ", index=False),
    "pandas, own names alone": lambda graph, path: edges(graph, ("left", "right", "km")).to_csv(path, index=False),
    "pandas, unnamed": lambda graph, path: edges(graph, range(3)).to_csv(path),
    "pandas, unnamed alone": lambda graph, path: edges(graph, range(3)).to_csv(path, index=False),
    "pandas, columns alone": lambda graph, path: nx.to_pandas_adjacency(graph).to_csv(path, index=False),
    "csv": lambda graph, path: with_csv(graph, path, []),
    "csv, tabs": lambda graph, path: with_csv(graph, path, [], dialect="excel-tab"),
    "csv, bars": lambda graph, path: with_csv(graph, path, ["u", "v", "w"], delimiter="|"),
    "csv, spaces": lambda graph, path: with_csv(graph, path, [], delimiter=" "),
}


@pytest.mark.parametrize("form", CLEAR | OPEN)
def test_a_written_graph_reads_back_or_gets_a_question(tmp_path, form):
    rng, path, questions, trials = np.random.default_rng(0), tmp_path / "graph", 0, 0
    for naming, weights, _ in itertools.product(NAMINGS, WEIGHTS, range(10)):
        graph = random_graph(rng, naming, weights)
        (CLEAR | OPEN)[form](graph, path)
        trials += 1
        try:
            file = read_graph(path)
        except InputError:
            assert form in OPEN, path.read_text()
            questions += 1
            continue
        is_unnamed = form.startswith(("matrix market", "numpy"))
        names = [str(node + 1) for node in range(len(graph))] if is_unnamed else list(map(str, graph))
        assert sorted(file.names) == sorted(names), path.read_text()
        order = [file.names.index(name) for name in names]
        np.testing.assert_allclose(
            file.graph.dense()[np.ix_(order, order)], nx.to_numpy_array(graph), 1e-12, 0, True, path.read_text()
        )
    assert questions < trials or form == "pandas, unnamed alone"


RING = "1 2\n2 3\n3 4\n4 5\n5 1\n"


@pytest.mark.parametrize(
    "text",
    [
        "c a ring\n\np col 5 5\n" + "".join(f"e {line}\n" for line in RING.splitlines()),
        "p edge 5 10\n" + "".join(f"e {line}\ne {line[::-1]}\n" for line in RING.splitlines()),
        "%%MatrixMarket matrix coordinate pattern general\n5 5 10\n" + RING + RING[-2::-1] + "\n",
        '"a" "b"\n' + "".join(f'"{number}" {line}\n' for number, line in enumerate(RING.splitlines(), 1)),
        "line,from_bus,to_bus\n"
        + "".join(f"{at},{line.replace(' ', '0,')}0\n" for at, line in enumerate(RING.splitlines())),
        "# FromNodeId\tToNodeId\n0\t1\n1\t2\n2\t3\n3\t4\n4\t0\n",
        "".join(f"{line} {{'colour': 'red'}}\n" for line in RING.splitlines()),
        "0,1,0,0,1\n0,0,1,0,0\n0,0,0,1,0\n0,0,0,0,1\n0,0,0,0,0\n",
        "graph [ "
        + " ".join(f"node [ id {node} ]" for node in range(5))
        + "".join(f" edge [ source {node} target {(node + 1) % 5} value 10e-01 ]" for node in range(5))
        + " ]",
    ],
    ids=[
        "dimacs",
        "dimacs from both ends",
        "both triangles",
        "R",
        "paired names",
        "SNAP",
        "text attributes",
        "zeros below",
        "gml with values",
    ],
)
def test_a_ring_of_five_has_a_cut_of_four(tmp_path, text):
    (tmp_path / "ring").write_text(text)
    file = read_graph(tmp_path / "ring")
    assert (file.graph.nodes, solve(file, "exact").value) == (5, 4)


@pytest.mark.parametrize(
    "write",
    [
        lambda graph, folder: nx.write_gexf(graph, folder / "graph"),
        lambda graph, folder: nx.write_pajek(graph, folder / "graph"),
        lambda graph, folder: nx.write_adjlist(graph, folder / "graph.adjlist"),
        lambda graph, folder: (folder / "graph").write_text(str(nx.node_link_data(graph))),
        lambda graph, folder: (folder / "graph").write_text("graph G {\n1 -- 2\n2 -- 3\n}"),
    ],
)
def test_other_formats_are_refused(tmp_path, write):
    write(nx.cycle_graph(5), tmp_path)
    with pytest.raises(InputError, match="does not read"):
        read_graph(next(tmp_path.iterdir()))


@pytest.mark.parametrize(
    ("text", "question", "answers"),
    [
        ("0,1,2\n1,2,1\n1,5,2\n2,5,4\n5,6,1\n", "--no-header", {"--header": 4, "--no-header": 5}),
        ("A,B,50\n1,2,3\n2,3,4\n3,1,1\n", "--no-header", {"--header": 3, "--no-header": 4}),
        ("source,target,km,year\na,b,0,2020\n", "--weight none", {"--weight=km": 0, "--weight=none": 1}),
        ("3 3\n1 1 -5\n1 2 1\n2 3 1\n", "--problem maxcut", {"--problem=maxcut": 2}),
        ("1,2,0,0\n2,1,0,0\n0,0,1,0\n0,0,0,1\n", "--problem maxcut", {"--problem=maxcut": 1}),
    ],
)
def test_a_question_names_the_flag_that_settles_it(tmp_path, capsys, text, question, answers):
    (tmp_path / "graph").write_text(text)
    flags = ("run", "maxcut", "--solver", "exact", "--no-figures", "--data", tmp_path / "graph", "--out")
    status, _, message = command(capsys, *flags, tmp_path / "asked")
    assert (status, question in message) == (2, True)
    for answer, edge_count in answers.items():
        assert json_command(capsys, *flags, tmp_path / answer, answer)["edges"] == edge_count


def test_linear_terms_are_asked_about():
    matrix = np.array([[-3.0, 2], [2, 1]])
    model = dimod.BinaryQuadraticModel({0: 1.0, 1: 0.0}, {(0, 1): 2.0}, 0, "SPIN")
    biased = nx.Graph([(0, 1, {"bias": model.quadratic[0, 1]})])
    nx.set_node_attributes(biased, dict(model.linear), "bias")
    for problem in (matrix, sparse.csr_array(matrix), biased):
        with pytest.raises(InputError, match="`problem='maxcut'`"):
            solve(problem, "exact")
        with pytest.raises(InputError, match="`problem='maxcut'`"):
            qaoa_energy(problem, 0.1, 0.1)
        assert solve(problem, "exact", problem="maxcut").value == 2
    assert solve(nx.Graph([(0, 1), (1, 1)]), "exact").value == 1
    assert solve([[1e-9, 1], [1, 0]], "exact").value == 1


def test_nodes_with_no_edges_cost_no_circuits(tmp_path):
    (tmp_path / "many").write_text("2000 2\n7 900 1\n900 1500 2\n")
    (tmp_path / "three").write_text("3 2\n1 2 1\n2 3 2\n")
    many, three = (
        qharbor.estimate(qharbor.MaxCut(data=tmp_path / name, device="garnet")) for name in ("many", "three")
    )
    assert many["cost"] == three["cost"] == pytest.approx(1.75)
    cut = solve(read_graph(tmp_path / "many"))
    assert (cut.value, cut.circuits, len(cut.sides)) == (3, 1, 2000)
    assert cut.sides[6] != cut.sides[899] != cut.sides[1499]
    assert solve(read_graph(tmp_path / "many"), "exact").optimal
