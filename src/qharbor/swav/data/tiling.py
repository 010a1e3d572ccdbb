"""How a large image is divided into tiles."""

import math
from collections.abc import Iterable

DEFAULT_TILE, SMALLEST_TILE = 224, 32


def tile_grid(height: int, width: int, tile: int, tile_above: int) -> tuple[int, int]:
    """The rows and columns of tiles, each about `tile` pixels. Has no branch, so that ONNX can hold it."""
    is_large = min(1, max(height, width) // (tile_above + 1))
    rows = max(1, is_large * ((height + tile // 2) // tile))
    columns = max(1, is_large * ((width + tile // 2) // tile))
    return rows, columns


def tile_count(page_sizes: Iterable[tuple[int, int]], tile: int, tile_above: int) -> int:
    """The tiles of all of a file's pages."""
    return sum(math.prod(tile_grid(height, width, tile, tile_above)) for height, width in page_sizes)
