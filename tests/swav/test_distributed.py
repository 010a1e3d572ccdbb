import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from swav_helpers import QUICK, quick, train

from qharbor.runtime.folder import RunFolder
from qharbor.swav import predict


def test_two_processes_under_torchrun_train_one_model(tmp_path, images, fresh):
    given = {"epochs": 6, "image_size": 48, "batch_size": 17, "test": fresh}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in (QUICK | given).items()]
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = ["--master-addr=127.0.0.1", f"--master-port={free.getsockname()[1]}"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", *address, "-m", "qharbor"]
    env = os.environ | {"GLOO_SOCKET_IFNAME": "lo" if sys.platform == "linux" else "lo0"}
    done = subprocess.run(
        [*launch, "run", "swav", f"--data={images}", *flags],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    (folder,) = (tmp_path / "runs").iterdir()
    two, one = RunFolder(folder).result(), train(quick(images, **given), tmp_path / "one")
    assert two["cluster_accuracy"] >= 0.9
    assert two["loss"] == pytest.approx(one["loss"], abs=0.15)
    assert np.mean([row.label == row.path.split("/")[0] for row in predict(folder, fresh)]) >= 0.9
