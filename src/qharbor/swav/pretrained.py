"""Fetching a timm encoder's weights, before the job starts."""

from pathlib import Path

from qharbor.errors import InputError
from qharbor.files import read_json


def fetch_weights(encoder: str) -> Path:
    """The encoder's safetensors file in Hugging Face's cache, downloaded if it is not there yet."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    file = "model.safetensors"
    # Looking in the cache first spares the import of timm, which takes seconds.
    if encoder.replace(".", "").replace("_", "").isalnum():
        cached = try_to_load_from_cache(f"timm/{encoder}", file)
        if isinstance(cached, str):
            return Path(cached)

    from qharbor.swav.encoders import timm_config

    remedy = "Give a safetensors file as `weights`, or train with `tune='scratch'`."
    repository = timm_config(encoder).get("hf_hub_id")
    if not repository:
        raise InputError(f"timm has no pretrained weights for {encoder}. {remedy}")
    try:
        return Path(hf_hub_download(repository, file))
    except Exception as error:  # the hub's client raises its HTTP library's errors as well as its own
        cause = type(error).__name__
        raise InputError(f"Cannot download the weights of {encoder} from Hugging Face ({cause}). {remedy}") from None


def architecture_of(weights: Path) -> str | None:
    """The model that timm's `config.json` beside a weights file names, if there is one."""
    config = weights.with_name("config.json")
    try:
        return read_json(config)["architecture"] if config.exists() else None
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{config} names no timm architecture. Name it with `encoder`, and give the file as `weights`."
        ) from None
