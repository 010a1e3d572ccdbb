"""What happens before a job starts: the user's code is run, their files are checked, and the settings follow them."""

import shutil
from pathlib import Path
from typing import Any

from qharbor.errors import InputError
from qharbor.files import write_text
from qharbor.qugan.blueprints import BLUEPRINT, WEIGHTS, read_blueprint
from qharbor.qugan.declaration import load_circuit
from qharbor.qugan.settings import QuGAN
from qharbor.runs.folder import RunFolder

_MODEL_SETTINGS = ("preset", "ports", "parameters", "relabel", "entangle", "embedding")
_DATA_SETTINGS = ("data", "countries", "closed", "min_distance")


def prepare(settings: QuGAN, folder: Path) -> QuGAN:
    """Settings whose `circuit` is a traced table and whose `init` holds just a model, both in `folder`."""
    if settings.init:
        settings = settings.changed(**_inherited(settings, settings.init, folder / "init"))
    if settings.circuit:
        source = settings.circuit
        blueprint = read_blueprint(source) if source.suffix == ".json" else load_circuit(source, settings.circuit_name)
        write_text(folder / "circuit.json", blueprint.model_dump_json())
        settings = settings.changed(circuit=folder / "circuit.json", ports=_ports(settings, blueprint.ports, source))
    if any(name in settings.model_fields_set for name in _DATA_SETTINGS):
        from qharbor.routes.datasets import open_source
        from qharbor.routes.edges import port_count
        from qharbor.routes.pool import PortPool

        if not isinstance(graphs := open_source(settings), PortPool):
            ports, relabel = _ports(settings, port_count(graphs), settings.data), settings.given().get("relabel", False)
            settings = settings.changed(ports=ports, relabel=relabel)
    return settings


def _ports(settings: QuGAN, found: int, source: Path | None) -> int:
    if "ports" in settings.model_fields_set and settings.ports != found:
        raise InputError(
            f"{source} is for {found} ports, and the other settings for {settings.ports}. "
            "Make --ports, --data, --circuit and --init agree."
        )
    return found


def _inherited(settings: QuGAN, earlier: Path, copy: Path) -> dict[str, Any]:
    """The earlier run's model and, unless the user chose others, its data."""
    run, given = RunFolder.for_use(earlier, "qugan"), settings.given()
    values = {name: run.settings[name] for name in _MODEL_SETTINGS}
    for name, value in values.items():
        if given.get(name, value) != value:
            raise InputError(f"{earlier} was trained with {name} = {value}, which --init keeps. Drop --{name}.")
    if not given.keys() & set(_DATA_SETTINGS):
        values |= {name: run.settings[name] for name in _DATA_SETTINGS}
        if values["data"]:
            values["data"] = run.path / values["data"]
            if not values["data"].exists():
                raise InputError(f"{earlier} was trained on {run.settings['data']}, which is not here. Give --data.")
    copy.mkdir(parents=True, exist_ok=True)
    for name in (BLUEPRINT, WEIGHTS):
        shutil.copyfile(run.path / name, copy / name)
    return values | {"init": copy}
