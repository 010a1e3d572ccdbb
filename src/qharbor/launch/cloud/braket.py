"""Braket Hybrid Jobs."""

from typing import Any

from qharbor.aws.braket_jobs import job_named
from qharbor.aws.clients import braket_session, client
from qharbor.aws.errors import explained
from qharbor.aws.validation import validate
from qharbor.devices.catalogue import find_device
from qharbor.launch.cloud.job_spec import JobSpec
from qharbor.launch.cloud.services import JobDescription
from qharbor.launch.instances import hourly_price

LOG_GROUP = "/aws/braket/jobs"
IMAGE_ACCOUNT = "292282985366"
STATES: dict[str, Any] = {"CANCELLING": "running"}


def build_request(spec: JobSpec) -> dict[str, Any]:
    image = f"{IMAGE_ACCOUNT}.dkr.ecr.{spec.region}.amazonaws.com/amazon-braket-pytorch-jobs:latest"
    request = {
        "clientToken": spec.client_token,
        "jobName": spec.name,
        "roleArn": spec.role,
        "algorithmSpecification": {
            "scriptModeConfig": {
                "entryPoint": f"qharbor.jobs.{spec.job.script_name}:main",
                "s3Uri": spec.bundle_uri,
                "compressionType": "GZIP",
            },
            "containerImage": {"uri": spec.launch.image or image},
        },
        "deviceConfig": {"device": find_device(spec.settings["device"]).label},
        "instanceConfig": {
            "instanceType": spec.estimate.instance,
            "instanceCount": 1,
            "volumeSizeInGb": spec.volume_gb,
        },
        "inputDataConfig": [
            {"channelName": name, "dataSource": {"s3DataSource": {"s3Uri": uri}}} for name, uri in spec.channels.items()
        ],
        "outputDataConfig": {"s3Path": f"{spec.prefix}/data"},
        "checkpointConfig": {"localPath": "/opt/jobs/checkpoints", "s3Uri": spec.checkpoint_uri},
        "stoppingCondition": {"maxRuntimeInSeconds": spec.runtime_seconds},
        "hyperParameters": spec.hyperparameters,
        "tags": spec.tags,
    }
    if spec.launch.reservation:
        request["associations"] = [{"arn": spec.launch.reservation, "type": "RESERVATION_TIME_WINDOW_ARN"}]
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
    job = job_named(client("braket", region), name)
    return job["jobArn"] if job else None


@explained()
def describe(arn: str, region: str) -> JobDescription:
    job = client("braket", region).get_job(jobArn=arn, additionalAttributeNames=["QueueInfo"])
    state = STATES.get(job["status"], job["status"].lower())
    detail = job.get("failureReason", "")
    if state == "queued":
        queue = job.get("queueInfo", {})
        detail = queue.get("message") or f"Position {queue.get('position', 'unknown')} in the queue."
    if any(event.get("eventType") == "MAX_RUNTIME_EXCEEDED" for event in job.get("events", ())) and job.get("endedAt"):
        state, detail = "cancelled", "It reached its time limit."
    return JobDescription(
        name=job["jobName"],
        entry_point=job["algorithmSpecification"].get("scriptModeConfig", {}).get("entryPoint", ""),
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
