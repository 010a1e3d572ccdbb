"""What a benchmark run can be told."""

from pathlib import Path
from typing import ClassVar, Self

from pydantic import Field

from qharbor.files import expanded
from qharbor.runs.settings import InputPath, JobSettings

HISTORY = "history"


class Bench(JobSettings):
    """Run a suite of cases. `device`, `shots` and `noise` hold for the cases that name no devices of their own."""

    headline: ClassVar[tuple[str, ...]] = ("cases", "failed_cases")
    name_or_file: ClassVar[tuple[str, ...]] = ("suite",)

    suite: str = Field("smoke", description="smoke, nightly, or a TOML file.")
    history: str = Field(HISTORY, description="The folder or s3:// address that gets the run's record; none for none.")
    cases: InputPath | None = Field(None, description="The suite with its data, as the launcher lays it out.")

    def prepared(self, folder: Path) -> Self:
        from qharbor.bench.suite import lay_out

        elsewhere = self.history == "none" or self.history.startswith("s3://")
        history = self.history if elsewhere else str(expanded(self.history).absolute())
        return self.changed(history=history, cases=self.cases or lay_out(self, folder / "cases"))
