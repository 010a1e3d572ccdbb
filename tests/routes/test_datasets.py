import re

import numpy as np
import pytest
from helpers import command
from hypothesis import given
from hypothesis import strategies as st

from qharbor.errors import InputError
from qharbor.routes.datasets import load_dataset, open_source, write_routes
from qharbor.routes.edges import is_valid, normalised
from qharbor.routes.options import OutputOptions, RouteOptions
from qharbor.routes.pool import PortPool
from qharbor.routes.ports import listed_ports

NAMES = "name\nRotterdam\nSingapore\nSantos\nLos Angeles\nShanghai\n"
CODES = ["NLRTM", "SGSIN", "BRSSZ", "USLAX", "CNSHA"]
PLACES = "name,lat,lon\nA,51.9,4.44\nB,1.24,103.83\nC,-23.97,-46.32\nD,33.72,-118.28\n"
GRAPHS = np.random.default_rng(0).integers(1_000, 2_000, (30, 3)) / 8


def source(tmp_path, text, **options):
    (tmp_path / "data.csv").write_text(text, encoding="utf-8", newline="")
    return open_source(RouteOptions(data=tmp_path / "data.csv", **options))


def graphs_text(header="d_0_1,d_0_2,d_1_2", graphs=GRAPHS):
    return header + "\n" + "".join(",".join(f"{edge:.4f}" for edge in row) + "\n" for row in graphs)


def test_the_papers_data():
    data = load_dataset(RouteOptions(), 1_000, seed=0)
    assert data.training.shape == (1_000, 6)
    np.testing.assert_allclose(data.training.sum(axis=1), 1, atol=1e-6)
    assert data.training.std() == pytest.approx(0.08, abs=0.003)
    assert (data.training * data.totals[:, None]).min() >= 100 - 1e-3
    assert is_valid(data.held_out).all()
    assert not set(map(bytes, data.training)) & set(map(bytes, data.held_out))


