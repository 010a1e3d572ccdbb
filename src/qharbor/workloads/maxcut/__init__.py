"""The `maxcut` job."""

from qharbor.runtime.job import Job, Tolerance, lazy
from qharbor.workloads.maxcut.settings import MaxCut

JOB = Job(
    name="maxcut",
    summary="Cut a weighted graph, with QAOA or a classical solver.",
    settings=MaxCut,
    estimate=lazy("qharbor.workloads.maxcut.estimate:estimate"),
    run=lazy("qharbor.workloads.maxcut.run:run"),
    headline=("cut", "random_cut", "anneal_cut", "nodes", "edges"),
    curves=("cut",),
    quality={"cut": Tolerance(higher_is_better=True, relative=0.01)},
    controls=("random_cut", "anneal_cut"),
)
