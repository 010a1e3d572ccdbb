"""What the commands that use a trained model share."""

from pathlib import Path

from qharbor.results import is_run_folder
from qharbor.runtime.folder import LOG, RunFolder
from qharbor.runtime.registry import find_job


def protected_files(model: Path) -> list[Path]:
    """What no output may replace: the model's files, its run's record, and the inputs that the run read."""
    files = [*model.glob("*.json*"), *model.glob("*.safetensors"), model / LOG]
    if is_run_folder(model):
        run = RunFolder(model)
        inputs = map(run.settings.get, find_job(run.job).settings.path_fields())
        files += [run.path / path for path in inputs if path]
    return files
