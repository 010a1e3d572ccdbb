"""What the platform's tests share."""

import json
import subprocess
import sys
import time

import numpy as np

from qharbor import JobContext
from qharbor.cli.app import execute
from qharbor.devices import open_device
from qharbor.files import plain, write_json
from qharbor.results import SETTINGS, write_result
from qharbor.runtime.folder import RunFolder, write_metrics
from qharbor.runtime.manifest import Manifest
from qharbor.runtime.registry import job_of

QHARBOR = [sys.executable, "-m", "qharbor"]


def write_graph(path, nodes, seed=0):
    """A complete graph with signed weights, as a Gset file."""
    rng = np.random.default_rng(seed)
    edges = [f"{i + 1} {j + 1} {rng.integers(-3, 10)}" for i in range(nodes) for j in range(i + 1, nodes)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([f"{nodes} {len(edges)}", *edges, ""]))
    return path


def run_in_process(settings, folder, device=None):
    """Run a job in this process, where tests can reach into it, and leave a usable run folder."""
    job = job_of(settings)
    settings = job.prepare(settings, folder / "inputs")
    context = JobContext(folder, device or open_device(settings.device))
    result = job.run(settings, context)
    write_json(folder / SETTINGS, settings.model_dump(mode="json"))
    write_metrics(folder, context.metrics)
    status = {"status": "stopped" if context.stopped else "completed", "reason": context.stopped}
    write_result(folder, plain(result | status))
    context.page.save()
    return RunFolder.create(folder, Manifest(job.name))


def command(capsys, *arguments):
    """A command's exit status, standard output and standard error."""
    capsys.readouterr()
    status = execute([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def json_command(capsys, *arguments, status=0):
    found, out, err = command(capsys, *arguments, "--json")
    assert found == status, err
    return json.loads(out)


def spawn(*arguments):
    return subprocess.Popen([*QHARBOR, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "The condition never held"
        time.sleep(0.02)
    return value


def without_timing(result):
    return {key: value for key, value in result.items() if key not in ("seconds", "run_dir", "cost")}
