"""Nothing is lost or mixed: what an output may replace, what a sweep goes on with, and damaged caches."""

import json
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import command, write_graph
from swav_helpers import quick, train, weights

import qharbor
from qharbor.errors import InputError
from qharbor.swav import write_synthetic

QUGAN = {"epochs": 1, "epoch_steps": 1, "graphs": 50, "eval_graphs": 20, "figures": False}
CIRCUIT = """
import pennylane as qml, qharbor
@qharbor.qugan.generator_circuit(qubits=3, noise_size=3, weight_shape=(2, 3))
def mine(noise, weights):
    qml.BasicEntanglerLayers(weights * noise, range(3), rotation=qml.RY)
"""
WRITERS = {
    "routes": ("routes", "--count", 3),
    "tsplib": ("routes", "--count", 1, "--format", "tsplib"),
    "generate": ("generate", "runs/qugan", "--count", 3, "--units", "nmi"),
    "predict": ("predict", "runs/swav", "today"),
    "export": ("export", "runs/swav"),
    "report": ("report", "runs/qugan", "runs/swav"),
    "history": ("bench", "history", "history"),
}
SUFFIXES = {"tsplib": ".tsp", "export": ".onnx", "report": ".html", "history": ".html"}


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).parent / "released/0.1.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("writer", WRITERS)
def test_an_output_replaces_its_own_kind_and_nothing_else(capsys, writer):
    suffix = SUFFIXES.get(writer, ".csv")
    Path(f"notes{suffix}").write_text("d_0_1,d_0_2,d_1_2\n352.120000,432.500000,725.000000\n")
    others = [f"notes{suffix}", min(Path("today").rglob("*.png")), "runs/swav-stopped/model.safetensors"]
    for other in map(Path, [*others, "runs/maxcut/report.html", "runs/maxcut/cut.csv", "sweep/report.html"]):
        before = other.read_bytes()
        assert (command(capsys, *WRITERS[writer], "--out", other)[0], other.read_bytes()) == (2, before), other
    for _ in range(2):
        assert command(capsys, *WRITERS[writer], "--out", f"new{suffix}")[0] == 0


def test_heat_maps_replace_only_heat_maps(capsys):
    image = min(Path("today").rglob("*.png"))
    flags = ("predict", "runs/swav", image, "--out", "scores.csv", "--heat-maps")
    assert [command(capsys, *flags, folder)[0] for folder in ("maps", "maps", "runs/swav/figures")] == [0, 0, 2]
    shutil.copy(image, f"maps/{image.name}.png")
    assert "is no heat map" in command(capsys, *flags, "maps")[2]


def test_generate_keeps_the_graphs_that_its_model_was_trained_on(capsys):
    command(capsys, "routes", "--count", 50, "--out", "real.csv")
    qharbor.run(qharbor.QuGAN(data="real.csv", **QUGAN), out="own").wait(quiet=True)
    assert "would replace an input" in command(capsys, "generate", "own", "--out", "real.csv")[2]


def test_a_report_keeps_a_users_page_and_folder_and_replaces_one_of_an_earlier_release(capsys):
    Path("report.html").write_text("<!doctype html><title>Mine</title>")
    assert command(capsys, "report", "runs/qugan", "runs/swav")[0] == 2
    shutil.copy("runs/qugan/report.html", "report.html")
    assert command(capsys, "report", "runs/qugan", "runs/swav")[0] == 0
    assert command(capsys, "report", "runs/qugan", "--out", "runs/qugan/report.html")[0] == 0
    shutil.copytree("today", "today-files")
    assert "holds other files" in command(capsys, "report", "runs/qugan", "--out", "today.html")[2]


@pytest.mark.parametrize("job", ["maxcut", "qugan", "swav", "bench"])
def test_a_sweep_goes_on_only_with_the_same_data_and_circuit(job):
    Path("circuit.py").write_text(CIRCUIT)
    settings, harmless, change = {
        "maxcut": (
            qharbor.MaxCut(data="graph.txt", solver="exact", figures=False),
            Path("graph.txt").touch,
            lambda: write_graph(Path("graph.txt"), 20, seed=1),
        ),
        "qugan": (
            qharbor.QuGAN(circuit="circuit.py", **QUGAN),
            lambda: Path("circuit.py").write_text(CIRCUIT + "# A remark."),
            lambda: Path("circuit.py").write_text(CIRCUIT.replace("RY", "RX")),
        ),
        "swav": (
            quick("images", epochs=1),
            Path("images/notes.txt").touch,
            lambda: min(Path("images/sound").iterdir()).rename("images/cracked/moved.png"),
        ),
        "bench": (
            qharbor.Bench(suite="suite.toml", history="none"),
            Path("suite.toml").touch,
            lambda: Path("suite.toml").write_text(Path("suite.toml").read_text().replace("12", "13")),
        ),
    }[job]
    first = qharbor.sweep(settings, out="mine").summary()
    harmless()
    assert qharbor.sweep(settings, out="mine").summary() == first
    change()
    with pytest.raises(InputError, match="has changed since"):
        qharbor.sweep(settings, seeds=2, out="mine")


def test_a_sweep_from_before_a_setting_existed_goes_on_as_it_began():
    settings = qharbor.QuGAN(**QUGAN)
    qharbor.sweep(settings.changed(remote_ports=True), out="mine")
    record = json.loads(Path("mine/sweep.json").read_text())
    del record["inputs"], record["runs"]["seed-0"]["remote_ports"]
    Path("mine/sweep.json").write_text(json.dumps(record))
    for _ in range(2):
        runs = qharbor.sweep(settings, seeds=2, out="mine").runs
        assert [run.settings["remote_ports"] for run in runs.values()] == [True, True]
    with pytest.raises(InputError, match="other settings"):
        qharbor.sweep(settings.changed(remote_ports=False), seeds=3, out="mine")


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"\xff" * len(data)])
def test_a_damaged_cache_is_rebuilt(monkeypatch, tmp_path, damage):
    import timm
    from safetensors.torch import save_file

    monkeypatch.setenv("QHARBOR_CACHE", str(tmp_path / "cache"))
    save_file(timm.create_model("test_resnet").state_dict(), "encoder.safetensors")
    settings = quick(
        write_synthetic("few", sound=8, cracked=8, size=32), encoder="test_resnet", weights="encoder.safetensors"
    )

    def results(run):
        train(settings, tmp_path / run)
        graphs = qharbor.qugan.generator()(np.ones((1, qharbor.qugan.generator().noise_size)))
        return qharbor.routes.sample(4, 5).tolist(), graphs.tolist(), weights(tmp_path / run)

    before = results("first")
    files = [file for file in Path("cache").rglob("*") if file.is_file()]
    assert {file.suffix for file in files} == {".npy", ".json", ".sqlite"}
    for file in files:
        file.write_bytes(damage(file.read_bytes()))
    assert results("second") == before
