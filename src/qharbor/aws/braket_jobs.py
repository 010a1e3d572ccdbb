"""Finding a Braket job. Standard library only, since the stack's handlers ship this file."""

from typing import Any

ACTIVE_STATES = ("QUEUED", "RUNNING", "CANCELLING")


def job_named(braket: Any, name: str) -> dict[str, Any] | None:
    """The summary of the job with this name, from the client `braket`."""
    filters = [{"name": "jobName", "operator": "CONTAINS", "values": [name]}]
    jobs = braket.get_paginator("search_jobs").paginate(filters=filters).search("jobs")
    return next((job for job in jobs if job["jobName"] == name), None)
