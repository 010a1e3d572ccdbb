"""A trained model and its two files: `model.safetensors`, and its description in `model.json`."""

import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from qharbor.errors import InputError
from qharbor.files import atomic, read_own_json, write_json
from qharbor.results import model_folder
from qharbor.swav.compute import compute_device
from qharbor.swav.data.decoding import MAX_PIXELS, decode
from qharbor.swav.data.sources import Unreadable
from qharbor.swav.data.tiling import tile_count
from qharbor.swav.encoders import build_encoder
from qharbor.swav.head import EMBEDDING_WIDTH, SwAVHead
from qharbor.swav.inspection.anomaly import MEMORY_POINTS, MemoryBank
from qharbor.swav.inspection.clusters import cluster_boundary
from qharbor.swav.inspection.config import ModelConfig
from qharbor.swav.inspection.outputs import Outputs
from qharbor.swav.sampling import even_sample
from qharbor.swav.views import cut_tiles

if TYPE_CHECKING:
    from qharbor.swav.inspection.supervised import FittedProbe

WEIGHTS_FILE, CONFIG_FILE = "model.safetensors", "model.json"
_ROWS_AT_ONCE = 4096
# A tile is unfamiliar at this many times the novelty of the most novel training tiles. The very most novel do not
# count, since a training folder may itself hold a few strays.
_NOVELTY_MARGIN, _STRAY_SHARE = 1.5, 0.005


class InspectionModel(nn.Module):
    """The encoder, and everything that reads its features. In each linear map, the last row is the bias."""

    boundary: Tensor
    """Between the two clusters of embeddings."""
    limits: Tensor
    """Of a familiar tile's three kinds of novelty."""
    probe: Tensor
    class_probe: Tensor

    def __init__(self, config: ModelConfig, encoder_weights: Path | None = None) -> None:
        super().__init__()
        self.config = config
        self.encoder = build_encoder(config.encoder, config.image_size, encoder_weights)
        width = sum(self.encoder.widths)
        deepest_width = self.encoder.widths[-1]
        self.head = SwAVHead(deepest_width, config.prototypes)
        self.memory = MemoryBank(width, deepest_width)
        self.register_buffer("boundary", torch.zeros(EMBEDDING_WIDTH + 1))
        self.register_buffer("limits", torch.zeros(3))
        self.register_buffer("probe", torch.zeros(width + 1))
        self.register_buffer("class_probe", torch.zeros(width + 1, 0))
        self.to(compute_device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    def tiles(self, image: Tensor) -> Tensor:
        """A uint8 image (height, width, 3) as the encoder takes it."""
        return cut_tiles(image, self.config.image_size, self.config.tile, self.config.tile_above)

    def decode_tiles(self, data: bytes) -> Tensor:
        """A file's tiles, page after page."""
        config = self.config
        pages = decode(data, config.levels)
        count = tile_count((page.shape[:2] for page in pages), config.tile, config.tile_above)
        if count * config.image_size**2 > MAX_PIXELS:
            raise Unreadable(f"too large for tiles of {config.tile} pixels: it would make {count:,}")
        tiles = [self.tiles(torch.from_numpy(page)) for page in pages]
        return torch.cat(tiles) if len(tiles) > 1 else tiles[0]

    def embed(self, features: Tensor) -> Tensor:
        """The head reads the encoder's deepest stage, whose features come last."""
        return self.head(features[:, -self.head.width :])

    def forward(self, features: Tensor, exposures: Tensor) -> Outputs:
        """From the encoder's features (tiles, width) and the tiles' exposures (tiles, 2)."""
        embedding = self.embed(features)
        anomaly = self.memory(features)
        return Outputs(
            cluster_margin=embedding @ self.boundary[:-1] + self.boundary[-1],
            anomaly=anomaly,
            novelty_margin=(self.memory.novelty(features, exposures, anomaly) - self.limits).amax(1),
            defect_logit=features @ self.probe[:-1] + self.probe[-1],
            class_logits=features @ self.class_probe[:-1] + self.class_probe[-1],
            embedding=embedding,
        )

    @torch.no_grad()
    def tile_outputs(self, features: Tensor, exposures: Tensor) -> Outputs:
        """`forward` for any number of tiles, from the CPU and back to it."""
        device = compute_device()
        parts = zip(features.split(_ROWS_AT_ONCE), exposures.split(_ROWS_AT_ONCE), strict=True)
        return Outputs.concatenate(self(some.to(device), their.to(device)) for some, their in parts)

    def fit_memory(self, features: Tensor, exposures: Tensor) -> np.ndarray:
        """Fill the memory bank, and set the limits of the familiar, from the training tiles. Gives their anomaly."""
        device = compute_device()
        self.memory.fit(features[even_sample(len(features), MEMORY_POINTS)].to(device))
        anomaly = self.tile_outputs(features, exposures).anomaly
        rows = even_sample(len(features), _ROWS_AT_ONCE)
        novelty = self.memory.novelty(features[rows].to(device), exposures[rows].to(device), anomaly[rows].to(device))
        self.limits.copy_(_NOVELTY_MARGIN * novelty.quantile(1 - _STRAY_SHARE, dim=0))
        return anomaly.numpy()

    @torch.no_grad()
    def fit_clusters(self, features: Tensor, anomaly: np.ndarray) -> None:
        """Set the clusters' boundary from a sample of the training tiles. Cluster 1 is the rarer."""
        embeddings = self.embed(features.to(compute_device()))
        self.boundary.copy_(cluster_boundary(embeddings, self.head.prototypes, anomaly))

    def add_labels(self, fitted: "FittedProbe", cluster_names: list[str] | None) -> None:
        """Take on what the labels gave."""
        self.probe.copy_(fitted.defect_map)
        self.class_probe = fitted.class_map.to(self.probe.device)
        self.config = replace(
            self.config,
            classes=fitted.classes,
            sound=fitted.sound,
            threshold=fitted.threshold,
            defect_rate=fitted.defect_rate,
            cluster_names=cluster_names,
        )

    def save(self, folder: Path) -> None:
        with atomic(folder / WEIGHTS_FILE) as partial:
            partial.write_bytes(save({name: value.cpu().contiguous() for name, value in self.state_dict().items()}))
        write_json(folder / CONFIG_FILE, asdict(self.config))

    @classmethod
    def load(
        cls, run: os.PathLike[str] | str, *, threshold: float | None = None, defect_rate: float | None = None
    ) -> Self:
        """With the stored threshold and defect rate, unless others are given."""
        folder = model_folder(run, CONFIG_FILE, "SwAV model")
        try:
            config = ModelConfig(**read_own_json(folder / CONFIG_FILE))
        except TypeError:
            raise InputError(f"{folder / CONFIG_FILE} is not a model that qharbor wrote.") from None
        model = cls(config.adjusted(threshold, defect_rate))
        try:
            state = load_file(folder / WEIGHTS_FILE, str(compute_device()))
        except (OSError, SafetensorError):
            raise InputError(f"{folder / WEIGHTS_FILE} is missing or damaged.") from None
        # These two take their sizes from the training.
        model.memory.points = state["memory.points"]
        model.class_probe = state["class_probe"]
        model.load_state_dict(state)
        return model
