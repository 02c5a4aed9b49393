"""Bands, the bootstrap and validation."""

import jax
import numpy as np
import pytest
from scipy.optimize import curve_fit

import mfjax
from tests.fitting.cases import TRUTH, changed, cornering, predicted

DATA = cornering()


@pytest.fixture(scope="module")
def result():
    return mfjax.fit(DATA)


def curve(tire):
    return predicted(tire, DATA[:50], "fy")


def test_errors_and_correlations_agree_with_scipy():
    names, data = ["PCY1", "PDY1", "PKY1"], changed(DATA, sweep=np.arange(len(DATA)))

    def model(_, *values):
        return predicted(TRUTH.replace(**dict(zip(names, values, strict=True))), data, "fy")

    values, covariance = curve_fit(model, data.fz, data.fy, [1.4, 1.0, -19.0])
    errors = np.sqrt(np.diag(covariance))
    found = mfjax.fit(data, initial=TRUTH, free=names, loss="squared", starts=1)
    np.testing.assert_allclose(list(found.tire.coefficients(names).values()), values, rtol=1e-4)
    ratios = np.array([found.stderr[name] for name in names]) / errors
    assert np.all((ratios > 0.99) & (ratios < 1.4))
    correlation = [[found.correlation[a][b] for b in names] for a in names]
    np.testing.assert_allclose(correlation, covariance / np.outer(errors, errors), atol=0.2)
    band = mfjax.band(found, lambda tire: tire.PDY1)
    assert band.high - band.median == pytest.approx(1.645 * found.stderr["PDY1"], rel=1e-3)


def test_both_kinds_of_band_agree_and_hold_the_truth(result):
    tires = mfjax.bootstrap(result, DATA, samples=40)
    assert jax.vmap(lambda tire: tire.PDY1)(tires).shape == (40,)
    linear, sampled = (mfjax.band(source, curve) for source in (result, tires))
    assert 0.7 < np.mean(sampled.high - sampled.low) / np.mean(linear.high - linear.low) < 1.5
    assert np.mean((linear.low < curve(TRUTH)) & (curve(TRUTH) < linear.high)) > 0.7
    again = mfjax.bootstrap(result, DATA, samples=2)
    np.testing.assert_array_equal(again.PDY1, tires.PDY1[:2])


def test_every_band_of_a_batch_holds_a_new_draw_nine_times_in_ten():
    # Among 39 draws and a new one, the new one takes each of the 40 ranks equally often.
    tires = TRUTH.replace(LMUY=np.linspace(0.81, 1.19, 39))
    band = mfjax.band(tires, lambda tire: tire.LMUY)
    assert (band.low, band.high) == pytest.approx((0.82, 1.18))
    trend = mfjax.sensitivity.trend(tires, 4000.0)
    assert [float(trend.band().low.mu), float(trend.band().high.mu)] == pytest.approx(
        trend.mu[1::36].tolist()
    )
    assert mfjax.band(tires[:19], lambda tire: tire.LMUY).low == pytest.approx(0.81)
    with pytest.raises(mfjax.InputError, match="90 % band needs at least 19 tires"):
        mfjax.band(tires[:18], curve)


def test_a_report_states_the_level_that_its_bands_reach(result, tmp_path):
    few = result.tire.replace(LMUY=np.linspace(0.99, 1.01, 4))
    for samples, level in ((None, 0.9), (few, 0.6)):
        figures = mfjax.report(result, DATA, tmp_path / f"{level}.html", samples=samples)
        assert figures["bands"]["level"] == level


def test_a_clean_test_is_sound(result):
    found = mfjax.validate(result, DATA)
    assert found.verdict == "sound" and not len(found.outliers["fy"])
    assert [entry.load for entry in found.held_out["fy"]] == [1600, 2800, 4000, 5200, 6400]
    assert all(e.rmse < 1.3 * e.fitted_rmse for e in found.held_out["fy"])
    assert found.agreement["fy"] == (8, 8) and len(found.sweeps["fy"]) == 45


def test_outliers_a_bad_sweep_and_an_odd_load_are_found():
    fy, fz = DATA.fy * np.where(DATA.fz == 4000, 1.1, 1), DATA.fz.copy()
    fy[[5, 700]], fz[0] = 3e4, np.nan
    data = changed(DATA, fy=fy, fz=fz)
    found = mfjax.validate(mfjax.fit(data), data)
    assert found.outliers["fy"].tolist() == [5, 700]
    assert set(np.argsort(found.sweeps["fy"])[-2:]) == {0, 14}
    middle = found.held_out["fy"][2]
    assert middle.rmse > 1.15 * middle.fitted_rmse and found.verdict != "sound"


def test_misuse_is_refused(result):
    with pytest.raises(mfjax.InputError, match="batch of tires"):
        mfjax.band(TRUTH, curve)
    with pytest.raises(mfjax.InputError, match=r"result of mfjax\.fit"):
        mfjax.bootstrap(DATA, result)
    with pytest.raises(mfjax.InputError, match="samples"):
        mfjax.bootstrap(result, DATA, samples=1)
