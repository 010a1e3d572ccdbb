"""The archive that a cloud job runs: the package, one entry script and the container's requirements."""

import gzip
import tarfile
from importlib.resources import files
from pathlib import Path

import qharbor
from qharbor.catalog import Job

BUNDLE = "source.tar.gz"
SUFFIXES = (".py", ".pyi", ".html", ".toml")


def bundle_members(job: Job) -> dict[str, Path]:
    package, scripts = Path(qharbor.__file__).parent, Path(str(files("qharbor.jobs")))
    sources = (path for path in package.rglob("*") if path.suffix in SUFFIXES and not path.is_relative_to(scripts))
    members = {f"qharbor/{path.relative_to(package).as_posix()}": path for path in sources}
    members |= {
        f"qharbor/jobs/{name}": scripts / name for name in ("__init__.py", f"{job.name}.py", "requirements.txt")
    }
    return dict(sorted(members.items()))


def write_bundle(job: Job, path: Path, *, on: str = "braket") -> Path:
    """The same sources give the same bytes."""
    members = bundle_members(job)
    if on == "sagemaker":  # Braket installs a requirements.txt from anywhere in the archive, SageMaker from its top.
        members["requirements.txt"] = members["qharbor/jobs/requirements.txt"]
    with gzip.GzipFile(path, "wb", mtime=0) as zipped, tarfile.open(fileobj=zipped, mode="w") as archive:
        for name, source in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = source.stat().st_size
            with source.open("rb") as file:
                archive.addfile(entry, file)
    return path
