"""What qharbor tells its user beside a result: notes on the data, estimates, and warnings."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def _print_to_stderr(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


_handlers: list[Callable[[str], None]] = [_print_to_stderr]


def notify(text: str) -> None:
    """Show a notice. It goes to standard error, unless a job or a command has taken the notices over."""
    _handlers[-1](text)


@contextmanager
def notices_to(handler: Callable[[str], None]) -> Iterator[None]:
    _handlers.append(handler)
    try:
        yield
    finally:
        _handlers.remove(handler)
