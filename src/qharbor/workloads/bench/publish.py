"""Adding a completed run to its history, where the user is and with their credentials."""

from qharbor.bench.locations import open_history
from qharbor.bench.verdict import COMPARED_RECORDS, regressions
from qharbor.notices import notify
from qharbor.runtime.folder import RunFolder
from qharbor.workloads.bench.settings import NO_HISTORY


def publish(folder: RunFolder) -> None:
    """Put the run's record in its history, and say what got worse."""
    record = folder.result()["record"]
    earlier = []
    if (location := folder.settings["history"]) != NO_HISTORY:
        with open_history(location) as history:
            history.add(record)
            earlier = history.records(COMPARED_RECORDS)
    for sentence in regressions(record, earlier):
        notify(f"Regression: {sentence}")
