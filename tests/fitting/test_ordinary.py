"""What the data leave open comes out like an ordinary tire, and what they show is followed."""

import numpy as np
import pandas as pd
import pytest

import mfjax
from experiments import extrapolation, few_sweeps
from mfjax.measurements.synthetic import simulate
from tests.fitting.cases import TRUTH, changed, cornering, distance, rms
from tests.fitting.measures import forces, locked_share, unmet

MODELS = ["mf52", "mf61", "pac89", "pac94", "simple", "per-load"]
LOADS = np.array([[2000.0], [4000], [6000]])


def braking(grip, end, noise=0.01, gain_error=0.0):
    """`grip` gives the force over the load at a positive slip."""
    random, slip = np.random.default_rng(0), np.linspace(0, end, 120)
    gain = 1 + gain_error * random.normal(size=LOADS.shape)
    fx = -LOADS * (gain * grip(slip) + noise * random.normal(size=(3, len(slip))))
    return mfjax.Measurements(fz=LOADS, kappa=-slip, fx=fx)


def levelling_off(slip):
    return 1 - np.exp(-22 * slip)


def gravel(slip):
    return 0.45 * (1 - np.exp(-14 * slip)) + 0.2 * slip**0.7


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS)
def test_a_test_that_ends_before_the_peak_gives_a_curve_that_falls_to_lock(model):
    tire = mfjax.fit(braking(levelling_off, 0.12), model=model, starts=16).tire
    assert all(0.6 < locked_share(tire, fz) < 0.92 for fz in (2000.0, 3000.0, 6000.0))


@pytest.mark.parametrize("model", ["mf61", "simple", "per-load"])
@pytest.mark.parametrize("end", [0.5, 1.0])
def test_a_measured_curve_that_keeps_rising_is_followed(model, end):
    data = braking(gravel, end, noise=0.005)
    result = mfjax.fit(data, model=model, starts=16)
    assert locked_share(result.tire) > 0.97
    assert forces(result.tire, kappa=-end).fx == pytest.approx(-4000 * gravel(end), rel=0.05)
    assert end == 1 or "follows its data" in " ".join(result.remarks)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("ratio", [0.62, 0.95])
def test_a_stated_sliding_ratio_holds(model, ratio):
    data = braking(levelling_off, 0.12)
    result = mfjax.fit(data, model=model, starts=16, sliding_ratio=ratio, weights="none")
    assert locked_share(result.tire) == pytest.approx(ratio, abs=0.02)
    assert result.rmse["fx"] < 70


def test_a_stated_sliding_ratio_holds_sideways_too_and_yields_to_data():
    fy = forces(
        mfjax.fit(cornering(alpha=0.12), sliding_ratio=0.7).tire,
        alpha=np.linspace(0, np.pi / 2, 900),
    ).fy
    assert fy[-1] / fy.min() == pytest.approx(0.7, abs=0.02)
    for end in (0.5, 0.7, 1.0):
        result = mfjax.fit(braking(gravel, end), sliding_ratio=0.7)
        assert locked_share(result.tire) > 0.97
        assert "not at the stated 0.7" in " ".join(result.remarks)
    assert "rises all the way" in result.trust["fx"]
    with pytest.raises(mfjax.InputError, match=r"0\.3 to 1"):
        mfjax.fit(cornering(), sliding_ratio=70)


@pytest.mark.parametrize("truth", [TRUTH, TRUTH.replace(PEX1=-3, PEY1=-3)], ids=["round", "sharp"])
def test_pure_slip_alone_gives_an_ordinary_ellipse(truth):
    data = changed(simulate(truth, held_angles=[0], points=30), mz=None, mx=None, my=None)
    result = mfjax.fit(data, starts=16)
    assert not unmet(result.tire, data)
    assert "as in an ordinary tire" in " ".join(result.remarks)
    assert "ordinary tire" in result.frozen["RBY1"]
    assert mfjax.fit(data, starts=16, plausible=False).tire.RBX1 == 0


def test_combined_slip_on_one_side_gives_a_symmetric_ellipse():
    data = simulate(TRUTH, held_angles=[0, 0.04, 0.08], kappa=0.15, points=30)
    gain = 1 + 0.04 * np.random.default_rng(1).normal(size=len(data) // 30).repeat(30)
    data = changed(data, fx=gain * data.fx, fy=gain * data.fy, mz=None, mx=None, my=None)
    assert not unmet(mfjax.fit(data, starts=16).tire, data)


def test_the_exponent_of_the_stiffness_is_fitted_only_where_it_pays():
    assert "usual value" in mfjax.fit(cornering()).frozen["PKY4"]
    truth = TRUTH.replace(PKY4=1.2, PKY2=0.6)
    data = cornering(truth, loads=[0.2, 0.5, 1, 1.5, 2], noise=0.003)
    tire = mfjax.fit(data).tire
    assert abs(tire.PKY4 - 1.2) < 0.15 and distance(tire, truth, data, "fy") < 0.001


@pytest.mark.slow
def test_tires_that_are_not_magic_formula_ones_are_extrapolated_better():
    errors = pd.concat(
        extrapolation.errors([extrapolation.invented(seed, channel) for seed in range(4)], channel)
        for channel in ("fx", "fy")
    )
    mean = errors.groupby("fit")["share"].mean()
    assert mean["default"] < mean["data alone"]


@pytest.mark.slow
@pytest.mark.parametrize("sweeps", [1, 2, 3])
def test_bands_on_a_few_sweeps_with_correlated_noise_hold_the_truth(sweeps):
    assert few_sweeps.coverage(sweeps, "ρ = 0.95", 40, 0)["standard errors"].mean() >= 0.8


def test_so_do_those_of_a_bootstrap():
    assert few_sweeps.coverage(1, "ρ = 0.95", 12, 20)["bootstrap"].mean() >= 0.8


def test_bands_under_white_noise_stay_narrow():
    data = few_sweeps.measured(np.random.default_rng(0), 3, "white")
    band = mfjax.band(mfjax.fit(data), lambda tire: forces(tire, alpha=data.alpha[:401]).fy, 0.9)
    # Thirteen coefficients on 1,203 rows leave about this error.
    assert rms(band.high - band.median) < 1.5 * 1.645 * few_sweeps.SIZE * np.sqrt(13 / 1203)


def test_an_old_tire_that_states_a_pressure_is_refitted_on_several():
    old = mfjax.fit(cornering(pressures=[1]), model="mf52").tire.replace(NOMPRES=220e3)
    assert "kPa" not in mfjax.fit(cornering(), initial=old, starts=4).trust["fy"]
