"""What a job finds around it: Braket's `AMZN_BRAKET_*` variables, or SageMaker's `SM_*` ones."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from qharbor.files import PARTIAL, read_json
from qharbor.options import Options
from qharbor.results import SETTINGS
from qharbor.runtime.folder import CHECKPOINTS
from qharbor.runtime.settings import JobSettings

SETTINGS_CHANNEL = "settings"
# Braket has refused the first five in hyperparameters, and it refuses empty and long values.
_SIMPLE = re.compile(r"[^\n$(&`\r]{1,2500}")


class LaunchParameters(Options):
    """The hyperparameters that are not settings: the run's limits, and what a job cannot see for itself."""

    max_cost: float = 0.0
    """The most dollars that the ledger may reach."""
    max_seconds: float | None = None
    ledger_uri: str | None = None
    """Where in S3 to copy the ledger before each purchase."""
    stopped_uri: str | None = None
    """Where in S3 to say that the job stopped early, which its service would call completed."""
    instance: str | None = None


def hyperparameters(settings: Mapping[str, Any], parameters: LaunchParameters) -> dict[str, str]:
    """The launch's parameters, and a copy of the simple settings for the console."""
    values = {**settings, **parameters.model_dump()}
    texts = {name: str(value) for name, value in values.items() if isinstance(value, str | int | float)}
    return {name: text for name, text in texts.items() if _SIMPLE.fullmatch(text)}


@dataclass(frozen=True)
class JobEnvironment:
    name: str
    device: str
    hyperparameters: Mapping[str, str]
    channels: Mapping[str, Path]
    results: Path
    checkpoints: Path

    @classmethod
    def find(cls, *, follower: bool) -> Self:
        """The environment of this process. A `follower` helps another process, which writes the run folder."""
        if "SM_MODEL_DIR" in os.environ and "AMZN_BRAKET_JOB_RESULTS_DIR" not in os.environ:
            return cls._from_sagemaker(os.environ, follower)
        return cls._from_braket(os.environ)

    @classmethod
    def _from_braket(cls, env: Mapping[str, str]) -> Self:
        results = Path(env.get("AMZN_BRAKET_JOB_RESULTS_DIR", ".")).absolute()
        inputs = Path(env["AMZN_BRAKET_INPUT_DIR"]).glob("*/") if "AMZN_BRAKET_INPUT_DIR" in env else ()
        return cls(
            name=env.get("AMZN_BRAKET_JOB_NAME", ""),
            device=env.get("AMZN_BRAKET_DEVICE_ARN", ""),
            hyperparameters=read_json(Path(env["AMZN_BRAKET_HP_FILE"])) if "AMZN_BRAKET_HP_FILE" in env else {},
            channels={folder.name: folder for folder in inputs},
            results=results,
            checkpoints=Path(env.get("AMZN_BRAKET_CHECKPOINT_DIR", results / CHECKPOINTS)),
        )

    @classmethod
    def _from_sagemaker(cls, env: Mapping[str, str], follower: bool) -> Self:
        results = Path(env["SM_MODEL_DIR"])
        checkpoints = Path(env.get("QHARBOR_CHECKPOINT_DIR", results / CHECKPOINTS))
        if follower:
            results = Path(tempfile.mkdtemp(prefix="qharbor-"))
            if checkpoints.exists():
                shutil.copytree(checkpoints, results / CHECKPOINTS, ignore=shutil.ignore_patterns(f"{PARTIAL}*"))
            checkpoints = results / CHECKPOINTS
        prefix = "SM_CHANNEL_"
        return cls(
            name=env.get("TRAINING_JOB_NAME", ""),
            device="",
            hyperparameters={name: str(value) for name, value in json.loads(env.get("SM_HPS", "{}")).items()},
            channels={key.removeprefix(prefix).lower(): Path(env[key]) for key in env if key.startswith(prefix)},
            results=results,
            checkpoints=checkpoints,
        )

    @property
    def is_staged(self) -> bool:
        """Whether qharbor launched the job. Another tool gives hyperparameters alone."""
        return SETTINGS_CHANNEL in self.channels

    @property
    def parameters(self) -> LaunchParameters:
        own = LaunchParameters.model_fields
        values: dict[str, Any] = {name: text for name, text in self.hyperparameters.items() if name in own}
        return LaunchParameters(**values)

    def launched_values(self) -> dict[str, Any]:
        """The settings as the launcher wrote them, under any hyperparameter that says otherwise."""
        values = read_json(self.channels[SETTINGS_CHANNEL] / SETTINGS) if self.is_staged else {}
        for name, text in self.hyperparameters.items():
            is_setting = name not in LaunchParameters.model_fields and not name.startswith("sagemaker_")
            if is_setting and text != str(values.get(name)):
                values[name] = None if text == "None" else text
        if self.device.startswith("arn:"):
            values.setdefault("device", self.device)
        return values

    def settings(self, settings_class: type[JobSettings]) -> JobSettings:
        """The job's settings, with each path where its channel put it."""
        values = {**(settings_class.earlier_values if self.is_staged else {}), **self.launched_values()}
        channels = dict(self.channels)
        if "input" in channels:  # What the SDK calls a channel that was given no name.
            channels.setdefault("data", channels["input"])
        for name in settings_class.path_fields():
            if name in channels:
                values[name] = _within(channels[name], values.get(name))
            elif values.get(name):
                values[name] = self.results / values[name]
        return settings_class(**values)


def _within(channel: Path, original: str | None) -> Path:
    """A file arrives inside its channel's folder, and a folder arrives as that folder."""
    if original is None:
        entries = list(channel.iterdir())
        return entries[0] if len(entries) == 1 and entries[0].is_file() else channel
    file = channel / re.split(r"[/\\]", original)[-1]
    return file if file.is_file() else channel
