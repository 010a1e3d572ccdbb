"""Takes staged runs to their ends, a few at a time."""

import os
import time
from collections import deque
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from qharbor.errors import CapError, QharborError, QuotaError
from qharbor.launch.api import open_run, resume
from qharbor.launch.handle import LOCAL_POLL_SECONDS, RunHandle, cloud_poll_seconds
from qharbor.launch.options import LaunchOptions
from qharbor.launch.progress import ProgressDisplay
from qharbor.notices import notify
from qharbor.runtime.folder import RunFolder
from qharbor.runtime.manifest import ACTIVE

# Braket's default quota for each region.
CLOUD_JOBS = 3


def run_all(caps: Mapping[Path, float], launch: LaunchOptions, parallel: int | None) -> None:
    """Run each folder that is not complete, within its own cap. Jobs that are still running are picked up."""
    queue = _Queue(caps, launch, parallel)
    with closing(ProgressDisplay()) as display:
        try:
            while queue.waiting or queue.active:
                queue.start_more()
                time.sleep(LOCAL_POLL_SECONDS if launch.on == "local" else cloud_poll_seconds())
                queue.collect_ended()
                display.show_progress("Runs", len(caps) - len(queue.waiting) - len(queue.active), len(caps))
        except BaseException as error:
            queue.abandon()
            if isinstance(error, KeyboardInterrupt):
                raise KeyboardInterrupt("The same command continues the sweep.") from None
            raise


class _Queue:
    def __init__(self, caps: Mapping[Path, float], launch: LaunchOptions, parallel: int | None) -> None:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._caps = caps
        self._launch = launch
        self._parallel = min(parallel or (cores if launch.on == "local" else CLOUD_JOBS), len(caps))
        self._threads = max(1, cores // self._parallel)
        self._last_refusal = ""
        handles = [open_run(path) for path in caps if RunFolder(path).status != "completed"]
        self.active: list[RunHandle] = [handle for handle in handles if handle.status() in ACTIVE]
        self.waiting = deque(handle.path for handle in handles if handle not in self.active)

    def start_more(self) -> None:
        while self.waiting and len(self.active) < self._parallel:
            path = self.waiting[0]
            options = self._launch.with_cap(self._caps[path]).model_dump(exclude_unset=True)
            try:
                self.active.append(resume(path, threads=self._threads, **options))
            except QuotaError as refusal:
                self._wait_for_quota(refusal)
                return
            except CapError as error:
                notify(f"{path.name}: {error}")
            self.waiting.popleft()

    def collect_ended(self) -> None:
        for handle in [handle for handle in self.active if handle.status() not in ACTIVE]:
            self.active.remove(handle)
            handle.fetch()
            try:
                handle.wait(quiet=True)
            except QharborError as error:
                notify(f"{handle.path.name}: {error}")

    def abandon(self) -> None:
        for handle in self.active:
            if self._launch.on == "local":
                handle.cancel()
            else:
                notify(f"Still running and billing. To end it: qharbor jobs cancel {handle.path}")

    def _wait_for_quota(self, refusal: QuotaError) -> None:
        if self.active:
            return
        if not refusal.temporary:  # No job of ours or of anybody else's would free it.
            raise refusal
        if str(refusal) != self._last_refusal:
            self._last_refusal = str(refusal)
            notify(f"{refusal} The sweep waits, and tries again.")
