"""All that a cloud job's request is built from, and where its files lie in the bucket."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import qharbor
from qharbor.aws.addresses import join_uri
from qharbor.launch.budget import CapShares, divide_cap
from qharbor.launch.cloud.bundle import BUNDLE
from qharbor.launch.options import LaunchOptions
from qharbor.runtime.environment import LaunchParameters, hyperparameters
from qharbor.runtime.estimates import OVERHEAD_SECONDS, Estimate
from qharbor.runtime.folder import LEDGER
from qharbor.runtime.job import Job

JOB_TAG = "qharbor-job"


@dataclass(frozen=True, kw_only=True)
class JobSpec:
    job: Job
    name: str
    settings: Mapping[str, Any]
    estimate: Estimate
    launch: LaunchOptions
    region: str
    bucket: str
    role: str
    channels: Mapping[str, str] = field(default_factory=dict)
    """Each channel's address in S3."""
    input_bytes: int = 0
    spent: float = 0.0
    """By earlier attempts at the same run."""
    client_token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def prefix(self) -> str:
        return join_uri(self.bucket, f"jobs/{self.name}")

    @property
    def bundle_uri(self) -> str:
        return f"{self.prefix}/script/{BUNDLE}"

    @property
    def checkpoint_uri(self) -> str:
        """Apart from the results, so that a lifecycle rule can drop old versions of checkpoints alone."""
        return join_uri(self.bucket, f"checkpoints/{self.name}/")

    def input_uri(self, channel: str) -> str:
        return f"{self.prefix}/inputs/{channel}/"

    @property
    def runtime_seconds(self) -> int:
        return self._cap_shares.runtime_seconds

    @property
    def volume_gb(self) -> int:
        return 30 + math.floor(3 * self.input_bytes / 2**30)

    @property
    def tags(self) -> dict[str, str]:
        return {**self.launch.tags, JOB_TAG: self.job.name, "qharbor-version": qharbor.__version__}

    @property
    def hyperparameters(self) -> dict[str, str]:
        parameters = LaunchParameters(
            max_cost=round(self._cap_shares.ledger_cap, 9),
            max_seconds=self.runtime_seconds - OVERHEAD_SECONDS,
            ledger_uri=f"{self.prefix}/{LEDGER}",
            stopped_uri=f"{self.prefix}/stopped.txt",
            instance=self.estimate.instance,
        )
        paths = self.job.settings.path_fields()
        return hyperparameters({name: value for name, value in self.settings.items() if name not in paths}, parameters)

    @property
    def _cap_shares(self) -> CapShares:
        cap = self.estimate.ceiling if self.launch.max_cost is None else self.launch.max_cost
        return divide_cap(self.estimate, cap, self.spent)
