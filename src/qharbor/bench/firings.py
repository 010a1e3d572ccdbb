"""The job that belongs to a schedule's firing. Standard library only, since the stack's handlers ship this file."""

from datetime import datetime


def job_name(schedule: str, due: datetime) -> str:
    """To the hour, since a schedule fires on the hour and Scheduler may report some seconds past it."""
    return f"{schedule}-{due:%Y%m%d-%H}"
