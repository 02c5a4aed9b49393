"""Derivatives at the awkward points, and against finite differences.

Most run eagerly and at one shape, since a compiled Hessian of the whole model takes minutes.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from mfjax.models.backend.maths import NUMPY
from mfjax.models.quantities import Inputs
from mfjax.models.registry import definition
from tests.models.references import CHANNELS, MODES, outputs, tire_named

NAMES = ("fz", "kappa", "alpha", "gamma", "pressure", "vx", "mu_scale", "stiffness_scale")
UNITS = np.array([4000, 1, 1, 1, 2e5, 1, 1, 1])
ROLLING = dict(zip(NAMES, [4000, 0, 0, 0, 2.3e5, 15, 1, 1], strict=True))
SLIDING = {"kappa": 0.04, "alpha": -0.06, "gamma": 0.03}
SMOOTH = [
    SLIDING,
    {"fz": 6000, "kappa": -0.3, "alpha": 0.2, "gamma": -0.08, "pressure": 2e5, "mu_scale": 0.6},
    SLIDING | {"vx": -0.4, "stiffness_scale": 1.3},
    {"gamma": 0.03},
]
AWKWARD = [
    {},
    {"fz": 0},
    {"fz": -10},
    {"fz": 1e-3},
    {"fz": 0, "vx": 0},
    {"vx": 0},
    {"vx": 1e-6},
    {"vx": 1},
    {"vx": -1},
    {"kappa": -1},
    {"pressure": 0},
    {"mu_scale": 0},
    {"stiffness_scale": 0},
    SLIDING | {"mu_scale": 0},
    SLIDING | {"fz": 0},
    SLIDING | {"vx": 0},
]
POINTS = np.array([list((ROLLING | point).values()) for point in SMOOTH + AWKWARD]) / UNITS
UPRIGHT, AT_REST = len(SMOOTH), len(SMOOTH) + AWKWARD.index({"vx": 0})
CASES = [("allterms_61", mode) for mode in MODES] + [("allterms_52", "capped")]


def model(tire, mode, points):
    """(points, channels) from (points, inputs), the inputs being of order one."""
    inputs = dict(zip(NAMES, (points * UNITS.astype(points.dtype)).T, strict=True))
    forces = tire.forces(**inputs, mode=mode)
    return jnp.stack([getattr(forces, channel) for channel in CHANNELS], axis=-1)


def derivatives(tire, mode, points=POINTS):
    """Jacobians and Hessians, by one offset that moves all points alike."""

    def moved(offset):
        return model(tire, mode, points + offset)

    def twice(offset):
        return (jax.jacfwd(moved)(offset),) * 2

    with jax.disable_jit():
        hessian, jacobian = jax.jacfwd(twice, has_aux=True)(jnp.zeros(len(NAMES), points.dtype))
    return np.asarray(jacobian), np.asarray(hessian)


@functools.cache
def derivatives_of(name, mode):
    return derivatives(tire_named(name), mode)


def on_numpy(tire, mode):
    """The model as a function of points, outside JAX altogether."""

    def function(points):
        inputs = Inputs(*(points * UNITS).T)
        return outputs(definition(tire._structure).forces(tire, inputs, mode, NUMPY)).T

    return function


def differenced(function, step=1e-5):
    """Central differences, with the inputs along a new last axis."""
    offsets = step * np.eye(len(NAMES))
    return lambda x: np.stack([function(x + h) - function(x - h) for h in offsets], -1) / (2 * step)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "mode"), CASES)
def test_first_and_second_derivatives_are_finite(name, mode, x64):
    jacobian, hessian = derivatives_of(name, mode)
    assert np.isfinite(jacobian).all() and np.isfinite(hessian).all()


@pytest.mark.parametrize(("name", "mode"), CASES)
def test_derivatives_match_finite_differences(name, mode, x64):
    jacobian, hessian = (d[: len(SMOOTH)] for d in derivatives_of(name, mode))
    slope = differenced(on_numpy(tire_named(name), mode))
    np.testing.assert_allclose(jacobian, slope(POINTS[: len(SMOOTH)]), rtol=1e-5, atol=1e-4)
    np.testing.assert_allclose(
        hessian, differenced(slope)(POINTS[: len(SMOOTH)]), rtol=1e-4, atol=0.05
    )


def test_slopes_and_mz_curvature_are_right_where_both_slips_vanish(x64):
    shifts = ["LHX", "LVX", "LHY", "LVY", "QHZ1", "RHY1", "PEX4", "PEY3"]
    # A strong residual torque, whose curvature at zero is the one that a careless guard loses.
    tire = mfjax.example_tire().replace(**dict.fromkeys(shifts, 0.0), NOMPRES=2.3e5, QDZ6=0.02)
    jacobian, hessian = (d[UPRIGHT] for d in derivatives(tire, "capped"))
    cornering_stiffness = tire.PKY1 * 4000 * np.sin(2 * np.arctan(1 / tire.PKY2))
    assert jacobian[0, 1] == pytest.approx(tire.PKX1 * 4000)
    assert jacobian[1, 2] == pytest.approx(cornering_stiffness)
    expected = differenced(differenced(on_numpy(tire, "capped")))(POINTS)[UPRIGHT]
    assert abs(expected[2, 2, 2]) > 1000
    np.testing.assert_allclose(hessian[2, 1:3, 1:3], expected[2, 1:3, 1:3], rtol=1e-4, atol=0.05)


def test_force_has_the_right_curvature_in_speed_at_rest(x64):
    vx = NAMES.index("vx")
    actual = derivatives_of("allterms_61", "capped")[1][AT_REST, :2, vx, vx]
    function = on_numpy(tire_named("allterms_61"), "capped")
    expected = differenced(differenced(function))(POINTS)[AT_REST, :2, vx, vx]
    assert abs(expected).min() > 1
    np.testing.assert_allclose(actual, expected, rtol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("mode", MODES)
def test_reverse_gradients_are_finite_in_float32(mode):
    bare = {"FNOMIN": 4000, "PCX1": 1.6, "PDX1": 1.1, "PKX1": 20}
    gradient = jax.grad(lambda tire, x: model(tire, mode, x).sum(), argnums=(0, 1))
    for tire in (tire_named("allterms_61"), mfjax.Tire.from_coefficients("mf61", bare)):
        with jax.disable_jit():
            by_tire, by_point = gradient(tire, POINTS.astype(np.float32))
        assert np.isfinite(jax.tree.leaves(by_tire)).all() and np.isfinite(by_point).all()
        assert by_tire.PDX1 != 0


@pytest.mark.slow
def test_coefficient_gradient_matches_finite_differences(x64):
    tire, points = tire_named("allterms_61"), POINTS[: len(SMOOTH)]
    by_tire = jax.grad(lambda tire: model(tire, "capped", points).sum())
    gradient = jax.device_get(jax.jit(by_tire)(tire))
    for name, value in tire.coefficients().items():
        step = 1e-5 * (abs(value) or 1.0)
        above, below = (
            on_numpy(tire.replace(**{name: value + h}), "capped")(points).sum()
            for h in (step, -step)
        )
        assert getattr(gradient, name) * 2 * step == pytest.approx(above - below, 1e-5, 1e-10), name


def test_hessian_by_coefficient(x64):
    tire = mfjax.example_tire()

    def fy(peak):
        return tire.replace(PDY1=peak).forces(4000.0, alpha=0.1).fy

    below, at, above = np.asarray(jax.jit(fy)(np.array([0.9999, 1.0, 1.0001])))
    expected = (above - 2 * at + below) / 1e-8
    assert float(jax.jit(jax.hessian(fy))(1.0)) == pytest.approx(expected, rel=1e-5)
