import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw
from safetensors.numpy import load_file
from swav_helpers import mosaic, quick, train, weights

from qharbor.devices import open_device
from qharbor.errors import JobError, Stopped
from qharbor.runtime.folder import RunFolder
from qharbor.swav import predict
from qharbor.swav.cache import FILE, FeatureCache
from qharbor.swav.head import SwAVHead
from qharbor.workloads.swav.estimate import estimate


def learned(folder):
    """The tensors that the self-supervised training shapes."""
    return {
        name: value.tobytes() for name, value in load_file(folder / "model.safetensors").items() if "probe" not in name
    }


def test_clusters_find_synthetic_cracks(labelled_run):
    result = RunFolder(labelled_run).result()
    assert result["cluster_accuracy"] >= 0.9
    assert result["auc"] >= 0.99
    assert result["missed_interval"][0] <= result["missed"] < result["missed_interval"][1]
    assert (result["evaluation"], result["labels"], result["collapsed"]) == ("held-out", 80, False)
    assert result["cut"] >= result["random_cut"] - 0.01
    assert {"curves", "embedding", "clusters", "roc"} <= {path.stem for path in labelled_run.glob("figures/*")}


def test_with_no_labels_no_cluster_is_called_defective(unlabelled_run):
    result = RunFolder(unlabelled_run).result()
    assert (result["cluster_names"], result["threshold"], result["labels"]) == (None, None, 0)
    assert len((unlabelled_run / "tables/to-label.csv").read_text().splitlines()) > 5


def test_labels_and_names_never_reach_the_training(tmp_path, images):
    flat = tmp_path / "flat"
    flat.mkdir()
    for number, path in enumerate(np.random.default_rng(0).permutation(sorted(images.glob("*/*")))):
        shutil.copy(path, flat / f"{number}.png")
    train(quick(images), tmp_path / "labelled")
    train(quick(flat), tmp_path / "unlabelled")
    assert learned(tmp_path / "labelled") == learned(tmp_path / "unlabelled")


def test_a_few_labels_from_a_file_are_all_used_and_stay_text(tmp_path, images):
    classes = {"=ok$": "sound", "<b>$\\crack$": "cracked"}
    rows = [f"synthetic-{kind}-{number:05d}.png;{name}" for name, kind in classes.items() for number in range(6)]
    (tmp_path / "labels.csv").write_text("\n".join(["File;Class", *rows]))
    result = train(quick(images, label_file=tmp_path / "labels.csv", sound="=ok$", figures=True), tmp_path / "run")
    assert (result["labels"], result["evaluation"], result["classes"]) == (12, "cross-validation", sorted(classes))
    suggested = (tmp_path / "run/tables/to-label.csv").read_text()
    assert not any(row.partition(";")[0] in suggested for row in rows)


@pytest.mark.parametrize(("labels", "used"), [(0, 0), (1, 2), (3, 6)])
def test_labels_for_each_class(tmp_path, images, labels, used):
    assert train(quick(images, labels=labels, epochs=0), tmp_path)["labels"] == used


def test_several_defect_classes_are_told_apart(tmp_path, images, pretrained):
    data = shutil.copytree(images, tmp_path / "data")
    (data / "stained").mkdir()
    for path in sorted(data.glob("sound/*"))[:20]:
        image = Image.open(path)
        ImageDraw.Draw(image).ellipse((15, 15, 45, 45), "orange")
        image.save(data / "stained" / path.name)
    train(quick(data, **pretrained), tmp_path / "run")
    assert np.mean([row.label == row.path.split("/")[0] for row in predict(tmp_path / "run", data)]) > 0.95


def test_training_on_large_frames_scores_them_by_their_worst_tile(tmp_path):
    rng = np.random.default_rng(0)
    for side in ("train", "test"):
        for name in ("sound", "cracked"):
            (tmp_path / "data" / side / name).mkdir(parents=True)
            for number in range(6):
                mosaic(rng, 3, 4, number if name == "cracked" else None).save(
                    tmp_path / f"data/{side}/{name}/{number}.bmp"
                )
    result = train(quick(tmp_path / "data", tile=64, tile_above=128), tmp_path / "run")
    assert (result["train_images"], result["train_tiles"]) == (12, 144)
    assert result["auc"] >= 0.95


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"batch_size": 500, "warmup": 1, "rounds": 3},
        {"preset": "post", "batches": 1},
        {"assign": "sinkhorn", "prototypes": 8},
        {"device": "braket", "sample_size": 4, "batch_size": 8, "batches": 1, "epochs": 1, "shots": 20},
    ],
)
def test_the_estimate_is_exact_even_with_a_truncated_image(tmp_path, images, given):
    data = shutil.copytree(images, tmp_path / "data")
    (data / "sound/cut.png").write_bytes(next(data.glob("sound/*")).read_bytes()[:900])
    settings = quick(data, holdout=0, **given)
    device = open_device(settings.device)
    result = train(settings, tmp_path / "run", device)
    assert device.usage == estimate(settings).usage(device.spec)
    assert (result["unreadable"], result["unreadable_files"], result["images"]) == (1, ["sound/cut.png"], 80)


