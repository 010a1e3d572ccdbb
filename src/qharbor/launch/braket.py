"""Braket Hybrid Jobs."""

from typing import Any

from qharbor.bench.firings import find_job
from qharbor.devices.aws import braket_session, client, explained
from qharbor.devices.specs import find_device
from qharbor.launch.order import Order
from qharbor.launch.services import JobState
from qharbor.launch.spending import hourly_price
from qharbor.launch.validation import validate

LOG_GROUP = "/aws/braket/jobs"
IMAGE_ACCOUNT = "292282985366"
STATES: dict[str, Any] = {"CANCELLING": "running"}


def build_request(order: Order) -> dict[str, Any]:
    image = f"{IMAGE_ACCOUNT}.dkr.ecr.{order.region}.amazonaws.com/amazon-braket-pytorch-jobs:latest"
    request = {
        "clientToken": order.token,
        "jobName": order.name,
        "roleArn": order.role,
        "algorithmSpecification": {
            "scriptModeConfig": {
                "entryPoint": order.job.entry_point,
                "s3Uri": order.bundle_uri,
                "compressionType": "GZIP",
            },
            "containerImage": {"uri": order.launch.image or image},
        },
        "deviceConfig": {"device": find_device(order.settings["device"]).label},
        "instanceConfig": {
            "instanceType": order.estimate.instance,
            "instanceCount": 1,
            "volumeSizeInGb": order.volume_gb,
        },
        "inputDataConfig": [
            {"channelName": name, "dataSource": {"s3DataSource": {"s3Uri": uri}}}
            for name, uri in order.channels.items()
        ],
        "outputDataConfig": {"s3Path": f"{order.prefix}/data"},
        "checkpointConfig": {"localPath": "/opt/jobs/checkpoints", "s3Uri": order.checkpoint_uri},
        "stoppingCondition": {"maxRuntimeInSeconds": order.runtime},
        "hyperParameters": order.hyperparameters,
        "tags": order.tags,
    }
    if order.launch.reservation:
        request["associations"] = [{"arn": order.launch.reservation, "type": "RESERVATION_TIME_WINDOW_ARN"}]
    return request


def check(request: dict[str, Any]) -> None:
    validate("braket", "CreateJob", request)


@explained()
def create(request: dict[str, Any], region: str) -> str:
    return braket_session(region).create_job(**request)


@explained()
def search(region: str, filters: list[dict[str, Any]], most: int | None = None) -> list[dict[str, Any]]:
    pages = client("braket", region).get_paginator("search_jobs")
    return list(pages.paginate(filters=filters, PaginationConfig={"MaxItems": most}).search("jobs"))


@explained()
def find(name: str, region: str) -> str | None:
    job = find_job(client("braket", region), name)
    return job["jobArn"] if job else None


@explained()
def describe(arn: str, region: str) -> JobState:
    job = client("braket", region).get_job(jobArn=arn, additionalAttributeNames=["QueueInfo"])
    state = STATES.get(job["status"], job["status"].lower())
    detail = job.get("failureReason", "")
    if state == "queued":
        queue = job.get("queueInfo", {})
        detail = queue.get("message") or f"Position {queue.get('position', 'unknown')} in the queue."
    if any(event.get("eventType") == "MAX_RUNTIME_EXCEEDED" for event in job.get("events", ())) and job.get("endedAt"):
        state, detail = "cancelled", "It reached its time limit."
    entry_point = job["algorithmSpecification"].get("scriptModeConfig", {}).get("entryPoint", "")
    return JobState(
        name=job["jobName"],
        job=entry_point.partition(":")[0].rpartition(".")[2],
        state=state,
        detail=detail,
        started=job.get("startedAt"),
        ended=job.get("endedAt"),
        hourly=hourly_price(job["instanceConfig"]["instanceType"]),
        archive=f"{job['outputDataConfig']['s3Path'].rstrip('/')}/output/model.tar.gz",
        checkpoints=job.get("checkpointConfig", {}).get("s3Uri"),
        channels={c["channelName"]: c["dataSource"]["s3DataSource"]["s3Uri"] for c in job.get("inputDataConfig", ())},
        hyperparameters=job.get("hyperParameters", {}),
    )


@explained()
def cancel(arn: str, region: str) -> None:
    client("braket", region).cancel_job(jobArn=arn)
