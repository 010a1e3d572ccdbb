import json
import shutil
import subprocess
import sys

import pytest

from qharbor import SwAV
from qharbor.devices.catalogue import find_device
from qharbor.errors import InputError
from qharbor.workloads.swav.estimate import estimate
from qharbor.workloads.swav.prepare import prepare


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"defect": "a", "sound": "b"}, "not both"),
        ({"prototypes": 3}, "sinkhorn"),
        ({"encoder": "small", "tune": "frozen"}, "no pretrained weights"),
        ({"encoder": "model.pth"}, "pickle"),
        ({"weights": "w.safetensors", "tune": "scratch"}, "random weights"),
    ],
)
def test_settings_that_clash(given, message):
    with pytest.raises(InputError, match=message):
        SwAV(**{"data": "x", **given})


@pytest.mark.parametrize("name", ["braket", "braket-dm", "sv1", "garnet", "ibex-q1", "forte-1"])
def test_slow_devices_get_small_work_that_fits_them(images, name):
    work, spec = estimate(SwAV(data=images, device=name)), find_device(name)
    work.check(spec)
    assert 0 < work.usage(spec).circuits < 100


def test_a_weights_file_names_its_architecture(tmp_path, timm_weights):
    file = shutil.copy(timm_weights, tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"architecture": "test_resnet"}))
    prepared = prepare(SwAV(data="x", encoder=str(file)), tmp_path)
    assert (prepared.encoder, prepared.paths()["weights"].read_bytes()) == ("test_resnet", timm_weights.read_bytes())


def test_pretrained_weights_become_an_input_or_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(InputError, match=r"Cannot download .* `weights`"):
        prepare(SwAV(data="x"), tmp_path)
    asked = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *file: asked.append(file) or tmp_path / "fetched")
    assert prepare(SwAV(data="x", encoder="resnet18"), tmp_path).paths()["weights"] == tmp_path / "fetched"
    assert asked == [("timm/resnet18.a1_in1k", "model.safetensors")]


def test_counting_the_work_imports_nothing_heavy():
    code = "import sys, qharbor.workloads.swav.estimate; print({'torch', 'numba', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
