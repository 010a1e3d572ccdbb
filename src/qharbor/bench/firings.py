"""The job that belongs to a schedule's firing. Standard library only, since the stack's handlers ship this file."""

from datetime import datetime
from typing import Any

ACTIVE = ("QUEUED", "RUNNING", "CANCELLING")


def job_name(schedule: str, due: datetime) -> str:
    """To the hour, since a schedule fires on the hour and Scheduler may report some seconds past it."""
    return f"{schedule}-{due:%Y%m%d-%H}"


def find_job(braket: Any, name: str) -> dict[str, Any] | None:
    """The summary of the Braket job with this name."""
    filters = [{"name": "jobName", "operator": "CONTAINS", "values": [name]}]
    jobs = braket.get_paginator("search_jobs").paginate(filters=filters).search("jobs")
    return next((job for job in jobs if job["jobName"] == name), None)
