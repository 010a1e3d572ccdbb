"""The table of jobs. It names them by dotted strings, so that looking one up imports nothing else."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from qharbor.errors import InputError


@dataclass(frozen=True)
class Job:
    """A job is the package `qharbor.<name>` and the entry script `jobs/<name>.py`."""

    name: str
    settings_name: str
    summary: str
    instance: str = "ml.m5.large"
    """The smallest cloud instance that suits it."""
    has_study: bool = False
    publisher: str | None = None
    """A member that takes the completed run folder, and is called where the user is, with their credentials."""

    @property
    def entry_point(self) -> str:
        return f"qharbor.jobs.{self.name}:main"

    @property
    def settings(self) -> Any:
        return self.load(f"settings:{self.settings_name}")

    def load(self, member: str) -> Any:
        """A member of the job's package: `job:run`, `work:work`, `study:Study`."""
        return resolve_name(f"qharbor.{self.name}.{member}")


JOBS = {
    job.name: job
    for job in (
        Job("qugan", "QuGAN", "Train a quantum GAN that generates sea-route graphs.", has_study=True),
        Job(
            "swav",
            "SwAV",
            "Find defects in unlabelled images, with SwAV and QAOA clustering.",
            "ml.m5.xlarge",
            has_study=True,
        ),
        Job("maxcut", "MaxCut", "Cut a weighted graph, with QAOA or a classical solver."),
        Job(
            "bench",
            "Bench",
            "Run a suite of cases, and record their quality, time and cost.",
            "ml.m5.xlarge",
            publisher="publishing:publish",
        ),
    )
}


def find_job(name: str) -> Job:
    if name not in JOBS:
        raise InputError(f"There is no job {name!r}. Choose from {', '.join(JOBS)}.")
    return JOBS[name]
