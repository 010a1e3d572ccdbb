import numpy as np
import pytest
from numba import njit

from qharbor.sim.lanes import (
    WIDTH,
    aligned_empty,
    fma,
    lane_sum,
    load,
    sincos,
    splat,
    sqrt,
    store,
    swap,
    where_positive,
)


def test_operations_match_numpy():
    @njit
    def kernel(inputs, out):
        a, b = load(inputs, 0), load(inputs, WIDTH)
        total = splat(1)
        total += a / b
        store(out, 0 * WIDTH, total)
        store(out, 1 * WIDTH, 2.5 * a - b * 3 + -a)
        store(out, 2 * WIDTH, fma(a, 0.5, b))
        store(out, 3 * WIDTH, where_positive(a, sqrt(a), 0.25 * a))
        store(out, 4 * WIDTH, swap(a, 15) + swap(b, 2))
        return lane_sum(a)

    a, b = inputs = np.random.default_rng(0).normal(size=(2, WIDTH)).astype(np.float32)
    out = aligned_empty(5, WIDTH)
    assert kernel(inputs, out) == pytest.approx(a.sum(), abs=1e-5)
    leaky_root = np.where(a > 0, np.sqrt(abs(a)), 0.25 * a)
    expected = [1 + a / b, 1.5 * a - 3 * b, 0.5 * a + b, leaky_root, a[::-1] + b[np.arange(WIDTH) ^ 2]]
    np.testing.assert_allclose(out, expected, rtol=1e-5, atol=1e-6)


def test_sincos_is_accurate_far_from_zero():
    @njit
    def kernel(angles, sines, cosines):
        for at in range(0, angles.size, WIDTH):
            sine, cosine = sincos(load(angles, at))
            store(sines, at, sine)
            store(cosines, at, cosine)

    angles = (np.random.default_rng(0).uniform(-1, 1, (4096, 4)) * [0.01, 4, 100, 10_000]).astype(np.float32)
    sines, cosines = np.empty_like(angles), np.empty_like(angles)
    kernel(angles, sines, cosines)
    np.testing.assert_allclose(sines, np.sin(angles.astype(float)), atol=4e-7)
    np.testing.assert_allclose(cosines, np.cos(angles.astype(float)), atol=4e-7)


@pytest.mark.parametrize("shape", [(1,), (3, 16), (5, 7, 2)])
def test_aligned_arrays_start_on_a_cache_line(shape):
    array = aligned_empty(*shape)
    assert array.shape == shape
    assert array.ctypes.data % 64 == 0
