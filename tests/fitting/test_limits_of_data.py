"""What the fit does with data that cannot inform everything, or that favour an absurd tire."""

from types import SimpleNamespace

import numpy as np
import pytest

import mfjax
from mfjax.cli.wording import as_flags
from mfjax.fitting.search import multistart
from mfjax.measurements.synthetic import simulate
from mfjax.models import ranges
from mfjax.models.backend.maths import NUMPY
from mfjax.models.mf import forces
from mfjax.models.mf.point import Point, increments
from tests.fitting.cases import TRUTH, changed, cornering, distance, predicted
from tests.messages import refused


def said(result):
    return " ".join(result.remarks)


def test_three_columns_at_three_loads_give_fy_alone():
    full = cornering(loads=[0.5, 1.0, 1.5], cambers=[0], pressures=[1])
    result = mfjax.fit(mfjax.Measurements(fz=full.fz, alpha=full.alpha, fy=full.fy))
    assert result.tire.channels == ("fy",)
    assert result.tire.FNOMIN == 4000
    assert "Fx not fitted" in result.message


def test_terms_for_conditions_that_never_change_stay_neutral_and_are_listed():
    result = mfjax.fit(cornering(cambers=[0], pressures=[1]))
    tire = result.tire
    for names, word in (("PDY3 PKY3 PKY6 PVY3 PEY4", "inclination"), ("PPY1 PPY3", "pressure")):
        for name in names.split():
            assert getattr(tire, name) == 0
            assert f"only one {word}" in result.frozen[name]
            assert name not in result.stderr
    assert [ranges.tested(tire, name) for name in ("gamma", "fz", "alpha")] == [
        (0, 0),
        (1600, 6400),
        (-0.25, 0.25),
    ]


def test_scatter_about_one_level_is_no_sweep():
    data = cornering(cambers=[0], pressures=[1])
    noise = np.random.default_rng(0).normal(size=len(data))
    result = mfjax.fit(changed(data, gamma=5e-4 * noise, pressure=data.pressure + 500 * noise))
    assert {"PKY6", "PPY1"} <= result.frozen.keys()


def test_a_channel_of_mere_noise_is_not_fitted():
    data = cornering()
    result = mfjax.fit(changed(data, fx=np.random.default_rng(0).normal(0, 10, len(data))))
    assert result.tire.channels == ("fy",)
    assert "Fx was not fitted: not excited" in said(result)


def test_without_a_radius_the_user_hears_first_and_forces_are_fitted(monkeypatch):
    data, run = simulate(TRUTH, kappa=0, points=50), multistart.solve
    with pytest.warns(mfjax.Remark) as heard:

        def checked(*arguments):
            assert "--radius" in as_flags(heard[0].message)
            return run(*arguments)

        monkeypatch.setattr(multistart, "solve", checked)
        assert mfjax.fit(data).tire.channels == ("fy",)


def test_low_excitation_gives_stiffness_and_says_that_the_peak_is_unknown():
    data = cornering(alpha=0.01, cambers=[0], pressures=[1])
    result = mfjax.fit(data)
    assert distance(result.tire, TRUTH, data, "fy") < 0.005
    assert "not determined" in result.frozen["PDY1"]
    assert "peak friction is not determined" in said(result)


def test_the_winner_is_plausible_even_where_the_truth_is_not():
    data = cornering(TRUTH.replace(PEY1=0.9, PEY2=0.6, PCY1=0.8, PDY1=1.6), noise=0.002)
    tire = mfjax.fit(data).tire
    fz, gamma, pressure, alpha = np.meshgrid(
        *(np.linspace(x.min(), x.max(), 12) for x in (data.fz, data.gamma, data.pressure)), [-1, 1]
    )
    p = SimpleNamespace(**tire.coefficients())
    df, dp = increments(p, fz, pressure, NUMPY)
    point = Point(Fz=fz, df=df, dp=dp, k=0, a=alpha, g=gamma, heading=alpha, v6=True)
    curve = forces.lateral(p, point, NUMPY)
    assert 1 <= tire.PCY1 <= 2
    assert curve.E.max() <= 1 and curve.mu.min() > 0 and curve.stiffness.max() < 0


def test_bounds_can_be_widened_or_closed():
    truth = TRUTH.replace(PCY1=2.5, PEY1=0.3, PEY2=0.0)
    data = cornering(truth, alpha=0.5, noise=0.002)
    assert mfjax.fit(data).tire.PCY1 <= 2
    assert abs(mfjax.fit(data, bounds={"PCY1": (1, 3)}).tire.PCY1 - 2.5) < 0.1
    fixed = mfjax.fit(data, bounds={"PCY1": (1.7, 1.7)})
    assert (fixed.tire.PCY1, fixed.frozen["PCY1"]) == (1.7, "fixed by its bounds")


def test_mz_of_the_wrong_sign_is_not_fitted():
    data = simulate(TRUTH, kappa=0, points=50)
    result = mfjax.fit(changed(data, mz=-data.mz, mx=None, my=None), radius=0.315)
    assert result.tire.channels == ("fy",)
    assert "sign contradicts" in said(result)


