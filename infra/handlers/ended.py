"""A job's state has changed. If it has ended: keep its record, put its metrics, and alert on what went wrong."""

import json
import os
import tarfile
from typing import Any

import boto3

from qharbor.aws.addresses import split_uri
from qharbor.aws.braket_jobs import ACTIVE_STATES
from qharbor.bench.history import History
from qharbor.bench.verdict import COMPARED_RECORDS, regressions, summarise


def handle(event: dict[str, Any], context: object) -> None:
    # Events come more than once and in any order, so the job is asked, and the event's status ignored.
    job = boto3.client("braket").get_job(jobArn=event["detail"]["jobArn"])
    kind = job.get("tags", {}).get(os.environ["JOB_TAG"])
    if kind is None or job["status"] in ACTIVE_STATES:
        return
    s3 = boto3.client("s3")
    history = History(os.environ["HISTORY"], s3)
    marker = f"{os.environ['NOTIFIED']}/{job['jobArn'].rpartition('/')[2]}"
    if s3.list_objects_v2(Bucket=history.bucket, Prefix=marker)["KeyCount"]:
        return

    problems, worse = [], []
    metrics: list[dict[str, Any]] = []
    if job["status"] == "FAILED":
        problems.append(f"The job failed. {job.get('failureReason', '')}")
    elif any(happening.get("eventType") == "MAX_RUNTIME_EXCEEDED" for happening in job.get("events", ())):
        problems.append("The job reached its time limit.")
    elif job["status"] == "COMPLETED" and kind == "bench" and (result := _result(s3, job, history.bucket)):
        if result["status"] == "completed":
            history.add(record := result["record"])
            worse = regressions(record, history.records(COMPARED_RECORDS))
            for series, values in summarise(record).items():
                metrics += _metrics(values, Case=series.name, Device=series.device)
        else:
            problems.append(f"The job stopped, and is left out of the history. {result['reason']}")

    metrics += _metrics({"Ended": 1, "Failed": len(problems), "Regressions": len(worse)}, Job=kind)
    for start in range(0, len(metrics), 500):
        boto3.client("cloudwatch").put_metric_data(
            Namespace=os.environ["NAMESPACE"], MetricData=metrics[start : start + 500]
        )
    if problems or worse:
        subject = f"{job['jobName']}: {'failure' if problems else 'regression'}"
        message = "\n\n".join([*problems, *worse, f"To fetch it: qharbor jobs fetch {job['jobArn']}"])
        boto3.client("sns").publish(TopicArn=os.environ["TOPIC"], Subject=subject, Message=message[:50_000])
    # Last, so that a crash before here leads to a second alert and never to none.
    s3.put_object(Bucket=history.bucket, Key=marker, Body=b"")


def _result(s3: Any, job: dict[str, Any], own_bucket: str) -> dict[str, Any] | None:
    """None for a job that was launched with another bucket, which this function may not read."""
    bucket, prefix = split_uri(job["outputDataConfig"]["s3Path"])
    if bucket != own_bucket:
        return None
    body = s3.get_object(Bucket=bucket, Key=f"{prefix.rstrip('/')}/output/model.tar.gz")["Body"]
    with tarfile.open(fileobj=body, mode="r|gz") as archive:
        for member in archive:
            if member.name.removeprefix("./") == "results.json" and (file := archive.extractfile(member)):
                return json.load(file)["dataDictionary"]
    raise ValueError(f"The archive of {job['jobArn']} holds no results.json")


def _metrics(values: dict[str, Any], **dimensions: str) -> list[dict[str, Any]]:
    named = [{"Name": name, "Value": value} for name, value in dimensions.items()]
    return [{"MetricName": name, "Dimensions": named, "Value": value} for name, value in values.items()]
