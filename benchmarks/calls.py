"""The Python calls that `interfaces.py` times, each in a process of its own. Peers are imported after ours is timed."""

import json
import resource
import sys
import tempfile
from collections.abc import Callable
from itertools import combinations
from typing import NamedTuple

import numpy as np
from timing import best_of

import qharbor


class Call(NamedTuple):
    sizes: tuple[int, int]
    ours: Callable
    """(size, *files) -> the call."""
    peers: Callable = lambda *_: {}
    """(with jax, size, *files) -> each peer's call."""
    files: tuple[str, ...] = ()


def qaoa_problem(nodes):
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((nodes, nodes)), 1)
    return weights + weights.T, *rng.uniform(0.1, 0.5, (2, 3))


def qaoa(name, position):
    def ours(nodes):
        problem = qaoa_problem(nodes)
        return lambda: getattr(qharbor.maxcut, name)(*problem)

    def peers(_, nodes):
        from qaoa_speed import lightning

        weights, *angles = qaoa_problem(nodes)
        return {"lightning.qubit": lightning(weights, list(combinations(range(nodes), 2)), *angles)[position]}

    # Three more nodes are eight times the amplitudes, and ten times the gates' work.
    return Call((17, 20), ours, peers)


def solve(_, file, solver="qaoa"):
    graph = qharbor.maxcut.read_graph(file).graph
    return lambda: qharbor.maxcut.solve(graph, solver)


def generator(batch):
    import torch

    model, noise = qharbor.qugan.generator("paper-132"), torch.randn(batch, 6)
    return lambda: torch.autograd.grad(model(noise).square().sum(), model.weights)


def generator_peers(with_jax, batch):
    from generator_speed import value_and_gradient

    return {name: call for name, call in value_and_gradient(batch, with_jax).items() if name.startswith("default")}


def routes(count):
    return lambda: qharbor.routes.sample(4, count, units="nmi")


def routes_peers(_, count):
    import searoute

    from qharbor.routes.ports import listed_ports, positions

    pairs = np.random.default_rng(0).choice(positions(listed_ports()), (6 * count, 2)).tolist()
    return {"searoute": lambda: [searoute.searoute(*pair, units="naut") for pair in pairs]}


def run_maxcut(file):
    with tempfile.TemporaryDirectory() as out:
        return qharbor.run(qharbor.MaxCut(data=file), out=out).wait(quiet=True).result()


CALLS = {
    "qaoa_energy": qaoa("qaoa_energy", 0),
    "qaoa_gradient": qaoa("qaoa_gradient", 1),
    "solve": Call((100, 1_000), solve, lambda _, *given: {"dwave-samplers": solve(*given, "anneal")}, ("graph",)),
    "generator": Call((32, 320), generator, generator_peers),
    "real graphs": Call((10, 100), routes, routes_peers),
    "generate": Call((100_000, 1_000_000), lambda n, run: lambda: qharbor.qugan.generate(run, n), files=("qugan",)),
    "predict": Call(
        (400, 4_000), lambda _, *given: lambda: list(qharbor.swav.predict(*given)), files=("swav", "images")
    ),
    "run": Call((100, 1_000), lambda _, file: lambda: run_maxcut(file), files=("graph",)),
}


if __name__ == "__main__":
    name, mode, size, *files = sys.argv[1:]
    ours, row = CALLS[name].ours(int(size), *files), {}
    ours()
    if mode != "once":
        seconds = best_of(ours, repeats=2, warm=False)
        peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        row = {"warm ms": 1e3 * seconds, "MB": peak * 1024 // 10**6}
        peers = CALLS[name].peers(mode == "jax", int(size), *files)
        row["peer / ours"] = "; ".join(
            f"{peer} {best_of(call, repeats=1) / seconds:.3g}" for peer, call in peers.items()
        )
    print(json.dumps(row))
