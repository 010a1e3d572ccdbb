"""Each solver, with default settings, on graphs whose best cuts are known.

    python benchmarks/maxcut_library.py FOLDER

FOLDER holds Gset or Biq Mac files, and best.csv with the columns file and best.
"""

import argparse
import csv
import time
from pathlib import Path

import numpy as np
from timing import print_table

from qharbor.maxcut import read_graph, solve


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--solvers", nargs="+", default=["qaoa", "random", "exact", "anneal", "gw"])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for solver in options.solvers:
        solve(1 - np.eye(40), solver, rounds=1)
    with (options.folder / "best.csv").open() as file:
        best = {row["file"]: float(row["best"]) for row in csv.DictReader(file)}
    rows = []
    for name, value in best.items():
        graph = read_graph(options.folder / name).graph
        rows.append({"graph": name, "nodes": graph.nodes, "signed": bool(graph.weights.min() < 0)})
        for solver in options.solvers:
            start = time.perf_counter()
            rows[-1][solver] = solve(graph, solver, seed=options.seed).value / value
            rows[-1][f"{solver} s"] = time.perf_counter() - start
    print_table("Share of the best known cut", rows)
    groups = {"no negative weights": [False], "signed": [True], "all": [False, True]}
    summary = [
        {"graphs": f"{group}, {statistic.__name__}"}
        | {
            solver: float(statistic([row[solver] for row in rows if row["signed"] in kinds]))
            for solver in options.solvers
        }
        for group, kinds in groups.items()
        for statistic in (np.mean, np.min)
    ]
    print_table("Summary", summary)


if __name__ == "__main__":
    main()
