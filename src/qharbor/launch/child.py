"""A local job's process: does what the job's entry script does, and ends when its parent does."""

import errno
import gc
import os
import signal
import sys
import threading
import time

from qharbor.errors import QharborError, causes
from qharbor.runtime.interrupts import interrupt_on, interrupts_restored
from qharbor.runtime.log import FAILURE

GRACE_SECONDS = 8
INTERRUPTED = 130
# A full disk cannot be reported in the log, so it has an exit status.
DISK_FULL = 28
# Imports make objects by the hundred thousand and free none. Collecting after each 700 takes a tenth of a short job.
YOUNG_OBJECTS = 100_000


def _end_with_parent() -> None:
    """The parent holds the other end of standard input, and it closes on a cancel or on the parent's death."""
    os.read(0, 1)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(GRACE_SECONDS)  # For queued tasks to be cancelled.
    os._exit(INTERRUPTED)


def main(declaration: str) -> int:
    gc.set_threshold(YOUNG_OBJECTS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on.
    try:
        interrupt_on(signal.SIGTERM)
        threading.Thread(target=_end_with_parent, daemon=True).start()
        with interrupts_restored():
            from qharbor.runtime.entry import enter

            enter(declaration)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (QharborError, OSError) as error:
        if any(getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for cause in causes(error)):
            return DISK_FULL
        print(FAILURE + " ".join(str(error).splitlines()), flush=True)
        return getattr(error, "exit_status", 1)
    sys.stdout.flush()
    return 0


if __name__ == "__main__":
    # Every file is closed by now, and unloading torch and Numba in good order would take another half second.
    os._exit(main(sys.argv[1]))
