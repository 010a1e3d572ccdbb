"""A trained model and its two files."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from qharbor.errors import InputError
from qharbor.files import atomic, write_text
from qharbor.qugan.architectures import ARCHITECTURE_FILE, WEIGHTS_FILE, Architecture, read_architecture
from qharbor.qugan.generators import Generator
from qharbor.results import model_folder
from qharbor.routes.edges import relabelled

_REFERENCE_GRAPHS = 4_096
_NEIGHBOURS = 16


@dataclass(frozen=True)
class Model:
    architecture: Architecture
    arrays: dict[str, np.ndarray]
    """`generator`, the discriminator's state, and `lengths` where the training graphs had a unit."""

    @classmethod
    def open(cls, run: os.PathLike[str] | str) -> Self:
        """`load`, for a folder that a user names."""
        return cls.load(model_folder(run, ARCHITECTURE_FILE, "QuGAN"))

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(read_architecture(folder / ARCHITECTURE_FILE), load((folder / WEIGHTS_FILE).read_bytes()))
        except (SafetensorError, FileNotFoundError):
            raise InputError(f"{folder / WEIGHTS_FILE} is missing or damaged. Train the model again.") from None

    def save(self, folder: Path) -> None:
        write_text(folder / ARCHITECTURE_FILE, self.architecture.model_dump_json())
        with atomic(folder / WEIGHTS_FILE) as partial:
            partial.write_bytes(save(self.arrays))

    def sample(self, generator: Generator, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` normalised graphs, valid or not, from a generator that was built on this architecture."""
        noise = rng.standard_normal((count, generator.noise_size), np.float32)
        graphs = generator.expect(self.arrays["generator"], noise, rng)
        return relabelled(graphs, rng) if self.architecture.relabel else graphs

    def in_nautical_miles(self, graphs: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Each graph scaled to have the longest edge of a training graph in which that edge has a like share."""
        shares, longest_nmi = self.arrays["lengths"]
        longest = graphs.max(axis=1)
        near = np.searchsorted(shares, longest) + rng.integers(-_NEIGHBOURS, _NEIGHBOURS, len(graphs))
        return graphs * (longest_nmi[near.clip(0, len(shares) - 1)] / longest)[:, None]


def length_table(graphs: np.ndarray, totals: np.ndarray) -> dict[str, np.ndarray]:
    """`lengths` (2, rows): the longest edge's share, rising, and its length. Nothing if the graphs came normalised."""
    if np.allclose(totals, 1, atol=0.02):
        return {}
    shares = graphs[:_REFERENCE_GRAPHS].max(axis=1)
    table = np.stack([shares, shares * totals[: len(shares)]])
    return {"lengths": np.ascontiguousarray(table[:, shares.argsort()])}
