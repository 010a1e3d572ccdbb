"""New graphs from a trained run."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from qharbor.devices.device import Device, open_device
from qharbor.devices.specs import find_device
from qharbor.devices.work import Batch, Work
from qharbor.errors import InputError, Stopped
from qharbor.qugan.blueprints import CircuitBlueprint
from qharbor.qugan.generators import build_generator
from qharbor.qugan.model import Model
from qharbor.qugan.options import Generation
from qharbor.routes.edges import is_valid
from qharbor.runs.console import warn
from qharbor.runs.folder import RunFolder
from qharbor.runs.settings import build

SAMPLING_SHOTS = 1_000
_FAST_BLOCK, _DEVICE_BLOCK = 16_384, 200
_TRIAL_GRAPHS = 2_000
_LEAST_VALID = 0.01


class Sampler:
    """Makes the graphs that `options` ask of a run, block by block, and counts them."""

    def __init__(self, run: Path | str, options: Generation) -> None:
        folder, self._spec = RunFolder.for_use(run, "qugan"), find_device(options.device)
        self.model, self.options = Model.load(folder.path), options
        self.kept = self.discarded = 0
        self.stopped: str | None = None
        """Why there are fewer graphs than were asked for, if there are."""
        self._shots = options.shots or (None if self._spec.analytic else SAMPLING_SHOTS)
        if options.units == "nmi" and "lengths" not in self.model.arrays:
            raise InputError(f"{run} was trained on graphs that sum to 1, so it knows no lengths. Drop --units nmi.")
        if options.units == "nmi" and folder.settings["data"]:
            warn(f"If {folder.settings['data']} held graphs and not ports, lengths are in its unit, whatever that was.")
        if not isinstance(self.model.blueprint, CircuitBlueprint) and (self._spec.slow or self._shots):
            raise InputError(f"{run} is a classical model, and runs no circuits. Drop --device and --shots.")
        if folder.result().get("collapsed"):
            warn(f"{run} collapsed in training: its graphs hardly vary.")
        self._valid_share = 1.0 if options.raw else self._simulated_valid_share()
        if self._valid_share < _LEAST_VALID:
            raise InputError(f"Under {_LEAST_VALID:.0%} of the graphs of {run} are valid. Train again, or use --raw.")

    def work(self) -> Work:
        """The circuits that the graphs should take. A billed device never runs more, however many are discarded."""
        if not isinstance(self.model.blueprint, CircuitBlueprint):
            return Work()
        full, rest = divmod(self._draws(self.options.count), _DEVICE_BLOCK)
        qubits = self.model.blueprint.table.qubits
        batches = [Batch(_DEVICE_BLOCK, self._shots, qubits, full), Batch(rest, self._shots, qubits)]
        return Work([batch for batch in batches if batch.circuits and batch.repeats])

    def blocks(self, device: Device) -> Iterator[np.ndarray]:
        """Graphs (rows, edges) in the chosen units. What was paid for before a stop is kept."""
        options, generator = self.options, build_generator(self.model.blueprint, device, self._shots)
        rng, length_rng = np.random.default_rng(options.seed).spawn(2)
        allowed = self._draws(options.count) if self._spec.billed else math.ceil(10 * options.count / _LEAST_VALID)
        while self.kept < options.count and allowed:
            wanted = allowed if self._spec.billed else self._draws(options.count - self.kept)
            rows = min(wanted, allowed, _FAST_BLOCK if self._spec.fast else _DEVICE_BLOCK)
            try:
                graphs = self.model.sample(generator, rows, rng).astype(np.float64)
            except Stopped as stop:
                self.stopped = str(stop)
                return
            allowed -= rows
            graphs = self._sifted(graphs / graphs.sum(axis=1, keepdims=True))
            yield self.model.in_nautical_miles(graphs, length_rng) if options.units == "nmi" else graphs
        if self.kept < options.count:
            self.stopped = f"{options.device} gave more invalid graphs than the simulator, so some are missing."

    def _sifted(self, graphs: np.ndarray) -> np.ndarray:
        missing = self.options.count - self.kept
        rows = (np.arange(len(graphs)) if self.options.raw else np.flatnonzero(is_valid(graphs)))[:missing]
        self.kept += len(rows)
        self.discarded += (int(rows[-1]) + 1 if len(rows) == missing else len(graphs)) - len(rows)
        return graphs[rows]

    def _draws(self, count: int) -> int:
        """Enough draws for `count` valid graphs, with three standard deviations to spare."""
        share = self._valid_share
        return math.ceil((count + 3 * math.sqrt(count * (1 - share) * (1 + count / _TRIAL_GRAPHS))) / share)

    def _simulated_valid_share(self) -> float:
        if self.model.blueprint.always_valid:
            return 1.0
        generator = build_generator(self.model.blueprint, shots=self._shots)
        return float(is_valid(self.model.sample(generator, _TRIAL_GRAPHS, np.random.default_rng(0))).mean())


def generate(run: Any, count: int = 1_000, *, device: str | Device = "fast", **options: Any) -> np.ndarray:
    """New graphs (count, edges) from a run's folder or handle. `options` are `seed`, `raw`, `units`, `shots`, `noise`.

    A billed device must be opened with a cap, by `qharbor.launch.sampling.gated_device`.
    """
    name = device if isinstance(device, str) else device.spec.arn or device.spec.name
    sampler = Sampler(getattr(run, "path", run), build(Generation, {"count": count, "device": name, **options}))
    if isinstance(device, str):
        if find_device(device).billed:
            raise InputError(f"{device} costs money. Open it with qharbor.launch.sampling.gated_device and a max_cost.")
        device = open_device(device, noise=sampler.options.noise)
    sampler.work().check(device.spec)
    blocks = list(sampler.blocks(device))
    if not blocks:
        raise Stopped(sampler.stopped)
    if sampler.discarded or sampler.stopped:
        warn(f"Kept {sampler.kept:,} graphs and discarded {sampler.discarded:,} invalid ones. {sampler.stopped or ''}")
    return np.concatenate(blocks)
