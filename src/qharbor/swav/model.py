"""The model that a run leaves: `model.safetensors`, and its description in `model.json`."""

from dataclasses import asdict
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn
from torch.nn import functional

from qharbor.errors import InputError
from qharbor.files import atomic, write_json
from qharbor.runs.folder import RunFolder
from qharbor.swav.encoders import build_encoder
from qharbor.swav.pixels import MAX_PIXELS, decode, grid
from qharbor.swav.readings import Card, Reading
from qharbor.swav.sources import Unreadable
from qharbor.swav.views import cut_tiles

WEIGHTS, CARD = "model.safetensors", "model.json"
HIDDEN, EMBEDDING = 256, 64
NEIGHBOURS = 10
# In deviations of a feature: above what rounding leaves, and far below the distance between two photographs.
SAME_TILE = 0.05


def compute_device() -> torch.device:
    return torch.device("cuda", torch.cuda.current_device()) if torch.cuda.is_available() else torch.device("cpu")


def mixed_precision() -> torch.autocast:
    """For views, on a GPU. bfloat16 has float32's range, so the loss needs no scaling and cannot overflow to NaN."""
    return torch.autocast(compute_device().type, torch.bfloat16, enabled=torch.cuda.is_available())


def exposure(tiles: Tensor) -> Tensor:
    """Each tile's brightness and contrast: the mean and the deviation of its grey levels, of shape (tiles, 2)."""
    grey = (tiles[:, 0] + tiles[:, 1] + tiles[:, 2]).flatten(1) / 3
    mean = grey.mean(1, keepdim=True)
    return torch.cat([mean, (grey - mean).square().mean(1, keepdim=True).sqrt()], dim=1)


class Head(nn.Module):
    """SwAV's projection and prototypes, on the encoder's deepest stage."""

    def __init__(self, width: int, prototypes: int) -> None:
        super().__init__()
        self.width = width
        self.project = nn.Sequential(
            nn.BatchNorm1d(width, affine=False),
            nn.Linear(width, HIDDEN),
            nn.BatchNorm1d(HIDDEN),
            nn.ReLU(),
            nn.Linear(HIDDEN, EMBEDDING),
        )
        self.prototypes = nn.Parameter(functional.normalize(torch.randn(prototypes, EMBEDDING), dim=1))

    def forward(self, features: Tensor) -> Tensor:
        """Embeddings of unit length."""
        return functional.normalize(self.project(features[:, -self.width :]), dim=1)


class Memory(nn.Module):
    """The training tiles' usual features, and a sample of their deepest stage. What lies far from those is rare."""

    mean: Tensor
    scale: Tensor
    points: Tensor

    def __init__(self, width: int, deepest: int) -> None:
        super().__init__()
        self.deepest = deepest
        for name, shape in (("mean", [width]), ("scale", [width]), ("points", [0, deepest])):
            self.register_buffer(name, torch.zeros(shape))

    def standardise(self, features: Tensor) -> Tensor:
        """The deepest stage, which is the end of the last axis."""
        return (features[..., -self.deepest :] - self.mean[-self.deepest :]) / self.scale[-self.deepest :]

    def oddness(self, features: Tensor, exposures: Tensor, anomaly: Tensor) -> Tensor:
        """Three ways to be unlike the training tiles: in content, in any stage (noise), in dullness (a lens cap)."""
        deviation = ((features - self.mean) / self.scale).square().mean(1).sqrt()
        return torch.stack([anomaly, deviation, (exposures[:, 1] + 0.01).rsqrt()], dim=1)

    def nearest(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The distances to the nearest points, and which they are. A tile is no neighbour of its own."""
        here = self.standardise(features)
        squares = here.square().sum(1, keepdim=True) + self.points.square().sum(1) - 2 * here @ self.points.T
        squares, which = (squares / self.deepest).topk(min(NEIGHBOURS + 1, len(self.points)), largest=False)
        itself = squares[:, :1] < SAME_TILE**2
        squares, which = (torch.where(itself, found[:, 1:], found[:, :-1]) for found in (squares, which))
        return squares.clamp(min=0).sqrt(), which

    def forward(self, features: Tensor) -> Tensor:
        return self.nearest(features)[0].mean(1)


class Inspector(nn.Module):
    """The encoder, and everything that reads its features. A linear reader's last entry is its bias."""

    boundary: Tensor
    limits: Tensor
    probe: Tensor
    class_probe: Tensor

    def __init__(self, card: Card, weights: Path | None = None) -> None:
        super().__init__()
        self.card = card
        self.encoder = build_encoder(card.encoder, card.image_size, weights)
        width, deepest = sum(self.encoder.widths), self.encoder.widths[-1]
        self.head = Head(deepest, card.prototypes)
        self.memory = Memory(width, deepest)
        self.register_buffer("boundary", torch.zeros(EMBEDDING + 1))
        self.register_buffer("limits", torch.zeros(3))  # of a familiar tile's oddness
        self.register_buffer("probe", torch.zeros(width + 1))
        self.register_buffer("class_probe", torch.zeros(width + 1, 0))
        self.to(compute_device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def tiles(self, frame: Tensor) -> Tensor:
        return cut_tiles(frame, self.card.image_size, self.card.tile, self.card.tile_above)

    def decode_tiles(self, data: bytes) -> Tensor:
        """A file's tiles."""
        frame, card = decode(data, self.card.white), self.card
        rows, columns = grid(frame.shape[0], frame.shape[1], card.tile, card.tile_above)
        if rows * columns * card.image_size**2 > MAX_PIXELS:
            raise Unreadable(f"too large for tiles of {card.tile} pixels: it would make {rows * columns:,}")
        return self.tiles(torch.from_numpy(frame))

    def read(self, features: Tensor, exposures: Tensor) -> Reading:
        embedding, anomaly = self.head(features), self.memory(features)
        return Reading(
            cluster=embedding @ self.boundary[:-1] + self.boundary[-1],
            anomaly=anomaly,
            unfamiliar=(self.memory.oddness(features, exposures, anomaly) - self.limits).amax(1),
            defect=features @ self.probe[:-1] + self.probe[-1],
            classes=features @ self.class_probe[:-1] + self.class_probe[-1],
            embedding=embedding,
        )

    def save(self, folder: Path) -> None:
        with atomic(folder / WEIGHTS) as partial:
            partial.write_bytes(save({name: value.cpu().contiguous() for name, value in self.state_dict().items()}))
        write_json(folder / CARD, asdict(self.card))

    @classmethod
    def load(cls, run: Path | str) -> Self:
        folder = RunFolder.for_use(run, "swav")
        model = cls(Card(**folder.read(CARD)))
        try:
            state = load_file(folder.path / WEIGHTS, str(compute_device()))
        except (OSError, SafetensorError):
            raise InputError(f"{folder.path / WEIGHTS} is missing or damaged.") from None
        model.memory.points, model.class_probe = state["memory.points"], state["class_probe"]
        model.load_state_dict(state)
        return model
