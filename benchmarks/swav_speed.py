"""SwAV's speed and memory.

    python benchmarks/swav_speed.py epoch|throughput|memory|torchrun|braket IMAGES

IMAGES holds a folder `sound` and one of defects, of JPEG files.
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import cyclopts
import numpy as np
import onnxruntime
import torch
from timing import QHARBOR, best_of, print_table, whole_process

import qharbor
from qharbor import SwAV
from qharbor.runtime.folder import RunFolder
from qharbor.swav import MaxCutAssignment, SinkhornAssignment, SwAVLoss, export, predict, write_predictions
from qharbor.swav.compute import encode, in_threads
from qharbor.swav.data.decoding import decode
from qharbor.swav.encoder_names import DEFAULT_ENCODER
from qharbor.swav.inspection.config import ModelConfig
from qharbor.swav.inspection.model import InspectionModel
from qharbor.swav.pretrained import fetch_weights
from qharbor.swav.sampling import BatchShape
from qharbor.swav.trainer import SwAVTrainer, TrainedEncoder
from qharbor.swav.views import MultiCrop

app = cyclopts.App()
scratch = tempfile.TemporaryDirectory()
FOLDER = Path(scratch.name)


def linked(images, count):
    """A folder of `count` links to the images, taken evenly and again if need be."""
    files = sorted(images.resolve().glob("*/*"))
    for number, file in zip(range(count), itertools.cycle(files[:: max(1, len(files) // count)])):
        link = FOLDER / str(count) / file.parent.name / f"{number}{file.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    return FOLDER / str(count)


def trained(images, **given):
    run = qharbor.run(SwAV(data=images, **given), out=tempfile.mkdtemp(dir=FOLDER))
    run.wait()
    return run


@app.command
def epoch(images: Path, repeats: int = 3):
    """A QAOA epoch beside a Sinkhorn epoch of one batch of 256, at sample size 20. The two take turns."""
    files = sorted(linked(images, 256).glob("*/*"))
    rows = []
    for tune in ("finetune", "frozen"):
        trainers = {}
        for name, assignment in {"sinkhorn": SinkhornAssignment(), "qaoa": MaxCutAssignment(sample_size=20)}.items():
            model = InspectionModel(ModelConfig(DEFAULT_ENCODER, 160, 224, 640, 2), fetch_weights(DEFAULT_ENCODER))
            multi_crop = MultiCrop(small=4)
            tiles = torch.cat([model.decode_tiles(file.read_bytes()) for file in files])
            with torch.no_grad():
                views = encode(model.encoder, tiles)[:, None].repeat(1, multi_crop.count, 1)
            trainers[name] = SwAVTrainer(
                views if tune == "frozen" else tiles.byte(),
                encoder=None if tune == "frozen" else TrainedEncoder(model.encoder, multi_crop, pretrained=True),
                head=model.head,
                loss=SwAVLoss(),
                assignment=assignment,
                probabilities=np.full(256, 1 / 256),
                batch_shape=BatchShape(1, 256),
                rate=1e-3,
            )
        times = [{name: t.step(index)["epoch_seconds"] for name, t in trainers.items()} for index in range(repeats + 1)]
        seconds = {name: median(own[name] for own in times[1:]) for name in trainers}
        rows.append({"encoder": tune, **seconds, "ratio": seconds["qaoa"] / seconds["sinkhorn"]})
    print_table("Seconds for a batch of 256", rows)


@app.command
def throughput(images: Path, count: int = 1500):
    """`predict` from JPEG files beside its encoder on tensors in memory; and ONNX beside `predict`."""
    run, folder = trained(images, figures=False).path, linked(images, count)
    encoder = InspectionModel.load(run).encoder
    tiles = (255 * torch.rand(256, 3, 160, 160)).contiguous(memory_format=torch.channels_last)
    with torch.no_grad():
        calls = {f"encoder, batches of {n}": lambda n=n: list(map(encoder, tiles.split(n))) for n in (8, 32, 128)}
        calls["encoder, a batch of 8 on each core"] = lambda: list(in_threads(encoder, tiles.split(8)))
        rates = {name: len(tiles) / best_of(call, repeats=2) for name, call in calls.items()}
    fastest = max(rates.values())
    seconds = best_of(lambda: write_predictions(FOLDER / "out.csv", predict(run, folder)), repeats=2, warm=False)
    rates["predict, with loading the model and writing the CSV"] = count / seconds
    rows = [{"what": name, "images a second": rate, "share": rate / fastest} for name, rate in rates.items()]
    print_table("Throughput", rows)

    export(run, FOLDER / "model.onnx")
    session, few = onnxruntime.InferenceSession(FOLDER / "model.onnx"), linked(images, 200)
    gaps = [
        abs(session.run(["score"], {"image": decode((few / row.path).read_bytes())[0]})[0][0] - row.score)
        for row in predict(run, few)
    ]
    print(f"onnxruntime's scores differ from predict's by at most {max(gaps):.1e} on {len(gaps)} images.")


@app.command
def memory(images: Path):
    """The peak memory of `qharbor predict`, as a whole process."""
    run, rows = trained(images, figures=False).path, []
    for count in (3_000, 30_000):
        done = whole_process(*QHARBOR, "predict", run, linked(images, count), "--out", FOLDER / "out.csv")
        rows.append({"images": count, **done.cost})
    print_table("qharbor predict", rows)


def summary(name, result):
    return {"run": name} | {key: result[key] for key in ("cluster_accuracy", "auc", "loss", "circuits", "seconds")}


@app.command
def torchrun(images: Path, tune: str = "frozen"):
    """Two processes on this machine beside one."""
    launch = ["-m", "torch.distributed.run", "--nproc-per-node", "2", "--master-addr", "127.0.0.1", "-m", "qharbor"]
    command = [sys.executable, *launch, "run", "swav", "--data", images, "--tune", tune, "--out", FOLDER / "two"]
    whole_process(*command, env={"GLOO_SOCKET_IFNAME": "lo"})
    one, two = trained(images, tune=tune).result(), RunFolder(FOLDER / "two").result()
    print_table(f"--tune {tune}", [summary("one process", one), summary("two processes", two)])


@app.command
def braket(images: Path):
    """256 images on Braket's local simulator, with that device's defaults and no cached features."""
    started = time.perf_counter()
    result = trained(linked(images, 256), device="braket", cache_gb=0).result()
    print_table("--device braket", [summary("256 images", result | {"seconds": time.perf_counter() - started})])


if __name__ == "__main__":
    app()
