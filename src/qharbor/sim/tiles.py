"""Tiles: sixteen rows of a batch, transposed, so that one `load` reads one column of all of them."""

import numpy as np
from numba import njit

from qharbor.sim.lanes import WIDTH


@njit(cache=True)
def new_tile(columns: int) -> np.ndarray:
    """Zeros (columns * WIDTH,) that start on a cache line."""
    padded = np.zeros((columns + 1) * WIDTH, np.float32)
    start = -np.int64(padded.ctypes.data) // padded.itemsize % WIDTH
    return padded[start : start + columns * WIDTH]


@njit(cache=True)
def read_tile(rows: np.ndarray, first: int, tile: np.ndarray) -> None:
    """Fill `tile` from `rows[first : first + WIDTH]`, with zeros past the last row."""
    for lane in range(WIDTH):
        for column in range(rows.shape[1]):
            tile[column * WIDTH + lane] = rows[first + lane, column] if first + lane < len(rows) else 0


@njit(cache=True)
def write_tile(rows: np.ndarray, first: int, tile: np.ndarray) -> None:
    """Fill `rows[first : first + WIDTH]` from `tile`."""
    for lane in range(min(WIDTH, len(rows) - first)):
        for column in range(rows.shape[1]):
            rows[first + lane, column] = tile[column * WIDTH + lane]
