"""What commands print and ask."""

import json
import sys
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from qharbor.errors import InputError, QharborError, Stopped
from qharbor.files import plain
from qharbor.launch.handle import RunHandle
from qharbor.launch.spending import Confirm
from qharbor.runs.console import warn
from qharbor.runs.contract import is_follower
from qharbor.runs.folder import REPORT, USAGE
from qharbor.runs.page import show

Json = Annotated[bool, Parameter(help="Print the result as JSON, and nothing else, on standard output.", negative=())]


def asker() -> Confirm | None:
    """A way to ask yes or no, where somebody is there to answer."""

    def ask(question: str) -> bool:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    return ask if sys.stdin is not None and sys.stdin.isatty() else None


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=1))


def print_fields(values: Mapping[str, Any]) -> None:
    width = max(map(len, values), default=0)
    for name, value in values.items():
        print(f"{name:{width}}  {show(value)}")


def print_rows(rows: Sequence[Mapping[str, Any]]) -> None:
    header = list(dict.fromkeys(key for row in rows for key in row))
    lines = [header, *([show(row.get(key)) for key in header] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def finish(run: RunHandle, *, as_json: bool) -> int:
    """Wait for a run, print its result, and give the exit status."""
    try:
        run.wait(quiet=is_follower())
    except QharborError as error:
        if as_json and not isinstance(error, InputError) and run.folder.status == "failed":
            print_json(run.folder.result())
        raise
    if is_follower():
        return 0
    result = run.folder.result()
    if as_json:
        print_json(result)
    else:
        keys = ("status", *run.folder.manifest.get("headline", ()), *USAGE)
        places = {"results": run.path, "figures": run.path / "figures", "report": run.path / REPORT}
        shown = {key: result[key] for key in keys if result.get(key) is not None}
        print_fields(shown | {name: path for name, path in places.items() if path.exists()})
    if result["status"] == "stopped":
        warn(f"{result['reason']} Continue with `qharbor resume {run.path}`, and --max-cost to raise a cap.")
        return Stopped.exit_status
    return 0
