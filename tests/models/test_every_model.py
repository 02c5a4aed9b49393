"""Seeded properties that every model and every combining rule has."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from mfjax.models.backend.maths import JAX
from mfjax.models.evaluation import on_host, properties_on_host
from mfjax.models.quantities import Inputs
from mfjax.models.registry import definition
from tests.models.classics import MODELS, RULES, classic
from tests.models.references import INPUTS, TIRES, outputs, table, tire_named

COLUMNS = {
    "re": "effective_radius",
    "rl": "loaded_radius",
    "kxk": "slip_stiffness",
    "kya": "cornering_stiffness",
    "mux": "mu_x",
    "muy": "mu_y",
    "trail": "trail",
    "sigma_x": "relaxation_x",
    "sigma_y": "relaxation_y",
}
CASES = [(model, rule) for model in (*MODELS, "mf61") for rule in RULES]


def tire_of(model, rule=None):
    tire = classic(model) if model in MODELS else tire_named(f"allterms_{model[2:]}")
    return tire.with_combining(rule) if rule else tire


def at(tire, *point, **more):
    return on_host(tire, Inputs(*map(np.asarray, point), **more), "capped")


def points(count=400):
    return np.random.default_rng(0).uniform((500, -1, -1, -0.1), (8000, 1, 1, 0.1), (count, 4)).T


@pytest.mark.parametrize("name", [*TIRES, "allterms_61.lowspeed", "allterms_61.outofrange"])
@pytest.mark.parametrize("on_jax", [False, True])
def test_the_other_outputs_match_mfeval(name, on_jax, x64):
    columns, mode = table(name), "limited" if "." in name else "plain"
    inputs = {key: (jnp if on_jax else np).asarray(columns[key]) for key in INPUTS}
    found = tire_named(name.split(".")[0]).properties(**inputs, mode=mode)
    for key in COLUMNS.keys() & columns.keys():
        known = np.isfinite(columns[key])
        actual, expected = np.asarray(getattr(found, COLUMNS[key]))[known], columns[key][known]
        np.testing.assert_allclose(actual, expected, 0, 1e-6 * np.abs(expected).max(), err_msg=key)
    for key in {"re", "sigma_x", "sigma_y"} - columns.keys():
        assert name == "camberscale_52" or np.isnan(getattr(found, COLUMNS[key])).all()


@pytest.mark.slow
@pytest.mark.parametrize(("model", "rule"), list(zip((*MODELS, "mf61"), RULES * 2, strict=False)))
def test_values_and_gradients_are_finite_anywhere_and_zero_without_load(model, rule):
    choices = [
        [-10, 0, 1e-6, 1, 4000, 5e4],
        *[[-30, -1, -1e-9, 0, 1e-20, 0.1, 1.57]] * 2,
        [-1.2, 0, 0.05],
        [-20, 0, 1e-6, 20],
        [0, 1e-3, 1],
    ]
    random = np.random.default_rng(1)
    inputs = jnp.array([random.choice(values, 3000) for values in choices], jnp.float32)

    def total(tire, x):
        f = tire.forces(*x[:4], vx=x[4], mu_scale=x[5])
        found = jnp.stack([f.fx, f.fy, f.mz])
        return found.sum(), found

    slopes, found = jax.jit(jax.grad(total, (0, 1), has_aux=True))(tire_of(model, rule), inputs)
    assert all(np.isfinite(x).all() for x in jax.tree.leaves((slopes, found)))
    assert not found[:, inputs[0] <= 0].any()
    assert np.abs(found[:2, (inputs[0] == 1e-6) & (inputs[3] == 0)]).max() < 1e-3


@pytest.mark.parametrize(("model", "rule"), CASES)
def test_combined_slip_reduces_to_pure_slip(model, rule):
    fz, kappa, alpha, gamma = points()
    tire, pure = tire_of(model, rule), tire_of(model, "none")
    np.testing.assert_allclose(
        at(tire, fz, kappa, 0, gamma).fx, at(pure, fz, kappa, alpha, gamma).fx, atol=1e-6
    )
    np.testing.assert_allclose(
        at(tire, fz, 0, alpha, gamma).fy, at(pure, fz, kappa, alpha, gamma).fy, atol=1e-6
    )
    assert np.all(
        np.abs(at(tire, fz, 0.1, 0.3, gamma).fx) < 0.8 * np.abs(at(tire, fz, 0.1, 0, gamma).fx)
    )


def symmetric(tire):
    along = (
        "b9",
        "b10",
        "b11",
        "b12",
        "b13",
        "Shx",
        "Svx1",
        "PHX1",
        "PHX2",
        "PVX1",
        "PVX2",
        "PEX4",
    )
    shifts = {*definition(tire._structure).odd, *along} & tire.coefficients().keys()
    return tire.replace(**dict.fromkeys(shifts, 0.0))


@pytest.mark.parametrize(("model", "rule"), CASES)
def test_the_slopes_at_the_origin_are_the_stiffnesses(model, rule, x64):
    tire = symmetric(tire_of(model, rule))

    def forces(slips):
        f = definition(tire._structure).forces(tire, Inputs(4000.0, *slips), "capped", JAX)
        return jnp.stack([f.fx, f.fy, f.mz])

    p = properties_on_host(tire, Inputs(4000.0), "capped")
    slopes = jax.jacfwd(forces)(jnp.zeros(2))
    np.testing.assert_allclose(
        slopes[:2], np.diag([p.slip_stiffness, p.cornering_stiffness]), 1e-6, 1e-6
    )
    assert slopes[0, 0] > 0 > slopes[1, 1] and -slopes[2, 1] / slopes[1, 1] == pytest.approx(
        p.trail, 1e-4
    )


@pytest.mark.parametrize(("model", "rule"), [case for case in CASES if case[1] != "weighting"])
def test_two_rules_stay_inside_the_ellipse(model, rule):
    fz, kappa, alpha, _ = points(20_000)
    for tire, allowed in ((symmetric(tire_of(model, rule)), 1e-9), (tire_of(model, rule), 0.05)):
        f, p = at(tire, fz, kappa**3, alpha**3), properties_on_host(tire, Inputs(fz), "capped")
        assert 0.99 < np.hypot(f.fx / p.mu_x / fz, f.fy / p.mu_y / fz).max() < 1 + allowed


@pytest.mark.parametrize("model", [*MODELS, "mf52", "mf61"])
def test_the_mirror_image(model):
    fz, kappa, alpha, gamma = points()
    tire = tire_of(model).replace(ALPMIN=-0.2, ALPMAX=0.6, CAMMIN=0.0, CAMMAX=0.05)
    for mode in ("plain", "limited"):
        ours = outputs(on_host(tire.mirrored(), Inputs(fz, kappa, alpha, gamma), mode))
        theirs = outputs(on_host(tire, Inputs(fz, kappa, -alpha, -gamma), mode))
        np.testing.assert_allclose(ours.T, theirs.T * [1, -1, -1, -1, 1], atol=1e-8)
    assert tire.mirrored().info["side"] == "right"
    assert tire.mirrored().mirrored().coefficients() == tire.coefficients()
    assert mfjax.stack([tire, tire.mirrored()]).shape == (2,)


@pytest.mark.parametrize("model", MODELS)
def test_the_scales_and_standstill(model):
    tire, point = tire_of(model), points()
    scaled = at(tire, *point, mu_scale=0.3, stiffness_scale=0.3)
    np.testing.assert_allclose(outputs(scaled), 0.3 * outputs(at(tire, *point)), atol=1e-9)
    assert not np.any(outputs(at(tire, 4000.0, 0, 0, 0.05, vx=0.0)))


def test_unknown_rules_and_mixed_stacks_are_refused():
    with pytest.raises(mfjax.InputError, match="choose from weighting"):
        classic("simple").with_combining("own")
    with pytest.raises(mfjax.InputError, match="one combining"):
        mfjax.stack([tire_of("simple", rule) for rule in RULES])
