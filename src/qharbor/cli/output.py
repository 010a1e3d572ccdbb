"""What commands print and ask."""

import json
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

from cyclopts import Parameter

from qharbor.files import plain
from qharbor.runtime.pages.page import show

Json = Annotated[bool, Parameter(help="Print the result as JSON, and nothing else, on standard output.", negative=())]

# Wider than any table, so that no ARN or path is folded.
_UNFOLDED_WIDTH = 10_000


def asker() -> Callable[[str], bool] | None:
    """A way to ask yes or no, where somebody is there to answer."""

    def ask(question: str) -> bool:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")

    return ask if sys.stdin is not None and sys.stdin.isatty() else None


def print_json(value: Any) -> None:
    print(json.dumps(plain(value), indent=1))


def print_fields(values: Mapping[str, Any], *, as_json: bool = False) -> None:
    if as_json:
        print_json(values)
        return
    width = max(map(len, values), default=0)
    for name, value in values.items():
        print(f"{name:{width}}  {show(value)}")


def print_rows(rows: Sequence[Mapping[str, Any]], *, as_json: bool = False) -> None:
    if as_json:
        print_json(rows)
        return
    from rich.console import Console
    from rich.table import Table

    header = list(dict.fromkeys(key for row in rows for key in row))
    table = Table(*header, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(show(row.get(key)) for key in header))
    console = Console(width=_UNFOLDED_WIDTH, markup=False, emoji=False, highlight=False, force_jupyter=False)
    with console.capture() as captured:
        console.print(table)
    # Padding up to the longest cell would fold every line on a narrow terminal.
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")
