"""A suite's TOML file, and the folder that carries its cases and their data to the job."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from qharbor.aws.addresses import is_s3_uri
from qharbor.devices.catalogue import find_device
from qharbor.errors import InputError
from qharbor.files import expanded, fingerprint, read_json, write_json, write_text
from qharbor.options import Options, without_argument_marks
from qharbor.runtime.registry import find_job
from qharbor.runtime.settings import JobSettings
from qharbor.workloads.bench.settings import NO_HISTORY, Bench

BUILT_IN = ("smoke", "nightly")
LISTING = "cases.json"


class Entry(Options):
    """A `[cases.NAME]` table. Its other keys are the job's settings."""

    model_config = ConfigDict(extra="allow")

    job: str = Field(description="Give each case the name of an installed job.")
    devices: tuple[str, ...] = ()
    seeds: int | None = Field(None, ge=1, le=100)
    random_graph: int | None = Field(None, ge=2, le=2_000)
    synthetic_images: int | None = Field(None, ge=4, le=10_000)


class Suite(Options):
    seeds: int = Field(3, ge=1, le=100)
    cases: dict[str, Entry] = Field(min_length=1, max_length=100, description="Add a [cases.NAME] table.")


@dataclass(frozen=True)
class Case:
    """One run: an entry on one device with one seed."""

    name: str
    job: str
    definition: str
    """A digest of what the suite says, so that a change of a default stays within one series."""
    values: dict[str, Any]
    """The job's settings, with paths relative to the cases' folder."""

    def settings(self, folder: Path) -> JobSettings:
        settings_class = find_job(self.job).settings
        paths = {name: folder / self.values[name] for name in settings_class.path_fields() if self.values.get(name)}
        return settings_class(**self.values | paths)


def prepare(bench: Bench, folder: Path) -> Bench:
    """Lay out the cases, and fix where the history is, since the run may be collected from another folder."""
    is_folder = bench.history != NO_HISTORY and not is_s3_uri(bench.history)
    history = str(expanded(bench.history).absolute()) if is_folder else bench.history
    return bench.changed(history=history, cases=bench.cases or lay_out(bench, folder / "cases"))


def jobs_of_cases(bench: Bench) -> set[str]:
    return {case.job for case, _ in read_cases(bench.cases)}


def read_cases(folder: Path | None) -> Iterator[tuple[Case, JobSettings]]:
    if folder is None:
        raise InputError("The suite has not been laid out. Start the job with `qharbor run bench`.")
    for entry in read_json(folder / LISTING):
        yield (case := Case(**entry)), case.settings(folder)


def lay_out(bench: Bench, folder: Path) -> Path:
    """Check every case, and gather all that they read under `folder`."""
    path = Path(__file__).with_name(f"{bench.suite}.toml") if bench.suite in BUILT_IN else expanded(bench.suite)
    if not path.is_file():
        raise InputError(f"`suite={bench.suite!r}` is neither a file nor one of {', '.join(BUILT_IN)}.")
    suite = Suite.from_toml(path)
    cases: list[Case] = []
    for name, entry in suite.cases.items():
        try:
            cases += _expand(name, entry, entry.seeds or suite.seeds, bench, path.absolute().parent, folder)
        except InputError as error:
            raise InputError(f"{path}, case {name}: {without_argument_marks(error)}") from None
    write_json(folder / LISTING, [asdict(case) for case in cases])
    return folder


def _expand(name: str, entry: Entry, seeds: int, bench: Bench, home: Path, folder: Path) -> Iterator[Case]:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,59}", name, re.ASCII):
        raise InputError("A case's name is up to 60 letters, digits, hyphens and underscores.")
    job = find_job(entry.job)
    if job.settings is Bench:
        raise InputError("A case cannot be a suite itself.")
    values = {key.replace("-", "_"): value for key, value in (entry.model_extra or {}).items()}
    own_devices = list(entry.devices) or ([values.pop("device")] if "device" in values else [])
    if not own_devices:
        values = bench.model_dump(include={"shots", "noise"}, exclude_defaults=True) | values
    paths = {field: home / str(values[field]) for field in job.settings.path_fields() if field in values}
    sizes = [entry.random_graph, entry.synthetic_images]
    definition = fingerprint(entry.job, sizes, sorted(item for item in values.items() if item[0] not in paths))
    for path in paths.values():
        if not path.exists():
            raise InputError(f"{path} does not exist.")
    values |= paths | _generate(entry, folder / name)

    for spec in map(find_device, own_devices or [bench.device]):
        if spec.billed and spec != find_device(bench.device):
            raise InputError(f"A job has one cloud device. Make {spec.name} the run's own, and list no devices here.")
        given = {"seed": bench.seed, "figures": False, **values, "device": spec.arn or spec.name}
        settings = job.prepare(job.settings(**given), folder / name)
        linked = {field: _link(path, folder, Path(name, field)) for field, path in settings.paths().items()}
        for seed in range(settings.seed, settings.seed + seeds):
            yield Case(name, entry.job, definition, settings.model_dump(mode="json") | linked | {"seed": seed})


def _generate(entry: Entry, folder: Path) -> dict[str, Path]:
    """Data that is the same in every run, for suites that bring none."""
    if entry.random_graph:
        import numpy as np

        first, second = np.triu_indices(entry.random_graph, 1)
        weights = np.random.RandomState(0).randint(-3, 11, len(first))  # NumPy keeps this stream fixed.
        lines = [f"{i + 1} {j + 1} {weight}\n" for i, j, weight in zip(first, second, weights, strict=True)]
        write_text(folder / "graph.txt", "".join([f"{entry.random_graph} {len(lines)}\n", *lines]))
        return {"data": folder / "graph.txt"}
    if count := entry.synthetic_images:
        from qharbor.swav.synthetic import write_synthetic

        write_synthetic(folder / "images", sound=count // 2, cracked=count // 2)
        return {"data": folder / "images"}
    return {}


def _link(path: Path, folder: Path, place: Path) -> str:
    """Where `path` is found under `folder`. One from elsewhere is linked in; launchers follow links."""
    if path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    link = folder / place / path.name
    if not link.is_symlink():
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(path)
    return link.relative_to(folder).as_posix()
