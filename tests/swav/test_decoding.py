import contextlib
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from swav_helpers import encoded

from qharbor.swav.data import decoding
from qharbor.swav.data.decoding import read_header, read_pixels
from qharbor.swav.data.levels import Levels, fit_levels
from qharbor.swav.data.sources import ImageSource, Unreadable
from qharbor.swav.data.tiling import tile_grid

RGB = np.random.default_rng(0).integers(0, 256, (6, 9, 3), dtype=np.uint8)
GREY = RGB[..., 0]


def decode(data, *levels):
    [page] = decoding.decode(data, *levels)
    return page


def levels_of(*files):
    return fit_levels(page for data in files for page in read_pixels(data))


def deep_colour_png(pixels):
    """Pillow cannot write one."""
    height, width, _ = pixels.shape
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 2, 0, 0, 0), b"IDAT" + zlib.compress(rows), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


@pytest.mark.parametrize("form", ["PNG", "TIFF", "PPM"])
def test_16_bit_grey_is_scaled_not_clipped_to_white(form):
    assert (decode(encoded(Image.fromarray(GREY.astype(np.uint16) * 257), form)) == GREY[..., None]).all()


def test_12_bits_in_16_bit_files_are_not_black_and_all_have_one_scale():
    bright, dark = (encoded(Image.fromarray((GREY * (top / 255)).round().astype(np.uint16))) for top in (4095, 819))
    levels = levels_of(dark, bright)
    assert (decode(bright, levels) == GREY[..., None]).all()
    assert (decode(dark, levels).max(), decode(bright).max()) == (round(int(GREY.max()) / 5), 15)


def test_deep_colour_keeps_every_bit_and_has_the_scale_of_the_same_values_in_grey():
    pixels = np.random.default_rng(0).integers(0, 2**16, (6, 9, 3))
    assert (read_pixels(deep_colour_png(pixels))[0] == pixels).all()
    ten_bits = GREY.astype(np.uint16) * 4
    colour, grey = deep_colour_png(np.dstack([ten_bits] * 3)), encoded(Image.fromarray(ten_bits))
    assert levels_of(colour) == levels_of(grey)
    assert (decode(colour, levels_of(colour)) == decode(grey, levels_of(grey))).all()


def test_a_narrow_range_is_spread_out_despite_a_hot_pixel_and_a_dropped_frame():
    frames = np.random.default_rng(0).normal(7_950, 20, (30, 64, 64)).astype(np.uint16)
    frames[:, 0, 0], frames[0] = 65_535, 0
    files = [encoded(Image.fromarray(frame)) for frame in frames]
    assert decode(files[1], levels_of(*files)).std() > 20


@pytest.mark.parametrize(("dtype", "top", "stray"), [(np.uint16, 1023, 1024), (np.float32, 1, 1.01)])
def test_a_pixel_beyond_the_range_is_clipped_and_leaves_the_others_alone(dtype, top, stray):
    usual = (GREY * (top / 255)).astype(dtype)
    odd = usual.copy()
    odd[0, 0] = stray
    files = [encoded(Image.fromarray(pixels), "TIFF") for pixels in (usual, odd)]
    before, after = (decode(data, levels_of(files[0]))[..., 0].ravel() for data in files)
    assert (after[0], after[1:].tolist()) == (255, before[1:].tolist())


@pytest.mark.parametrize("scale", [1, 255])
def test_floating_point_grey(scale):
    data = encoded(Image.fromarray(GREY.astype(np.float32) / scale), "TIFF")
    assert (decode(data, levels_of(data)) == GREY[..., None]).all()
    assert (decode(data, Levels(floats=None)) == GREY[..., None]).all()


@pytest.mark.parametrize(("dtype", "filler"), [(np.uint16, 0), (np.float32, -9999), (np.float32, -3.4e38)])
def test_a_border_or_missing_data_does_not_flatten_the_frames(dtype, filler):
    frame = np.random.default_rng(0).normal(7_950, 10, (32, 32)).astype(dtype)
    frame[:2] = filler
    data = encoded(Image.fromarray(frame), "TIFF")
    assert decode(data, levels_of(data))[2:].std() > 20


