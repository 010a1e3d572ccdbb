"""`make container-test` builds an environment with the image's pins, and installs the bundle's requirements in it."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif("QHARBOR_IMAGE_PYTHON" not in os.environ, reason="Runs under `make container-test`")
def test_the_requirements_replace_only_the_faulty_plugin():
    pip = [os.environ["QHARBOR_IMAGE_PYTHON"], "-m", "pip"]
    installed = subprocess.run([*pip, "freeze"], capture_output=True, text=True, check=True).stdout
    installed = installed.lower().replace("_", "-").split()
    pins = [line for line in Path(__file__).with_name("image.txt").read_text().splitlines() if "==" in line]
    assert [pin for pin in pins if pin not in installed] == ["amazon-braket-pennylane-plugin==1.35.1"]
    assert not any("qharbor" in name for name in installed)
    assert subprocess.run([*pip, "check"]).returncode == 0
