"""The `swav` job."""

from qharbor.runtime.job import Job, Tolerance, lazy
from qharbor.workloads.swav.settings import SwAV
from qharbor.workloads.swav.study import PostStudy

JOB = Job(
    name="swav",
    summary="Find defects in unlabelled images, with SwAV and QAOA clustering.",
    settings=SwAV,
    prepare=lazy("qharbor.workloads.swav.prepare:prepare"),
    fingerprint=lazy("qharbor.workloads.swav.data:fingerprint_data"),
    estimate=lazy("qharbor.workloads.swav.estimate:estimate"),
    run=lazy("qharbor.workloads.swav.run:run"),
    study=PostStudy,
    headline=("cluster_sizes", "cluster_accuracy", "auc", "anomaly_auc", "missed", "false_rejects"),
    curves=("loss", "cluster_accuracy"),
    quality={
        "cluster_accuracy": Tolerance(higher_is_better=True, absolute=0.03),
        "auc": Tolerance(higher_is_better=True, absolute=0.02),
    },
    controls=("random_cut",),
    memory_gib=16,
    distributed=True,
)
