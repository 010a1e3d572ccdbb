"""The archive that a cloud job runs: qharbor, the job's own package, an entry script, and the requirements."""

import gzip
import io
import tarfile
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from qharbor.errors import InputError
from qharbor.files import visible_files
from qharbor.runtime.job import Job
from qharbor.runtime.registry import GROUP, job_entry_point

BUNDLE = "source.tar.gz"
SCRIPTS = "qharbor/jobs"
MAX_PACKAGE_BYTES = 200 * 10**6

_ENTRY_SCRIPT = '''"""The {name} job's entry script, wherever it runs."""

import sys
from pathlib import Path


def main() -> None:
    from qharbor.runtime.entry import enter

    enter("{declaration}")


if __name__ == "__main__":
    # Python puts a script's folder first on its path, where the script would hide a package of the same name.
    sys.path = [folder for folder in sys.path if Path(folder) != Path(__file__).resolve().parent]
    main()
'''


def entry_script(job: Job) -> str:
    return _ENTRY_SCRIPT.format(name=job.name, declaration=job_entry_point(job.name).value)


def write_bundle(job: Job, path: Path, *, inner_jobs: Iterable[str] = (), on: str = "braket") -> Path:
    """The same sources give the same bytes."""
    members = _members(job, inner_jobs)
    if on == "sagemaker":  # Braket installs a requirements.txt from anywhere in the archive, SageMaker from its top.
        members["requirements.txt"] = members[f"{SCRIPTS}/requirements.txt"]
    with gzip.GzipFile(path, "wb", mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w") as archive:
        for name, content in sorted(members.items()):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return path


def _members(job: Job, inner_jobs: Iterable[str]) -> dict[str, bytes]:
    offering = (job_entry_point(name).dist for name in (job.name, *inner_jobs))
    distributions = {canonicalize_name(each.name): each for each in offering if each}
    # A wheel holds every job's script. The bundle gets this job's alone.
    members = {name: content for name, content in _package_files("qharbor") if not name.startswith(f"{SCRIPTS}/")}
    requirements = files("qharbor.jobs").joinpath("requirements.txt").read_text()
    for name, distribution in distributions.items():
        members |= _metadata_files(distribution)
        if name != "qharbor":
            for package in {each.module.partition(".")[0] for each in distribution.entry_points.select(group=GROUP)}:
                members |= dict(_package_files(package))
            requirements += "".join(f"{each}\n" for each in _requirements(distribution, {"qharbor", *distributions}))
    return members | {
        f"{SCRIPTS}/__init__.py": b"",
        f"{SCRIPTS}/{job.script_name}.py": entry_script(job).encode(),
        f"{SCRIPTS}/requirements.txt": requirements.encode(),
    }


def _package_files(package: str) -> Iterator[tuple[str, bytes]]:
    """A top-level package with its data, or a single module. Hidden files and compiled ones stay behind."""
    spec = find_spec(package)
    if spec is None:
        raise InputError(f"The package {package} offers a job, and cannot be found. Install it again.")
    if folders := spec.submodule_search_locations:
        inside = (each for folder in folders for each in visible_files(Path(folder)))
        found = [(file, f"{package}/{name}") for file, name in inside if "__pycache__" not in name]
    else:
        found = list(visible_files(Path(str(spec.origin))))
    if sum(file.stat().st_size for file, _ in found) > MAX_PACKAGE_BYTES:
        raise InputError(
            f"The package {package} is above the limit of {MAX_PACKAGE_BYTES // 10**6} MB for a job's code. "
            "Move its data out, and give that to the job as an InputPath."
        )
    return ((name, file.read_bytes()) for file, name in found)


def _metadata_files(distribution: Distribution) -> dict[str, bytes]:
    """Just enough for its jobs to be found by name in the container, where nothing installs the bundle."""
    folder = f"{canonicalize_name(distribution.name).replace('-', '_')}-{distribution.version}.dist-info"
    jobs = "".join(f"{each.name} = {each.value}\n" for each in distribution.entry_points.select(group=GROUP))
    metadata = f"Metadata-Version: 2.1\nName: {distribution.name}\nVersion: {distribution.version}\n"
    return {f"{folder}/METADATA": metadata.encode(), f"{folder}/entry_points.txt": f"[{GROUP}]\n{jobs}".encode()}


def _requirements(distribution: Distribution, bundled: set[str]) -> Iterator[Requirement]:
    """What the container must install for it: its dependencies, without its extras and without what is bundled."""
    for requirement in map(Requirement, distribution.requires or ()):
        if canonicalize_name(requirement.name) not in bundled and "extra" not in str(requirement.marker):
            yield requirement
