"""Tiles of an image, and SwAV's multi-crop views of a tile. Levels are 0-255 throughout."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from qharbor.swav.data.tiling import tile_grid


class CropKind(NamedTuple):
    side: float
    """In pixels, as a share of the tile's. It keeps a crack about as many pixels wide as in the whole tile."""
    least_area: float
    """Of the tile, that it shows."""
    most_area: float


LARGE_VIEWS = 2
LARGE, SMALL = CropKind(0.8, 0.5, 1.0), CropKind(0.4, 0.1, 0.3)
JITTER, TINT, GREY_SHARE = 0.4, 0.1, 0.2
# A view's uniform random numbers. 0: area; 1: aspect; 2-3: centre; 4-5: mirrors; 6: transpose; 7-9: brightness,
# contrast and saturation; 10: grey; 11-13: tint.
DRAWS = 14


def cut_tiles(image: Tensor, size: int, tile: int, tile_above: int) -> Tensor:
    """A uint8 image (height, width, 3) as float tiles (tiles, 3, size, size), row by row."""
    rows, columns = tile_grid(image.shape[0], image.shape[1], tile, tile_above)
    whole = image[None].permute(0, 3, 1, 2).float()
    whole = functional.interpolate(whole, (rows * size, columns * size), mode="bilinear", antialias=True)
    tiles = whole.permute(0, 2, 3, 1).reshape(rows, size, columns, size, 3).transpose(1, 2)
    return tiles.reshape(-1, size, size, 3).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class MultiCrop:
    """Two large views and `small` small ones."""

    small: int
    same_size: bool = False
    """Whether every view keeps the tile's size in pixels, for an encoder that takes no other."""

    @property
    def count(self) -> int:
        return LARGE_VIEWS + self.small

    def draw(self, tiles: int, rng: np.random.Generator) -> Tensor:
        """All the randomness of the views, of shape (tiles, views, DRAWS)."""
        return torch.from_numpy(rng.random((tiles, self.count, DRAWS), dtype=np.float32))

    def make(self, tiles: Tensor, draws: Tensor) -> list[Tensor]:
        """The large views and then any small ones, each of shape (tiles * views of that kind, 3, side, side)."""
        size = tiles.shape[-1]
        draws_by_kind = draws.to(tiles.device).split([LARGE_VIEWS, self.small], dim=1)
        views = []
        for kind, own_draws in zip((LARGE, SMALL), draws_by_kind, strict=True):
            if own_draws.numel():
                side = size if self.same_size else round(kind.side * size)
                views.append(_recolour(_crop(tiles, own_draws, side, kind.least_area, kind.most_area), own_draws))
        return views


def _crop(tiles: Tensor, draws: Tensor, side: int, least: float, most: float) -> Tensor:
    """Random resized crops, each in one of the square's eight orientations."""
    count, views, _ = draws.shape
    area = least + (most - least) * draws[..., 0:1]
    aspect = (4 / 3) ** (2 * draws[..., 1:2] - 1)
    extent = torch.cat([area * aspect, area / aspect], dim=-1).sqrt().clamp(max=1)
    centre = (1 - extent) * (2 * draws[..., 2:4] - 1)
    scale = torch.diag_embed(torch.where(draws[..., 4:6] < 0.5, -extent, extent))
    scale = torch.where(draws[..., 6, None, None] < 0.5, scale.flip(-1), scale)
    affine = torch.cat([scale, centre[..., None]], dim=-1).flatten(0, 1)
    # A tile's views are sampled as one tall image, so that the tile is not copied for each.
    points = functional.affine_grid(affine, [count * views, 3, side, side], align_corners=False)
    tall = functional.grid_sample(tiles, points.view(count, -1, side, 2), padding_mode="border", align_corners=False)
    return tall.view(count, 3, views, side, side).transpose(1, 2).flatten(0, 1)


def _recolour(views: Tensor, draws: Tensor) -> Tensor:
    """Random brightness, contrast, saturation and tint; some views lose their colour."""
    draws = draws.flatten(0, 1)[..., None, None]
    brightness, contrast, saturation = (1 + JITTER * (2 * draws[:, 7:10] - 1)).split(1, dim=1)
    saturation = saturation * (draws[:, 10:11] > GREY_SHARE)
    tint = 1 + TINT * (2 * draws[:, 11:14] - 1)
    grey = views.mean(1, keepdim=True)
    views = torch.lerp(grey.mean((2, 3), keepdim=True), torch.lerp(grey, views, saturation), contrast)
    return views.mul_(brightness * tint).clamp_(0, 255).contiguous(memory_format=torch.channels_last)