def test_deep_colour_in_separate_planes_is_refused_and_not_scrambled():
    data = encoded(Image.fromarray(RGB), "TIFF")
    chunky = struct.pack("<HHIH", 284, 3, 1, 1)
    deep = data.replace(struct.pack("<3H", 8, 8, 8), struct.pack("<3H", 16, 16, 16))
    assert read_header(deep).is_deep
    with pytest.raises(Unreadable, match="separate planes"):
        read_header(deep.replace(chunky, chunky[:-2] + b"\2\0"))


def test_every_page_of_a_tiff_is_read():
    pages = [Image.fromarray(RGB), Image.fromarray(GREY.T.astype(np.uint16) * 257)]
    data = encoded(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    first, second = decoding.decode(data)
    assert (first == RGB).all()
    assert (second == GREY.T[..., None]).all()
    assert read_header(data) == (((6, 9), (9, 6)), True)


@pytest.mark.parametrize("form", ["PNG", "TIFF"])
@pytest.mark.parametrize(("orientation", "stored"), [(2, RGB[:, ::-1]), (3, RGB[::-1, ::-1]), (6, np.rot90(RGB))])
def test_exif_rotation_is_applied(orientation, stored, form):
    exif = Image.Exif()
    exif[0x0112] = orientation
    assert (decode(encoded(Image.fromarray(stored), form, exif=exif)) == RGB).all()


def test_what_is_transparent_is_white_whatever_colour_it_hides():
    alpha = np.where(np.arange(9) < 4, 0, 255).astype(np.uint8) * np.ones((6, 1), np.uint8)
    pixels = decode(encoded(Image.fromarray(np.dstack([RGB, alpha]))))
    assert (pixels[:, :4] == 255).all()
    assert (pixels[:, 4:] == RGB[:, 4:]).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [10_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(side):
    data = bytearray(encoded(Image.fromarray(RGB)))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(Unreadable, match="80 megapixels"):
        read_header(bytes(data))


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(["PNG", "JPEG", "TIFF", "GIF", "WEBP"]), st.integers(0, 400), st.integers(0, 255), st.booleans())
def test_a_damaged_file_is_an_image_or_unreadable(form, place, value, cut):
    data = bytearray(encoded(Image.fromarray(RGB), form))
    data[place % len(data)] = value
    with contextlib.suppress(Unreadable):
        pixels = decode(bytes(data[:place] if cut else data))
        assert pixels.dtype == np.uint8
        assert pixels.shape[2] == 3


@pytest.mark.parametrize(
    ("size", "tiles"), [((227, 227), (1, 1)), ((480, 640), (1, 1)), ((1816, 1816), (8, 8)), ((50, 2000), (1, 9))]
)
def test_only_large_frames_are_tiled(size, tiles):
    assert tile_grid(*size, tile=224, tile_above=640) == tiles


def test_every_public_form_reads_as_the_same_picture(shared_data):
    source = ImageSource(shared_data / "image-forms")
    found = {name.rpartition("/")[2]: decoding.decode(source.read(name))[0] for name in source.names}
    assert len(found) > 180

    def differ(one, other):
        return np.abs(found[one].astype(float) - found[other]).mean()

    assert max(differ("Landscape_1.jpg", f"Landscape_{number}.jpg") for number in range(2, 9)) < 5
    assert max(differ("hopper.bmp", name) for name in ("hopper.Lab.tif", "hopper.gif", "hopper.webp")) < 6
    assert differ("hopper_gray.jpg", "hopper_16bit.pgm") < 4
    assert differ("pil_sample_rgb.jpg", "pil_sample_cmyk.jpg") < 5
    assert differ("16bit.cropped.tif", "16bit.MM.cropped.tif") == 0
    [dim] = (source.read(name) for name in source.names if name.endswith("/16bit.cropped.tif"))
    assert 10 < decode(dim, levels_of(dim)).mean() < 245
    assert all(differ(name, name.replace("basi", "basn")) == 0 for name in found if name.startswith("basi"))
