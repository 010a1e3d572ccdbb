"""A Lambda function from a file in `handlers/`, with the few modules of qharbor that handlers may import."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from aws_cdk import CfnResource, Duration, RemovalPolicy, Stage
from aws_cdk import aws_lambda as lambda_
from aws_cdk import aws_logs as logs
from aws_cdk import aws_sqs as sqs
from constructs import Construct

import qharbor
from units.grants import accept, allow, service_role

SHIPPED = (
    "errors.py",
    "files.py",
    "aws/addresses.py",
    "aws/braket_jobs.py",
    "bench/firings.py",
    "bench/records.py",
    "bench/history.py",
    "bench/verdict.py",
)


def scratch_folder(scope: Construct) -> Path:
    """An empty folder for a construct's generated files, in the cloud assembly."""
    stage = Stage.of(scope)
    assert stage is not None
    folder = Path(stage.outdir, "staging", scope.node.addr).absolute()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


class Handler(Construct):
    def __init__(
        self, scope: Construct, module: str, env: Mapping[str, str], dead_letters: sqs.Queue, files: Path | None = None
    ) -> None:
        super().__init__(scope, module)
        code = scratch_folder(self)
        if files:
            shutil.copytree(files, code / "job")
        shutil.copy(Path(__file__).parents[1] / "handlers" / f"{module}.py", code)
        for name in SHIPPED:
            (code / "qharbor" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(Path(qharbor.__file__).parent / name, code / "qharbor" / name)
            (code / "qharbor" / name).with_name("__init__.py").touch()

        log = logs.LogGroup(
            self, "Log", retention=logs.RetentionDays.THREE_MONTHS, removal_policy=RemovalPolicy.DESTROY
        )
        self.role = service_role(self, "Role", "lambda")
        allow(self.role, "logs: CreateLogStream PutLogEvents", [log.log_group_arn])
        self.function = lambda_.Function(
            self,
            "Function",
            runtime=lambda_.Runtime.PYTHON_3_13,
            handler=f"{module}.handle",
            code=lambda_.Code.from_asset(str(code)),
            role=self.role,
            environment=dict(env),
            timeout=Duration.minutes(5),
            memory_size=512,
            log_group=log,
            dead_letter_queue=dead_letters,
        )
        # CDK also lists the role, which cfn-lint rightly calls redundant.
        resource, policy = (
            self.function.node.default_child,
            self.role.node.find_child("DefaultPolicy").node.default_child,
        )
        assert isinstance(resource, CfnResource) and isinstance(policy, CfnResource)
        resource.add_override("DependsOn", [policy.logical_id])
        accept(self.function, "L1", "The runtime is pinned, so that a new release of CDK does not change it untested.")
