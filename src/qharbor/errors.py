"""The ways in which a call ends badly, each with its exit status.

A message names an argument as Python spells it, in backticks: `sample_size`, or `device='fast'`. The command line
shows those as its flags.
"""

from collections.abc import Iterable, Iterator


class QharborError(Exception):
    """An error whose message is all that the user needs."""

    exit_status = 1


class JobError(QharborError):
    """The work was started and failed."""


class InputError(QharborError, ValueError):
    """Bad input. The message names the cause and the remedy."""

    exit_status = 2


class CapError(InputError):
    """What is left of a run's cap cannot pay for another job."""


class Stopped(QharborError):
    """Going on would pass the cost cap or the deadline."""

    exit_status = 3


class QuotaError(JobError):
    """AWS refused a job for lack of quota."""

    temporary = False
    """Whether other jobs are using the quota, so that waiting will help."""


def did_you_mean(given: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the choice nearest to a misspelt name, or `otherwise` if none is near."""
    import difflib

    nearest = difflib.get_close_matches(given, sorted(choices), n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else otherwise


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, and then each one that led to it."""
    seen = set()  # `raise error from error` makes a loop.
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
