import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
from helpers import command
from PIL import Image
from scipy.special import logit
from swav_helpers import mosaic, quick, train

from qharbor.errors import InputError
from qharbor.runtime.folder import RunFolder
from qharbor.swav import predict
from qharbor.swav.data.decoding import decode
from qharbor.swav.inspection.model import InspectionModel


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, fresh):
    folder, rng = tmp_path_factory.mktemp("mixed"), np.random.default_rng(0)
    shutil.copy(min(fresh.glob("sound/*")), folder / "=sound.png")
    shutil.copy(min(fresh.glob("cracked/*")), folder / "cracked.PNG")
    mosaic(rng, 3, 5, cracked=7).save(folder / "frame.png")
    mosaic(rng, 1, 4).save(folder / "strip.png")
    Image.new("RGB", (64, 64), "black").save(folder / "black.png")
    Image.fromarray(rng.integers(0, 256, (64, 64, 3), dtype=np.uint8)).save(folder / "noise.png")
    (folder / "text.jpg").write_text("x")
    return folder


def test_the_csv(capsys, tmp_path, labelled_run, mixed):
    status, out, _ = command(capsys, "predict", labelled_run, mixed, "--out", tmp_path / "p.csv", "--embeddings")
    with (tmp_path / "p.csv").open() as file:
        rows = {row["path"]: row for row in csv.DictReader(file)}
    assert status == 0
    assert "unreadable" in out
    assert list(rows["frame.png"])[:7] == ["path", "status", "cluster", "anomaly", "label", "score", "e0"]
    black, noise = rows.pop("black.png"), rows.pop("noise.png")
    assert black["status"] == "unfamiliar"
    assert "sound" not in (black["label"], noise["label"])
    assert {path: (row["status"], row["label"]) for path, row in rows.items()} == {
        "'=sound.png": ("ok", "sound"),
        "cracked.PNG": ("ok", "cracked"),
        "frame.png": ("ok", "cracked"),
        "strip.png": ("ok", "sound"),
        "text.jpg": ("unreadable", ""),
    }
    assert sum(float(rows["frame.png"][f"e{index}"]) ** 2 for index in range(64)) == pytest.approx(1, abs=1e-4)


def test_predict_gives_the_figures_that_the_run_reported(labelled_run, fresh):
    rows, result = list(predict(labelled_run, fresh)), RunFolder(labelled_run).result()
    cracked = np.array([row.path.startswith("cracked") for row in rows])
    agreement = np.mean(cracked == [row.cluster for row in rows])
    assert max(agreement, 1 - agreement) == pytest.approx(result["cluster_accuracy"])
    assert np.mean(cracked == [row.label == "cracked" for row in rows]) == pytest.approx(result["balanced_accuracy"])


def test_with_no_labels_there_is_an_anomaly_score_and_no_verdict(unlabelled_run, fresh):
    rows = list(predict(unlabelled_run, fresh))
    assert {(row.label, row.score) for row in rows} == {(None, None)}
    assert min(row.anomaly for row in rows[:20]) > max(row.anomaly for row in rows[20:])
    with pytest.raises(InputError, match="no labels"):
        predict(unlabelled_run, fresh, threshold=0.5)


def test_threshold_and_defect_rate(labelled_run, fresh):
    usual, rare = (list(predict(labelled_run, fresh, defect_rate=rate)) for rate in (None, 0.01))
    assert [row.label for row in rare] == [row.label for row in usual]
    assert logit([row.score for row in rare]) == pytest.approx(logit([row.score for row in usual]) + logit(0.01))
    assert {row.label for row in predict(labelled_run, fresh, threshold=0)} == {"cracked"}
    for given in ({"threshold": 50}, {"threshold": float("nan")}, {"defect_rate": 2}):
        with pytest.raises(InputError):
            predict(labelled_run, fresh, **given)


