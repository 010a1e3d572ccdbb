import numpy as np
import pytest
from qaoa_oracles import all_cuts, distance_to, probabilities, signed_graph

from qharbor.devices import open_device

WEIGHTS = np.array([signed_graph(5, 0), np.pad(signed_graph(4, 1), (0, 1))])
GAMMAS, BETAS = np.array([[0.5, 0.8], [0.3, -0.4]]), np.array([[0.4, 0.2], [1.1, 0.3]])
EXPECTED = list(map(probabilities, WEIGHTS, GAMMAS, BETAS))

pytestmark = pytest.mark.parametrize("name", ["fast", "default.qubit", "lightning.qubit", "braket"])


def test_energies_under_another_observable(name):
    device, observables = open_device(name), WEIGHTS[::-1]
    energies = device.expect_qaoa(WEIGHTS, GAMMAS, BETAS, observables, None, np.random.default_rng(0))
    assert energies == pytest.approx([p @ all_cuts(o) for p, o in zip(EXPECTED, observables, strict=True)], abs=1e-5)
    assert (device.usage.circuits, device.usage.shots) == (2, 0)


def test_samples_have_the_right_bit_order(name):
    device = open_device(name)
    samples = device.sample_qaoa(WEIGHTS, GAMMAS, BETAS, 5000, np.random.default_rng(0))
    assert max(map(distance_to, EXPECTED, samples)) < 0.06
    assert (device.usage.circuits, device.usage.shots) == (2, 10_000)
