"""Whole QuGAN commands: their time, their peak memory and the quality of what they make.

python benchmarks/qugan_quality.py tuned|shots|ports|own|generate|braket|noisy|study [--seeds 5]
"""

import argparse
import json
import tempfile
from pathlib import Path

from timing import QHARBOR, print_table, whole_process

SHOWN = ("parameters", "valid", "std", "real_std", "w1_at_start", "w1", "c2st", "nearest", "real_nearest", "circuits")


def command(*arguments):
    """What `qharbor` printed, and what it took."""
    done = whole_process(*QHARBOR, *arguments)
    return done.printed, done.cost


def train(folder, flags):
    printed, cost = command("run", "qugan", *flags.split(), "--json", "--out", tempfile.mkdtemp(dir=folder))
    return json.loads(printed), cost


def runs(folder, seeds, *cases):
    for flags in cases:
        for seed in range(seeds):
            result, cost = train(folder, f"{flags} --seed {seed}")
            yield {
                "flags": flags.replace(str(folder), "."),
                "seed": seed,
                **{key: result[key] for key in SHOWN},
                **cost,
            }


def sampled(folder, *cases):
    """The default model, trained exactly, and then sampled in other ways."""
    from qharbor.qugan import generate, metrics
    from qharbor.routes.datasets import load_dataset
    from qharbor.routes.options import RouteOptions

    run, real = train(folder, "")[0]["run_dir"], load_dataset(RouteOptions(), 20, seed=1).held_out
    for options in cases:
        graphs = generate(run, raw=True, **options)
        scores = metrics.quick_scores(graphs, real) | {"c2st": metrics.c2st(graphs, real)}
        yield {"flags": f"sampled with {options}", **scores, "shortest edge": float(graphs.min())}


def measure(topic, folder, seeds):
    if topic == "tuned":
        yield from runs(folder, seeds, "")
    elif topic == "ports":
        yield from runs(folder, seeds, "--ports 8", "--ports 8 --preset classical")
        yield from runs(folder, seeds, "--ports 12", "--ports 12 --preset classical")
    elif topic == "shots":
        yield from runs(folder, seeds, "--shots 100", "--shots 1000")
        yield from sampled(folder, *({"count": 20_000, "shots": shots} for shots in (100, 1_000)))
    elif topic == "own":
        command("routes", "--count", 25_000, "--out", folder / "graphs.csv")
        others = "--countries Japan,Indonesia", "--closed suez,panama", "--ports 3", "--ports 6 --countries NO,GB,IT"
        yield from runs(folder, seeds, *others, f"--data {folder}/graphs.csv", f"--data {folder}/graphs.csv --relabel")
    elif topic == "braket":
        yield from runs(folder, seeds, "--device braket")
    elif topic == "noisy":
        yield from sampled(folder, {"count": 1_000, "shots": 1_000, "device": "braket-dm", "noise": 0.01})
    elif topic == "generate":
        run = train(folder, "")[0]["run_dir"]
        for count in (10**3, 10**6, 10**7):
            yield {"graphs": count, **command("generate", run, "--count", count, "--out", folder / "graphs.csv")[1]}
    else:
        printed, cost = command("study", "qugan", "--seeds", seeds, "--out", folder / "study")
        print(printed)
        yield cost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topic", choices=["tuned", "shots", "ports", "own", "generate", "braket", "noisy", "study"])
    parser.add_argument("--seeds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(arguments.topic, list(measure(arguments.topic, Path(scratch), arguments.seeds)))
