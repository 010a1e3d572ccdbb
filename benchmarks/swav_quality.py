"""How well SwAV finds defects, with default settings, over seeds.

    python benchmarks/swav_quality.py clusters|scratch|frames CONCRETE
    python benchmarks/swav_quality.py probe CASTING

Each folder holds `train` and `test`, and each of those a folder `sound` and one of defects.
"""

import contextlib
import io
import tempfile
from pathlib import Path

import cyclopts
import numpy as np
from PIL import Image
from sklearn.metrics import roc_auc_score
from timing import print_table

import qharbor
from qharbor import JobContext, SwAV
from qharbor.devices import open_device
from qharbor.runtime.pages.page import median_and_range
from qharbor.swav import predict
from qharbor.workloads.swav import JOB

app = cyclopts.App()


def train(**given):
    """A run in this process: its result and controls, and the clusters' accuracy after two epochs."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        context = JobContext(Path(folder), open_device())
        result = JOB.run(JOB.prepare(SwAV(figures=False, **given), context.dir), context)
    return result | result["controls"] | {"epoch_2": context.metrics[1]["cluster_accuracy"]}


def over_seeds(name, keys, seeds, **given):
    results = [train(seed=seed, **given) for seed in range(seeds)]
    columns = {key: [result[key] for result in results] for key in keys}
    return {"case": name} | {key: median_and_range(values, "{:.4f}".format) for key, values in columns.items()}


@app.command
def clusters(data: Path, seeds: int = 5):
    """Clusters and anomaly scores with no labels, as defects grow rare."""
    keys = ("epoch_2", "cluster_accuracy", "two_means_accuracy", "anomaly_auc")
    rows = [
        over_seeds(f"{share:.0%} defects", keys, seeds, data=data, labels=0, thin_defects=share)
        for share in (0.5, 0.1, 0.03, 0.01, 0.0)
    ]
    print_table("Median (range) over seeds", rows)


@app.command
def probe(data: Path, seeds: int = 5):
    """The probe with few labels and with all, beside plain probes."""
    keys = ("auc", "untrained_probe_auc", "probe_gain", "embedding_probe_auc", "missed", "false_rejects")
    rows = [over_seeds(f"{labels or 'all'} labels", keys, seeds, data=data, labels=labels) for labels in (10, None)]
    print_table("Median (range) over seeds", rows)


@app.command
def scratch(data: Path, seeds: int = 5):
    """From random weights, on the images as they are, and with each one's brightness and contrast made the same."""
    keys = ("cluster_accuracy", "two_means_accuracy", "contrast_auc")
    with tempfile.TemporaryDirectory() as folder:
        for path in data.glob("*/*/*"):
            # Shrunk first, so that the contrast is equal at the scale that the encoder sees.
            pixels = np.asarray(Image.open(path).convert("RGB").resize((48, 48), Image.Resampling.BILINEAR), float)
            pixels = 128 + 30 * (pixels - pixels.mean()) / pixels.mean(2).std()
            save(Image.fromarray(pixels.clip(0, 255).round().astype(np.uint8)), Path(folder, path.relative_to(data)))
        cases = {
            "as they are": {"data": data},
            "normalised": {"data": folder},
            "normalised, --warmup 2": {"data": folder, "warmup": 2},
        }
        rows = [over_seeds(name, keys, seeds, tune="scratch", labels=0, **given) for name, given in cases.items()]
    print_table("Median (range) over seeds", rows)


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path.with_suffix(".png"), compress_level=1)


def write_frames(tiles, folder, count, rng):
    """Frames of 8 by 8 tiles: `count` of sound ones, and `count` with one cracked tile."""
    sound, cracked = (sorted((tiles / name).iterdir()) for name in ("sound", "cracked"))
    for name in ("sound", "cracked"):
        for number in range(count):
            chosen = [sound[index] for index in rng.choice(len(sound), 64, replace=False)]
            if name == "cracked":
                chosen[rng.integers(64)] = cracked[rng.integers(len(cracked))]
            pixels = np.array([Image.open(path) for path in chosen])
            rows = [np.hstack(row) for row in np.split(pixels, 8)]
            save(Image.fromarray(np.vstack(rows)), folder / name / str(number))


@app.command
def frames(data: Path, count: int = 50, train_count: int = 15):
    """One cracked tile in 64, for a model trained on single tiles and for one trained on labelled frames."""
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(0)
        write_frames(data / "test", folder / "frames/test", count, rng)
        write_frames(data / "train", folder / "frames/train", train_count, rng)
        run = qharbor.run(SwAV(data=data / "train", figures=False), out=folder / "run")
        run.wait()
        found = list(predict(run.path, folder / "frames/test"))
        truth = [row.path.startswith("cracked") for row in found]
        rejected = np.array([row.label != "sound" for row in found])
        on_tiles = {
            "auc": roc_auc_score(truth, [row.score for row in found]),
            "anomaly_auc": roc_auc_score(truth, [row.anomaly for row in found]),
            "missed": float(1 - rejected[truth].mean()),
            "false_rejects": float(rejected[np.logical_not(truth)].mean()),
        }
        on_frames = train(data=folder / "frames")
    rows = [{"trained on": "tiles"} | on_tiles, {"trained on": "frames"} | {key: on_frames[key] for key in on_tiles}]
    print_table(f"{count} sound and {count} cracked frames", rows)


if __name__ == "__main__":
    app()
