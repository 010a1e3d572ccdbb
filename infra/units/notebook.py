"""A notebook instance that is set up for Braket, has qharbor and its notebooks, and stops when idle."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from aws_cdk import Aws, Fn, Stack
from aws_cdk import aws_iam as iam
from aws_cdk import aws_s3_assets as assets
from aws_cdk import aws_sagemaker as sagemaker
from constructs import Construct

from units import settings
from units.access import Access, launcher_name
from units.functions import scratch_folder
from units.grants import accept, allow, allow_logging, arn, service_role

NAME = "amazon-braket-qharbor"
INFRA = Path(__file__).parents[1]


class Notebook(Construct):
    def __init__(
        self, scope: Construct, name: str, options: settings.Notebook, access: Access, other_regions: Sequence[str]
    ) -> None:
        super().__init__(scope, name)
        source = scratch_folder(self)
        leftovers = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
        for folder in ("src", "jobs"):
            shutil.copytree(INFRA.parent / folder, source / folder, ignore=leftovers)
        (source / "notebooks").mkdir()
        for file in (INFRA.parent / "notebooks").glob("*.ipynb"):
            shutil.copy(file, source / "notebooks")
        for file in (
            *(INFRA.parent / name for name in ("pyproject.toml", "README.md", "LICENSE")),
            INFRA / "handlers" / "idle.py",
        ):
            shutil.copy(file, source)
        asset = assets.Asset(self, "Source", path=str(source))

        # People who hold AmazonBraketFullAccess can manage a notebook whose role has this path and prefix.
        role_name = f"AmazonBraketServiceSageMakerNotebookRole-qharbor-{Stack.of(self).region}"
        role = service_role(self, "Role", "sagemaker", path="/service-role/", role_name=role_name)
        role.add_managed_policy(access.launcher)
        for region in other_regions:
            role.add_managed_policy(iam.ManagedPolicy.from_managed_policy_name(self, region, launcher_name(region)))
        allow(role, "s3: GetObject", [asset.bucket.arn_for_objects(asset.s3_object_key)])
        installer = ["arn:aws:s3:::braketnotebookcdk-*"]
        allow(role, "s3: GetObject ListBucket", installer, "Braket's installer reads from buckets of AWS's own.")
        allow(role, "sagemaker: StopNotebookInstance", [arn(self, "sagemaker", f"notebook-instance/{NAME}")])
        allow_logging(role, "/aws/sagemaker/NotebookInstances")

        values = {
            "SOURCE": asset.s3_object_url,
            "NAME": NAME,
            "IDLE_MINUTES": options.idle_minutes,
            "REGION": Aws.REGION,
        }
        script = "\n".join(
            [
                "#!/usr/bin/env bash",
                *(f"{key}='{value}'" for key, value in values.items()),
                (INFRA / "handlers" / "on-start.sh").read_text(),
            ]
        )
        hooks = sagemaker.CfnNotebookInstanceLifecycleConfig
        lifecycle = hooks(
            self,
            "Lifecycle",
            notebook_instance_lifecycle_config_name=NAME,
            on_start=[hooks.NotebookInstanceLifecycleHookProperty(content=Fn.base64(script))],
        )
        instance = sagemaker.CfnNotebookInstance(
            self,
            "Instance",
            notebook_instance_name=NAME,
            instance_type=options.instance,
            role_arn=role.role_arn,
            platform_identifier="notebook-al2023-v1",
            lifecycle_config_name=lifecycle.attr_notebook_instance_lifecycle_config_name,
            volume_size_in_gb=32,
        )
        instance.node.add_dependency(role.node.find_child("DefaultPolicy"))
        accept(instance, "SM1", "A VPC would need a NAT gateway for the installers, which costs money by the hour.")
        accept(instance, "SM2", "SageMaker encrypts the volume with a key of its own.")
        accept(instance, "SM3", "Braket's installer and pip need the internet.")
