"""Names and folders for new runs."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from qharbor.errors import InputError
from qharbor.runtime.folder import INPUTS


def unique_name(job: str) -> str:
    """Of letters, digits and hyphens, as Braket wants."""
    return f"{job.replace('_', '-')}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


def require_empty(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already holds something. Choose another `out`, or `qharbor resume` the run in it.")


@contextmanager
def claim_folder(path: Path) -> Iterator[Path]:
    """Take an empty folder for one run. It is left as it was found if the block fails."""
    require_empty(path)
    existed = path.exists()
    try:
        (path / INPUTS).mkdir(parents=True)  # Of two commands that both found it empty, one gets past this.
    except FileExistsError:
        raise InputError(f"Another run has just taken {path}. Choose another `out`.") from None
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. Choose another `out`.") from None
    try:
        yield path.absolute()
    except BaseException:
        for made in list(path.iterdir()) if existed else [path]:
            if made.is_dir():
                shutil.rmtree(made)
            else:
                made.unlink()
        raise
