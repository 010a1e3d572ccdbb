"""SageMaker training jobs, in AWS's PyTorch image."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib.util import find_spec
from typing import Any

from qharbor.aws.clients import client, session
from qharbor.aws.errors import error_code, explained
from qharbor.aws.validation import validate
from qharbor.errors import InputError, QharborError
from qharbor.launch.cloud.bundle import SCRIPTS
from qharbor.launch.cloud.job_spec import JobSpec
from qharbor.launch.cloud.services import JobDescription
from qharbor.launch.instances import hourly_price

LOG_GROUP = "/aws/sagemaker/TrainingJobs"
CHECKPOINT_PATH = "/opt/ml/checkpoints"
SPOT_WAIT_SECONDS = 6 * 3600
STATES: dict[str, Any] = {"Completed": "completed", "Failed": "failed", "Stopped": "cancelled"}


@contextmanager
def _sdk() -> Iterator[None]:
    """The SDK logs to standard output, which belongs to `--json`."""
    if not find_spec("sagemaker"):
        raise InputError("`on='sagemaker'` needs its extra. In the checkout: pip install \".[sagemaker]\".")
    with redirect_stdout(sys.stderr):
        yield


@_sdk()
def _image(spec: JobSpec) -> str:
    from sagemaker.core import image_uris

    return spec.launch.image or image_uris.retrieve(
        "pytorch", spec.region, "2.8.0", "py312", spec.estimate.instance, image_scope="training"
    )


def build_request(spec: JobSpec) -> dict[str, Any]:
    script = {
        "sagemaker_program": f"{SCRIPTS}/{spec.job.script_name}.py",
        "sagemaker_submit_directory": spec.bundle_uri,
        "sagemaker_torch_distributed_enabled": spec.launch.instances > 1,
    }
    stopping = {"MaxRuntimeInSeconds": spec.runtime_seconds}
    if spec.launch.spot:
        stopping["MaxWaitTimeInSeconds"] = spec.runtime_seconds + SPOT_WAIT_SECONDS
    source = {"S3DataType": "S3Prefix", "S3DataDistributionType": "FullyReplicated"}
    return {
        "TrainingJobName": spec.name,
        "RoleArn": spec.role,
        "AlgorithmSpecification": {"TrainingImage": _image(spec), "TrainingInputMode": "File"},
        "ResourceConfig": {
            "InstanceType": spec.estimate.instance,
            "InstanceCount": spec.launch.instances,
            "VolumeSizeInGB": spec.volume_gb,
        },
        "InputDataConfig": [
            {"ChannelName": name, "DataSource": {"S3DataSource": {**source, "S3Uri": uri}}}
            for name, uri in spec.channels.items()
        ],
        "OutputDataConfig": {"S3OutputPath": spec.prefix.rpartition("/")[0]},
        "CheckpointConfig": {"LocalPath": CHECKPOINT_PATH, "S3Uri": spec.checkpoint_uri},
        "Environment": {"QHARBOR_CHECKPOINT_DIR": CHECKPOINT_PATH},
        "StoppingCondition": stopping,
        "EnableManagedSpotTraining": spec.launch.spot,
        # The training toolkit reads each value as JSON.
        "HyperParameters": {name: json.dumps(value) for name, value in (spec.hyperparameters | script).items()},
        "Tags": [{"Key": key, "Value": value} for key, value in spec.tags.items()],
    }


def check(request: dict[str, Any]) -> None:
    validate("sagemaker", "CreateTrainingJob", request)


@explained()
@_sdk()
def create(request: dict[str, Any], region: str) -> str:
    """Names are unique in SageMaker, so the name serves as the client token."""
    from sagemaker.core.resources import TrainingJob
    from sagemaker.core.utils.code_injection.codec import transform

    arguments = transform(request, "CreateTrainingJobRequest")
    return TrainingJob.create(**arguments, session=session(region), region=region).training_job_arn


@explained()
def _describe(name: str, region: str) -> dict[str, Any]:
    return client("sagemaker", region).describe_training_job(TrainingJobName=name)


def find(name: str, region: str) -> str | None:
    try:
        return _describe(name, region)["TrainingJobArn"]
    except QharborError as error:
        if error_code(error) in ("ValidationException", "ResourceNotFound"):
            return None
        raise


def describe(arn: str, region: str) -> JobDescription:
    job = _describe(arn.rpartition("/")[2], region)
    values = {name: str(json.loads(text)) for name, text in job["HyperParameters"].items()}
    waiting = job["SecondaryStatus"] in ("Pending", "Starting", "Interrupted")
    resources = job["ResourceConfig"]
    return JobDescription(
        name=job["TrainingJobName"],
        entry_point=values.get("sagemaker_program", ""),
        state=STATES.get(job["TrainingJobStatus"], "queued" if waiting else "running"),
        detail=job.get("FailureReason") or f"{job['SecondaryStatus']}.",
        started=job.get("TrainingStartTime"),
        ended=job.get("TrainingEndTime"),
        hourly=hourly_price(resources["InstanceType"]) * resources["InstanceCount"],
        archive=f"{job['OutputDataConfig']['S3OutputPath'].rstrip('/')}/{job['TrainingJobName']}/output/model.tar.gz",
        checkpoints=job.get("CheckpointConfig", {}).get("S3Uri"),
        channels={c["ChannelName"]: c["DataSource"]["S3DataSource"]["S3Uri"] for c in job.get("InputDataConfig", ())},
        hyperparameters=values,
    )


@explained()
def cancel(arn: str, region: str) -> None:
    client("sagemaker", region).stop_training_job(TrainingJobName=arn.rpartition("/")[2])
