"""The `bench` job."""

from qharbor.runtime.job import Job, lazy
from qharbor.workloads.bench.settings import Bench

JOB = Job(
    name="bench",
    summary="Run a suite of cases, and record their quality, time and cost.",
    settings=Bench,
    prepare=lazy("qharbor.workloads.bench.suite:prepare"),
    estimate=lazy("qharbor.workloads.bench.estimate:estimate"),
    inner_jobs=lazy("qharbor.workloads.bench.suite:jobs_of_cases"),
    run=lazy("qharbor.workloads.bench.run:run"),
    publish=lazy("qharbor.workloads.bench.publish:publish"),
    headline=("cases", "failed_cases"),
    memory_gib=16,
)
