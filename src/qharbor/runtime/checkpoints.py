"""A trainer's state on disk: the latest checkpoint, and the one before it in case the latest is damaged."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qharbor.files import atomic
from qharbor.runtime.log import say

LATEST, PREVIOUS = "latest.safetensors", "previous.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    arrays: dict[str, np.ndarray]
    progress: dict[str, Any]
    """Strict JSON: the steps done, their metrics, and the usage and time so far."""


def save_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    arrays = {name: np.asarray(array, order="C") for name, array in checkpoint.arrays.items()}
    with atomic(folder / LATEST) as partial:
        partial.write_bytes(save(arrays, metadata={"progress": json.dumps(checkpoint.progress)}))
        if (folder / LATEST).exists():
            (folder / LATEST).replace(folder / PREVIOUS)


def load_checkpoint(folder: Path) -> Checkpoint | None:
    for path in (folder / LATEST, folder / PREVIOUS):
        if not path.exists():
            continue
        try:
            with safe_open(path, framework="numpy") as file:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
                return Checkpoint(arrays, json.loads(file.metadata()["progress"]))
        except SafetensorError:
            say(f"The checkpoint {path.name} is damaged, so the work that it held is done again.")
    return None
