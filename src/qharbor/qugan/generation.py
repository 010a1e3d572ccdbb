"""New graphs from a trained model."""

import math
import os
from collections.abc import Iterator
from typing import Literal

import numpy as np

from qharbor.devices.catalogue import find_device
from qharbor.devices.device import Device
from qharbor.devices.opening import as_device
from qharbor.devices.work import Batch, Work
from qharbor.errors import InputError, Stopped
from qharbor.notices import notify
from qharbor.qugan.architectures import CircuitArchitecture
from qharbor.qugan.generators import build_generator
from qharbor.qugan.model import Model
from qharbor.qugan.options import GenerationOptions
from qharbor.routes.edges import is_valid

QPU_SHOTS = 1_000
_FAST_BLOCK_GRAPHS, _DEVICE_BLOCK_GRAPHS = 16_384, 200
_TRIAL_GRAPHS = 2_000
_LEAST_VALID_SHARE = 0.01


class GraphStream:
    """Makes the graphs that `options` ask of a model, block by block, and counts them."""

    def __init__(self, model: Model, options: GenerationOptions) -> None:
        self.model = model
        self.options = options
        self.kept = 0
        self.discarded = 0
        self.stopped: str | None = None
        """Why there are fewer graphs than were asked for, if there are."""
        self._spec = find_device(options.device)
        self._shots = options.shots or (None if self._spec.analytic else QPU_SHOTS)
        if options.units == "nmi" and "lengths" not in model.arrays:
            raise InputError("The model was trained on graphs that sum to 1, so it knows no lengths. Drop `units`.")
        if not isinstance(model.architecture, CircuitArchitecture) and (self._spec.slow or self._shots):
            raise InputError("The model is classical, and runs no circuits. Drop `device` and `shots`.")
        self._valid_share = 1.0 if options.raw else self._simulated_valid_share()
        if self._valid_share < _LEAST_VALID_SHARE:
            raise InputError(
                f"Under {_LEAST_VALID_SHARE:.0%} of the model's graphs are valid. Train again, or use `raw=True`."
            )

    def work(self) -> Work:
        """The circuits that the graphs should take. A billed device never runs more, however many are discarded."""
        if not isinstance(self.model.architecture, CircuitArchitecture):
            return Work()
        full_blocks, rest = divmod(self._draws_for(self.options.count), _DEVICE_BLOCK_GRAPHS)
        qubits = self.model.architecture.table.qubits
        return Work([Batch(_DEVICE_BLOCK_GRAPHS, self._shots, qubits, full_blocks), Batch(rest, self._shots, qubits)])

    def blocks(self, device: Device) -> Iterator[np.ndarray]:
        """Graphs (rows, edges) in the chosen units. What was paid for before a stop is kept."""
        count = self.options.count
        generator = build_generator(self.model.architecture, device, self._shots)
        graph_rng, length_rng = np.random.default_rng(self.options.seed).spawn(2)
        block_size = _FAST_BLOCK_GRAPHS if self._spec.fast else _DEVICE_BLOCK_GRAPHS
        draws_left = self._draws_for(count) if self._spec.billed else math.ceil(10 * count / _LEAST_VALID_SHARE)
        while self.kept < count and draws_left:
            wanted = draws_left if self._spec.billed else self._draws_for(count - self.kept)
            rows = min(wanted, draws_left, block_size)
            try:
                drawn = self.model.sample(generator, rows, graph_rng).astype(np.float64)
            except Stopped as stop:
                self.stopped = str(stop)
                return
            draws_left -= rows
            graphs = self._keep(drawn / drawn.sum(axis=1, keepdims=True))
            yield self.model.in_nautical_miles(graphs, length_rng) if self.options.units == "nmi" else graphs
        if self.kept < count:
            self.stopped = f"{self.options.device} gave more invalid graphs than the simulator, so some are missing."

    def _keep(self, graphs: np.ndarray) -> np.ndarray:
        """As many as are still missing. Those after the last one that is needed do not count as discarded."""
        missing = self.options.count - self.kept
        usable = np.arange(len(graphs)) if self.options.raw else np.flatnonzero(is_valid(graphs))
        rows = usable[:missing]
        looked_at = int(rows[-1]) + 1 if len(rows) == missing else len(graphs)
        self.kept += len(rows)
        self.discarded += looked_at - len(rows)
        return graphs[rows]

    def _draws_for(self, count: int) -> int:
        """Enough draws for `count` valid graphs, with three standard deviations to spare."""
        variance = count * (1 - self._valid_share) * (1 + count / _TRIAL_GRAPHS)
        return math.ceil((count + 3 * math.sqrt(variance)) / self._valid_share)

    def _simulated_valid_share(self) -> float:
        if self.model.architecture.always_valid:
            return 1.0
        generator = build_generator(self.model.architecture, shots=self._shots)
        return float(is_valid(self.model.sample(generator, _TRIAL_GRAPHS, np.random.default_rng(0))).mean())


def generate(
    run: os.PathLike[str] | str,
    count: int = 1_000,
    *,
    units: Literal["normalised", "nmi"] = "normalised",
    raw: bool = False,
    seed: int = 0,
    device: Device | str = "fast",
    shots: int | None = None,
    noise: float = 0.0,
) -> np.ndarray:
    """Make new graphs with a trained QuGAN.

    Args:
        run: A run's folder or handle, or any folder with its `generator.json` and `weights.safetensors`.
        count: How many graphs to make.
        units: `normalised` edges sum to 1. With `nmi`, each graph takes the scale of a training graph of like shape:
            in nautical miles, or in the unit of the file of graphs that the model was trained on.
        raw: Whether to keep the graphs that break the triangle inequality. Only the paper's models make any.
        seed: The seed of every random choice.
        device: Where the circuits run: a name from `qharbor devices`, or a device from `qharbor.capped_device`.
        shots: The shots for each graph. Default: exact values, or 1,000 on a QPU.
        noise: The depolarising probability after each gate, on a named device that simulates noise.

    Returns:
        An array (count, edges), with each graph's upper triangle row by row.

    Example:
        >>> generate("runs/world", 100, units="nmi").shape  # doctest: +SKIP
        (100, 6)
    """
    name = device.spec.arn or device.spec.name if isinstance(device, Device) else device
    options = GenerationOptions(count=count, units=units, raw=raw, seed=seed, device=name, shots=shots, noise=noise)
    opened = as_device(device, noise=options.noise)
    stream = GraphStream(Model.open(run), options)
    stream.work().check(opened.spec)
    blocks = list(stream.blocks(opened))
    if not blocks:
        raise Stopped(stream.stopped)
    if stream.discarded or stream.stopped:
        notify(f"Kept {stream.kept:,} graphs and discarded {stream.discarded:,} invalid ones. {stream.stopped or ''}")
    return np.concatenate(blocks)
