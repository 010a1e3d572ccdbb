"""Who may do what: the jobs' roles, the policy for people who launch, and the QPUs' spending limits."""

from aws_cdk import Aws, Stack
from aws_cdk import aws_braket as braket
from aws_cdk import aws_iam as iam
from constructs import Construct

from qharbor.launch.cloud import braket as braket_jobs
from qharbor.launch.cloud import sagemaker as training_jobs
from qharbor.launch.cloud.account import STACK
from units.grants import Holder, add, allow, allow_logging, arn, service_role
from units.settings import Settings
from units.storage import Storage

WRITE = "GetObject PutObject AbortMultipartUpload"
NO_RESOURCE = "The action takes no narrower resource."
UNNAMED = "Jobs and tasks get their names when they are created."


def launcher_name(region: str) -> str:
    return f"qharbor-launcher-{region}"


class Access(Construct):
    def __init__(self, scope: Construct, name: str, storage: Storage, settings: Settings) -> None:
        super().__init__(scope, name)
        self.storage, self.region = storage, Stack.of(self).region
        # Those of every region, since one stack's denial would overrule what another allows.
        self.qpus = [qpu for region in settings.regions for qpu in settings.qpu_limits(region)]
        for device, dollars in settings.qpu_limits(self.region).items():
            braket.CfnSpendingLimit(self, device.rpartition("/")[2], device_arn=device, spending_limit=f"{dollars:.2f}")

        # AWS's managed policies and the SDK look for a job's role under this path and prefix.
        role_name = f"AmazonBraketJobsExecutionRole-qharbor-{self.region}"
        self.job_role = service_role(self, "JobRole", "braket", path="/service-role/", role_name=role_name)
        images = f"arn:aws:ecr:{self.region}:*:repository/amazon-braket*"
        self._allow_running(self.job_role, images, braket_jobs.LOG_GROUP, "/aws/braket")
        self._allow_tasks(self.job_role)

        self.training_role = service_role(self, "TrainingRole", "sagemaker")
        images = f"arn:aws:ecr:{self.region}:*:repository/pytorch-training"
        self._allow_running(self.training_role, images, training_jobs.LOG_GROUP, "/aws/sagemaker/TrainingJobs")

        self.launcher = iam.ManagedPolicy(
            self,
            "Launcher",
            managed_policy_name=launcher_name(self.region),
            description="Launch, watch and fetch qharbor jobs.",
        )
        self._allow_people(self.launcher)

    def allow_creating_jobs(self, holder: Holder) -> None:
        allow(holder, "braket: CreateJob SearchJobs", ["*"], NO_RESOURCE)
        allow(holder, "braket: TagResource", [arn(self, "braket", "job/*")], UNNAMED)
        services = {"iam:PassedToService": ["braket.amazonaws.com", "sagemaker.amazonaws.com"]}
        allow(holder, "iam: PassRole", [self.job_role.role_arn], only=services)
        self._deny_other_qpus(holder)

    def _deny_other_qpus(self, holder: Holder) -> None:
        """IAM has no exceptions to a wildcard, so with any QPU chosen the denial is of everything else."""
        permitted = [
            *self.qpus,
            *(f"arn:aws:braket:*:*:{kind}/*" for kind in ("job", "quantum-task", "device/quantum-simulator")),
        ]
        denial = iam.PolicyStatement(effect=iam.Effect.DENY, actions=["braket:CreateJob", "braket:CreateQuantumTask"])
        if self.qpus:
            denial.add_not_resources(*permitted, *(qpu.replace("::", ":*:") for qpu in self.qpus))
        else:
            denial.add_resources("arn:aws:braket:*:*:device/qpu/*")
        add(holder, denial)

    def _allow_running(self, role: iam.Role, images: str, log_group: str, namespace: str) -> None:
        self.storage.allow(role, "GetObject", "")
        self.storage.allow(role, WRITE, "jobs/", "checkpoints/")
        self.storage.allow(role, "DeleteObject", "checkpoints/")
        allow(role, "ecr: GetAuthorizationToken", ["*"], NO_RESOURCE)
        pull = "ecr: BatchCheckLayerAvailability BatchGetImage GetDownloadUrlForLayer"
        allow(role, pull, [images], "AWS keeps its images in accounts of its own.")
        allow(role, "cloudwatch: PutMetricData", ["*"], NO_RESOURCE, only={"cloudwatch:namespace": namespace})
        allow_logging(role, log_group)

    def _allow_tasks(self, holder: Holder) -> None:
        allow(holder, "braket: CreateQuantumTask GetDevice", ["*"], NO_RESOURCE)
        allow(holder, "braket: GetQuantumTask CancelQuantumTask", [arn(self, "braket", "quantum-task/*")], UNNAMED)
        self._deny_other_qpus(holder)

    def _allow_people(self, policy: iam.ManagedPolicy) -> None:
        self.allow_creating_jobs(policy)
        self._allow_tasks(policy)
        self.storage.allow(policy, "GetObject", "")
        self.storage.allow(policy, WRITE, "jobs/", "checkpoints/", "tasks/", "data/", "history/")
        allow(policy, "braket: GetJob CancelJob", [arn(self, "braket", "job/*")], UNNAMED)
        allow(policy, "braket: SearchDevices", ["*"], NO_RESOURCE)
        training = "sagemaker: CreateTrainingJob DescribeTrainingJob StopTrainingJob AddTags"
        allow(policy, training, [arn(self, "sagemaker", "training-job/*")], UNNAMED)
        allow(
            policy,
            "iam: PassRole",
            [self.training_role.role_arn],
            only={"iam:PassedToService": "sagemaker.amazonaws.com"},
        )
        groups = [arn(self, "logs", f"log-group:{jobs.LOG_GROUP}:*") for jobs in (braket_jobs, training_jobs)]
        allow(policy, "logs: DescribeLogStreams GetLogEvents", groups, UNNAMED)
        allow(
            policy,
            "cloudformation: DescribeStacks",
            [arn(self, "cloudformation", f"stack/{STACK}/*")],
            "A stack's ARN ends in an id.",
        )
        # For `qharbor doctor`.
        linked = (
            f"arn:aws:iam::{Aws.ACCOUNT_ID}:role/aws-service-role/braket.amazonaws.com/AWSServiceRoleForAmazonBraket"
        )
        allow(policy, "iam: GetRole", [self.job_role.role_arn, self.training_role.role_arn, linked])
        allow(policy, "servicequotas: ListServiceQuotas", ["*"], NO_RESOURCE)
