"""`qharbor bench history`."""

from pathlib import Path

from cyclopts import App

import qharbor
from qharbor.aws.addresses import join_uri
from qharbor.cli.output import Json, print_json, print_rows
from qharbor.errors import InputError
from qharbor.workloads.bench.settings import HISTORY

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

    Args:
        location: The history's folder or s3:// address.
        cloud: Read the history in the stack's bucket.
        region: The stack's region. Default: your profile's.
        out: Also write this HTML page.
    """
    if cloud:
        from qharbor.launch.cloud.account import stack_bucket

        location = join_uri(stack_bucket(region), HISTORY)
    records = qharbor.bench.read_history(location)
    if not records:
        raise InputError(f"{location} holds no records. `qharbor run bench` adds one.")
    trends = qharbor.bench.trend_rows(records)
    regressions = qharbor.bench.latest_regressions(records)
    if out:
        qharbor.report.report_history(records, out)
    if json:
        print_json({"records": len(records), "trends": trends, "regressions": regressions})
        return
    print_rows(trends)
    for sentence in regressions:
        print(f"Regression: {sentence}")
    if out:
        print(out)
