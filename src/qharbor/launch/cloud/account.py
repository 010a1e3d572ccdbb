"""Where in AWS a job goes: its region, bucket and role, from the launch options or the stack's outputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from qharbor.aws.addresses import join_uri
from qharbor.aws.clients import REGIONS, client, home_region
from qharbor.aws.errors import error_code, explained
from qharbor.devices.catalogue import DeviceSpec
from qharbor.devices.live import live_spec
from qharbor.errors import InputError
from qharbor.launch.options import LaunchOptions
from qharbor.notices import notify

STACK = "qharbor"
BUCKET_OUTPUT = "Bucket"
ROLE_OUTPUTS = {"braket": "JobRole", "sagemaker": "TrainingRole"}


def _region_for(launch: LaunchOptions, spec: DeviceSpec) -> str:
    if spec.region and launch.region not in (None, spec.region):
        raise InputError(f"{spec.name} is in {spec.region}, and a job runs in its device's region. Drop `region`.")
    region = spec.region or launch.region or home_region()
    allowed = [name for name in REGIONS if spec.kind != "simulator" or name != "eu-north-1"]
    if (spec.billed or launch.on == "braket") and not spec.region and region not in allowed:
        what = spec.name if spec.billed else "Braket"
        raise InputError(f"{what} is not offered in {region}. Give `region`, one of {', '.join(allowed)}.")
    return region


@dataclass(frozen=True)
class Account:
    launch: LaunchOptions
    region: str

    @classmethod
    def for_launch(cls, launch: LaunchOptions, spec: DeviceSpec) -> Self:
        return cls(launch, _region_for(launch, spec))

    @cached_property
    def outputs(self) -> dict[str, str]:
        """The outputs of the stack in this region; none if it is not deployed."""
        try:
            with explained():
                [stack] = client("cloudformation", self.region).describe_stacks(StackName=STACK)["Stacks"]
        except Exception as error:
            if error_code(error) == "ValidationError":
                return {}
            raise
        return {output["OutputKey"]: output["OutputValue"] for output in stack.get("Outputs", ())}

    @property
    def bucket(self) -> str:
        return self.launch.bucket or self._output(BUCKET_OUTPUT, "bucket")

    @property
    def role(self) -> str:
        return self.launch.role or self._output(ROLE_OUTPUTS.get(self.launch.on, ROLE_OUTPUTS["braket"]), "role")

    def _output(self, key: str, option: str) -> str:
        if key not in self.outputs:
            raise InputError(
                f"There is no {STACK} stack in {self.region} to name the {option}. "
                f"Give `{option}`, or add the region to the stack's settings and run `cdk deploy` in infra/."
            )
        return self.outputs[key]

    def live_device(self, spec: DeviceSpec) -> DeviceSpec:
        if spec.billed:
            spec = live_spec(spec, self.region)
        if spec.status == "PAUSED":
            notify(f"{spec.name} is paused. Tasks will queue until it resumes.")
        return spec

    def task_environment(self, spec: DeviceSpec, name: str) -> dict[str, str]:
        """What Braket would set in a job, for tasks that are sent from this machine."""
        env = {"AWS_REGION": self.region, "AMZN_BRAKET_TASK_RESULTS_S3_URI": join_uri(self.bucket, f"tasks/{name}")}
        if self.launch.reservation:
            env["AMZN_BRAKET_RESERVATION_DEVICE_ARN"] = str(spec.arn)
            env["AMZN_BRAKET_RESERVATION_TIME_WINDOW_ARN"] = self.launch.reservation
        return env


def stack_bucket(region: str | None = None) -> str:
    return Account(LaunchOptions(), region or home_region()).bucket
