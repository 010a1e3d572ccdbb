"""The versions that a run records, and the check that a container has those that it needs."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

import qharbor
from qharbor.errors import JobError

RECORDED = (
    "amazon-braket-pennylane-plugin",
    "amazon-braket-sdk",
    "dwave-samplers",
    "numba",
    "numpy",
    "pennylane",
    "scikit-learn",
    "scipy",
    "searoute",
    "timm",
    "torch",
)


def installed_versions() -> dict[str, str]:
    versions = {"qharbor": qharbor.__version__, "python": platform.python_version()}
    for name in RECORDED:
        with suppress(PackageNotFoundError):
            versions[name] = version(name)
    return versions


def check_requirements() -> None:
    """Fail unless the container's requirements are met: Braket goes on after pip has failed to install them."""
    from importlib.resources import files

    from packaging.requirements import Requirement

    problems = []
    for line in files("qharbor.jobs").joinpath("requirements.txt").read_text().splitlines():
        if text := line.partition("#")[0].strip():
            needed = Requirement(text)
            if needed.marker and not needed.marker.evaluate():
                continue
            try:
                if not needed.specifier.contains(found := version(needed.name), prereleases=True):
                    problems.append(f"{needed} is needed, and {found} is installed")
            except PackageNotFoundError:
                problems.append(f"{needed} is not installed")
    if problems:
        raise JobError(f"{'; '.join(problems)}. In a container, the top of the log shows why pip failed.")
