"""Heat maps: where in an image its score comes from.

The probe is linear in features that are means over the image, so the logit is itself a mean over places, and
the map shows each place's own (class activation mapping). With no probe, it shows how far each place lies beyond the
nearest training tiles, in the direction in which the whole tile does. For the small encoder, which pools by the
maximum, both are approximate.
"""

from pathlib import Path

import numpy as np
import torch
from PIL import Image, PngImagePlugin
from torch import Tensor
from torch.nn import functional

from qharbor.files import atomic
from qharbor.outputs import check_output, start_of
from qharbor.swav.compute import CHUNK, compute_device
from qharbor.swav.data.tiling import tile_grid
from qharbor.swav.inspection.model import InspectionModel

LONGEST_SIDE = 1024
TILE_CELLS = 20
_SOFTWARE = "qharbor heat map"
FULLY_RED_LOGIT = 25.0


def tile_heat(model: InspectionModel, tiles: Tensor) -> Tensor:
    """Heat of shape (tiles, cells, cells), on one scale for all images: 0 is unremarkable, and 1 fully red."""
    encoder, memory = model.encoder, model.memory
    tiles = tiles.to(compute_device())
    maps = encoder.maps(tiles)
    features = torch.cat([encoder.pool(stage) for stage in maps], dim=1)
    # Padding marks every tile's border. A blank tile of the same colour shows those marks alone.
    blanks = encoder.maps(tiles.mean((2, 3), keepdim=True).expand_as(tiles))
    maps = [(own - blank + blank.mean((2, 3), keepdim=True)) for own, blank in zip(maps, blanks, strict=True)]
    if model.config.threshold is not None:
        weights = model.probe[:-1].split(encoder.widths)
        parts = [torch.einsum("tchw,c->thw", stage, own) for stage, own in zip(maps, weights, strict=True)]
        return (sum(map(_on_cells, parts)) + model.probe[-1]) / FULLY_RED_LOGIT
    usual = memory.points[memory.nearest(features)[1]].mean(1)
    direction = functional.normalize(memory.standardise(features) - usual, dim=1)
    places = memory.standardise(maps[-1].permute(0, 2, 3, 1)) - usual[:, None, None]
    beyond = torch.einsum("thwc,tc->thw", places, direction) / memory.deepest_width**0.5
    return _on_cells(beyond) / model.limits[0] / 2 - 0.5


def _on_cells(values: Tensor) -> Tensor:
    return functional.interpolate(values[:, None], TILE_CELLS, mode="bilinear", antialias=True)[:, 0]


def draw_heat_map(model: InspectionModel, image: np.ndarray, path: Path) -> None:
    """Save the image (height, width, 3), at most 1,024 pixels long, with red laid over its evidence of a defect."""
    rows, columns = tile_grid(image.shape[0], image.shape[1], model.config.tile, model.config.tile_above)
    tiles = model.tiles(torch.from_numpy(image))
    heat = torch.cat([tile_heat(model, some).cpu() for some in tiles.split(CHUNK)])
    heat = heat.view(rows, columns, TILE_CELLS, TILE_CELLS).transpose(1, 2).reshape(rows * TILE_CELLS, -1)
    picture = Image.fromarray(image)
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    opacity = Image.fromarray((heat.clamp(0, 1) * 170).byte().numpy()).resize(picture.size, Image.Resampling.BICUBIC)
    picture.paste((255, 30, 0), mask=opacity)
    mark = PngImagePlugin.PngInfo()
    mark.add_text("Software", _SOFTWARE)
    check_output(path, "heat map", lambda earlier: _SOFTWARE in start_of(earlier), argument="heat_maps")
    with atomic(path) as partial:
        picture.save(partial, compress_level=1, pnginfo=mark)
