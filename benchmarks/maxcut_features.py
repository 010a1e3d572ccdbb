"""One QAOA circuit against as many random cuts, on graphs of image features.

    python benchmarks/maxcut_features.py IMAGES --plot docs/images/qaoa-against-random.png

A graph's nodes are random JPEG files under IMAGES, and its weights (1 - cos) / 2 of pretrained ResNet-18 features.
Centred graphs have the mean weight taken off, as SwAV's have; there a random cut is worth about nothing.
"""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch
from matplotlib.figure import Figure
from PIL import Image
from timing import print_table

from qharbor.maxcut import solve
from qharbor.runtime.pages.page import COLOURS

SOLVERS = {"QAOA, 1 layer": {"layers": 1}, "QAOA, 3 layers": {"layers": 3}, "Random cuts": {"solver": "random"}}


def features(folder, count, rng):
    paths = rng.permutation(sorted(folder.rglob("*.jp*g")))[:count]
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(96)
    with torch.no_grad():
        images = torch.stack([transform(Image.open(path).convert("RGB")) for path in paths])
        return torch.nn.functional.normalize(torch.cat([model(part) for part in images.split(64)])).double().numpy()


def shares(points, nodes, graphs, centred):
    """The mean share of the optimum that each solver reaches."""
    rng, values = np.random.default_rng(nodes), []
    for seed in range(graphs):
        chosen = rng.choice(points, nodes, replace=False)
        weights = (1 - chosen @ chosen.T) / 2
        weights -= centred * weights[np.triu_indices(nodes, 1)].mean()
        found = [solve(weights, **solver, sample_size=nodes, seed=seed).value for solver in SOLVERS.values()]
        values.append(np.divide(found, solve(weights, "exact").value))
    return {
        "nodes": nodes,
        "graphs": graphs,
        "centred": centred,
        **dict(zip(SOLVERS, np.mean(values, axis=0), strict=True)),
    }


def plot(rows, path):
    figure = Figure(figsize=(9, 3.4), dpi=110, layout="constrained")
    for axes, centred, title in zip(
        figure.subplots(1, 2), (False, True), ("Distances", "Centred distances"), strict=True
    ):
        nodes = [row["nodes"] for row in rows if row["centred"] == centred]
        for name, colour in zip(SOLVERS, COLOURS, strict=False):
            axes.plot(nodes, [row[name] for row in rows if row["centred"] == centred], "o-", color=colour, label=name)
        axes.set(title=title, xlabel="Nodes", ylabel="Best of 1,000 shots / optimum", xticks=nodes)
        axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path)
    parser.add_argument("--nodes", type=int, nargs="+", default=[8, 12, 16, 20, 24])
    parser.add_argument("--graphs", type=int, default=200, help="for each size; a tenth as many above 20 nodes")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    points = features(options.images, 600, np.random.default_rng(0))
    table = [
        shares(points, nodes, options.graphs if nodes <= 20 else max(1, options.graphs // 10), centred)
        for centred in (False, True)
        for nodes in options.nodes
    ]
    print_table("Share of the optimum, one circuit of 1,000 shots", table)
    if options.plot:
        plot(table, options.plot)
