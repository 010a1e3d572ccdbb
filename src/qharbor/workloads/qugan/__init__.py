"""The `qugan` job."""

from qharbor.runtime.job import Job, Tolerance, lazy
from qharbor.workloads.qugan.settings import QuGAN
from qharbor.workloads.qugan.study import PaperStudy

JOB = Job(
    name="qugan",
    summary="Train a quantum GAN that generates sea-route graphs.",
    settings=QuGAN,
    prepare=lazy("qharbor.workloads.qugan.prepare:prepare"),
    estimate=lazy("qharbor.workloads.qugan.estimate:estimate"),
    run=lazy("qharbor.workloads.qugan.run:run"),
    study=PaperStudy,
    headline=("parameters", "valid", "std", "w1", "c2st", "collapsed"),
    curves=("valid", "std", "w1", "generator_loss"),
    quality={
        "w1": Tolerance(higher_is_better=False, relative=0.25, absolute=0.0005),
        "c2st": Tolerance(higher_is_better=False, absolute=0.03),
        "valid": Tolerance(higher_is_better=True, absolute=0.03),
    },
)
