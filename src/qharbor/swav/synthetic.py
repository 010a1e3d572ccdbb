"""Synthetic crack images, for tests and the demo. They are far easier than photographs, and prove nothing about them.

`python -m qharbor.swav.synthetic FOLDER` writes a set.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw


def synthetic_image(rng: np.random.Generator, *, cracked: bool, size: int = 64) -> Image.Image:
    """A mottled wall of a random shade, with or without a dark line wandering across it."""
    blotches = Image.fromarray(rng.normal(0, 4, (6, 6)).astype(np.float32)).resize(
        (size, size), Image.Resampling.BICUBIC
    )
    grey = rng.uniform(130, 190) + np.asarray(blotches) + rng.normal(0, rng.uniform(3, 7), (size, size))
    wall = Image.fromarray((grey[..., None] * rng.uniform(0.95, 1.05, 3)).clip(0, 255).astype(np.uint8))
    if cracked:
        headings = rng.uniform(0, np.pi) + rng.normal(0, 0.45, 16)
        path = np.cumsum(np.stack([np.cos(headings), np.sin(headings)], axis=1), axis=0) * size / 14
        path += size * rng.uniform(0.35, 0.65, 2) - path.mean(0)
        shade = (int(rng.uniform(30, 80)),) * 3
        ImageDraw.Draw(wall).line(path.ravel().tolist(), shade, max(1, round(size * rng.uniform(0.025, 0.05))))
    return wall


def write_synthetic(folder: Path | str, *, sound: int = 200, cracked: int = 200, size: int = 64, seed: int = 0) -> Path:
    """Write synthetic walls into `folder/sound` and `folder/cracked`, and give the folder.

    Args:
        folder: Where they go.
        sound: How many have no crack.
        cracked: How many have one.
        size: Their side in pixels.
        seed: The seed of every random choice.

    Example:
        >>> len(list(write_synthetic("walls", sound=3, cracked=1).glob("*/*.png")))
        4
    """
    rng = np.random.default_rng(seed)
    for name, count in (("sound", sound), ("cracked", cracked)):
        for number in range(count):
            path = Path(folder, name, f"synthetic-{name}-{number:05d}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            synthetic_image(rng, cracked=name == "cracked", size=size).save(path)
    return Path(folder)


if __name__ == "__main__":
    print(f"Synthetic images are in {write_synthetic(*sys.argv[1:2] or ['synthetic'])}")
