"""`qharbor run maxcut` with default settings on random sparse graphs, as a whole process, with its peak memory.

python benchmarks/maxcut_sparse.py --nodes 100 5000 50000
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from timing import QHARBOR, print_table, whole_process

DEGREE = 6


def write_sparse_graph(path, nodes):
    ends = np.random.default_rng(nodes).integers(1, nodes + 1, (nodes * DEGREE // 2, 2))
    ends = ends[ends[:, 0] != ends[:, 1]]  # In a Gset file, a loop may be a linear term.
    np.savetxt(path, np.column_stack([ends, np.ones(len(ends))]), "%d", header=f"{nodes} {len(ends)}", comments="")
    return path


def measure(nodes, *flags):
    with tempfile.TemporaryDirectory() as folder:
        graph = write_sparse_graph(Path(folder, "graph"), nodes)
        done = whole_process(*QHARBOR, "run", "maxcut", "--data", graph, "--out", Path(folder, "run"), "--json", *flags)
    result, shown = json.loads(done.printed), ("nodes", "edges", "circuits", "cut", "random_cut", "anneal_cut")
    return {key: f"{result[key]:,.0f}" for key in shown if key in result} | done.cost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags are passed on to the command.")
    parser.add_argument("--nodes", type=int, nargs="+", default=[100, 5_000, 50_000])
    options, flags = parser.parse_known_args()
    measure(100)
    print_table("The whole command, warm", [measure(nodes, *flags) for nodes in options.nodes])
