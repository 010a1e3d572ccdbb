"""Runs an entry script on this machine, as a child process under Braket's contract."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from qharbor.catalog import find_job
from qharbor.devices.specs import DeviceSpec, find_device
from qharbor.errors import InputError, JobError, QharborError
from qharbor.files import write_json
from qharbor.launch.child import DISK_FULL, GRACE_SECONDS
from qharbor.launch.handle import RunHandle
from qharbor.launch.options import Launch
from qharbor.launch.staging import unique_name
from qharbor.launch.watch import Display
from qharbor.runs.console import FAILURE
from qharbor.runs.contract import SETTINGS_CHANNEL, Terms, hyperparameters
from qharbor.runs.folder import CHECKPOINTS, INPUTS, LOG, SETTINGS, RunFolder, is_locked
from qharbor.runs.settings import s3_uris

# A child ends when the pipe to it closes, so its process must outlive a handle that is dropped.
_children: list[subprocess.Popen[bytes]] = []


def start_local(folder: RunFolder, launch: Launch, threads: int | None = None) -> "LocalRun":
    spec, inputs = find_device(folder.settings["device"]), folder.path / INPUTS
    terms = Terms(max_cost=launch.max_cost or 0.0, max_seconds=launch.time_limit and 60 * launch.time_limit)
    settings = folder.settings | _copies_from_s3(folder, launch)
    write_json(inputs / SETTINGS_CHANNEL / SETTINGS, settings)
    write_json(inputs / "hyperparameters.json", hyperparameters(settings, terms))
    env = {
        **(_with_credentials(spec, launch, unique_name(folder.job)) if spec.billed else _without_credentials()),
        "AMZN_BRAKET_JOB_NAME": folder.path.name,
        "AMZN_BRAKET_DEVICE_ARN": spec.label,
        "AMZN_BRAKET_HP_FILE": str(inputs / "hyperparameters.json"),
        "AMZN_BRAKET_INPUT_DIR": str(inputs),
        "AMZN_BRAKET_JOB_RESULTS_DIR": str(folder.path),
        "AMZN_BRAKET_CHECKPOINT_DIR": str(folder.path / CHECKPOINTS),
        "PYTHONIOENCODING": "utf-8:backslashreplace",
    }
    if threads:
        env |= {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "NUMBA", "OPENBLAS", "MKL")}
    command = [sys.executable, "-P", "-m", "qharbor.launch.child", find_job(folder.job).entry_point]
    handle = LocalRun(folder)
    with (folder.path / LOG).open("ab") as log:
        handle.offset = handle.first_byte = log.tell()
        handle.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=env)
    _children[:] = [*(child for child in _children if child.poll() is None), handle.process]
    return handle


def _copies_from_s3(folder: RunFolder, launch: Launch) -> dict[str, str]:
    """For a run that began in the cloud. A local job may have no credentials."""
    paths = {name: Path(folder.settings.get(name) or "") for name in find_job(folder.job).settings.path_fields()}
    if not (remote := s3_uris(paths)):
        return {}
    from qharbor.devices.aws import home_region
    from qharbor.launch.storage import cached_copy

    return {name: str(cached_copy(uri, launch.region or home_region())) for name, uri in remote.items()}


def _without_credentials() -> Mapping[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "AMZN_BRAKET_"))}
    closed = {"AWS_SHARED_CREDENTIALS_FILE": os.devnull, "AWS_CONFIG_FILE": os.devnull}
    return {**kept, **closed, "AWS_EC2_METADATA_DISABLED": "true"}


def _with_credentials(spec: DeviceSpec, launch: Launch, name: str) -> Mapping[str, str]:
    from qharbor.launch.account import Account

    if int(os.environ.get("WORLD_SIZE", 1)) > 1:
        raise InputError(f"Processes under torchrun share no cap, so they cannot use {spec.name}. Run one process.")
    return {**os.environ, **Account.for_launch(launch, spec).task_environment(spec, name)}


class LocalRun(RunHandle):
    process: subprocess.Popen[bytes] | None = None
    """The job, if this handle started it."""
    first_byte = offset = 0
    """Where this attempt's log begins, and how far it has been shown."""

    def status(self) -> str:
        running = self.process.poll() is None if self.process else is_locked(self.path)
        return "running" if running else self.folder.status

    def cancel(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(2 * GRACE_SECONDS)
            self.process.kill()
            self.process.wait()
        elif self.status() == "running":
            raise InputError(f"{self.path} belongs to another process. Press Ctrl-C there.")

    def follow(self, display: Display | None) -> None:
        try:
            while self.status() == "running":
                self._show(display)
                time.sleep(self.poll_seconds)
        except KeyboardInterrupt:
            if self.process:
                self.cancel()
            raise KeyboardInterrupt(f"Continue with `qharbor resume {self.path}`.") from None
        self._show(display)

    def _show(self, display: Display | None) -> None:
        if display:
            lines = self._lines(self.offset)
            self.offset += sum(len(line) + 1 for line in lines)
            for line in lines:
                display.line(line.decode("utf-8", "replace").rstrip())

    def _lines(self, start: int) -> list[bytes]:
        """The log's whole lines from a byte on."""
        with suppress(FileNotFoundError), (self.path / LOG).open("rb") as log:
            log.seek(start)
            return log.read().split(b"\n")[:-1]
        return []

    def failure(self) -> QharborError | None:
        code = self.process.returncode if self.process else 0
        again = f"`qharbor resume {self.path}`"
        if code == DISK_FULL:
            return JobError(f"The disk is full. Free some space, then continue with {again}.")
        if code < 0:
            return JobError(f"The job was killed by signal {-code}, perhaps for lack of memory. Continue with {again}.")
        if code not in (JobError.exit_status, InputError.exit_status):
            return super().failure()
        lines = [line.decode("utf-8", "replace") for line in self._lines(self.first_byte)] or ["It printed nothing."]
        reason = next((line for line in reversed(lines) if line.startswith(FAILURE)), lines[-1]).removeprefix(FAILURE)
        if code == InputError.exit_status:
            return InputError(reason)
        return JobError(f"The job failed. {reason} Its log is {self.path / LOG}.")
