import invented_tires
import jax
import numpy as np
import pytest

import mfjax
from mfjax.models.evaluation import on_host, shape_on_host
from mfjax.models.quantities import Inputs
from tests.messages import refused
from tests.models.classics import MODELS, classic

TIRE = mfjax.example_tire()


@pytest.mark.parametrize("model", ["mf61", *MODELS])
def test_each_factor_scales_its_own_figure_alone(model):
    tire = TIRE if model == "mf61" else classic(model)
    spans = {"friction": (0.5, 0.5), "stiffness": (1.3, 1.3), "shape": (0.95, 0.95)}
    drawn = mfjax.sample(tire, 0, 2, **spans)[1]
    for channel in ("fx", "fy"):
        new, old = (shape_on_host(x, Inputs(np.array([2e3, 5e3])), channel) for x in (drawn, tire))
        for name, factor in {"D": 0.5, "stiffness": 1.3, "C": 0.95}.items():
            np.testing.assert_allclose(getattr(new, name) / getattr(old, name), factor, 1e-4)


def test_thousands_are_drawn_under_jit_and_a_batch_is_checked():
    tires = jax.jit(mfjax.sample, static_argnums=2)(TIRE, jax.random.key(0), 5000)
    assert len(tires) == 5000 and 0.75 <= tires.LMUY.min() < 0.76 < 1.24 < tires.LMUY.max() <= 1.25
    assert abs(np.corrcoef(tires.LMUY, tires.LKY)[0, 1]) < 0.05 and not mfjax.check(tires[:12])
    findings = mfjax.check(TIRE.replace(PKY1=np.array([[-19, -19], [19, -19]])))
    assert {x.member for x in findings} == {(1, 0)} and "error in tire 1, 0" in str(findings[0])
    assert set(np.asarray(mfjax.sample(tires[:3], 1, 50).LKY)) == set(np.asarray(tires.LKY[:3]))


def cornering_within(most_slip):
    columns = mfjax.example_measurements().columns()
    rows = (columns["kappa"] == 0) & (np.abs(columns["alpha"]) < most_slip)
    names = "fz", "alpha", "gamma", "pressure", "fy"
    return mfjax.Measurements(**{name: columns[name][rows] for name in names})


def figures(tire):
    """Forces, the peak and the stiffness at two loads."""
    slips = np.hstack([0.02, -0.06, 0.2, -1e-4, 1e-4, np.geomspace(0.05, 1, 100)])
    fy = on_host(tire, Inputs(np.array([[2500.0], [5500]]), alpha=slips), "capped").fy
    return np.array([*fy.T[:3], fy[:, 4] - fy[:, 3], fy.min(axis=1)])


@pytest.mark.slow
@pytest.mark.parametrize("most_slip", [1.0, 0.07])
def test_draws_from_a_fit_spread_as_its_band_and_fit_its_data(most_slip):
    data = cornering_within(most_slip)
    result = mfjax.fit(data)
    assert "Fy: RMSE 6" in repr(result) and repr(result.tire) in repr(result)
    tires = jax.jit(lambda key: mfjax.sample(result, key, 500))(0)
    linear, drawn = (mfjax.band(source, figures) for source in (result, jax.device_get(tires)))
    np.testing.assert_allclose((drawn.high - drawn.low) / (linear.high - linear.low), 1, atol=0.25)
    fy = (
        tires[:, None]
        .forces(data.fz, alpha=data.alpha, gamma=data.gamma, pressure=data.pressure)
        .fy
    )
    assert np.sqrt(np.mean((fy - data.fy) ** 2, axis=1)).max() < 1.25 * result.rmse["fy"]
    assert not [x for x in mfjax.check(tires[:20]) if x.severity == "error"]
    # In float32, some draws of a single coefficient are equal by chance.
    assert len(np.unique(np.stack([tires.PDY1, tires.PKY1], axis=1), axis=0)) > 490


@pytest.mark.slow
def test_a_fit_whose_band_no_plausible_tires_fill_is_refused():
    fz, alpha = np.array([[2000.0], [4000], [6000]]), np.linspace(-0.03, 0.03, 60)
    random = np.random.default_rng(0)
    fy = random.normal(0, 50, (3, 60)) - invented_tires.draw(random, True, 4e3, 1.1).force(
        fz, alpha
    )
    with refused(r"Fy too open.*mfjax\.bootstrap"):
        mfjax.sample(mfjax.fit(mfjax.Measurements(fz=fz, alpha=alpha, fy=fy)), 0, 20)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ((TIRE, 0, 0), {}, "count"),
        ((TIRE, "seed", 5), {}, "key"),
        (("tire.tir", 0, 5), {}, "takes a tire"),
        ((TIRE, 0, 5), {"friction": 0.2}, "least and the greatest"),
        ((TIRE, 0, 5), {"shape": (-1, 1)}, "least and the greatest"),
    ],
)
def test_bad_arguments_are_refused(given, options, message):
    with refused(message):
        mfjax.sample(*given, **options)


def test_the_default_span_of_c_is_narrowed_and_a_stated_one_is_kept():
    tire = mfjax.Tire.from_coefficients("simple", {"By": 10, "Cy": 1.88, "Dy1": 1})
    usual, stated = (mfjax.sample(tire, 0, 100, shape=x).Cy for x in (None, (1.02, 1.05)))
    assert usual.max() <= 1.9 < stated.min() and len(np.unique(usual)) > 95
