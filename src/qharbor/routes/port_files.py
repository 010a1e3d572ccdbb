"""A user's table of ports. A position wins over a code, and a code over a name."""

import re
from collections.abc import Callable, Iterator
from itertools import product

from qharbor.errors import InputError, did_you_mean
from qharbor.routes.coordinates import degrees, split_pair
from qharbor.routes.network import great_circle_nmi
from qharbor.routes.ports import (
    FARTHEST_FROM_A_LANE_NMI,
    Port,
    is_in_country,
    lane_gaps_nmi,
    listed_ports,
    ports_called,
    positions,
)
from qharbor.tables import Row, Sheet, is_number

MAX_PORT_ROWS = 20_000
_SAME_PLACE_NMI = 25
_SHOWN_ROWS = 50
_AXES = {"lat": ["latitude", "lat"], "lon": ["longitude", "lon", "lng", "long"]}
_PARTS = {
    "": ["", "dd", "decimal", "deg", "degrees"],
    " minutes": ["min", "minutes"],
    " seconds": ["sec", "seconds"],
}
_COLUMNS = {
    **{axis + part: list(map("".join, product(_AXES[axis], _PARTS[part]))) for axis, part in product(_AXES, _PARTS)},
    "pair": ["coordinates"],
    "code": ["un locode", "locode", "port code", "code"],
    "location": ["location"],
    "name": ["port name", "main port name", "name", "port", "ports", "harbour", "harbor", "city"],
    "country": ["country", "country name", "country code", "cty"],
}
_COLUMNS["lat"] += ["latitude n", "lat n", "y"]
_COLUMNS["lon"] += ["longitude e", "lon e", "x"]
_DECIMAL_ANGLE = re.compile(r"(?<![\d.,])(?:1[0-7]\d|\d?\d)[.,]\d+")


def read_ports(sheet: Sheet, *, remote_ports: bool = False) -> list[Port]:
    """One error names every row that is wrong. With `remote_ports`, a port may lie far from the lanes."""
    if len(sheet.rows) > MAX_PORT_ROWS:
        raise InputError(f"{sheet.path} has more than {MAX_PORT_ROWS:,} rows of ports. Keep those that matter.")
    table = _PortTable(sheet)
    ports: dict[int, Port] = {}
    faults: dict[int, str] = {}
    for row in table.rows:
        try:
            ports[row.line] = table.port(row)
        except InputError as error:
            faults[row.line] = str(error).removeprefix(f"{sheet.path}, ")
    if ports:
        _check_not_swapped(sheet, list(ports.values()))
        faults |= {line: f"line {line}: {fault}" for line, fault in _misplaced(ports, remote_ports)}
    if faults:
        shown = [faults[line] for line in sorted(faults)[:_SHOWN_ROWS]]
        rest = f" There are faults in {len(faults) - len(shown):,} more rows." if len(faults) > len(shown) else ""
        raise InputError(f"{sheet.path}, {' And '.join(shown)}{rest}")
    return list(dict.fromkeys(ports.values()))


