"""All that a cloud job's request is built from, and where its files lie in the bucket."""

import math
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import qharbor
from qharbor.catalog import Job
from qharbor.launch.bundle import BUNDLE
from qharbor.launch.options import Launch
from qharbor.launch.spending import OVERHEAD_SECONDS, Estimate, divide_cap
from qharbor.runs.contract import Terms, hyperparameters
from qharbor.runs.folder import LEDGER

JOB_TAG = "qharbor-job"


@dataclass(frozen=True)
class Order:
    job: Job
    name: str
    settings: Mapping[str, Any]
    estimate: Estimate
    launch: Launch
    region: str
    bucket: str
    role: str
    channels: Mapping[str, str] = field(default_factory=dict)
    """Each channel's address in S3."""
    input_bytes: int = 0
    spent: float = 0.0
    """By earlier attempts at the same run."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def prefix(self) -> str:
        return f"s3://{self.bucket}/jobs/{self.name}"

    @property
    def bundle_uri(self) -> str:
        return f"{self.prefix}/script/{BUNDLE}"

    @property
    def checkpoint_uri(self) -> str:
        """Apart from the results, so that a lifecycle rule can drop old versions of checkpoints alone."""
        return f"s3://{self.bucket}/checkpoints/{self.name}/"

    @property
    def ledger_uri(self) -> str:
        return f"{self.prefix}/{LEDGER}"

    def input_uri(self, channel: str) -> str:
        return f"{self.prefix}/inputs/{channel}/"

    @property
    def runtime(self) -> int:
        return self._shares[0]

    @property
    def volume_gb(self) -> int:
        return 30 + math.floor(3 * self.input_bytes / 2**30)

    @property
    def tags(self) -> dict[str, str]:
        return {**self.launch.tags, JOB_TAG: self.job.name, "qharbor-version": qharbor.__version__}

    @property
    def hyperparameters(self) -> dict[str, str]:
        seconds = self.runtime - OVERHEAD_SECONDS
        terms = Terms(
            max_cost=round(self._shares[1], 9),
            max_seconds=seconds,
            ledger_uri=self.ledger_uri,
            instance=self.estimate.instance,
        )
        paths = self.job.settings.path_fields()
        return hyperparameters({name: value for name, value in self.settings.items() if name not in paths}, terms)

    @property
    def _shares(self) -> tuple[int, float]:
        cap = self.estimate.ceiling if self.launch.max_cost is None else self.launch.max_cost
        return divide_cap(self.estimate, cap, self.spent)
