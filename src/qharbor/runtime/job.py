"""The declaration of a job: all that the generic layers know of it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from qharbor.errors import InputError
from qharbor.files import fingerprint_files
from qharbor.options import Options
from qharbor.runtime.settings import JobSettings

if TYPE_CHECKING:
    from qharbor.devices.work import Work
    from qharbor.runtime.context import JobContext
    from qharbor.runtime.folder import RunFolder
    from qharbor.runtime.pages.page import Page

# With its time and a suffix, a run's name must fit Braket's 50 characters.
_NAME = re.compile(r"[a-z][a-z0-9_-]{0,27}")


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """How much worse a figure may get before a benchmark's verdict reports it, however steady its history.

    Args:
        higher_is_better: Which way is worse.
        relative: The loss that is never reported, as a share of the usual value.
        absolute: The loss that is never reported, in the figure's own unit.

    Example:
        >>> accuracy = Tolerance(higher_is_better=True, absolute=0.03)
    """

    higher_is_better: bool
    relative: float = 0.0
    absolute: float = 0.0


class Study(Options, ABC):
    """An experiment with options of its own, which `qharbor study` runs as a sweep."""

    @abstractmethod
    def plan(self) -> Mapping[str, JobSettings]:
        """Each run's settings, by the name of its folder."""

    @abstractmethod
    def conclude(self, folders: Mapping[str, "RunFolder"], page: "Page") -> Mapping[str, Any]:
        """Fill the report from the completed runs, and give the findings."""


@dataclass(frozen=True, kw_only=True)
class Job:
    """A kind of job. A package offers one through an entry point of the same name, in the group `qharbor.jobs`.

    Args:
        name: Its name on the command line: up to 28 small letters, digits, hyphens and underscores.
        summary: One sentence for `--help`.
        settings: Its class of settings, which gives its flags and the keys of its config files.
        estimate: `estimate(settings)` gives the `Work` that a run will take. The cap follows from it.
        run: `run(settings, context)` does the work, and gives the result's own keys.
        prepare: `prepare(settings, folder)` runs on the user's machine before the launch, and gives settings that
            need no network and no user code. Files that those settings name go into `folder`.
        fingerprint: `fingerprint(settings)` gives a digest of the data that prepared settings name. A sweep refuses to
            go on when it changes. Default: that of the input files.
        publish: `publish(run_folder)` runs on the user's machine once, when they collect a completed run.
        inner_jobs: `inner_jobs(settings)` names the other jobs that a run calls, whose packages then travel with it.
        study: The experiment that `qharbor study` runs.
        headline: The result's keys that summaries and comparisons show.
        curves: The metrics that comparisons plot.
        quality: The result's keys that benchmark verdicts watch.
        controls: The result's keys that hold a control's figure. Benchmark records keep these, and `controls` itself.
        memory_gib: The least memory of a cloud instance that suits it.
        distributed: Whether the processes that torchrun starts, on one machine or several, share one run.

    Example:
        >>> class Coins(JobSettings):
        ...     tosses: int = 10
        >>> job = Job(
        ...     name="coins",
        ...     summary="Toss coins.",
        ...     settings=Coins,
        ...     estimate=lambda settings: Work(seconds=1),
        ...     run=lambda settings, context: {"heads": settings.tosses // 2},
        ... )
    """

    name: str
    summary: str
    settings: type[JobSettings]
    estimate: Callable[[Any], "Work"]
    run: Callable[[Any, "JobContext"], Mapping[str, Any]]
    prepare: Callable[[Any, Path], JobSettings] = lambda settings, _: settings
    fingerprint: Callable[[Any], str] = lambda settings: fingerprint_files(settings.paths().values())
    publish: Callable[["RunFolder"], None] | None = None
    inner_jobs: Callable[[Any], Iterable[str]] = lambda _: ()
    study: type[Study] | None = None
    headline: tuple[str, ...] = ()
    curves: tuple[str, ...] = ()
    quality: Mapping[str, Tolerance] = field(default_factory=dict)
    controls: tuple[str, ...] = ()
    memory_gib: float = 8
    distributed: bool = False

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InputError(f"A job's name is up to 28 small letters, digits, hyphens and underscores: {self.name!r}.")
        if not (isinstance(self.settings, type) and issubclass(self.settings, JobSettings)):
            raise InputError(f"The settings of the job {self.name} must be a subclass of qharbor.JobSettings.")

    def require_study(self) -> type[Study]:
        if self.study is None:
            raise InputError(f"{self.name} has no study.")
        return self.study

    @property
    def script_name(self) -> str:
        """The module of its entry script, in `qharbor.jobs`."""
        return self.name.replace("-", "_")


def lazy(function: str) -> Callable[..., Any]:
    """A function that is imported when it is first called, so that `--help` and estimates stay quick.

    Args:
        function: Its module and its name, as `package.module:name`.

    Example:
        >>> lazy("statistics:median")([1, 2, 9])
        2
    """
    return lambda *arguments: resolve_name(function)(*arguments)
