"""`qharbor run maxcut` with default settings on random sparse graphs, as a whole process, with its peak memory.

python benchmarks/maxcut_sparse.py --nodes 100 5000 50000
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import print_table

DEGREE = 6


def measure(nodes, *flags):
    ends = np.random.default_rng(nodes).integers(1, nodes + 1, (nodes * DEGREE // 2, 2))
    with tempfile.TemporaryDirectory() as folder:
        graph = Path(folder, "graph")
        np.savetxt(graph, np.column_stack([ends, np.ones(len(ends))]), "%d", header=f"{nodes} {len(ends)}", comments="")
        command = [
            sys.executable,
            "-m",
            "qharbor",
            "run",
            "maxcut",
            "--data",
            graph,
            "--out",
            Path(folder, "run"),
            "--json",
        ]
        start = time.perf_counter()
        result = json.loads(subprocess.run([*command, *flags], check=True, capture_output=True).stdout)
        seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    shown = ("nodes", "edges", "circuits", "cut", "random_cut", "anneal_cut")
    return {key: f"{result[key]:,.0f}" for key in shown if key in result} | {"seconds": seconds, "peak GB": peak}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags are passed on to the command.")
    parser.add_argument("--nodes", type=int, nargs="+", default=[100, 5_000, 50_000])
    options, flags = parser.parse_known_args()
    measure(100)
    print_table("The whole command, warm", [measure(nodes, *flags) for nodes in sorted(options.nodes)])
