"""From a file's bytes to upright 8-bit RGB, for each of its pages."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, ImageSequence, TiffImagePlugin, UnidentifiedImageError

from qharbor.swav.data.levels import Levels
from qharbor.swav.data.sources import Unreadable

MAX_PIXELS = 80_000_000
# Pillow would otherwise also try PostScript, through an outside program.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"
_WHOLE_RANGES = Levels()
_SUBFILE_TYPE_TAG, _THUMBNAIL_OR_MASK = 254, 0b101
_DEEP_COLOUR = re.compile(r"(RGB[AX]?|[RGBA]);16([BLN])")

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # our own limit is lower


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            yield image
    except Unreadable:
        raise
    except UnidentifiedImageError:
        raise Unreadable("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise Unreadable(TOO_LARGE) from None
    except Exception as error:  # decoders raise a dozen kinds on damaged files
        raise Unreadable(f"damaged: {error}") from None


class Header(NamedTuple):
    sizes: tuple[tuple[int, int], ...]
    """Each page's height and width in pixels."""
    is_deep: bool
    """Whether it has more than 8 bits in a channel."""


def read_header(data: bytes) -> Header:
    with _opened(data) as image:
        pages = [((page.height, page.width), _is_deep(page)) for page in _pages(image)]
    return Header(tuple(size for size, _ in pages), any(is_deep for _, is_deep in pages))


def decode(data: bytes, levels: Levels = _WHOLE_RANGES) -> list[np.ndarray]:
    """Each page as uint8 of shape (height, width, 3), turned as EXIF says, with anything transparent laid on white."""
    pages = []
    for pixels in read_pixels(data):
        eight_bits = pixels if pixels.dtype == np.uint8 else levels.to_bytes(pixels)
        pages.append(eight_bits if eight_bits.ndim == 3 else np.repeat(eight_bits[..., None], 3, axis=2))
    return pages


def read_pixels(data: bytes) -> list[np.ndarray]:
    """Each page, upright: as 8-bit RGB, or with all of its bits as grey or RGB."""
    with _opened(data) as image:
        return [_deep_colour(data, page) if _is_deep_colour(page) else _pixels(page) for page in _pages(image)]


def _pages(image: Image.Image) -> Iterator[Image.Image]:
    """A TIFF's full-sized pages. The further frames of other formats are animations and previews."""
    pixels = 0
    for number, page in enumerate(ImageSequence.Iterator(image) if image.format == "TIFF" else [image]):
        if not (number and page.getexif().get(_SUBFILE_TYPE_TAG, 0) & _THUMBNAIL_OR_MASK):
            if (pixels := pixels + page.width * page.height) > MAX_PIXELS:
                raise Unreadable(TOO_LARGE)
            if image.format == "TIFF":
                _check_tiff(page)
            yield page


def _check_tiff(page: Any) -> None:
    """Pillow gives wrong values for these two kinds, and no error."""
    is_planar = page.tag_v2.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2 and len(page.getbands()) > 1
    if is_planar and max(page.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (8,))) > 8:
        raise Unreadable("a 16-bit TIFF with its colours in separate planes; save it with interleaved colours")
    if page.mode in ("I", "F") and page.tag_v2.prefix == b"MM" and page.info.get("compression") != "raw":
        raise Unreadable("a compressed big-endian TIFF of signed or floating-point numbers; save it little-endian")


def _pixels(page: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(page, in_place=True)
    if _is_deep(page):
        return np.asarray(page)
    if page.has_transparency_data:
        page = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page.convert("RGBA"))
    return np.array(page if page.mode == "RGB" else page.convert("RGB"))


def _is_deep(page: Image.Image) -> bool:
    return page.mode == "F" or page.mode.startswith("I") or _is_deep_colour(page)


def _is_deep_colour(page: Any) -> bool:
    return bool(page.tile) and all(_DEEP_COLOUR.fullmatch(str(_raw_mode(tile))) for tile in page.tile)


def _raw_mode(tile: Any) -> Any:
    return tile.args[0] if isinstance(tile.args, tuple) and tile.args else tile.args


def _deep_colour(data: bytes, page: Image.Image) -> np.ndarray:
    """Pillow keeps the high byte of 16-bit colour. Told the other byte order, it gives the low one."""

    def other_order(tile: Any) -> Any:
        mode = _raw_mode(tile)
        mode = mode[:-1] + ("L" if mode[-1] == "B" else "B")
        return tile._replace(args=(mode, *tile.args[1:]) if isinstance(tile.args, tuple) else mode)

    with _opened(data) as again:
        again.seek(page.tell())
        again.tile = list(map(other_order, again.tile))  # type: ignore[attr-defined]
        high, low = (np.asarray(ImageOps.exif_transpose(each)).astype(np.uint16) for each in (page, again))
    pixels = high << 8 | low
    if page.mode != "RGBA":
        return pixels
    opacity = pixels[..., 3:] / 65_535
    return (opacity * pixels[..., :3] + (1 - opacity) * 65_535).round().astype(np.uint16)
