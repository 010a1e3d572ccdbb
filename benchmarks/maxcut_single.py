"""A whole one-layer solve as a single circuit, and the simulated energy against the closed form.

python benchmarks/maxcut_single.py --nodes 8 20 28 30
"""

import argparse
import resource
import sys
from pathlib import Path

import numpy as np
from timing import best_of, print_table

from qharbor.maxcut import qaoa_energy, solve
from qharbor.sim.qaoa.angles import best_angles

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from qaoa_oracles import one_layer_energy, signed_graph


def measure(nodes):
    signed = signed_graph(nodes, 0, density=1)
    seconds = best_of(lambda: solve(abs(signed), sample_size=nodes), repeats=2, warm=False)
    row = {
        "nodes": nodes,
        "solve ms": 1e3 * seconds,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9,
    }
    for name, weights in (("positive", abs(signed)), ("signed", signed)):
        gamma, beta = np.ravel(best_angles(weights[None], 1))
        row[f"relative error, {name}"] = abs(
            qaoa_energy(weights, gamma, beta) / one_layer_energy(weights, gamma, beta) - 1
        )
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[8, 20, 28, 30])
    sizes = sorted(parser.parse_args().nodes)
    for warming in (8, 20):
        solve(signed_graph(warming, 0), sample_size=warming)
    print_table("One layer, one circuit, 1,000 shots, complete weighted graph", list(map(measure, sizes)))
