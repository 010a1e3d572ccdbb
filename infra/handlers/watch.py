"""Some hours after a firing was due: alert if its job is missing or has not ended."""

import os
from datetime import datetime, timedelta
from typing import Any

import boto3

from qharbor.aws.braket_jobs import ACTIVE_STATES, job_named
from qharbor.bench.firings import job_name


def handle(event: dict[str, Any], context: object) -> None:
    schedule, hours = os.environ["SCHEDULE"], int(os.environ["LATE_HOURS"])
    due = datetime.fromisoformat(event["time"]) - timedelta(hours=hours)
    deployed = boto3.client("scheduler").get_schedule(Name=f"{schedule}.watch")["LastModificationDate"]
    if due < deployed or f"{due:%a}".upper() not in os.environ["DAYS"]:
        return
    job = job_named(boto3.client("braket"), job_name(schedule, due))
    if job is None or job["status"] in ACTIVE_STATES:
        state = f"is still {job['status'].lower()} after {hours} hours: {job['jobArn']}" if job else "was never created"
        message = f"The job of {schedule} for {due:%Y-%m-%d %H:%M} UTC {state}."
        boto3.client("sns").publish(TopicArn=os.environ["TOPIC"], Subject=f"{schedule}: missed run", Message=message)
