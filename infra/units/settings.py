"""What the stacks can be told."""

import re
from pathlib import Path
from typing import Literal, Self, get_args

from pydantic import Field, model_validator

from qharbor.aws.clients import REGIONS
from qharbor.devices.catalogue import find_device
from qharbor.options import Options
from qharbor.workloads.bench.suite import BUILT_IN

Day = Literal["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]


class Schedule(Options):
    suite: str = Field("nightly", description="smoke, nightly, or a TOML file beside the settings.")
    name: str | None = Field(None, description="Default: the suite's.")
    hour: int = Field(3, ge=0, le=23, description="The hour of each firing, in UTC.")
    days: tuple[Day, ...] = Field(get_args(Day), min_length=1, description="The days on which it fires.")
    device: str = Field("fast", description="The device of the cases that name none.")
    region: str | None = Field(None, description="Default: the QPU's, or the first of the regions.")
    max_cost: float | None = Field(
        None, gt=0, description="Dollars for each firing. Needed for a QPU; otherwise the estimate and its margin."
    )
    time_limit: float | None = Field(None, gt=0, description="Minutes of work. Default: from the estimate.")
    instance: str | None = Field(None, description="The instance type. Default: the smallest that fits.")
    late_hours: int = Field(6, ge=1, le=23, description="Hours after which a run that has not ended counts as missed.")

    @property
    def label(self) -> str:
        return self.name or Path(self.suite).stem


class Notebook(Options):
    instance: str = Field("ml.t3.medium", pattern=r"^ml\.\w+\.\w+$", description="The instance type.")
    idle_minutes: int = Field(60, ge=10, description="Minutes without use after which it stops.")


class Settings(Options):
    regions: tuple[str, ...] = Field(("us-east-1",), min_length=1, description="Each gets a stack.")
    email: str | None = Field(None, pattern=r"^[^@\s]+@[^@\s]+$", description="Who gets the alerts.")
    monthly_budget: float | None = Field(
        None, gt=0, description="Dollars a month of Braket and SageMaker before an alert."
    )
    qpus: dict[str, float] = Field(
        {}, description="The QPUs that may be used, each with its spending limit in dollars."
    )
    schedules: tuple[Schedule, ...] = Field((), description="Benchmarks that run by themselves.")
    notebook: Notebook | None = Field(None, description="A notebook instance, in the first region.")

    def region_of(self, schedule: Schedule) -> str:
        return schedule.region or find_device(schedule.device).region or self.regions[0]

    def qpu_limits(self, region: str) -> dict[str, float]:
        """Dollars by ARN."""
        specs = {name: find_device(name) for name in self.qpus}
        return {str(spec.arn): self.qpus[name] for name, spec in specs.items() if spec.region == region}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if set(self.regions) - set(REGIONS) or len(set(self.regions)) < len(self.regions):
            raise ValueError(f"List each region once, from {', '.join(REGIONS)}")
        for name, dollars in self.qpus.items():
            if find_device(name).kind != "qpu" or dollars < 0:
                raise ValueError(f"qpus holds QPUs with their limits in dollars, not {name} = {dollars}")
            if find_device(name).region not in self.regions:
                raise ValueError(f"{name} is in {find_device(name).region}. Add that to the regions")
        labels = [schedule.label for schedule in self.schedules]
        for schedule in self.schedules:
            spec, region = find_device(schedule.device), self.region_of(schedule)
            if not re.fullmatch(r"[a-z0-9](-?[a-z0-9]){0,14}", schedule.label):
                raise ValueError(f"Name the schedule {schedule.label} with up to 15 small letters, digits and hyphens")
            if labels.count(schedule.label) > 1:
                raise ValueError(f"Two schedules are called {schedule.label}. Give each a name")
            if region not in self.regions:
                raise ValueError(f"The schedule {schedule.label} runs in {region}. Add that to the regions")
            if spec.kind == "qpu" and schedule.max_cost is None:
                raise ValueError(f"The schedule {schedule.label} uses a QPU, so it needs a max_cost for each firing")
            if spec.kind == "qpu" and spec.arn not in self.qpu_limits(region):
                raise ValueError(f"The schedule {schedule.label} uses {spec.name}. Give that a spending limit in qpus")
        return self


def read_settings(path: Path) -> Settings:
    settings = Settings.from_toml(path)
    schedules = tuple(
        schedule
        if schedule.suite in BUILT_IN
        else schedule.model_copy(update={"suite": str(path.parent / schedule.suite)})
        for schedule in settings.schedules
    )
    return settings.model_copy(update={"schedules": schedules})
