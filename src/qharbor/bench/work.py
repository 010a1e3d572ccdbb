"""What a suite will ask of its devices."""

from dataclasses import replace

from qharbor.bench.settings import Bench
from qharbor.bench.suite import read_cases
from qharbor.catalog import JOBS
from qharbor.devices.specs import find_device
from qharbor.devices.work import Batch, Work


def work(settings: Bench) -> Work:
    batches: list[Batch] = []
    seconds = 0.0
    for case, own in read_cases(settings.cases):
        part = JOBS[case.job].load("work:work")(own)
        elsewhere = find_device(own.device) != find_device(settings.device)
        batches += [replace(batch, device=own.device if elsewhere else None) for batch in part.batches]
        seconds += part.seconds
    return Work(batches, seconds)
