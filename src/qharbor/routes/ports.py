"""searoute's list of ports, by name, code and country."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import searoute

from qharbor.errors import InputError, did_you_mean
from qharbor.routes.network import great_circle_nmi, network
from qharbor.tables import simplify

FARTHEST_FROM_A_LANE_NMI = 300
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


def lane_gaps_nmi(ports: Sequence[Port]) -> np.ndarray:
    """How far each port is from the point of the lanes at which its routes begin."""
    points = positions(ports)
    return great_circle_nmi(points, network().points[network().snap(points)])


@cache
def ports_near_lanes() -> tuple[Port, ...]:
    """The listed ports whose routes are not much shorter than the real ones."""
    return tuple(compress(listed_ports(), lane_gaps_nmi(listed_ports()) <= FARTHEST_FROM_A_LANE_NMI))


def ports_called(name_or_code: str) -> list[Port]:
    return _by_name().get(_key(name_or_code), [])


def is_in_country(port: Port, country: str) -> bool:
    return _country_key(country) in _country_keys(port)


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
