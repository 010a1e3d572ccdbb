"""The one scale on which a data set's deep images, of 16 bits or of floating point, become 8-bit ones."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

Range = tuple[float, float]

FULL_16_BITS: Range = (0, 65_535)
UNIT: Range = (0, 1)
# These shares of an image's pixels, and of the images, may lie outside: hot pixels, and dropped frames.
_STRAY_PIXELS, _STRAY_IMAGES = 0.001, 0.05
# Room on each side, as a share of the range, for defects that are darker or brighter than any in training.
_MARGIN = 0.25
_SAMPLED_PIXELS = 2**18


class Levels(NamedTuple):
    """The values of black and of white. What lies beyond them is clipped."""

    integers: Range = FULL_16_BITS
    floats: Range | None = UNIT
    """None in a model of release 0.1.0, which took for each image the least of a few usual ranges that held it."""

    def to_bytes(self, pixels: np.ndarray) -> np.ndarray:
        values = np.nan_to_num(pixels.astype(np.float32))
        if pixels.dtype.kind != "f":
            black, white = self.integers
        else:
            black, white = self.floats or (0, _usual_top(float(values.max())))
        return ((values.clip(black, white) - black) * (255 / (white - black))).round().astype(np.uint8)


def _usual_top(brightest: float) -> float:
    return next((top for top in (1, 255, 4095) if brightest <= top), max(FULL_16_BITS[1], brightest))


def fit_levels(images: Iterable[np.ndarray]) -> Levels:
    """From the values that these deep images really use."""
    used: dict[bool, list[np.ndarray]] = {False: [], True: []}
    for pixels in images:
        # A prime step meets every channel and column.
        sample = pixels.ravel()[:: 1 if pixels.size < _SAMPLED_PIXELS else 7]
        if len(sample := sample[np.isfinite(sample)].astype(float)):
            used[pixels.dtype.kind == "f"].append(
                np.quantile(_without_filler(sample), [_STRAY_PIXELS, 1 - _STRAY_PIXELS])
            )
    return Levels(_range(used[False]) or FULL_16_BITS, _range(used[True]) or UNIT)


def _without_filler(values: np.ndarray) -> np.ndarray:
    """A border or a mark for missing data is one extreme value, further from the others than they are spread."""
    inner = values[(values > values.min()) & (values < values.max())]
    if not len(inner):
        return values
    low, high = np.quantile(inner, [_STRAY_PIXELS, 1 - _STRAY_PIXELS])
    is_extreme = (values == values.min()) | (values == values.max())
    return values[~(is_extreme & ((values < 2 * low - high) | (values > 2 * high - low)))]


def _range(used: list[np.ndarray]) -> Range | None:
    if not used:
        return None
    lows, highs = np.transpose(used)
    low = float(np.quantile(lows, _STRAY_IMAGES, method="lower"))
    high = float(np.quantile(highs, 1 - _STRAY_IMAGES, method="higher"))
    margin = _MARGIN * (high - low) or 1.0
    # The margin stops at zero, and at the top of the sensor's range.
    top = next((top for top in (1, 255, 1023, 4095, 16_383, 65_535) if high <= top), np.inf)
    return max(low - margin, 0 if low >= 0 else -np.inf), min(high + margin, top)
