"""Friction against load in tires that the formula's straight line cannot follow."""

import numpy as np
import pytest

import mfjax
from benchmarks.peers import scipy_fit
from mfjax import sensitivity
from mfjax.fitting.quality import friction_bands
from tests.fitting.cases import changed, rms
from tests.fitting.measures import errors_by_sweep

TIRE = mfjax.example_tire()
LOADS, REACH = np.array([800.0, 2000, 3500, 5000, 6500]), 0.25


def sweeps(scale=lambda fz: (fz / 4000) ** -0.2, tire=TIRE, seed=0):
    fz, gamma = (x.reshape(-1, 1) for x in np.meshgrid(LOADS, [0, 0.03, 0.06]))
    at = {"fz": fz, "alpha": np.linspace(-REACH, REACH, 151), "gamma": gamma}
    fy = np.array(tire.forces(**at, mu_scale=scale(fz)).fy)
    fy += np.random.default_rng(seed).normal(0, 15, fy.shape)
    return mfjax.Measurements(**at, fy=fy, sweep=np.arange(len(fz))[:, None])


DATA = sweeps()


@pytest.fixture(scope="module")
def result():
    return mfjax.fit(DATA)


def test_a_curved_law_is_followed_and_the_standard_keys_are_those_of_a_fit_without(result):
    plain = mfjax.fit(DATA, corrections=False)
    assert result.rmse["fy"] < 20 and plain.rmse["fy"] > 2 * result.rmse["fy"]
    assert rms(errors_by_sweep(result.tire, DATA, "fy")[0]) < 0.006
    assert result.tire.standard().PDY2 == plain.tire.PDY2 and "corrections" not in plain.carcass
    assert f"(RMSE {plain.rmse['fy']:.3g} N)" in result.carcass["corrections"]
    assert repr(result).count("standard tire") == 1


def test_the_benchmarks_scipy_finds_the_same_standard_tire():
    plain = mfjax.fit(DATA, corrections=False, weights="none", loss="squared", plausible=False)
    assert scipy_fit.fit(DATA, 1, 100)["fy"].min() == pytest.approx(plain.rmse["fy"], rel=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_a_magic_formula_tire_gets_none(seed):
    result = mfjax.fit(sweeps(np.ones_like, seed=seed))
    assert result.tire.coefficients() == result.tire.standard().coefficients()


@pytest.mark.parametrize("count", [5, 15])
def test_one_bad_sweep_is_no_law(count):
    data = sweeps(np.ones_like)
    data = changed(data, fy=data.fy * np.where(data.sweep == 0, 1.08, 1))[data.sweep < count]
    assert not mfjax.fit(data).tire.CORR_MUY_FZ2


def test_repeats_without_labels_show_a_bend_in_three_loads_and_idle_bounds_do_not_stop_it():
    one, other = (sweeps(seed=seed).select(gamma=0, fz=list(LOADS[::2])) for seed in (0, 1))
    columns = {n: np.append(getattr(one, n), getattr(other, n)) for n in ("fz", "alpha", "fy")}
    assert (
        mfjax.fit(mfjax.Measurements(**columns), bounds={"PDY1": (0.5, 3)}).tire.CORR_MUY_FZ2
        < -0.03
    )


def test_the_bands_of_a_standard_tire_allow_for_the_curve_that_it_lacks(result):
    def slope(tire):
        return sensitivity.trend(tire, LOADS[1:]).d_grip

    band = mfjax.band(mfjax.fit(DATA, corrections=False), slope)
    assert np.all((band.low < slope(result.tire)) & (slope(result.tire) < band.high))


def test_a_bootstrap_and_a_conversion_keep_them(result):
    tires = mfjax.bootstrap(result, DATA, samples=19)
    grip = sensitivity.trend(tires, 800.0).band()
    assert grip.low.grip - 0.01 < sensitivity.trend(result.tire, 800.0).grip < grip.high.grip + 0.01
    assert mfjax.convert(result.tire, "mf62", starts=8).rmse["fy"] < 10


def test_the_bands_in_the_tire_are_those_of_the_fit(result):
    kept = friction_bands.kept(result.tire, "fy")
    np.testing.assert_allclose(kept["fz"][::2], LOADS)

    def figures(tire):
        study = sensitivity.trend(tire, kept["fz"])
        return np.array([getattr(study, name) for name in friction_bands.FIELDS[1:]])

    band = mfjax.band(result, figures)
    stored = [kept[name] for name in friction_bands.FIELDS[1:]]
    np.testing.assert_allclose(stored, band.high - band.median, rtol=0.1)


@pytest.mark.parametrize("suffix", [".tir", ".json", ".mat"])
def test_files_keep_the_bands_until_the_tire_changes(result, tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    mfjax.save(result.tire, path)
    assert friction_bands.kept(mfjax.load(path), "fy").keys() == {*friction_bands.FIELDS}
    wet = mfjax.load(path).replace(LMUY=0.9)
    assert not friction_bands.kept(wet, "fy")
    mfjax.save(wet, path)
    assert "MFJAX_BANDS" not in mfjax.load(path).info.get("keys", {})


@pytest.mark.parametrize("figure", ["grip", "stiffness"])
def test_a_sweep_whose_figure_is_missed_is_not_good(figure):
    odd = sweeps(
        np.ones_like, TIRE.replace(**{"grip": {"LMUY": 1.14}, "stiffness": {"LKY": 1.5}}[figure])
    )
    data = sweeps(np.ones_like)
    result = mfjax.fit(changed(data, fy=np.where(data.sweep == 6, odd.fy, data.fy)))
    assert result.grade == "rough"
    assert f"its {figure} is up to" in result.trust["fy"] and "low at 2,000 N" in result.trust["fy"]
