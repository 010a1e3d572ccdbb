"""Every command and Python call: cold and warm, at the usual size and at ten times that, with its peak memory.

    python benchmarks/interfaces.py [NAME ...] [--jax]

Cold is the first use after an install: no compiled kernels, no cached distances, no traced circuits. Names choose the
rows that contain them. `--jax` adds PennyLane under `jax.jit` as a peer, which needs jax and compiles for minutes.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path

from calls import CALLS
from maxcut_sparse import write_sparse_graph
from timing import QHARBOR, print_table, whole_process

from qharbor.runtime.folder import RunFolder
from qharbor.swav.synthetic import write_synthetic

# `{n}` is the size. `{out}` is new each time, and the other fields are in `Inputs`.
COMMANDS = {
    "--help": (),
    "run qugan --epochs 0": (),
    "devices --offline": (),
    "estimate qugan --device garnet": (),
    "run qugan --on braket --dry-run": (),
    "routes --count {n} --out {out}.csv": (1_000, 10_000),
    "run qugan --epochs {n} --out {out}": (120, 1_200),
    "generate {qugan} --count {n} --out {out}.csv": (100_000, 1_000_000),
    "run maxcut --data {graph} --out {out}": (100, 1_000),
    "run swav --data {images} --encoder small --out {out}": (400, 4_000),
    "predict {swav} {images} --out {out}.csv": (400, 4_000),
    "export {swav} --out {out}.onnx": (),
    "resume {qugan}": (),
    "report {runs} --out {out}.html": (5, 50),
    "sweep qugan --epochs 10 --seeds {n} --out {out}": (2, 20),
    "run bench --suite smoke --history none --out {out}": (),
    "bench history {history} --out {out}.html": (30, 300),
}
REFUSED = "run qugan --epochs 0"


class Inputs(dict):
    """The files that a row of size `n` reads, made when they are first asked for."""

    def __init__(self, folder, n):
        self.folder, self.n = folder, n

    def __missing__(self, name):
        if name in ("n", "out"):
            return self.n if name == "n" else Path(tempfile.mkdtemp(dir=self.folder), "out")
        path = self.folder / (name if name in ("qugan", "swav", "bench") else f"{name}-{self.n}")
        if not path.exists():
            self.make(name, path)
        return path

    def make(self, name, path):
        if name == "graph":
            write_sparse_graph(path, self.n)
        elif name == "images":
            write_synthetic(path, sound=self.n // 2, cracked=self.n // 2)
        elif name == "runs":
            for number in range(self.n):
                shutil.copytree(self["qugan"], path / str(number))
        elif name == "history":
            path.mkdir()
            record = RunFolder(self["bench"]).result()["record"]
            for number in range(self.n):
                (path / f"{number:05}.json").write_text(json.dumps(record | {"id": f"{number:05}"}))
        else:
            images = ["--data", Inputs(self.folder, 400)["images"], "--encoder", "small"] if name == "swav" else []
            whole_process(*QHARBOR, "run", name, *images, *["--history", "none"] * (name == "bench"), "--out", path)


def measure(sizes, folder, run):
    """One row. `run(inputs, env, cold)` gives a `Measured`, and what else the row is to show."""
    caches = tempfile.mkdtemp(dir=folder)
    env = {"NUMBA_CACHE_DIR": f"{caches}/numba", "QHARBOR_CACHE": f"{caches}/qharbor"}
    usual, *larger = (Inputs(folder, size) for size in sizes or [None])
    row = {"sizes": ", ".join(f"{size:,}" for size in sizes), "cold s": run(usual, env, True)[0].seconds}
    for prefix, inputs in zip(("", "10x "), [usual, *larger], strict=False):
        row |= {prefix + key: value for key, value in run(inputs, env, False)[1].items()}
    return row


def command_row(template, folder):
    def run(inputs, env, cold):
        words = [word.format_map(inputs) for word in template.split()]
        done = whole_process(*QHARBOR, *words, env=env, status=2 * (template == REFUSED))
        return done, {"warm s": done.seconds, "MB": done.peak_mb}

    return {"command": template.partition(" --out")[0]} | measure(COMMANDS[template], folder, run)


def call_row(name, folder, with_jax):
    def run(inputs, env, cold):
        files = [inputs[file] for file in CALLS[name].files]
        mode = "once" if cold else "jax" if with_jax else "peers"
        done = whole_process(
            sys.executable, Path(__file__).with_name("calls.py"), name, mode, inputs.n, *files, env=env
        )
        return done, json.loads(done.printed)

    return {"call": name} | measure(CALLS[name].sizes, folder, run)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[""])
    parser.add_argument("--jax", action="store_true")
    options = parser.parse_args()
    commands, calls = (
        [row for row in rows if any(name in row for name in options.names)] for rows in (COMMANDS, CALLS)
    )
    with tempfile.TemporaryDirectory() as scratch:
        print_table("Commands, as whole processes", [command_row(command, Path(scratch)) for command in commands])
        print_table("Python calls", [call_row(call, Path(scratch), options.jax) for call in calls])
