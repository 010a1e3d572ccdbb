"""Runs a job on this machine, as a child process under Braket's variables."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from qharbor.aws.addresses import s3_uris
from qharbor.devices.catalogue import DeviceSpec, find_device
from qharbor.errors import InputError, JobError, QharborError
from qharbor.files import write_json
from qharbor.launch.child import DISK_FULL, GRACE_SECONDS
from qharbor.launch.handle import LOCAL_POLL_SECONDS, RunHandle
from qharbor.launch.naming import unique_name
from qharbor.launch.options import LaunchOptions
from qharbor.launch.progress import ProgressDisplay
from qharbor.results import SETTINGS
from qharbor.runtime import torchrun
from qharbor.runtime.environment import SETTINGS_CHANNEL, LaunchParameters, hyperparameters
from qharbor.runtime.folder import CHECKPOINTS, INPUTS, LOG, RunFolder
from qharbor.runtime.log import FAILURE
from qharbor.runtime.manifest import LocalProcess, Status
from qharbor.runtime.registry import find_job, job_entry_point

# A child ends when the pipe to it closes, so its process must outlive a handle that is dropped.
_children: list[subprocess.Popen[bytes]] = []


def start_local(folder: RunFolder, launch: LaunchOptions, threads: int | None = None) -> "LocalRun":
    """The caller holds the folder's lock, so the job reads the manifest only once it is marked as starting."""
    env = _job_variables(folder, launch)
    if threads:
        env |= {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "NUMBA", "OPENBLAS", "MKL")}
    folder.save(folder.manifest.after_authorisation(launch.model_dump()))
    command = [sys.executable, "-P", "-m", "qharbor.launch.child", job_entry_point(folder.job).value]
    with (folder.path / LOG).open("ab") as log:
        log_start = log.tell()
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, env=env)
    folder.save(folder.manifest.after_local_start(LocalProcess.with_pid(process.pid)))
    _children[:] = [*(child for child in _children if child.poll() is None), process]
    return LocalRun(folder, process, log_start)


def _job_variables(folder: RunFolder, launch: LaunchOptions) -> dict[str, str]:
    """Lay out the job's inputs as Braket would, and give the environment that points to them."""
    spec = find_device(folder.settings["device"])
    inputs = folder.path / INPUTS
    settings = folder.settings | _copies_from_s3(folder, launch)
    parameters = LaunchParameters(max_cost=launch.max_cost or 0.0, max_seconds=launch.limit_seconds)
    write_json(inputs / SETTINGS_CHANNEL / SETTINGS, settings)
    write_json(inputs / "hyperparameters.json", hyperparameters(settings, parameters))
    return {
        **(_with_credentials(spec, launch, unique_name(folder.job)) if spec.billed else _without_credentials()),
        "AMZN_BRAKET_JOB_NAME": folder.path.name,
        "AMZN_BRAKET_DEVICE_ARN": spec.label,
        "AMZN_BRAKET_HP_FILE": str(inputs / "hyperparameters.json"),
        "AMZN_BRAKET_INPUT_DIR": str(inputs),
        "AMZN_BRAKET_JOB_RESULTS_DIR": str(folder.path),
        "AMZN_BRAKET_CHECKPOINT_DIR": str(folder.path / CHECKPOINTS),
        "PYTHONIOENCODING": "utf-8:backslashreplace",
    }


def _copies_from_s3(folder: RunFolder, launch: LaunchOptions) -> dict[str, str]:
    """For a run that began in the cloud. A local job may have no credentials."""
    paths = {name: Path(folder.settings.get(name) or "") for name in find_job(folder.job).settings.path_fields()}
    if not (remote := s3_uris(paths)):
        return {}
    from qharbor.aws.clients import home_region
    from qharbor.aws.s3 import cached_copy

    return {name: str(cached_copy(uri, launch.region or home_region())) for name, uri in remote.items()}


def _without_credentials() -> Mapping[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "AMZN_BRAKET_"))}
    closed = {"AWS_SHARED_CREDENTIALS_FILE": os.devnull, "AWS_CONFIG_FILE": os.devnull}
    return {**kept, **closed, "AWS_EC2_METADATA_DISABLED": "true"}


def _with_credentials(spec: DeviceSpec, launch: LaunchOptions, name: str) -> Mapping[str, str]:
    from qharbor.launch.cloud.account import Account

    if torchrun.process_count() > 1:
        raise InputError(f"Processes under torchrun share no cap, so they cannot use {spec.name}. Run one process.")
    return {**os.environ, **Account.for_launch(launch, spec).task_environment(spec, name)}


class LocalRun(RunHandle):
    """`process` is the job, if this handle started it, and `log_start` the byte at which that attempt's log begins."""

    def __init__(self, folder: RunFolder, process: subprocess.Popen[bytes] | None = None, log_start: int = 0) -> None:
        super().__init__(folder)
        self._process = process
        self._log_start = log_start
        self._shown_up_to = log_start

    def status(self) -> Status:
        is_running = self._process.poll() is None if self._process else self.folder.is_running()
        return "running" if is_running else self.folder.status

    def cancel(self) -> None:
        if self._process and self._process.stdin:
            self._process.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(2 * GRACE_SECONDS)
            self._process.kill()
            self._process.wait()
        elif self.status() == "running":
            raise InputError(f"{self.path} belongs to another handle or process. Cancel it or press Ctrl-C there.")

    def fetch(self) -> None:
        """A local job's files are here already."""

    def _known_status(self) -> str:
        return self.status()

    def _follow(self, display: ProgressDisplay | None) -> None:
        try:
            while self.status() == "running":
                self._show(display)
                time.sleep(LOCAL_POLL_SECONDS)
        except KeyboardInterrupt:
            if self._process:
                self.cancel()
            raise KeyboardInterrupt(f"Continue with `qharbor resume {self.path}`.") from None
        self._show(display)

    def _show(self, display: ProgressDisplay | None) -> None:
        if display:
            lines = self._log_lines(self._shown_up_to)
            self._shown_up_to += sum(len(line) + 1 for line in lines)
            for line in lines:
                display.show_log_line(line.decode("utf-8", "replace").rstrip())

    def _log_lines(self, start: int) -> list[bytes]:
        """The log's whole lines from a byte on."""
        with suppress(FileNotFoundError), (self.path / LOG).open("rb") as log:
            log.seek(start)
            return log.read().split(b"\n")[:-1]
        return []

    def _failure(self) -> QharborError | None:
        code = self._process.returncode if self._process else 0
        again = f"`qharbor resume {self.path}`"
        if code == DISK_FULL:
            return JobError(f"The disk is full. Free some space, then continue with {again}.")
        if code < 0:
            return JobError(f"The job was killed by signal {-code}, perhaps for lack of memory. Continue with {again}.")
        if code == InputError.exit_status:
            return InputError(self._logged_reason())
        if code == JobError.exit_status:
            return JobError(f"The job failed. {self._logged_reason()} Its log is {self.path / LOG}.")
        return super()._failure()

    def _logged_reason(self) -> str:
        lines = [line.decode("utf-8", "replace") for line in self._log_lines(self._log_start)]
        failures = [line.removeprefix(FAILURE) for line in lines if line.startswith(FAILURE)]
        return (failures or lines or ["It printed nothing."])[-1]
