"""How much memory this process may still take."""

from pathlib import Path

import psutil

_CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_bytes() -> int:
    """The least of the machine's free memory, a container's limit and the process's own (`ulimit -v`)."""
    process = psutil.Process()
    used = process.memory_info()
    limits = [psutil.virtual_memory().available]
    for text in (path.read_text().strip() for path in _CONTAINER_LIMITS if path.exists()):
        if text.isdecimal():
            limits.append(int(text) - used.rss)
    if psutil.LINUX and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(address_space - used.vms)
    return min(limits)
