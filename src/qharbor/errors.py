"""The ways in which a command ends badly, each with its exit status."""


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

    passing = False
    """Whether other jobs are using the quota, so that waiting will help."""