def test_rows_with_nan_are_left_out_and_counted():
    data = cornering()
    data.fz[:7], data.fy[100:110] = np.nan, np.nan
    result = mfjax.fit(data)
    assert "7 with NaN" in said(result)
    assert result.scores["fy"].count == len(data) - 17
    assert np.isfinite([*result.tire.coefficients().values(), result.rmse["fy"]]).all()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: d[:5], "too few rows"),
        (lambda d: d[:0], "too few rows"),
        (lambda d: changed(d, fz=np.nan), "with NaN"),
        (lambda d: changed(d, fy=np.nan * d.fy), "NaN in every force"),
        (lambda d: changed(d, fy=None), "neither Fx nor Fy"),
        (lambda d: changed(d, fy=0 * d.fy), "zero throughout"),
        (lambda d: changed(d, alpha=0), "not excited"),
        (lambda d: changed(d, fy=-d.fy), "opposite of ISO"),
        (lambda d: changed(d, fz=-d.fz), "SAE"),
        (lambda d: changed(d, alpha=np.degrees(d.alpha)), "alpha=deg"),
        (lambda d: changed(d, fz=d.fz / 1000), "fz=kN"),
        (lambda d: changed(d, weight=-1), "not negative"),
        (lambda d: d.columns(), "expected Measurements"),
    ],
)
def test_unusable_data_are_refused_with_the_cause(spoil, message):
    with refused(message):
        mfjax.fit(spoil(cornering()))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "mf7"}, "unknown model"),
        ({"starts": 0}, "starts must be"),
        ({"seed": -1}, "seed must be"),
        ({"radius": 315}, "in metres"),
        ({"bounds": {"PCY": (1, 2)}}, "did you mean PCY1"),
        ({"bounds": {"PCY1": (2, 1)}}, "low, high"),
        ({"bounds": {"FNOMIN": (1, 2)}}, "not fitted"),
    ],
)
def test_bad_options_are_refused(options, message):
    with refused(message):
        mfjax.fit(cornering(), **options)


@pytest.mark.parametrize(
    "kappa",
    [
        np.append(np.linspace(0, -0.15, 50), -1),
        np.concatenate([np.zeros(200), np.linspace(0, -1, 60), -np.ones(200)]),
    ],
    ids=["to the peak, then locked", "a quick ramp between long holds"],
)
def test_braking_alone_gives_the_driving_side_too(kappa):
    fz = np.array([[2000.0], [4000.0], [6000.0]])
    data = mfjax.Measurements(fz=fz, kappa=kappa)
    noise = np.random.default_rng(0).normal(0, 30, len(data))
    result = mfjax.fit(changed(data, fx=predicted(TRUTH, data, "fx") + noise))
    assert "only one sign" in result.frozen["PVX1"]
    assert distance(result.tire, TRUTH, changed(data, kappa=-data.kappa), "fx") < 0.01


def test_three_held_slip_angles_give_no_fy_curve():
    result = mfjax.fit(changed(simulate(TRUTH, alpha=0, points=30), mz=None, mx=None, my=None))
    assert "slip angle takes only 3 values" in said(result)


def test_mz_of_a_run_that_dwells_at_zero_slip():
    random = np.random.default_rng(0)
    alpha = np.append(np.zeros(100), np.linspace(-0.2, 0.2, 100))
    data = mfjax.Measurements(fz=random.normal([[2e3], [4e3], [6e3]], 30, (3, 200)), alpha=alpha)
    fy, mz = (
        predicted(TRUTH, data, c) + random.normal(0, s, 600) for c, s in (("fy", 30), ("mz", 1))
    )
    tire = mfjax.fit(changed(data, fy=fy, mz=mz), radius=0.315).tire
    assert distance(tire, TRUTH, data, "mz") < 0.005


def test_a_motorcycles_lean():
    truth = TRUTH.replace(PDY3=0.05, PEY4=-0.2, QDZ4=-0.2, QEZ5=-0.1, QHZ3=0.2)
    data = simulate(truth, cambers=np.radians([0, 15, 30, 50]), alpha=0.06, kappa=0, noise=0.002)
    tire = mfjax.fit(changed(data, mx=None, my=None), radius=0.315).tire
    assert max(distance(tire, truth, data, channel) for channel in ("fy", "mz")) < 0.002


def test_ranges_leave_out_rows_that_inform_nothing():
    data = cornering()
    data.fy[data.fz == 6400] = np.nan
    data.fz[10] = 15e3
    assert mfjax.fit(data).tire.TESTED_FZ_HIGH == 5200


@pytest.mark.slow
def test_doubtful_fits_are_remarked_on():
    data = cornering()
    assert "mirrored" in said(mfjax.fit(changed(data, alpha=-data.alpha, fy=-data.fy)))
    assert "no pressure terms" in said(mfjax.fit(data, model="mf52"))
    assert "PDY1" in said(mfjax.fit(data, bounds={"PDY1": (0.5, 0.95)}))
    assert not {"mirrored", "pressure", "PDY1"} & set(said(mfjax.fit(data)).split())


def test_my_that_drives_the_wheel_is_not_fitted():
    data = simulate(TRUTH, kappa=0, points=50)
    result = mfjax.fit(changed(data, my=-data.my, mz=None, mx=None), radius=0.315)
    assert "My was not fitted: it drives" in said(result)
