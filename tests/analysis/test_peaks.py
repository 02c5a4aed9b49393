import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar

import mfjax
from mfjax.models.backend.maths import JAX, NUMPY
from mfjax.models.evaluation import on_host
from mfjax.models.formula import Shape, angle, peak_of_formula
from mfjax.models.quantities import Inputs
from tests.models.classics import classic, widespread
from tests.models.references import PUBLIC_TIRES, tire_named

pytestmark = pytest.mark.usefixtures("x64")
SEARCH = {"fx": ("kappa", "alpha", 1.0, 1), "fy": ("alpha", "kappa", np.pi / 3, -1)}


def test_the_tabulated_peaks():
    found = mfjax.peak(widespread(), np.array([1e3, 3e3, 5e3, 8e3]), "fy")
    np.testing.assert_allclose(found.mu, [0.9889, 0.9447, 0.9005, 0.8342], atol=1e-9)
    np.testing.assert_allclose(np.degrees(found.slip), [3.149, 8.581, 18.854, 41.609], atol=5e-4)
    found = mfjax.peak(widespread(), 3000.0, "fx", -1)
    assert (found.force, found.slip) == pytest.approx((-4950, -0.07748), abs=5e-6)
    curves = mfjax.Tire.from_coefficients("simple", dict(Bx=1, Cx=1, Dx=4000)).replace(
        Bx=np.array([10, 0.12 * 180 / np.pi, 8, 10]),
        Cx=np.array([1.4, 1.3, 1.65, 1.3]),
        Ex=np.array([-0.5, -0.3, -0.4, -0.2]),
    )
    expected = [0.1734, np.radians(19.133), 0.1575, 0.2393]
    np.testing.assert_allclose(mfjax.peak(curves, 4000.0, "fx").slip, expected, atol=5e-5)


def dense(tire, channel, fz, other, gamma, side, scale):
    own, held, edge, sign = SEARCH[channel]

    def depth(size):
        inputs = Inputs(fz, **{own: side * size, held: other}, gamma=gamma, mu_scale=scale)
        return -sign * side * getattr(on_host(tire, inputs, "capped"), channel)

    grid = np.append(0, np.geomspace(1e-4, edge, 3000))
    best = depth(grid).argmin()
    around = grid[max(best - 1, 0)], grid[min(best + 1, 3000)]
    return -min(
        depth(grid[best]), minimize_scalar(depth, bounds=around, options={"xatol": 1e-7}).fun
    ), best < 3000


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC_TIRES)
def test_the_force_agrees_with_a_dense_search(name):
    tire = tire_named(name)
    load = tire.FNOMIN * tire.LFZO
    cases = [
        (share * load, other, gamma, side, scale)
        for share, other, gamma, scale in [
            (0.4, 0, 0, 1),
            (1, 0, 0.03, 1),
            (1, 0.1, 0, 1),
            (1.3, -0.04, 0, 1),
            (1, 0, 0, 0.1),
        ]
        for side in (1, -1)
    ]
    fz, other, gamma, side, scale = np.array(cases).T
    for channel in SEARCH.keys() & set(tire.channels):
        held = {SEARCH[channel][1]: other}
        found = mfjax.peak(tire, fz, channel, side, gamma=gamma, mu_scale=scale, **held)
        force, reached = np.transpose([dense(tire, channel, *case) for case in cases])
        np.testing.assert_allclose(found.mu * fz, force, 1e-6)
        np.testing.assert_array_equal(found.reached, reached)
        pure = mfjax.peak(tire, fz, channel, side, gamma=gamma, mu_scale=scale)
        for field in ("force", "slip", "reached"):
            both = (np.asarray(getattr(each, field))[other == 0] for each in (pure, found))
            np.testing.assert_allclose(*both, 1e-7)


@pytest.mark.parametrize("xp", [JAX, NUMPY])
def test_the_formula_is_inverted_for_any_shape(xp):
    C, E = np.meshgrid(np.linspace(1.02, 3.5, 60), [*np.linspace(-40, 0.9, 60), 0, 0.99, 0.9999, 1])
    z = np.asarray(peak_of_formula(Shape(1.0, C, 1.0, E, 0.0, 0.0, 0.0), xp))
    exists = (E < 1) | (C * np.arctan(np.pi / 2) > np.pi / 2)
    np.testing.assert_allclose(angle(1, C, E, z, NUMPY)[exists], np.pi / 2, 1e-11)
    assert z[~exists].min() > 1e6


def test_no_peak_an_untested_peak_and_a_lifted_wheel_are_told():
    tire = classic("simple").replace(
        Cy=np.array([1.0, 1.35, 1.35, 1.35]), ALPMAX=np.array([2, 2, 0.05, 2])
    )
    found = mfjax.peak(tire, np.array([4e3, 4e3, 4e3, 0]))
    assert found.reached.tolist() == [False, True, True, False]
    assert found.tested.tolist() == [True, True, False, False]
    assert (found.slip[0], found.mu[3]) == (pytest.approx(np.pi / 3), 0)


@pytest.mark.slow
@pytest.mark.parametrize("combined", [False, True])
def test_first_and_second_derivatives_include_the_moving_slip(combined):
    tire = classic("simple")

    @jax.jit
    def outputs(x):
        found = mfjax.peak(tire.replace(Cy=x[1]), 4000 * x[0], kappa=x[2] if combined else None)
        return jnp.stack([found.mu, found.slip])

    x, steps = np.array([1.0, 1.35, 0.03]), 1e-5 * np.eye(3)
    slopes = jax.jit(jax.jacrev(outputs))
    for exact, function in ((slopes, outputs), (jax.jit(jax.jacfwd(slopes)), slopes)):
        differences = [(function(x + step) - function(x - step)) / 2e-5 for step in steps]
        np.testing.assert_allclose(exact(x), np.stack(differences, -1), 1e-5, 1e-7)
    assert np.isfinite(slopes(np.array([0, 1.35, 0.0]))).all()


def test_float32_finds_the_same_peak():
    fz = np.linspace(1000, 8000, 8)
    exact = mfjax.peak(widespread(), fz)
    with jax.enable_x64(False):
        rough = mfjax.peak(widespread(), fz)
    np.testing.assert_allclose([rough.mu, rough.slip], [exact.mu, exact.slip], 1e-4)


@pytest.mark.parametrize(
    "arguments", [{"channel": "mz"}, {"side": 0}, {"alpha": 0.1}, {"mode": "x"}]
)
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(mfjax.InputError):
        mfjax.peak(widespread(), 4000.0, **arguments)
