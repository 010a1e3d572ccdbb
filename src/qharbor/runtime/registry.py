"""The installed jobs, qharbor's own among them, which are found through their entry points."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from qharbor.errors import InputError, did_you_mean
from qharbor.notices import notify
from qharbor.runtime import torchrun
from qharbor.runtime.job import Job
from qharbor.runtime.settings import JobSettings

GROUP = "qharbor.jobs"


def job_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


@cache
def job_entry_point(name: str) -> EntryPoint:
    found = list(entry_points(group=GROUP, name=name))
    if len(found) > 1:
        raise InputError(f"Two packages offer a job {name!r}: {found[0].value} and {found[1].value}. Uninstall one.")
    if not found:
        names = job_names()
        installed = f"The installed jobs are {', '.join(names)}." if names else "Install qharbor with pip."
        raise InputError(f"There is no job {name!r}. {did_you_mean(name, names, installed)}")
    return found[0]


def find_job(name: str) -> Job:
    entry_point = job_entry_point(name)
    try:
        job = entry_point.load()
    except Exception as error:  # Another package's code may raise anything.
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"The job {name} cannot be loaded from {entry_point.value}. {cause}") from error
    if not isinstance(job, Job) or job.name != name:
        raise InputError(f"The entry point {name} = {entry_point.value} must be a qharbor.Job with that name.")
    return job


def installed_jobs() -> Iterator[Job]:
    """One that cannot be loaded is reported, and does not hide the others."""
    for name in job_names():
        try:
            yield find_job(name)
        except InputError as error:
            notify(str(error))


def is_follower(job: str) -> bool:
    """Whether another of torchrun's processes writes this one's run of `job`."""
    return torchrun.process_count() > 1 and torchrun.is_follower(distributed=find_job(job).distributed)


def job_of(settings: JobSettings) -> Job:
    """The job that declares this class of settings, or else the nearest of its base classes."""
    if not isinstance(settings, JobSettings):
        raise InputError(f"`settings` must be an instance of a job's settings, not {settings!r}.")
    return _job_with(type(settings))


@cache
def _job_with(settings_class: type[JobSettings]) -> Job:
    # A class usually lies in or below the module that declares its job, and then no other job need be imported.
    beside = [each.name for each in entry_points(group=GROUP) if settings_class.__module__.startswith(each.module)]
    if job := _declaring(settings_class, map(find_job, beside)):
        return job
    installed = list(installed_jobs())
    for base in settings_class.__mro__:
        if job := _declaring(base, installed):
            return job
    raise InputError(
        f"No installed job has the settings {settings_class.__name__}. "
        f"Offer its qharbor.Job as an entry point in the group {GROUP}, and install that package."
    )


def require_own_settings(job: Job) -> None:
    """A run finds its job by the class of its settings, so a job that borrows a class would run the lender."""
    _declaring(job.settings, {each.name: each for each in (job, _job_with(job.settings))}.values())


def _declaring(settings_class: type, jobs: Iterable[Job]) -> Job | None:
    found = [job for job in jobs if job.settings is settings_class]
    if len(found) > 1:
        raise InputError(
            f"The jobs {found[0].name} and {found[1].name} share the settings {settings_class.__name__}. "
            "Give each a class of its own; an empty subclass will do."
        )
    return found[0] if found else None