@pytest.mark.parametrize("run", ["labelled_run", "unlabelled_run"])
def test_heat_lies_on_the_cracked_tile(request, tmp_path, mixed, run):
    run = request.getfixturevalue(run)
    card = json.loads((run / "model.json").read_text())
    run = shutil.copytree(run, tmp_path / "run")
    (run / "model.json").write_text(json.dumps(card | {"tile_above": 128}))
    list(predict(run, mixed / "frame.png", heat_maps=tmp_path / "heat"))
    change = np.asarray(Image.open(tmp_path / "heat/frame.png.png"), float) - np.asarray(
        Image.open(mixed / "frame.png")
    )
    assert change[..., 0].reshape(3, 64, 5, 64).mean((1, 3)).argmax() == 7


def test_a_damaged_model_is_named(capsys, tmp_path, labelled_run, fresh):
    run = shutil.copytree(labelled_run, tmp_path / "run")
    (run / "model.safetensors").write_bytes(b"x")
    status, _, err = command(capsys, "predict", run, fresh, "--out", tmp_path / "p.csv")
    assert status == 2
    assert "model.safetensors is missing or damaged" in err


def test_onnx_matches_predict_at_any_size(capsys, tmp_path, labelled_run, mixed):
    onnxruntime = pytest.importorskip("onnxruntime")
    assert command(capsys, "export", labelled_run, "--out", tmp_path / "model.onnx")[0] == 0
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert json.loads(session.get_modelmeta().custom_metadata_map["qharbor"])["classes"] == ["cracked", "sound"]
    for row in (row for row in predict(labelled_run, mixed) if row.status != "unreadable"):
        names, image = (
            ["score", "anomaly", "cluster", "unfamiliar", "defective"],
            decode((mixed / row.path).read_bytes())[0],
        )
        found = [value.item() for value in session.run(names, {"image": image})]
        assert found[:2] == pytest.approx([row.score, row.anomaly], abs=1e-3)
        assert found[2:] == [row.cluster, row.status == "unfamiliar", row.label == "cracked"]


def test_a_frame_of_too_many_tiles_is_refused_before_it_is_resized(labelled_run, mixed, monkeypatch):
    monkeypatch.setattr("qharbor.swav.inspection.model.MAX_PIXELS", 10 * 48**2)
    statuses = {row.path: row.status for row in predict(labelled_run, mixed)}
    assert (statuses["frame.png"], statuses["strip.png"]) == ("unreadable", "ok")


def test_a_training_image_is_not_its_own_neighbour(tmp_path, images, pretrained):
    train(quick(images / "sound", holdout=0, **pretrained), tmp_path)
    memory = InspectionModel.load(tmp_path).memory
    others = torch.cdist(memory.points, memory.points).sort().values[:, 1:11].mean(1) / memory.deepest_width**0.5
    found = sorted(row.anomaly for row in predict(tmp_path, images / "sound"))
    assert found == pytest.approx(sorted(others.tolist()), abs=1e-3)


def test_the_worst_page_of_a_tiff_counts(labelled_run, fresh, tmp_path):
    sound, cracked = (Image.open(min(fresh.glob(f"{name}/*"))) for name in ("sound", "cracked"))
    (tmp_path / "scans").mkdir()
    sound.save(tmp_path / "scans/both.tif", save_all=True, append_images=[cracked])
    cracked.save(tmp_path / "scans/cracked.tif")
    both, alone = predict(labelled_run, tmp_path / "scans", heat_maps=tmp_path / "maps")
    assert (both.label, both.score) == ("cracked", pytest.approx(alone.score))
    assert (tmp_path / "maps/both.tif.page-2.png").exists()


def test_predict_works_in_a_forked_process(labelled_run, fresh):
    script = f"""
import multiprocessing, torch, qharbor
torch.set_num_threads(2)
def scores(_):
    return [row.score for row in qharbor.swav.predict({str(labelled_run)!r}, {str(fresh)!r})]
torch.rand(2000, 2000).sum()
before = scores(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(scores, [0]).get(60) == [before]
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
