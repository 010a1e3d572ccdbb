"""Writes `0.1.0.tar.gz`: small run folders and history of release 0.1.0, and what that release makes of them.

Run it with the package of commit 84236b6 first on PYTHONPATH, and that commit's `tests/support` after it.
"""

import json
import os
import platform
import shutil
import sys
import tarfile
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path

from helpers import write_graph
from standin.server import StandIn

import qharbor

ROOT_MARK = "@ROOT@"
QUGAN = {"epochs": 4, "epoch_steps": 5, "batch_size": 8, "graphs": 200, "eval_graphs": 40, "figures": False}
SWAV = {"encoder": "small", "image_size": 32, "epochs": 3, "batch_size": 16, "sample_size": 8, "figures": False}
MAXCUT = {"sample_size": 6, "rounds": 8, "shots": 10, "figures": False}
SUITE = 'seeds = 2\n[cases.cut]\njob = "maxcut"\nrandom_graph = 12\nsolver = "exact"\n'
CIRCUIT = """
import pennylane as qml
from qharbor.qugan import generator_circuit

@generator_circuit(qubits=3, noise_size=3, weight_shape=(2, 2, 3))
def mine(noise, weights):
    qml.BasicEntanglerLayers(weights[0] + weights[1] * noise, range(3), rotation=qml.RY)
"""
STOP_AFTER_A_STEP = """
from qharbor.runs.run import Run
def train(run, trainer, steps, label, train=Run.train):
    def step(index, step=trainer.step):
        metrics, run.ledger.deadline = step(index), 0
        return metrics
    if (run.dir / "settings.json").exists():  # A suite's cases have none, and run to their end.
        trainer.step = step
    train(run, trainer, steps, label)
Run.train = train
"""


@contextmanager
def stopping():
    """Jobs reach their time limit after their first step."""
    before = os.environ["PYTHONPATH"]
    guard = Path(sys.modules["sitecustomize"].__file__).read_text()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sitecustomize.py").write_text(guard + STOP_AFTER_A_STEP)
        os.environ["PYTHONPATH"] = os.pathsep.join([folder, before])
        yield
    os.environ["PYTHONPATH"] = before


def use(path):
    """What a run gives its user."""
    run = qharbor.open_run(path)
    found = {"result": run.result(), "metrics": run.metrics()}
    if run.folder.job == "qugan":
        found["graphs"] = qharbor.qugan.generate(path, 5, seed=3, units="nmi", raw=True).tolist()
    if run.folder.job == "swav":
        found["predictions"] = [row[:6] for row in qharbor.swav.predict(path, "today")]
    if run.folder.job == "maxcut":
        found["cut"] = Path(path, "cut.csv").read_text()
    return found


def write_runs(scratch):
    graph = write_graph(Path("graph.txt"), 20)
    images = qharbor.swav.write_synthetic("images", sound=16, cracked=16, size=32)
    qharbor.swav.write_synthetic("today", sound=3, cracked=3, size=32, seed=1)
    Path("suite.toml").write_text(SUITE)
    Path(scratch, "circuit.py").write_text(CIRCUIT)
    jobs = {
        "qugan": qharbor.QuGAN(**QUGAN),
        "swav": qharbor.SwAV(data=images, **SWAV),
        "maxcut": qharbor.MaxCut(data=graph, **MAXCUT),
        "bench": qharbor.Bench(suite="suite.toml"),
    }
    others = {
        "qugan-paper": qharbor.QuGAN(preset="paper-36", **QUGAN),
        "qugan-classical": qharbor.QuGAN(preset="classical", **QUGAN),
        "qugan-dense": qharbor.QuGAN(preset="paper-classical", **QUGAN),
        "qugan-own": qharbor.QuGAN(circuit=f"{scratch}/circuit.py:mine", **QUGAN),
        "swav-unlabelled": qharbor.SwAV(data=images / "sound", **SWAV),
        "maxcut-figures": jobs["maxcut"].changed(figures=True),
    }
    for name, settings in (jobs | others).items():
        qharbor.run(settings, out=f"runs/{name}").wait(quiet=True)
    for number in range(3):
        qharbor.run(jobs["bench"], out=f"{scratch}/bench-{number}").wait(quiet=True)
    with stopping():
        for name, settings in jobs.items():
            assert qharbor.run(settings, out=f"runs/{name}-stopped").result()["status"] == "stopped"
    qharbor.sweep(jobs["maxcut"], {"solver": ["qaoa", "random"]}, out="sweep")
    cloud = StandIn(Path(scratch), sys.executable)
    os.environ |= {"AWS_ENDPOINT_URL": cloud.url, "QHARBOR_POLL_SECONDS": "0.1"}
    cloud.deploy()
    qharbor.run(jobs["maxcut"], out="runs/maxcut-cloud", on="braket", max_cost=1).wait(quiet=True)
    cloud.close()


def expectations(scratch):
    expected = {path.name: use(path) for path in Path("runs").iterdir()}
    for path in Path("runs").glob("*-stopped"):
        if path.name != "bench-stopped":  # It would add a record to the history.
            copy = shutil.copytree(path, Path(scratch, path.name))
            expected[path.name]["resumed"] = use(qharbor.resume(copy).wait(quiet=True).path)
    return {"runs": expected, "trends": qharbor.bench.trend_rows(qharbor.bench.read_history("history"))}


def make_portable(root, scratch):
    """Take out this machine's paths and name, and the files that only take room."""
    for path in [path for path in root.rglob("*") if path.is_file()]:
        needless = "checkpoints" in path.parts and ("stopped" not in str(path) or path.stem == "previous")
        if needless and path.suffix == ".safetensors":
            path.unlink()
        elif path.suffix in (".json", ".jsonl", ".html", ".txt"):
            text = path.read_text().replace(str(root), ROOT_MARK).replace(scratch, ROOT_MARK)
            text = text.replace(str(Path(qharbor.__file__).parents[1]), ROOT_MARK)
            path.write_text(text.replace(f"{platform.node()}, ", "laptop, "))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as scratch:
        with chdir(root):
            write_runs(scratch)
            Path("expected.json").write_text(json.dumps(expectations(scratch)))
        make_portable(Path(root), scratch)
        with tarfile.open(Path(__file__).with_name("0.1.0.tar.gz"), "w:gz") as archive:
            archive.add(root, ".", filter=anonymous)
