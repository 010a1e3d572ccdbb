"""What happens before a job starts: the user's code is run, their files are checked, and the settings follow them."""

import shutil
from pathlib import Path
from typing import Any

from qharbor.errors import InputError
from qharbor.files import write_text
from qharbor.qugan.architectures import ARCHITECTURE_FILE, WEIGHTS_FILE, read_architecture
from qharbor.qugan.declaration import load_circuit
from qharbor.results import model_folder
from qharbor.runtime.folder import RunFolder
from qharbor.workloads.qugan.settings import QuGAN

_MODEL_SETTINGS = ("preset", "ports", "parameters", "relabel", "entangle", "embedding")
_DATA_SETTINGS = ("data", "countries", "closed", "min_distance", "remote_ports")


def prepare(settings: QuGAN, folder: Path) -> QuGAN:
    """Settings whose `circuit` is a traced table and whose `init` holds just a model, both in `folder`."""
    if settings.init:
        settings = _with_earlier_model(settings, settings.init, folder / "init")
    if settings.circuit:
        settings = _with_traced_circuit(settings, settings.circuit, folder / "circuit.json")
    if settings.model_fields_set & set(_DATA_SETTINGS):
        settings = _with_checked_data(settings)
    return settings


def _with_earlier_model(settings: QuGAN, earlier: Path, copy: Path) -> QuGAN:
    """The earlier run's model and, unless the user chose others, its data."""
    run = RunFolder(model_folder(earlier, ARCHITECTURE_FILE, "QuGAN"))
    given = settings.given()
    inherited: dict[str, Any] = {name: run.settings[name] for name in _MODEL_SETTINGS}
    for name, value in inherited.items():
        if given.get(name, value) != value:
            raise InputError(f"{earlier} was trained with {name} = {value}, which `init` keeps. Drop `{name}`.")
    if not given.keys() & set(_DATA_SETTINGS):
        inherited |= {name: run.settings[name] for name in _DATA_SETTINGS if name in run.settings}
        if inherited["data"]:
            inherited["data"] = run.path / inherited["data"]
            if not inherited["data"].exists():
                raise InputError(f"{earlier} was trained on {run.settings['data']}, which is not here. Give `data`.")
    copy.mkdir(parents=True, exist_ok=True)
    for name in (ARCHITECTURE_FILE, WEIGHTS_FILE):
        shutil.copyfile(run.path / name, copy / name)
    return settings.changed(**inherited, init=copy)


def _with_traced_circuit(settings: QuGAN, source: Path, traced: Path) -> QuGAN:
    architecture = (
        read_architecture(source) if source.suffix == ".json" else load_circuit(source, settings.circuit_name)
    )
    write_text(traced, architecture.model_dump_json())
    return settings.changed(circuit=traced, ports=_agreed_ports(settings, architecture.ports, source))


def _with_checked_data(settings: QuGAN) -> QuGAN:
    """A file of graphs says how many ports there are, and its ports keep their order."""
    from qharbor.routes.datasets import open_source
    from qharbor.routes.edges import port_count
    from qharbor.routes.pool import PortPool

    source = open_source(settings)
    if isinstance(source, PortPool):
        return settings
    ports = _agreed_ports(settings, port_count(source), settings.data)
    return settings.changed(ports=ports, relabel=settings.given().get("relabel", False))


def _agreed_ports(settings: QuGAN, found: int, source: Path | None) -> int:
    if "ports" in settings.model_fields_set and settings.ports != found:
        raise InputError(
            f"{source} is for {found} ports, and the other settings for {settings.ports}. "
            "Make `ports`, `data`, `circuit` and `init` agree."
        )
    return found
