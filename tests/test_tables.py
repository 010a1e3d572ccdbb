import csv
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qharbor.errors import InputError
from qharbor.tables import SEPARATORS, parse_sheet, read_sheet, write_csv

COLUMNS = {"name": ["port name", "name"], "lat": ["latitude", "lat"]}
EXPECTED = [("Le Havre", 49.48), ("Santos, SP", -23.961)]


def read(path):
    sheet = read_sheet(path)
    columns, rows = sheet.find_header(COLUMNS, COLUMNS)
    latitudes = sheet.numbers(rows, [columns["lat"]]).ravel().tolist()
    return list(zip((row.cell(columns["name"]) for row in rows), latitudes, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        'name,lat\nLe Havre,49.48\n"Santos, SP",-23.961\n',
        "\ufeffNAME;Latitude\r\nLe Havre;49,48\r\nSantos, SP;-23,961\r\n",
        "Port_Name\tLAT\nLe Havre\t49.48\nSantos, SP\t\u221223.961",
        'Our ports, 2027,\n\n,,\n name , lat ,\nLe Havre,"49,48",\n,,\n"Santos, SP","-23,961"\n\n',
        "sep=;\nlat;name\n49.48;Le Havre\nlat;name\n-2.3961E1;Santos, SP\n",
        "Ports\nExported today\nBy the office\nname;lat\nLe Havre;49,48\nSantos, SP;-23,961\n",
        'Ports\nname,seas,lat\nLe Havre,a; b,49.48\n"Santos, SP",c; d,-23.961\n',
        "name|lat\rLe Havre|+49.48\rSantos, SP|-23.961\r",
    ],
)
def test_saved_forms_give_the_clean_files_values(tmp_path, text):
    (tmp_path / "a.csv").write_bytes(text.encode())
    assert read(tmp_path / "a.csv") == EXPECTED


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("name;lat\na;1,234\nb;0,5", [1.234, 0.5]),
        ("name;lat\na;1.234,5\nb;1 000", [1234.5, 1000]),
        ("name,lat\na,1.234", [1.234]),
    ],
)
def test_the_rest_of_the_file_settles_the_decimal_mark(tmp_path, text, values):
    (tmp_path / "a.csv").write_text(text)
    assert [value for _, value in read(tmp_path / "a.csv")] == values


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"name;lat\na;1,234", "line 2: '1,234' could be"),
        (b"name;lat\na;1.234", "could be"),
        (b"name;lat\na;1.234\nb;0,5", "line 2: '1.234' could be"),
        (b"name\tlat\na\t0,5\nb\t1.5\nc\t2,5", "line 3: '1.5' has another decimal mark"),
        (b'name,lat\na,1\n"b,2\nc,3\n', "line 3: a quote is not closed"),
        (b"name,lat\na,nan", "line 2: column 2 holds 'nan'"),
        (b"name,lat\na,1e999", "too large"),
        (b"name,lat\na", "holds ''"),
        (b"name,lat,Lat\na,1,2", "two columns"),
        ("name,lat\né,1".encode("cp1252"), "UTF-8"),
        ("name,lat".encode("utf-16-le"), "UTF-8"),
        (b"\n , \n", "empty"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(tmp_path, data, message):
    (tmp_path / "a.csv").write_bytes(data)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.csv")


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(InputError, match="limit"):
        read_sheet(tmp_path / "a.csv")


@given(
    st.text("'=+-@a,\"; 1", min_size=1).map(str.strip).filter(bool), st.floats(allow_nan=False, allow_infinity=False)
)
def test_written_text_stays_text_and_reads_back(tmp_path_factory, text, number):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    write_csv(path, ["name", "lat"], [(text, number), ("b", 0.5)])
    with path.open() as file:
        _, (cell, figure), _ = csv.reader(file)
    assert cell[0] not in "=+-@"
    assert float(figure) == number
    assert read(path)[0] == (text, number)


@given(st.text('0123.,;\t|"\n\r -e²x'), st.booleans())
def test_any_text_is_read_or_refused(tmp_path_factory, text, spaces):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    with suppress(InputError):
        sheet = parse_sheet(text.replace("\r", "\n"), path, SEPARATORS + " " * spaces)
        assert all(isinstance(sheet.number(row, 0, "."), float) for row in sheet.rows)
