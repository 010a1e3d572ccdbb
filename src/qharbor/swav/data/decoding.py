"""From a file's bytes to upright 8-bit RGB."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from qharbor.swav.data.sources import Unreadable

MAX_PIXELS = 80_000_000
WHITE = 65_535
# Pillow would otherwise also try PostScript, through an outside program.
FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "PPM", "JPEG2000", "AVIF")
TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels"

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # our own limit is lower


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Unreadable(TOO_LARGE)
            yield image
    except Unreadable:
        raise
    except UnidentifiedImageError:
        raise Unreadable("not an image in a known format") from None
    except Image.DecompressionBombError:
        raise Unreadable(TOO_LARGE) from None
    except Exception as error:  # decoders raise a dozen kinds on damaged files
        raise Unreadable(f"damaged: {error}") from None


def read_size(data: bytes) -> tuple[int, int]:
    """The height and the width in pixels, from the header alone."""
    with _opened(data) as image:
        return image.height, image.width


def white_level(files: Iterable[bytes]) -> int:
    """White in a camera's deep images. Many put 10 or 12 bits in 16-bit files, which would be nearly black."""
    brightest = 0
    for data in files:
        with suppress(Unreadable), _opened(data) as image:
            if image.mode.startswith("I"):
                brightest = max(brightest, int(np.asarray(image).max()))
    return next((white for white in (1023, 4095) if 0 < brightest <= white), max(WHITE, brightest))


def decode(data: bytes, white: int = WHITE) -> np.ndarray:
    """uint8 of shape (height, width, 3), turned as EXIF says, with anything transparent laid on white."""
    with _opened(data) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F" or image.mode.startswith("I"):
            return np.repeat(_to_bytes(np.asarray(image), white)[..., None], 3, axis=2)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _to_bytes(grey: np.ndarray, white: int) -> np.ndarray:
    """Deep grey levels as 0-255. Floating-point files state no range, so it is the least usual one that fits."""
    levels = np.nan_to_num(grey.astype(np.float32))
    tops = (1, 255, 4095) if grey.dtype.kind == "f" else (white,)
    full = next((top for top in tops if levels.max() <= top), max(WHITE, levels.max()))
    return (levels * (255 / full)).clip(0, 255).round().astype(np.uint8)
