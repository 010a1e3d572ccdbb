"""Finding cloud jobs: all that qharbor launched, or one by its folder, name or ARN."""

from pathlib import Path
from typing import Any

from qharbor.aws.clients import REGIONS
from qharbor.errors import InputError
from qharbor.launch.cloud import braket
from qharbor.launch.cloud.job_spec import JOB_TAG


def list_jobs(region: str | None = None, most: int = 20) -> list[dict[str, Any]]:
    """qharbor's Braket jobs, newest first."""
    found = [job for name in ([region] if region else REGIONS) for job in braket.search(name, [], 1_000)]
    ours = sorted((job for job in found if JOB_TAG in job.get("tags", {})), key=lambda job: job["createdAt"])
    return [
        {
            "name": job["jobName"],
            "status": job["status"].lower(),
            "device": job["device"].rpartition("/")[2],
            "created": job["createdAt"].isoformat(timespec="minutes"),
            "arn": job["jobArn"],
        }
        for job in ours[::-1][:most]
    ]


def locate(job: str) -> str:
    """A run folder or an ARN, from either of those or from a Braket job's name."""
    if job.startswith("arn:") or Path(job).exists() or Path(job).name != job:
        return job
    if Path("runs", job).exists():
        return str(Path("runs", job))
    for region in REGIONS:
        if arn := braket.find(job, region):
            return arn
    raise InputError(f"{job} is no run folder, and no Braket job has that name. `qharbor jobs list` shows them.")
