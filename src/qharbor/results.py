"""How the job that left a folder ended. This is all that the libraries know of run folders.

A trained model is a few files in any folder. Where a job left them, its result says whether they are fit for use.
"""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from qharbor.errors import InputError
from qharbor.files import expanded, read_own_json, write_json
from qharbor.notices import notify

MANIFEST = "run.json"
SETTINGS = "settings.json"
RESULTS = "results.json"
SWEEP = "sweep.json"


def is_run_folder(folder: Path) -> bool:
    return (folder / MANIFEST).exists() and (folder / SETTINGS).exists()


def write_result(folder: Path, result: Mapping[str, Any]) -> None:
    """Write what Braket's `save_job_result` would."""
    header = {"name": "braket.jobs_data.persisted_job_data", "version": "1"}
    write_json(folder / RESULTS, {"braketSchemaHeader": header, "dataDictionary": result, "dataFormat": "plaintext"})


def read_result(folder: Path) -> dict[str, Any] | None:
    """None until a job has ended there."""
    return read_own_json(folder / RESULTS)["dataDictionary"] if (folder / RESULTS).exists() else None


def model_folder(path: os.PathLike[str] | str, model_file: str, kind: str) -> Path:
    """The folder of a `kind` of model that can be used. Says so if its training was stopped early, or collapsed."""
    folder = expanded(path).absolute()
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Give the folder of a trained {kind}.")
    result = read_result(folder)
    if result is None and is_run_folder(folder):
        raise InputError(f"{folder} has not finished. Wait for it, or continue it with `qharbor resume`.")
    if result and result["status"] == "failed":
        raise InputError(f"{folder} failed, so it has no model. {result['reason']}")
    if not (folder / model_file).is_file():
        raise InputError(f"{folder} holds no trained {kind}: it has no {model_file}.")
    if result and result["status"] == "stopped":
        notify(f"{folder} was stopped before its end. {result['reason']}")
    if result and result.get("collapsed"):
        notify(f"{folder} collapsed in training. Its report says what that leaves usable.")
    return folder
