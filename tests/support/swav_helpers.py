"""What the SwAV tests share."""

import io

import numpy as np
from helpers import run_in_process
from PIL import Image

from qharbor import SwAV
from qharbor.swav.synthetic import synthetic_image

QUICK = {"encoder": "small", "image_size": 32, "epochs": 2, "batch_size": 16, "sample_size": 8, "figures": False}


def quick(data, **given):
    return SwAV(data=data, **QUICK | given)


def train(settings, folder, device=None):
    return run_in_process(settings, folder, device).result()


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def encoded(image, form="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, form, **options)
    return buffer.getvalue()


def write_images(folder, names, seed=0):
    """A different synthetic image under each name, cracked if the name says so."""
    rng = np.random.default_rng(seed)
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encoded(synthetic_image(rng, cracked="crack" in name.lower(), size=32)))
    return folder


def mosaic(rng, rows, columns, cracked=None, size=64):
    """A frame of synthetic tiles, of which only number `cracked` has a crack."""
    frame = Image.new("RGB", (columns * size, rows * size))
    for index in range(rows * columns):
        frame.paste(
            synthetic_image(rng, cracked=index == cracked, size=size), (index % columns * size, index // columns * size)
        )
    return frame
