import os
import platform
import subprocess
import sys

import numpy as np
import pennylane as qml
import pytest
from qaoa_oracles import all_cuts, distance_to, one_layer_energy, probabilities, signed_graph

from qharbor.errors import InputError
from qharbor.sim import memory, threads
from qharbor.sim.qaoa import simulator as qaoa
from qharbor.sim.qaoa.memory import qaoa_memory


@pytest.fixture(params=["batched", "tiled", "torch", "cuda"])
def engine(request, monkeypatch):
    """Each way to simulate, forced on graphs of every size."""
    if request.param == "cuda" and not memory.free_gpu_bytes():
        pytest.skip("There is no GPU")
    if request.param != "batched":
        monkeypatch.setattr(qaoa, "_SMALL_NODES", 0)
    place = {"torch": "cpu", "cuda": "cuda"}.get(request.param)
    monkeypatch.setattr(qaoa, "_torch_device", lambda nodes: place)


def energy(weights, gammas, betas):
    return qaoa.energies(weights[None], np.array([gammas]), np.array([betas]), weights[None])[0]


def pennylane_energy(weights, angles):
    edges = np.argwhere(np.triu(weights)).tolist()

    @qml.qnode(qml.device("lightning.qubit", wires=len(weights)), diff_method="adjoint")
    def circuit():
        for wire in range(len(weights)):
            qml.Hadamard(wire)
        for gamma, beta in zip(*angles, strict=True):
            for u, v in edges:
                qml.IsingZZ(-gamma * weights[u, v], [u, v])
            for wire in range(len(weights)):
                qml.RX(2 * beta, wire)
        return qml.expval(qml.dot([-weights[u, v] / 2 for u, v in edges], [qml.Z(u) @ qml.Z(v) for u, v in edges]))

    return weights.sum() / 4 + circuit()


@pytest.mark.parametrize(("nodes", "layers"), [(3, 1), (6, 4), (11, 2), (12, 3), (13, 1)])
def test_values_and_gradients_match_pennylane(engine, nodes, layers):
    weights = signed_graph(nodes, 0)
    angles = np.random.default_rng(nodes).normal(size=(2, layers)) * [[0.4], [2]]
    gradient = qml.grad(lambda angles: pennylane_energy(weights, angles))(qml.numpy.array(angles))
    value, *ours = qaoa.energy_and_gradient(weights, *angles)
    assert [value, energy(weights, *angles)] == pytest.approx([pennylane_energy(weights, angles)] * 2, abs=2e-5)
    np.testing.assert_allclose(ours, gradient, atol=1e-4)


@pytest.mark.parametrize("nodes", [2, *range(14, 22)])
def test_every_tiling_matches_the_closed_form(engine, nodes):
    weights, gamma, beta, step = signed_graph(nodes, 1), 0.23, 0.41, 1e-6
    expected = one_layer_energy(weights, gamma, beta)
    shifted = one_layer_energy(weights, gamma + step, beta), one_layer_energy(weights, gamma, beta + step)
    value, by_gamma, by_beta = qaoa.energy_and_gradient(weights, np.array([gamma]), np.array([beta]))
    assert [value, energy(weights, [gamma], [beta])] == pytest.approx([expected] * 2, abs=1e-4)
    assert [*by_gamma, *by_beta] == pytest.approx((np.array(shifted) - expected) / step, abs=2e-3)


@pytest.mark.parametrize(("scale", "gamma"), [(1e-60, 3e59), (1e60, 3e-61), (1e6, 0.7)])
def test_weights_of_any_scale_and_angles_of_many_turns(engine, scale, gamma):
    weights, angles = scale * signed_graph(9, 2), ([gamma, -gamma / 3], [np.pi / 2, 40.0])
    assert energy(weights, *angles) / scale == pytest.approx(
        probabilities(weights, *angles) @ all_cuts(weights) / scale, abs=1e-4
    )


@pytest.mark.parametrize("nodes", [2, 7, 12])
def test_samples_follow_each_graphs_distribution(engine, nodes):
    weights = np.array([signed_graph(nodes, seed) for seed in range(3)])
    gammas, betas = np.random.default_rng(0).uniform(0.2, 0.6, (2, 3, 2))
    samples = qaoa.sample(weights, gammas, betas, 400_000, np.random.default_rng(0))
    for *circuit, row in zip(weights, gammas, betas, samples, strict=True):
        assert distance_to(probabilities(*circuit), row) < 0.03


def test_threads_change_nothing(monkeypatch):
    weights, angles = np.array([signed_graph(19, seed) for seed in range(5)]), np.full((5, 2), 0.3)
    monkeypatch.setattr(threads, "_SMALLEST_SHARE_S", 1e-9)

    def results(count):
        monkeypatch.setattr(threads, "THREADS", count)
        small = weights[:, :12, :12]
        return [
            *qaoa.energy_and_gradient(weights[0], angles[0], angles[0]),
            qaoa.energies(small, angles, angles, small),
            qaoa.sample(small, angles, angles, 50, np.random.default_rng(0)),
        ]

    np.testing.assert_equal(results(1), results(3))


def test_a_state_that_will_not_fit_is_refused(monkeypatch):
    assert memory.available_bytes() > 2**26
    monkeypatch.setattr(memory, "free_gpu_bytes", lambda: 0)
    monkeypatch.setattr(memory, "available_bytes", lambda: 5 * 2**30)
    qaoa_memory(30).check()
    with pytest.raises(InputError, match="enough for 29 qubits"):
        qaoa_memory(30, gradient=True).check()


def test_a_gpu_takes_the_large_states_that_fit_it(monkeypatch):
    monkeypatch.setattr(memory, "free_gpu_bytes", lambda: 16 * 2**30)
    assert [qaoa._torch_device(nodes) for nodes in (23, 24, 29, 30)] == [None, "cuda", "cuda", None]


@pytest.mark.skipif(platform.machine() != "x86_64", reason="AVX2 is an x86 instruction set")
def test_kernels_on_an_avx2_target(tmp_path):
    script = """
import numpy as np
from qaoa_oracles import *
from qharbor.maxcut import qaoa_gradient, solve
weights, angles = signed_graph(13, 0), ([0.3, 0.5], [0.4, 0.2])
value, by_gamma, by_beta = qaoa_gradient(weights, *angles)
energy = lambda shift: probabilities(weights, angles[0], np.add(angles[1], [shift, 0])) @ all_cuts(weights)
assert abs(value - energy(0)) < 1e-4 and abs(by_beta[0] - (energy(1e-7) - energy(0)) / 1e-7) < 1e-4
assert abs(solve(weights).value - all_cuts(weights).max()) < 1e-9
"""
    target = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=os.environ | target, check=True)
