"""Spread a kernel that releases the GIL over the cores.

Numba's own `prange` doubles the compilation time, spins while other processes need the core, and aborts after a fork.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

from numba.core import config

THREADS: int = config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
_SMALLEST_SHARE_S = 120e-6  # below this, waking a thread and moving data to its cache cost more than it saves


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process id, because threads do not survive a fork."""
    return ThreadPoolExecutor(max(1, THREADS - 1), thread_name_prefix=f"qharbor-{process}")


def spread(kernel: Callable[..., Any], count: int, seconds: float, *arguments: Any) -> None:
    """Call `kernel(first, last, *arguments)` on shares of `range(count)`; `seconds` is a guess at the whole work."""
    shares = max(1, min(THREADS, count, int(seconds / _SMALLEST_SHARE_S)))
    if shares == 1:
        kernel(0, count, *arguments)
        return
    bounds = [-(-count * share // shares) for share in range(shares + 1)]
    others = [_pool(os.getpid()).submit(kernel, *bounds[share : share + 2], *arguments) for share in range(1, shares)]
    kernel(0, bounds[1], *arguments)
    for other in others:
        other.result()
