"""Large arrays take other paths than small ones, and must give the same."""

import jax
import numpy as np
import pytest

import mfjax
from benchmarks import evaluation as benchmark
from benchmarks.peers import c_model

pytestmark = pytest.mark.both_versions

TIRE = mfjax.example_tire()
POINTS = benchmark.operating_points(200_002)
SOME = np.r_[0:200_002:4001, 200_001]


def assert_close(found, expected, tolerance):
    for a, b in zip(found, expected, strict=True):
        assert np.abs(a - b).max() <= tolerance * np.abs(b).max()


def test_values_agree_with_the_benchmarks_numpy_and_c(x64):
    expected = benchmark.numpy_forces(*POINTS)
    found = benchmark.combined(TIRE, *POINTS.reshape(5, 2, -1))
    assert_close([force.ravel() for force in found], expected, 1e-7)
    single = jax.jit(benchmark.combined)(TIRE, *POINTS.astype(np.float32))
    assert single[0].dtype == np.float32
    assert_close(single, expected, 5e-6)
    if in_c := c_model.build(benchmark.COEFFICIENTS, POINTS):
        assert_close(in_c(), expected, 1e-12)


def test_gradients_in_blocks_agree_with_finite_differences(x64):
    fz, kappa, alpha = POINTS[:3]

    @jax.jit
    def fy(grip, alpha):
        return TIRE.replace(PDY1=grip).forces(fz, kappa, alpha).fy

    by_grip, by_alpha = jax.jit(jax.grad(lambda *x: fy(*x).sum(), (0, 1)))(1.0, alpha)
    assert_close([by_grip], [(fy(1 + 1e-6, alpha) - fy(1 - 1e-6, alpha)).sum() / 2e-6], 1e-6)
    slope = (fy(1.0, alpha + 1e-7) - fy(1.0, alpha - 1e-7)) / 2e-7
    assert_close([by_alpha[SOME]], [slope[SOME]], 1e-6)


@pytest.mark.slow
def test_constant_arrays_work_inside_transformations():
    alpha = POINTS[2]

    def scaled(scale):
        return scale * TIRE.forces(4000.0, alpha=alpha).fy

    expected = 2 * TIRE.forces(4000.0, alpha=alpha[SOME]).fy
    for inside in (jax.jit(scaled)(2.0), jax.vmap(scaled)(np.array([2.0]))[0]):
        assert_close([inside[SOME]], [expected], 2e-6)
