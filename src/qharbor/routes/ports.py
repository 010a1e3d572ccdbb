"""Which ports graphs are drawn from: searoute's list, some of its countries, or the rows of a user's file."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import searoute

from qharbor.errors import InputError, did_you_mean
from qharbor.routes.network import great_circle_nmi, network
from qharbor.tables import Row, Sheet, simplify

MAX_PORT_ROWS = 20_000
FARTHEST_FROM_A_LANE_NMI = 300
_AT_A_PORT_NMI = 25
_COLUMNS = {
    "lat": ["latitude", "lat", "latitude deg", "lat deg", "latitude n", "lat n", "y"],
    "lon": ["longitude", "lon", "lng", "long", "longitude deg", "lon deg", "longitude e", "lon e", "x"],
    "code": ["un locode", "locode", "port code", "code"],
    "name": ["port name", "name", "port", "ports", "harbour", "harbor", "city"],
    "country": ["country", "country name", "country code", "cty"],
}
_COORDINATE = re.compile(r"(lat|lon|lng|long|latitude|longitude)(?![a-z])", re.IGNORECASE)
_COUNTRY_ALIASES = {"uk": "gb", "usa": "us", "uae": "ae", "unitedstatesofamerica": "us", "turkiye": "tr"}


class Port(NamedTuple):
    name: str
    longitude: float
    latitude: float
    code: str = ""
    """The UN/LOCODE, whose first two letters are the country's."""
    country: str = ""


def positions(ports: Sequence[Port]) -> np.ndarray:
    """(ports, 2): longitude and latitude in degrees."""
    return np.array([(port.longitude, port.latitude) for port in ports], float)


@cache
def listed_ports() -> tuple[Port, ...]:
    return tuple(
        Port(about["name"], longitude, latitude, about["port"], about["cty"].replace("_", " ").title())
        for (longitude, latitude), about in searoute.setup_P().nodes(data=True)
    )


def in_countries(ports: Iterable[Port], countries: Collection[str]) -> list[Port]:
    """The ports of the countries, each given by its name or its two letters."""
    known = {key for port in listed_ports() for key in _country_keys(port)}
    for country in countries:
        if _country_key(country) not in known:
            hint = did_you_mean(country.title(), {port.country for port in listed_ports()})
            raise InputError(
                f"searoute lists no port in {country!r}. Give a name or two letters, such as NL. {hint}".strip()
            )
    wanted = set(map(_country_key, countries))
    return [port for port in ports if wanted.intersection(_country_keys(port))]


def read_ports(sheet: Sheet) -> list[Port]:
    """The ports of a table with columns of latitude and longitude, or of codes, or of names."""
    if len(sheet.rows) > MAX_PORT_ROWS:
        raise InputError(f"{sheet.path} has more than {MAX_PORT_ROWS:,} rows of ports. Keep those that matter.")
    columns, rows = _header(sheet)
    header = _row_above(sheet, rows)
    if "lat" in columns and "lon" in columns:
        sheet.check_widths(rows, len(header.cells))
        ports = [_located(sheet, row, columns) for row in rows]
        _check_positions(sheet, rows, ports)
    else:
        if rows != sheet.rows and (unread := [cell for cell in header.cells if _COORDINATE.match(cell)]):
            raise sheet.error(header, f"{unread[0]!r} would go unread. Head the columns `latitude` and `longitude`.")
        ports = [_looked_up(sheet, row, columns) for row in rows]
    return list(dict.fromkeys(ports))