class Interrupting:
    """Makes a device stop at its n-th call, in the middle of an epoch."""

    def __init__(self, device, calls):
        self.sample, self.calls, device.sample_qaoa = device.sample_qaoa, calls, self

    def __call__(self, *arguments):
        self.calls -= 1
        if self.calls < 0:
            raise Stopped("The cap was reached.")
        return self.sample(*arguments)


@pytest.mark.parametrize("tune", ["frozen", "finetune", "scratch"])
def test_a_stopped_run_is_usable_and_resumes_to_the_same_weights(
    tmp_path, images, pretrained, monkeypatch, capsys, tune
):
    monkeypatch.setattr("qharbor.runtime.context.CHECKPOINT_SECONDS", -1e9)
    settings = quick(images, epochs=3, batches=2, tune=tune, **({} if tune == "scratch" else pretrained))
    train(settings, tmp_path / "whole")
    device = open_device()
    Interrupting(device, calls=18)
    assert train(settings, tmp_path / "broken", device)["status"] == "stopped"
    assert len(list(predict(tmp_path / "broken", images / "sound"))) == 40
    train(settings, tmp_path / "broken")
    assert "Resuming after step 1." in capsys.readouterr().out
    assert weights(tmp_path / "broken") == weights(tmp_path / "whole")


def test_only_fine_tuning_moves_the_encoder(tmp_path, images, pretrained, timm_weights):
    given = load_file(timm_weights)["conv1.0.weight"]
    for tune in ("frozen", "finetune"):
        train(quick(images, tune=tune, epochs=1, **pretrained), tmp_path / tune)
        after = load_file(tmp_path / tune / "model.safetensors")["encoder.net.conv1.0.weight"]
        assert np.array_equal(after, given) == (tune == "frozen")


def test_the_cache_and_the_memory_bound_change_nothing(tmp_path, images, pretrained, monkeypatch):
    monkeypatch.setenv("QHARBOR_CACHE", str(tmp_path / "cache"))
    train(quick(images, cache_gb=0, memory_gb=1e-6, **pretrained), tmp_path / "on-disk")
    assert not (tmp_path / "cache" / FILE).exists()
    train(quick(images, seed=1, **pretrained), tmp_path / "other-split")
    train(quick(images, **pretrained), tmp_path / "partly-cached")
    monkeypatch.setattr("qharbor.swav.inspection.model.decode", None)
    train(quick(images, **pretrained), tmp_path / "cached")
    assert weights(tmp_path / "on-disk") == weights(tmp_path / "partly-cached") == weights(tmp_path / "cached")


def test_the_cache_keeps_to_its_limit_and_begins_again_when_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("QHARBOR_CACHE", str(tmp_path))
    cache = FeatureCache(limit_gb=1 / 1024)
    for number in range(100):
        cache.put({str(number): bytes(50_000)})
    assert cache.get(["0", "99"]).keys() == {"99"}
    assert (tmp_path / FILE).stat().st_size < 1.2 * 2**20
    (tmp_path / FILE).write_text("damaged" * 1000)
    assert cache.get(["99"]) == {}
    cache.put({"0": b"new"})
    assert cache.get(["0"]) == {"0": b"new"}
    (tmp_path / FILE).unlink()
    (tmp_path / FILE).mkdir()
    with pytest.raises(JobError, match="`cache_gb=0`"):
        cache.get(["0"])


def test_collapse_is_said(tmp_path, images, monkeypatch):
    forward = SwAVHead.forward
    monkeypatch.setattr(SwAVHead, "forward", lambda head, features: 0 * forward(head, features) + 1 / 8)
    assert train(quick(images), tmp_path)["collapsed"]
    assert "collapsed" in (tmp_path / "page.json").read_text()


def test_divergence_fails_with_its_cause(tmp_path, images):
    with pytest.raises(JobError, match="diverged"):
        train(quick(images, rate=1e30), tmp_path)
