"""A user's ports, as the usual lists write them."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from qharbor import routes
from qharbor.errors import InputError
from qharbor.routes.datasets import open_source
from qharbor.routes.network import great_circle_nmi
from qharbor.routes.options import RouteOptions
from qharbor.routes.ports import lane_gaps_nmi, listed_ports, ports_near_lanes, positions

EAST_COAST = [(-77 - 26 / 60, 37 + 32 / 60), (-76 - 37 / 60, 39 + 17 / 60), (-74, 40.7)]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "ports.csv").write_text(text, newline="")
        return open_source(RouteOptions(data=tmp_path / "ports.csv", ports=3, min_distance=0, **options)).ports

    return read


@pytest.mark.parametrize(
    "text",
    [
        "Country,Location,Name,Coordinates\nUS,RIC,Richmond,3732N 07726W\nUS,BAL,Baltimore,3917N 07637W\n"
        "US,NYC,New York,4042N 07400W\n",
        "Main Port Name;Latitude;Longitude\nRichmond;37°32'00\"N;77°26'00\"W\nBaltimore;39°17'N;076°37'W\n"
        "New York;N 40,7;-74\n",
        "PORT_NAME,LAT_DEG,LAT_MIN,LAT_HEMI,LONG_DEG,LONG_MIN,LONG_HEMI\nRichmond,37,32,N,77,26,W\n"
        "Baltimore,39,17,N,76,37,W\nNew York,40,42,N,74,0,W\n",
        "Main Port Name,World Water Body,Chart S-57,Latitude,Longitude\nRichmond,A; B,1,37.53333,-77.43333\n"
        "Baltimore,A; B,2,39.28333,-76.61667\nNew York,A; B,3,40.7,-74\n",
        "name,lat,N/S,lon,E/W\nRichmond,37.53333,N,77.43333,W\nBaltimore,39.28333,N,76.61667,W\nNew York,40.7,N,74,W\n",
        "name,lat_deg,lat_min,lon_deg,lon_min\nRichmond,37,32,-77,26\nBaltimore,39,17,-76,37\nNew York,40,42,-74,0\n",
        "name,where\nRichmond,3732N 07726W\nBaltimore,3917N 07637W\nNew York,4042N 07400W\n",
    ],
    ids=[
        "UN/LOCODE",
        "degrees and minutes",
        "columns of parts",
        "semicolons in cells",
        "letters",
        "signs",
        "any header",
    ],
)
def test_a_position_wins_over_a_name(read, text):
    np.testing.assert_allclose(positions(read(text)), EAST_COAST, atol=1e-4)


def test_a_remote_island_is_not_taken_for_a_swap(read, tmp_path):
    read("name,latitude,longitude\nPort Mathurin,-19.683,63.417\nPort Louis,-20.15,57.49\nToamasina,-18.16,49.43\n")
    [edges] = routes.sample(3, 1, units="nmi", data=tmp_path / "ports.csv")
    assert sorted(edges) == pytest.approx([420, 470, 890], abs=15)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("code\nUSPWM\nUSBAL\nUSNYC\n", "line 2: searoute lists 'USPWM' at .* and at .* Give its latitude"),
        ("name,lat,lon\nManaus,-3.14,-60.02\nBelem,-1.45,-48.5\nSantos,-23.98,-46.3\n", "line 2: Manaus is .* lane"),
        ("name\nManaus\nSantos\nRotterdam\n", "line 2: Manaus is .* lane"),
        ("name,lat,lon\nA,4.44,51.9\nB,-46.32,-23.97\nC,31.03,-29.87\n", "most rows .* swapped"),
        ('name,position\nRichmond,"37.5, -77.4"\n', "would go unread"),
        ("name,geometry\nRichmond,POINT (-77.4 37.5)\n", "would go unread"),
        ("name,port_lat,port_lon\nRichmond,37.5,-77.4\n", "'port_lat' would go unread"),
        ("name,lat,lon\nA,37°32'W,77°26'N\n", "line 2: .* no latitude"),
        ("name,lat,lon\nSantos,23.98-,46.30-\n", "line 2: .* no latitude"),
        ("name,POINT_X,POINT_Y\nRichmond,-77.4,37.5\n", "'POINT_X' would go unread"),
        ('name,coordinates\nRichmond,"37.5, -77.4"\n', "line 2: the position .* is not clear"),
        ("name,lat,lon\nHamburg,0,0\n", "line 2: no port lies at"),
        ("name,lat,lon\nA,x,1\nSantos,,\nRoterdam,,\nB,23,10\n", "line 2: .* And line 4: .* And line 5: B is"),
    ],
)
def test_what_could_give_wrong_distances_is_named(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_new_runs_draw_no_port_that_is_far_from_the_lanes():
    pool = open_source(RouteOptions(ports=3))
    assert (len(listed_ports()) - len(pool.ports), lane_gaps_nmi(pool.ports).max() <= 300) == (109, True)
    draws = next(pool.draw(10_000, np.random.default_rng(0)))
    direct = great_circle_nmi(*positions(pool.ports)[draws[:, :2].T])
    assert (pool.graphs_nmi(draws)[:, 0] >= direct - 600).all()


def locode_position(port):
    latitude, longitude = (divmod(round(abs(angle) * 60), 60) for angle in (port.latitude, port.longitude))
    return "{:02}{:02}{} {:03}{:02}{}".format(*latitude, "NS"[port.latitude < 0], *longitude, "EW"[port.longitude < 0])


def with_csv(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([table.columns, *table.values])
    return text.getvalue()


CLEAR = {
    "pandas": lambda table: table.to_csv(),
    "tabs": lambda table: table.to_csv(sep="\t", index=False),
    "other order": lambda table: table.iloc[:, ::-1].to_csv(index=False),
    "quoted": lambda table: with_csv(table, dialect="unix"),
    "UN/LOCODE": lambda table: pd.DataFrame(
        {"Name": table.name, "Coordinates": list(map(locode_position, table.itertuples()))}
    ).to_csv(),
}
OPEN = {
    "german": lambda table: table.to_csv(sep=";", decimal=",", float_format="%.3f"),
    "codes": lambda table: table[["code"]].to_csv(index=False),
    "names and countries": lambda table: table[["name", "country"]].to_csv(),
}


@pytest.mark.parametrize("form", CLEAR | OPEN)
def test_written_ports_read_back_or_get_a_question(read, form):
    rng = np.random.default_rng(0)
    for _ in range(12):
        ports = [ports_near_lanes()[index] for index in rng.choice(len(ports_near_lanes()), 5, replace=False)]
        text = (CLEAR | OPEN)[form](pd.DataFrame(ports))
        try:
            found = read(text)
        except InputError:
            assert form in OPEN, text
        else:
            assert great_circle_nmi(positions(found), positions(ports)).max() < (1 if form in CLEAR else 25), text