def test_routes_writes_the_graphs_that_a_run_trains_on(tmp_path):
    options = RouteOptions(ports=5, countries="Japan,kr")
    write_routes(tmp_path / "graphs.csv", options, OutputOptions(count=50, seed=3))
    written = np.loadtxt(tmp_path / "graphs.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(written, load_dataset(options, 50, seed=3).training, atol=1e-7)
    assert {port.code[:2] for port in open_source(options).ports} == {"JP", "KR"}


def test_draws_are_uniform_and_without_replacement(tmp_path):
    draws = np.concatenate(list(source(tmp_path, NAMES, ports=3).draw(30_000, np.random.default_rng(0))))
    orders, counts = np.unique(draws, axis=0, return_counts=True)
    assert len(orders) == 5 * 4 * 3
    np.testing.assert_allclose(counts, 500, rtol=0.2)


def test_neither_a_shared_node_nor_a_blocked_route_is_a_distance():
    pool = open_source(RouteOptions(countries=["AE", "OM", "Qatar"], closed=["Ormuz"], min_distance=0, ports=3))
    graphs = pool.graphs_nmi(next(pool.draw(2_000, np.random.default_rng(0))))
    assert np.isfinite(graphs).all()
    assert graphs.min() > 0.01


@pytest.mark.parametrize(("countries", "ports", "distance"), [("NL", 4, 500), ("Italy", 12, 400), ("AU", 3, 1e9)])
def test_an_impossible_minimum_is_refused_with_one_that_works(countries, ports, distance):
    with pytest.raises(InputError, match="`min_distance=") as refusal:
        open_source(RouteOptions(countries=countries, ports=ports, min_distance=distance))
    works = int(re.search(r"`min_distance=(\d+)", str(refusal.value))[1])
    pool = open_source(RouteOptions(countries=countries, ports=ports, min_distance=works))
    assert pool.graphs_nmi(next(pool.draw(10, np.random.default_rng(1)))).min() >= works > 0


def test_too_few_ports_are_refused():
    with pytest.raises(InputError, match="cannot be drawn from 3"):
        PortPool(listed_ports()[:3], 4, 0)
    with pytest.raises(InputError, match="Hardly any 4"):
        PortPool(listed_ports()[:1] * 5, 4, 0)
    with pytest.raises(InputError, match="Did you mean 'Norway'"):
        open_source(RouteOptions(countries="Norwey"))


@pytest.mark.parametrize(
    "text",
    [
        NAMES,
        NAMES.removeprefix("name\n"),
        "\ufeffPorts\r\n\r\nPort Name\r\n" + NAMES.removeprefix("name\n").upper().replace("\n", "\r\n\r\n"),
        "Ports\nid;UN/LOCODE\n" + "".join(f"1;{code[:2]} {code[2:].lower()}\n" for code in CODES),
        "port,country\nRotterdam,NL\nSingapore,\nSantos,Brazil\nLos Ángeles,USA\nCNSHA,china\nrotterdam,\n",
    ],
)
def test_ports_by_name_or_code(tmp_path, text):
    assert [port.code for port in source(tmp_path, text).ports] == CODES


def test_positions_come_from_named_columns(tmp_path):
    german = "Häfen\nLongitude;Name;LATITUDE\n4,44;A;51,9\n103,83;B;1,24\n-46,32;C;-23,97\n-118,28;D;33,72\n"
    assert source(tmp_path, german).ports == source(tmp_path, PLACES).ports
    typed = PLACES.replace("\n", ",port\n").replace(",port", ",type", 1)
    assert source(tmp_path, typed).ports == source(tmp_path, PLACES).ports
    assert source(tmp_path, PLACES).ports[0][:3] == ("A", 4.44, 51.9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NAMES + "Hamburg\n", r"line 7: 'Hamburg' could be several ports.*DEHAM"),
        (NAMES + "Roterdam\n", "line 7: .*Did you mean 'Rotterdam'"),
        ("name,Lat (S),Lon (W)\nSantos,23.97,46.32\n", "line 1: 'Lat \\(S\\)' would go unread"),
        pytest.param(NAMES + "Rotterdam\n" * 20_000, "more than 20,000 rows", id="too long"),
        ("name,country\nRotterdam,Peru\n", "not listed in Peru"),
        (PLACES + "E,103.83,1.24\n", "line 6: .*swapped"),
        (PLACES + "Rotterdam,4.44,51.9\n", "line 6: .*swapped"),
        (PLACES + "E,23,10\n", "line 6: .*nearest shipping lane"),
        (PLACES + "Total,37.3,116.2\n", "line 6: this row sums up"),
        pytest.param(
            "id,d_0_1,d_0_2,d_1_2\n" + "a,1,2,2\n" * 20_005 + "Total,20005,40010,40010\n",
            "line 20007: this row sums up",
            id="a total below many graphs",
        ),
        (PLACES + "E,north,10\n", "line 6: .*'north'"),
        (PLACES + "E,51,9,4,44\n", "line 6: .*cells"),
        ("51.9,4.44\n1.24,103.83\n", "neither ports nor graphs"),
        (graphs_text("d_0_1,d_0_2,d_2_3"), "d_0_3 is missing"),
        (graphs_text("d_0_1,d_1_0,d_1_2"), "same edge"),
        (graphs_text("d_0_1,d_0_2,d_1_40"), "41 ports"),
        (graphs_text(graphs=GRAPHS[:5]), "at least 20"),
        (graphs_text() + "1,-2,3\n", "line 32: .*negative"),
        (graphs_text() + "0,0,0\n", "line 32: .*zero"),
        (graphs_text() + "1,nan,3\n", "line 32: .*'nan'"),
        (graphs_text() + "1,2\n", "line 32: column 3"),
        (graphs_text() + "1,5,2,5,3,5\n", "line 32: there are 6 cells"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        source(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        graphs_text(),
        "\ufeffMy graphs\r\n\r\n" + graphs_text().upper().replace(",", ";").replace(".", ",").replace("\n", "\r\n\r\n"),
        graphs_text("d_2_1,id,d_0_1,d_0_2", np.column_stack([GRAPHS[:, 2], range(30), GRAPHS[:, :2]])),
    ],
)
def test_graphs_as_people_save_them(tmp_path, text):
    assert (source(tmp_path, text) == GRAPHS).all()


def test_own_graphs_keep_their_order_and_a_part_is_held_out(tmp_path):
    source(tmp_path, graphs_text())
    data = load_dataset(RouteOptions(data=tmp_path / "data.csv", ports=3), 1_000, seed=0)
    assert (len(data.training), len(data.held_out)) == (24, 6)
    assert set(map(bytes, [*data.training, *data.held_out])) == set(map(bytes, normalised(GRAPHS).astype(np.float32)))
    with pytest.raises(InputError, match="`closed` selects ports"):
        source(tmp_path, graphs_text(), closed="suez")


def test_a_long_file_of_graphs_is_read_whole(tmp_path):
    assert len(source(tmp_path, graphs_text(graphs=np.tile(GRAPHS, (700, 1))))) == 21_000


def test_routes_does_not_replace_its_ports(capsys, tmp_path):
    (file := tmp_path / "ports.csv").write_text(NAMES)
    assert command(capsys, "routes", "--data", file, "--out", file)[0] == 2
    assert file.read_text() == NAMES


CELLS = st.sampled_from(
    ["", "name", "lat", "lon", "code", "d_0_1", "d_0_2", "d_1_2", "Santos", "51.9", "4,4", "-1", "nan"]
)


@given(st.lists(st.lists(CELLS, max_size=4), max_size=6), st.sampled_from(",;\t"))
def test_any_table_gives_ports_or_graphs_or_a_message(tmp_path_factory, table, separator):
    try:
        found = source(tmp_path_factory.getbasetemp(), "\n".join(map(separator.join, table)), ports=3)
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert len(found.ports) >= 3
