"""The CPU's trigonometric functions against NumPy's in higher precision."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mfjax.models.backend import polynomials
from mfjax.models.backend.maths import JAX

pytestmark = pytest.mark.both_versions

TINY = np.geomspace(1e-12, 0.1, 2000)
DOMAINS = {
    "atan": (np.arctan, np.concatenate([np.linspace(0, 4, 16000), np.geomspace(4, 1e30, 2000)])),
    "sin": (np.sin, np.linspace(0, 20, 18000)),
    "cos": (np.cos, np.linspace(0, 20, 18000)),
    "tan": (np.tan, np.linspace(0, 1.5, 18000)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", DOMAINS)
def test_error_is_a_few_roundings(name, dtype, x64):
    exact, positive = DOMAINS[name]
    x = np.concatenate([positive, TINY, -positive, -TINY]).astype(dtype)
    expected = exact(x.astype(np.longdouble))
    actual = np.asarray(jax.jit(getattr(polynomials, name))(x))
    # Beside the zeros of a sine, the origin apart, only the absolute error is small.
    floor = np.where(abs(x) > 1, 0.01, 1e-30)
    assert actual.dtype == dtype
    assert (
        np.max(abs(actual - expected) / np.maximum(abs(expected), floor)) < 4 * np.finfo(dtype).eps
    )


@pytest.mark.parametrize("name", DOMAINS)
def test_nan_passes_through(name):
    assert np.isnan(getattr(polynomials, name)(jnp.float32(np.nan)))


def test_atan_of_infinity_is_a_right_angle():
    assert polynomials.atan(jnp.float32(-np.inf)) == np.float32(-np.pi / 2)


@pytest.mark.parametrize("name", DOMAINS)
def test_second_derivatives_match_those_of_jax(name, x64):
    x = np.linspace(-1.4, 1.4, 29)

    def curvature(function):
        return jax.jit(jax.vmap(jax.grad(jax.grad(function))))(x)

    np.testing.assert_allclose(
        curvature(getattr(JAX, name)), curvature(getattr(jnp, name)), rtol=1e-12, atol=1e-14
    )
