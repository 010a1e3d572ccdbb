"""Encoders: RGB tiles with levels of 0-255 in, the pooled features of three stages out.

Small defects show in a network's middle stages. Its last stage, which describes whole objects, is left out.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from qharbor.errors import InputError, did_you_mean
from qharbor.swav.encoder_names import SMALL_ENCODER


class Encoder(nn.Module):
    widths: list[int]
    """The channels of each stage."""
    fixed_size = False
    """Whether it takes only one size of image."""

    def maps(self, tiles: Tensor) -> list[Tensor]:
        """Each stage's output, of shape (tiles, channels, rows, columns)."""
        raise NotImplementedError

    def pool(self, stage: Tensor) -> Tensor:
        return stage.mean((2, 3), dtype=torch.float32)

    def forward(self, tiles: Tensor) -> Tensor:
        return torch.cat([self.pool(stage) for stage in self.maps(tiles)], dim=1)


class SmallEncoder(Encoder):
    """Three convolutions, to train from scratch.

    Random features are ruled by colour and brightness, and the first cuts lock onto them. So it takes away each
    tile's mean colour, and pools by the maximum, which a thin defect can move.
    """

    def __init__(self) -> None:
        super().__init__()
        self.widths = [16, 32, 64]
        self.stages = nn.ModuleList(
            nn.Sequential(nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU())
            for before, after in zip([3, *self.widths], self.widths, strict=False)
        )

    def maps(self, tiles: Tensor) -> list[Tensor]:
        maps = [(tiles - tiles.mean((2, 3), keepdim=True)) / 64]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]

    def pool(self, stage: Tensor) -> Tensor:
        return stage.amax((2, 3)).float()


class TimmEncoder(Encoder):
    mean: Tensor
    std: Tensor

    def __init__(self, name: str, image_size: int, weights: Path | None) -> None:
        import timm

        super().__init__()
        config = timm_config(name)
        self.fixed_size = config.get("fixed_input_size", False)
        options: dict[str, Any] = {"img_size": image_size} if self.fixed_size else {}
        try:
            with torch.device("meta"):
                outline: Any = timm.create_model(name, features_only=True, **options)
        except RuntimeError as error:
            raise InputError(f"timm gives no feature maps for {name} ({error}). Choose another `encoder`.") from None
        if weights:
            state = _read_weights(weights, name)
            options |= {"pretrained": True, "pretrained_cfg_overlay": {"state_dict": state, "custom_load": False}}
        # A ResNet's stages 1 to 3 of 4; a transformer's blocks at a quarter, a half and three quarters of its depth.
        stages = len(outline.feature_info.info)
        apart = max(1, stages // 4)
        indices = sorted({max(0, stages - 1 - back * apart) for back in (1, 2, 3)})
        net: Any = timm.create_model(name, features_only=True, out_indices=indices, **options)
        self.net, self.widths = net, net.feature_info.channels()
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(-1, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(config["std"]).view(-1, 1, 1))

    def maps(self, tiles: Tensor) -> list[Tensor]:
        maps = self.net((tiles - self.mean) / self.std)
        return [stage.permute(0, 3, 1, 2) for stage in maps] if getattr(self.net, "output_fmt", "") == "NHWC" else maps


def build_encoder(name: str, image_size: int, weights: Path | None = None) -> Encoder:
    return SmallEncoder() if name == SMALL_ENCODER else TimmEncoder(name, image_size, weights)


def timm_config(name: str) -> Mapping[str, Any]:
    import timm

    if timm.is_model(name) and ("." not in name or name in timm.list_pretrained()):
        config = timm.get_pretrained_cfg(name)
        return (config or timm.models.PretrainedCfg()).to_dict()
    known = timm.list_pretrained() if "." in name else timm.list_models()
    hint = did_you_mean(name, known, "`timm.list_models()` names them.")
    raise InputError(f"timm has no model {name!r}. {hint}")


def _read_weights(path: Path, name: str) -> dict[str, Tensor]:
    """Checked here, because timm passes over missing and extra tensors in a model without its classifier."""
    import timm

    try:
        state = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"{path} is not a safetensors file: {error}.") from None
    with torch.device("meta"):
        needed = timm.create_model(name, num_classes=0).state_dict()
        known = timm.create_model(name).state_dict()
    advice = "Name its model with `encoder`, and the file with `weights`."
    for key, tensor in needed.items():
        if not key.endswith("num_batches_tracked") and (key not in state or state[key].shape != tensor.shape):
            raise InputError(
                f"{path} does not hold the weights of {name}: it has no {key} of shape {tuple(tensor.shape)}. {advice}"
            )
    if extra := sorted(state.keys() - known.keys()):
        raise InputError(f"{path} holds {len(extra):,} tensors that {name} lacks, such as {extra[0]}. {advice}")
    return state