class _PortTable:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._columns, self.rows = _header(sheet)
        self._header = sheet.rows[sheet.rows.index(self.rows[0]) - 1]
        self._has_axes = self._columns.keys() >= _AXES.keys()
        # These columns are known by their cells, whatever they are called.
        for key, fits in {
            "pair": split_pair,
            "lat side": {"N", "S"}.__contains__,
            "lon side": {"E", "W"}.__contains__,
        }.items():
            for column in self._columns_where(fits)[:1]:
                self._columns[key] = column
        if not self._has_axes and "pair" not in self._columns:
            self._check_no_position_is_unread()

    def _columns_where(self, fits: Callable[[str], object]) -> list[int]:
        """The columns in which most of the filled cells fit."""
        cells = [
            [row.cell(at).upper() for row in self.rows[:200] if row.cell(at)] for at in range(len(self._header.cells))
        ]
        return [at for at, filled in enumerate(cells) if 2 * sum(map(bool, map(fits, filled))) > len(filled)]

    def _check_no_position_is_unread(self) -> None:
        angles = self._columns_where(_DECIMAL_ANGLE.search)
        pairs = self._columns_where(lambda cell: len(_DECIMAL_ANGLE.findall(cell)) > 1)
        named = [at for at, name in enumerate(self._header.cells) if re.match(r"(?i)(lat|lon|long)(\b|itude)", name)]
        if self.rows != self._sheet.rows and (unread := named or pairs or (angles if len(angles) > 1 else [])):
            name = self._header.cells[unread[0]]
            advice = "Give positions in columns headed latitude and longitude; or if it holds none, delete it."
            raise self._sheet.error(self._header, f"{name!r} would go unread. {advice}")

    def port(self, row: Row) -> Port:
        name, code, country, location = (self._cell(row, key) for key in ("name", "code", "country", "location"))
        if row.cells[0].startswith("# "):
            raise self._sheet.error(row, "this may be a remark or a port. Delete the row, or its #.")
        if not code and len(country) == 2 and re.fullmatch(r"[A-Z2-9]{3}", location):
            code = country + location
        if position := self._position(row):
            return Port(name or code or f"line {row.line}", position[1], position[0], code, country)
        is_locode = re.fullmatch(r"[A-Za-z]{2} ?[A-Za-z2-9]{3}", code)
        return self._looked_up(row, code if is_locode else name or code, country)

    def _cell(self, row: Row, key: str) -> str:
        return row.cell(self._columns[key]) if key in self._columns else ""

    def _position(self, row: Row) -> tuple[float, float] | None:
        """The latitude and the longitude, if the row gives any."""
        pair = self._cell(row, "pair")
        if self._has_axes and (self._cell(row, "lat") or self._cell(row, "lon")):
            self._sheet.check_widths([row], len(self._header.cells))
            latitude, longitude = self._angle(row, "lat", "NS"), self._angle(row, "lon", "EW")
        elif not pair:
            return None
        else:
            texts = split_pair(pair) or ("", "")
            found = degrees(texts[0], "NS"), degrees(texts[1], "EW")
            if found[0] is None or found[1] is None:
                advice = "Write it as 3732N 07726W, or in two columns, latitude and longitude."
                raise self._sheet.error(row, f"the position {pair!r} is not clear. {advice}")
            latitude, longitude = found[0], found[1]
        if abs(latitude) > 90 or abs(longitude) > 180 or latitude == longitude == 0:
            place = f"latitude {latitude:g}, longitude {longitude:g}"
            raise self._sheet.error(row, f"no port lies at {place}. Are the columns swapped?")
        return latitude, longitude

    def _angle(self, row: Row, axis: str, hemispheres: str) -> float:
        whole, minutes, seconds, side = (self._cell(row, axis + part) for part in (*_PARTS, " side"))
        # Beside decimal or signed degrees, the other columns only say the same again.
        minutes_and_seconds = "" if re.search(r"[.,]", whole) else f"{minutes} {seconds}"
        text = f"{whole} {minutes_and_seconds} {'' if whole.startswith('-') else side}".strip()
        if (angle := degrees(text, hemispheres)) is not None:
            return angle
        if is_number(text):
            return self._sheet.number(row, self._columns[axis], ".")
        raise self._sheet.error(row, f"column {self._columns[axis] + 1} holds {text!r}, which is no {_AXES[axis][0]}.")

    def _looked_up(self, row: Row, text: str, country: str) -> Port:
        if not (matches := ports_called(text)):
            hint = did_you_mean(text.title(), {port.name for port in listed_ports()})
            raise self._sheet.error(row, f"searoute lists no port {text!r}; give its position. {hint}".strip())
        fitting = [port for port in matches if not country or is_in_country(port, country)]
        if not fitting:
            advice = "Give the country's name or its two letters, or the port's position."
            raise self._sheet.error(row, f"{text!r} is not listed in {country}. {advice}")
        if len({port.code for port in fitting}) > 1:
            choices = ", ".join(dict.fromkeys(f"{port.code} ({port.country})" for port in fitting))
            raise self._sheet.error(row, f"{text!r} could be several ports. Write its code in its place: {choices}.")
        if great_circle_nmi(positions(fitting), positions(fitting[:1])).max() > _SAME_PLACE_NMI:
            places = " and at ".join(f"{port.latitude:.2f}, {port.longitude:.2f}" for port in fitting)
            raise self._sheet.error(row, f"searoute lists {text!r} at {places}. Give its latitude and longitude.")
        return fitting[0]


def _header(sheet: Sheet) -> tuple[dict[str, int], list[Row]]:
    # A title such as "Ports" looks like a header too, so the best-informed header wins.
    needs = (("lat", "lon"), ("pair",), ("code",), ("location", "country"), ("name", "country"), ("name",))
    columns, rows = next(filter(None, (sheet.find_header(_COLUMNS, need) for need in needs)), ({}, []))
    if rows and len(sheet.rows[sheet.rows.index(rows[0]) - 1].cells) == 1:
        below = Sheet(sheet.path, sheet.separator, rows[:1]).find_header(_COLUMNS, ("name",))
        columns, rows = (below[0], rows[1:]) if below else (columns, rows)
    if rows:
        return columns, rows
    if all(len(row.cells) == 1 for row in sheet.rows) and ports_called(sheet.rows[0].cells[0]):
        return {"name": 0}, sheet.rows
    raise InputError(
        f"{sheet.path} holds neither ports nor graphs. Ports need a header with `name`, `code`, or `latitude` and "
        "`longitude`, and rows below it; graphs need one with `d_0_1`, `d_0_2` and so on."
    )


def _check_not_swapped(sheet: Sheet, ports: list[Port]) -> None:
    """Decided for the whole file, since one port's mirror image may lie at another port by chance."""
    listed, points = positions(listed_ports()), positions(ports)[:200]
    as_given, swapped = (
        sum(great_circle_nmi(point, listed).min() < _SAME_PLACE_NMI for point in each)
        for each in (points, points[:, ::-1])
    )
    if swapped > max(as_given, len(points) / 2):
        raise InputError(f"{sheet.path}: most rows lie at a port only with latitude and longitude swapped.")


def _misplaced(ports: dict[int, Port], remote_ports: bool) -> Iterator[tuple[int, str]]:
    """The lines for which searoute would give a plausible, wrong route."""
    for (line, port), gap in zip(ports.items(), lane_gaps_nmi(list(ports.values())), strict=True):
        if namesakes := ports_called(port.code or port.name):
            point = positions([port])[0]
            as_given, swapped = (great_circle_nmi(each, positions(namesakes)).min() for each in (point, point[::-1]))
            if swapped < _SAME_PLACE_NMI and as_given > FARTHEST_FROM_A_LANE_NMI:
                yield line, f"{port.name} lies there only if latitude and longitude are swapped. Swap them."
                continue
        if gap > FARTHEST_FROM_A_LANE_NMI and not remote_ports:
            yield (
                line,
                (
                    f"{port.name} is {gap:,.0f} nautical miles from the nearest shipping lane, so its distances "
                    "would be too short. Leave it out, or check for wrong signs and swapped columns."
                ),
            )