def _header(sheet: Sheet) -> tuple[dict[str, int], list[Row]]:
    # A title such as "Ports" looks like a header too, so the best-informed header wins.
    found = [sheet.find_header(_COLUMNS, required) for required in (("lat", "lon"), ("code",), ("name", "country"))]
    columns, rows = next(filter(None, found), None) or sheet.find_header(_COLUMNS, ("name",)) or ({}, [])
    if (
        rows
        and len(_row_above(sheet, rows).cells) == 1
        and (below := Sheet(sheet.path, sheet.separator, rows[:1]).find_header(_COLUMNS, ("name",)))
    ):
        columns, rows = below[0], rows[1:]
    if rows:
        return columns, rows
    if all(len(row.cells) == 1 for row in sheet.rows) and _key(sheet.rows[0].cells[0]) in _by_name():
        return {"name": 0}, sheet.rows
    raise InputError(
        f"{sheet.path} holds neither ports nor graphs. Ports need a header with `name`, `code`, or `latitude` and "
        "`longitude`, and rows below it; graphs need one with `d_0_1`, `d_0_2` and so on."
    )


def _row_above(sheet: Sheet, rows: list[Row]) -> Row:
    return sheet.rows[sheet.rows.index(rows[0]) - 1]


def _located(sheet: Sheet, row: Row, columns: dict[str, int]) -> Port:
    if not row.cell(columns["lat"]) and not row.cell(columns["lon"]) and columns.keys() & {"name", "code"}:
        return _looked_up(sheet, row, columns)
    latitude, longitude = (sheet.number(row, columns[key]) for key in ("lat", "lon"))
    if abs(latitude) > 90 or abs(longitude) > 180:
        raise sheet.error(row, f"there is no latitude {latitude:g}, longitude {longitude:g}. Are the columns swapped?")
    name, code, country = (row.cell(columns[key]) if key in columns else "" for key in ("name", "code", "country"))
    return Port(name or code or f"line {row.line}", longitude, latitude, code, country)


def _check_positions(sheet: Sheet, rows: list[Row], ports: list[Port]) -> None:
    """Refuse what searoute would give a plausible, wrong route for."""
    points = positions(ports)
    to_lane = great_circle_nmi(points, network().points[network().snap(points)])
    listed = positions(listed_ports())
    for row, port, point, gap in zip(rows, ports, points, to_lane, strict=True):
        to_port = great_circle_nmi(point, listed).min()
        if to_port > FARTHEST_FROM_A_LANE_NMI and great_circle_nmi(point[::-1], listed).min() < _AT_A_PORT_NMI:
            raise sheet.error(row, f"{port.name} is near a port only if latitude and longitude are swapped. Swap them.")
        if gap > FARTHEST_FROM_A_LANE_NMI and to_port > _AT_A_PORT_NMI:
            raise sheet.error(
                row,
                f"{port.name} is {gap:,.0f} nautical miles from the nearest shipping lane. "
                "Check the signs, and that latitude and longitude are not swapped.",
            )


def _looked_up(sheet: Sheet, row: Row, columns: dict[str, int]) -> Port:
    code, name, country = (row.cell(columns[key]) if key in columns else "" for key in ("code", "name", "country"))
    text = code or name
    matches = _by_name().get(_key(text), [])
    if not matches:
        hint = did_you_mean(text.title(), {port.name for port in listed_ports()})
        raise sheet.error(row, f"searoute lists no port {text!r}. A file of positions takes any. {hint}".strip())
    fitting = [port for port in matches if not country or _country_key(country) in _country_keys(port)]
    if len({port.code for port in fitting}) != 1:
        choices = ", ".join(dict.fromkeys(f"{port.code} ({port.country})" for port in matches))
        cause = "could be several ports" if fitting else f"is not listed in {country}"
        raise sheet.error(row, f"{text!r} {cause}. Write its code in its place: {choices}.")
    return fitting[0]


@cache
def _by_name() -> dict[str, list[Port]]:
    """The listed ports under their names and their codes."""
    ports = defaultdict(list)
    for port in listed_ports():
        for key in {_key(port.name), _key(port.code)}:
            ports[key].append(port)
    return dict(ports)


def _key(text: str) -> str:
    """Without accents, which searoute's names lack."""
    return simplify(unicodedata.normalize("NFKD", text))


def _country_key(text: str) -> str:
    return _COUNTRY_ALIASES.get(_key(text), _key(text))


def _country_keys(port: Port) -> tuple[str, str]:
    return _country_key(port.country), port.code[:2].lower()
