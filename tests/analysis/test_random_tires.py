import jax
import numpy as np
import pytest

import mfjax
from mfjax.models.evaluation import shape_on_host
from mfjax.models.quantities import Inputs
from tests.messages import refused, remarked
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


@pytest.mark.slow
def test_draws_from_a_fit_spread_as_its_band_or_say_that_they_do_not():
    columns = mfjax.example_measurements().columns()

    def fitted(most_slip):
        rows = (columns["kappa"] == 0) & (np.abs(columns["alpha"]) < most_slip)
        own = {name: columns[name][rows] for name in ("fz", "alpha", "gamma", "pressure", "fy")}
        return mfjax.fit(mfjax.Measurements(**own))

    def curve(tire):
        return tire.forces(np.array([[2500.0], [5500]]), alpha=np.array([0.02, 0.06, 0.2])).fy

    result = fitted(1.0)
    assert "Fy: RMSE 6" in repr(result) and repr(result.tire) in repr(result)
    band, tires = (
        mfjax.band(result, curve, 0.9),
        jax.jit(lambda k: mfjax.sample(result, k, 2000))(0),
    )
    low, high = np.quantile(curve(tires[:, None, None]), [0.05, 0.95], axis=0)
    np.testing.assert_allclose((high - low) / (band.high - band.low), 1, atol=0.25)
    with remarked("spread less.*bootstrap"):
        tires = mfjax.sample(fitted(0.07), 0, 20)
    assert not [x for x in mfjax.check(tires) if x.severity == "error"]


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
