"""Before the job starts, its encoder's weights become a file that travels with it."""

from pathlib import Path

from qharbor.errors import InputError
from qharbor.swav.encoder_names import DEFAULT_ENCODER
from qharbor.swav.pretrained import architecture_of, fetch_weights
from qharbor.workloads.swav.settings import SwAV


def prepare(settings: SwAV, folder: Path) -> SwAV:
    if settings.encoder.lower().endswith(".safetensors"):
        file = Path(settings.encoder).absolute()
        if not file.is_file():
            raise InputError(f"`encoder={settings.encoder!r}`: there is no such file.")
        return settings.changed(encoder=architecture_of(file) or DEFAULT_ENCODER, weights=file)
    if settings.weights or settings.tune == "scratch":
        return settings
    return settings.changed(weights=fetch_weights(settings.encoder))
