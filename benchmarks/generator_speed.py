"""The 132-parameter generator beside PennyLane: value and gradient through torch, and one whole training step.

    python benchmarks/generator_speed.py [--batch 32 320] [--jax]

`--jax` adds default.qubit under `jax.jit`, which needs jax and compiles for minutes.
"""

import argparse
import itertools

import numpy as np
import pennylane as qml
import torch
from timing import best_of, print_table
from torch import nn

from qharbor import QuGAN
from qharbor.devices import open_device
from qharbor.qugan import generator
from qharbor.qugan.circuits import paper_circuit
from qharbor.qugan.presets import PAPER_CIRCUITS
from qharbor.routes.datasets import load_dataset
from qharbor.workloads.qugan.architecture import architecture_for
from qharbor.workloads.qugan.run import build_trainer

PRESET = "paper-132"
CIRCUIT = paper_circuit(4, PAPER_CIRCUITS[PRESET], "X")


def pennylane_generator(device, diff_method):
    @qml.qnode(qml.device(device, wires=6), diff_method=diff_method)
    def expectations(noise, weights):
        CIRCUIT(noise, weights.reshape(CIRCUIT.weight_shape))
        return [qml.expval(qml.Z(wire)) for wire in range(6)]

    def edges(noise, weights):
        zeros = 1 + qml.math.stack(expectations(noise, weights), axis=1)
        return zeros / qml.math.sum(zeros, axis=1)[:, None]

    return edges


def value_and_gradient(batch, with_jax):
    ours, noise = generator(PRESET), torch.randn(batch, 6, generator=torch.manual_seed(0))

    def through_torch(edges):
        return lambda: torch.autograd.grad(edges().square().sum(), ours.weights)[0]

    backprop, adjoint = (
        pennylane_generator("default.qubit", "backprop"),
        pennylane_generator("lightning.qubit", "adjoint"),
    )
    calls = {
        "qharbor, through torch": through_torch(lambda: ours(noise)),
        "default.qubit, backprop": through_torch(lambda: backprop(noise, ours.weights)),
        "lightning.qubit, adjoint": through_torch(lambda: adjoint(noise, ours.weights)),
    }
    if with_jax:
        import jax

        compiled = jax.jit(jax.value_and_grad(lambda weights, noise: (backprop(noise, weights) ** 2).sum()))
        inputs = jax.numpy.array(ours.weights.detach().numpy()), jax.numpy.array(noise.numpy())
        calls["default.qubit, jax.jit"] = lambda: compiled(*inputs)[1].block_until_ready()
    expected = calls["qharbor, through torch"]().numpy()
    for call in calls.values():
        np.testing.assert_allclose(np.asarray(call().tolist()), expected, atol=1e-4)
    return calls


def training_step(batch):
    settings = QuGAN(preset=PRESET, batch_size=batch)
    data = load_dataset(settings, max(settings.graphs, batch), seed=0)
    trainer, real = build_trainer(settings, architecture_for(settings), data, open_device()), data.training[:batch]
    steps, rng = itertools.count(), np.random.default_rng(0)

    edges, weights = pennylane_generator("default.qubit", "backprop"), nn.Parameter(torch.tensor(trainer.weights))
    judge, loss = nn.Sequential(nn.Linear(6, 16), nn.LeakyReLU(), nn.Linear(16, 1)), nn.BCEWithLogitsLoss()
    makers, judges = torch.optim.Adam([weights], 0.001), torch.optim.Adam(judge.parameters(), 0.3)
    labels = torch.cat([torch.ones(batch, 1), torch.zeros(batch, 1)])

    def pennylane_step():
        fake = edges(torch.randn(batch, 6), weights).float()
        judges.zero_grad()
        loss(judge(torch.cat([torch.from_numpy(real), fake.detach()])), labels).backward()
        judges.step()
        makers.zero_grad()
        loss(judge(fake), labels[:batch]).backward()
        makers.step()

    return {"qharbor": lambda: trainer.update(next(steps), real, rng), "default.qubit and torch": pennylane_step}


def report(title, calls):
    seconds = {name: best_of(call, seconds=1) for name, call in calls.items()}
    ours = next(iter(seconds.values()))
    print_table(title, [{"engine": name, "ms": 1e3 * time, "ratio": time / ours} for name, time in seconds.items()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, nargs="+", default=[32])
    parser.add_argument("--jax", action="store_true")
    arguments = parser.parse_args()
    for size in arguments.batch:
        report(f"Value and gradient, batch {size}", value_and_gradient(size, arguments.jax))
        report(f"One training step, batch {size}", training_step(size))
