"""An interrupt stays an interrupt, also where compiled code has turned it into another error.

Python raises KeyboardInterrupt in whichever Python code runs next. Inside Numba's dispatcher that comes out as a
SystemError. Inside one of LLVM's callbacks it is dropped, and compiling may then fail with an error of its own.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from qharbor.errors import causes

_signalled = threading.Event()


def interrupt_on(signal_number: signal.Signals) -> None:
    """Raise KeyboardInterrupt at the first such signal, and ignore the next ones, which would break the clean-up."""

    def interrupt(*_: object) -> None:
        signal.signal(signal_number, signal.SIG_IGN)
        _signalled.set()
        raise KeyboardInterrupt

    signal.signal(signal_number, interrupt)


def raise_if_interrupted() -> None:
    """For loops, which would go on after an interrupt that was dropped."""
    if _signalled.is_set():
        raise KeyboardInterrupt


@contextmanager
def interrupts_restored() -> Iterator[None]:
    """Raise KeyboardInterrupt in place of an error that an interrupt caused."""
    try:
        yield
    except Exception as error:
        if _signalled.is_set() or any(isinstance(cause, KeyboardInterrupt) for cause in causes(error)):
            raise KeyboardInterrupt from None
        raise
