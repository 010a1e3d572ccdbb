"""A local job's process: calls an entry point as Braket's container does, and ends when its parent does."""

import errno
import gc
import os
import signal
import sys
import threading
import time
from pkgutil import resolve_name

from qharbor.errors import QharborError
from qharbor.runs.console import FAILURE

GRACE_SECONDS = 8
# A full disk cannot be reported in the log, so it has an exit status.
DISK_FULL = 28
# Imports make objects by the hundred thousand and free none. Collecting after each 700 takes a tenth of a short job.
YOUNG_OBJECTS = 100_000


def _end_with_parent() -> None:
    """The parent holds the other end of standard input, and it closes on a cancel or on the parent's death."""
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(GRACE_SECONDS)  # For queued tasks to be cancelled.
    os._exit(130)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _disk_is_full(error: BaseException | None) -> bool:
    return error is not None and (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or _disk_is_full(error.__context__)
    )


def main(entry_point: str) -> int:
    gc.set_threshold(YOUNG_OBJECTS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on.
    signal.signal(signal.SIGTERM, _interrupt)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        resolve_name(entry_point)()
    except KeyboardInterrupt:
        return 130
    except (QharborError, OSError) as error:
        if _disk_is_full(error):
            return DISK_FULL
        print(FAILURE + " ".join(str(error).splitlines()), flush=True)
        return getattr(error, "exit_status", 1)
    sys.stdout.flush()
    return 0


if __name__ == "__main__":
    # Every file is closed by now, and unloading torch and Numba in good order would take another half second.
    os._exit(main(sys.argv[1]))
