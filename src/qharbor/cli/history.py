"""`qharbor bench history`."""

from pathlib import Path

from cyclopts import App

from qharbor.bench.settings import HISTORY
from qharbor.cli.output import Json, print_json, print_rows
from qharbor.errors import InputError

bench = App(name="bench")


@bench.command
def history(
    location: str = HISTORY,
    *,
    cloud: bool = False,
    region: str | None = None,
    out: Path | None = None,
    json: Json = False,
) -> None:
    """Show each case's trend, and what got worse in the latest runs.

    Parameters
    ----------
    location
        The history's folder or s3:// address.
    cloud
        Read the history in the stack's bucket.
    region
        The stack's region. Default: your profile's.
    out
        Also write this HTML page.
    """
    from qharbor.bench.publishing import read_history
    from qharbor.bench.trends import latest_regressions, trend_rows

    if cloud:
        from qharbor.launch.account import stack_history

        location = stack_history(region)
    if not (records := read_history(location)):
        raise InputError(f"{location} holds no records. `qharbor run bench` adds one.")
    rows, worse = trend_rows(records), latest_regressions(records)
    if out:
        from qharbor.report.write import report_history

        report_history(records, out)
    if json:
        print_json({"records": len(records), "trends": rows, "regressions": worse})
    else:
        print_rows(rows)
        print(*(f"Regression: {sentence}" for sentence in worse), *[out] * bool(out), sep="\n")
