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
from qharbor.runs.folder import CHECKPOINTS, SETTINGS
from qharbor.runs.settings import JobSettings, Options, build

SETTINGS_CHANNEL = "settings"
# Braket has refused the first five in hyperparameters, and it refuses empty and long values.
_SIMPLE = re.compile(r"[^\n$(&`\r]{1,2500}")


class Terms(Options):
    """The hyperparameters that are not settings."""

    max_cost: float = 0.0
    """The most dollars that the ledger may reach."""
    max_seconds: float | None = None
    ledger_uri: str | None = None
    """Where in S3 to copy the ledger before each purchase."""
    instance: str | None = None
    """The instance type, which a job cannot see for itself."""


def is_follower() -> bool:
    """Whether this is a process of torchrun's other than the first, which alone writes the run folder."""
    return int(os.environ.get("RANK", 0)) > 0


def hyperparameters(settings: Mapping[str, Any], terms: Terms) -> dict[str, str]:
    """The terms, and a copy of the simple settings for the console."""
    values = {**settings, **terms.model_dump()}
    texts = {name: str(value) for name, value in values.items() if isinstance(value, str | int | float)}
    return {name: text for name, text in texts.items() if _SIMPLE.fullmatch(text)}


@dataclass(frozen=True)
class Contract:
    name: str
    device: str
    hyperparameters: Mapping[str, str]
    channels: Mapping[str, Path]
    results: Path
    checkpoints: Path

    @classmethod
    def from_environment(cls, env: Mapping[str, str] = os.environ) -> Self:
        if "SM_MODEL_DIR" in env and "AMZN_BRAKET_JOB_RESULTS_DIR" not in env:
            return cls._from_sagemaker(env)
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
    def _from_sagemaker(cls, env: Mapping[str, str]) -> Self:
        results = Path(env["SM_MODEL_DIR"])
        checkpoints = Path(env.get("QHARBOR_CHECKPOINT_DIR", results / CHECKPOINTS))
        if is_follower():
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
    def terms(self) -> Terms:
        return build(Terms, {name: text for name, text in self.hyperparameters.items() if name in Terms.model_fields})

    def launched_values(self) -> dict[str, Any]:
        """The settings as the launcher wrote them, under any hyperparameter that says otherwise."""
        values = read_json(self.channels[SETTINGS_CHANNEL] / SETTINGS) if SETTINGS_CHANNEL in self.channels else {}
        for name, text in self.hyperparameters.items():
            if name not in Terms.model_fields and not name.startswith("sagemaker_") and text != str(values.get(name)):
                values[name] = None if text == "None" else text
        if self.device.startswith("arn:"):
            values.setdefault("device", self.device)
        return values

    def settings(self, model: type[JobSettings]) -> JobSettings:
        """The job's settings, with each path where its channel put it."""
        values = self.launched_values()
        channels = dict(self.channels)
        if "input" in channels:  # What the SDK calls a channel that was given no name.
            channels.setdefault("data", channels["input"])
        for name in model.path_fields():
            if name in channels:
                values[name] = _within(channels[name], values.get(name))
            elif values.get(name):
                values[name] = self.results / values[name]
        return build(model, values)


def _within(channel: Path, original: str | None) -> Path:
    """A file arrives inside its channel's folder, and a folder arrives as that folder."""
    if original is None:
        entries = list(channel.iterdir())
        return entries[0] if len(entries) == 1 and entries[0].is_file() else channel
    file = channel / re.split(r"[/\\]", original)[-1]
    return file if file.is_file() else channel
