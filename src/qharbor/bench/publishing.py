"""Reading a history, and adding a finished run to it, with the user's own credentials."""

from typing import Any

from qharbor.bench.history import History
from qharbor.bench.verdict import COMPARED_RECORDS, Record, regressions
from qharbor.runs.console import warn
from qharbor.runs.folder import RunFolder


def read_history(location: str, last: int | None = None, *, add: Record | None = None) -> list[dict[str, Any]]:
    """The records at a folder or an s3:// address, after adding one if it is given."""

    def use(history: History) -> list[dict[str, Any]]:
        if add:
            history.add(dict(add))
        return history.records(last)

    if not location.startswith("s3://"):
        return use(History(location))
    from qharbor.devices.aws import client, explained, home_region

    with explained():
        return use(History(location, client("s3", home_region())))


def publish(folder: RunFolder) -> None:
    """Put a completed run's record in its history, and say what got worse."""
    location, record = folder.settings["history"], folder.result()["record"]
    history = [] if location == "none" else read_history(location, COMPARED_RECORDS, add=record)
    for sentence in regressions(record, history):
        warn(f"Regression: {sentence}")
