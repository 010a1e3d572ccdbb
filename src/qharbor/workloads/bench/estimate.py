"""What a suite will ask of its devices."""

from dataclasses import replace

from qharbor.devices.catalogue import find_device
from qharbor.devices.work import Batch, Work
from qharbor.runtime.registry import find_job
from qharbor.sim.memory import StateMemory
from qharbor.workloads.bench.settings import Bench
from qharbor.workloads.bench.suite import read_cases


def estimate(settings: Bench) -> Work:
    batches: list[Batch] = []
    states: list[StateMemory] = []
    seconds = 0.0
    for case, case_settings in read_cases(settings.cases):
        work = find_job(case.job).estimate(case_settings)
        is_elsewhere = find_device(case_settings.device) != find_device(settings.device)
        own_device = case_settings.device if is_elsewhere else None
        batches += [replace(batch, device=batch.device or own_device) for batch in work.batches]
        states += work.states
        seconds += work.seconds
    return Work(batches, seconds, states)
