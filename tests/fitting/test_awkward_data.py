"""Tests that are ordinary but awkward: loops, one side, few points, odd signs, no tire at all."""

import numpy as np
import pandas as pd
import pytest

import mfjax
from experiments import awkward_tests
from mfjax.measurements.design import slopes
from tests.fitting.cases import changed, rms
from tests.fitting.measures import forces
from tests.messages import refused, remarked
from tests.shared_data import shared

BRAKING = np.linspace(-1, 0, 1001)


def formula(slip, B=12.0, C=1.4, D=4000.0, E=0.0):
    return D * np.sin(C * np.arctan(B * slip - E * (B * slip - np.arctan(B * slip))))


def case(name, read=None, **options):
    return mfjax.fit(mfjax.read(shared(f"cases/{name}.csv"), **read or {}), **options)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 60, 20))
def test_any_draw_of_truth_and_test_is_fitted(first):
    outcomes = {s: awkward_tests.judge(awkward_tests.draw(s)) for s in range(first, first + 20)}
    assert not {seed: x for seed, x in outcomes.items() if x["outcome"] != "fitted"}


def test_the_reference_loops_give_their_middles():
    assert forces(case("hysteresis").tire, 6000.0).fy == pytest.approx(-160, abs=10)
    fy = forces(case("hysteresis_camber").tire, 4000.0, gamma=np.radians([0, 2, 4])).fy
    np.testing.assert_allclose(fy, [-41, -165, -290], atol=10)


@pytest.mark.parametrize("axes", [None, "iso"])
def test_the_reference_table_that_starts_near_the_peak_keeps_its_sign(axes):
    result = case("flipped_fy", {"axes": axes})
    assert forces(result.tire, 4000.0, alpha=np.radians(5)).fy == pytest.approx(-1394, rel=0.03)
    assert "stiffness is an extrapolation" in result.trust["fy"]


@pytest.mark.parametrize(("road", "mu"), [("snow", 0.19), ("wet", 0.8), ("dry", 1.17)])
def test_the_reference_brake_tests_give_their_grip_and_roll_freely(road, mu):
    fx = forces(case(f"{road}_brake").tire, 6000.0, kappa=BRAKING).fx
    assert -fx.min() / 6000 == pytest.approx(mu, rel=0.03) and abs(fx[-1] / fx.min()) < 0.02


def test_the_reference_tables_with_few_rows():
    tire = case("nine_points", model="simple").tire
    assert (tire.By, tire.Cy, 4000 * tire.Dy1) == pytest.approx((12, 1.4, 4000), rel=1e-3)
    assert abs(tire.Ey) < 0.01
    with remarked("mz=-Mz"):
        assert case("mz_sign", radius=0.3).tire.channels == ("fy",)
    assert case("mz_sign", {"columns": {"mz": "-Mz"}}, radius=0.3).rmse["mz"] < 0.01


def test_the_reference_tables_that_are_refused():
    with refused("axes cannot be told"):
        case("gentle_log")
    with refused("unusable"):
        case("gentle_log", {"axes": "adapted-sae"})
    with refused(r"'kappa=-slip ratio \[%\]'$"):
        case("brake_slip_positive")
    assert case("brake_slip_positive", {"columns": {"kappa": "-slip ratio [%]"}}).rmse["fx"] < 1


@pytest.mark.slow
@pytest.mark.parametrize(("end", "every"), [(0.2, 2), (1.0, 2), (0.2, 4)])
@pytest.mark.parametrize("lag", [0.001, 0.006])
@pytest.mark.parametrize("wild", [0, 0.03])
def test_a_loop_with_unequal_branches_is_fitted_as_by_squared_loss(end, every, lag, wild):
    random, up = np.random.default_rng(0), np.linspace(-end, end, 800)
    slip = np.concatenate([up, up[::-every]])
    fx = formula(slip - lag * np.repeat([1, -1], [800, 800 // every]))
    fx += random.normal(0, 4, len(fx))
    clean = mfjax.Measurements(fz=4000.0, kappa=slip, fx=fx)
    spoilt = changed(clean, fx=np.where(random.random(len(fx)) < wild, 2e4, fx))
    robust, plain = mfjax.fit(spoilt).tire, mfjax.fit(clean, loss="squared").tire
    assert abs(forces(robust).fx - forces(plain).fx) < 0.15 * 67_200 * lag


def test_a_burst_of_wild_rows_on_the_steep_part_is_no_loop():
    slip = np.linspace(-0.25, 0.25, 600)
    fx = formula(slip) + np.random.default_rng(0).normal(0, 20, 600)
    fx[320:338] = 0
    tire = mfjax.fit(mfjax.Measurements(fz=4000.0, kappa=slip, fx=fx)).tire
    assert rms(forces(tire, kappa=slip).fx - formula(slip)) < 5


@pytest.mark.parametrize("model", ["mf61", "pac89", "simple", "per-load"])
def test_one_side_keeps_an_offset_that_its_rows_show_and_invents_none(model):
    slip = np.linspace(0, 0.25, 60)
    shifted = mfjax.Measurements(fz=4000.0, alpha=slip, fy=-formula(slip + 0.004))
    assert forces(mfjax.fit(shifted, model=model).tire).fy == pytest.approx(shifted.fy[0], abs=10)
    slip = np.linspace(0.04, 1, 60)
    fx = -4000 * (1.28 * (1 - np.exp(-24 * slip)) - 0.52 * slip)
    tire = mfjax.fit(mfjax.Measurements(fz=4000.0, kappa=-slip, fx=fx), model=model).tire
    assert abs(forces(tire).fx) < 0.02 * -fx.min()


@pytest.mark.parametrize("model", ["mf61", "pac89", "simple", "per-load"])
def test_four_coefficients_need_five_points(model):
    alpha = np.radians([1, 3, 6, 10, 20])
    data = mfjax.Measurements(fz=4000.0, alpha=alpha, fy=-formula(alpha))
    result, between = mfjax.fit(data, model=model), np.linspace(-0.3, 0.3, 99)
    assert np.abs(forces(result.tire, alpha=between).fy + formula(between)).max() < 4
    assert "the data have only 5 rows" in result.frozen.values()
    with refused("4 coefficients need 5"):
        mfjax.fit(data[:4], model=model)


def test_two_coefficients_need_three_points():
    alpha = np.radians([1, 4, 10])
    data = mfjax.Measurements(fz=4000.0, alpha=alpha, fy=-formula(alpha))
    tire = mfjax.fit(data, model="simple", fixed={"Cy": 1.4, "Ey": 0}).tire
    assert (tire.By, tire.Dy1) == pytest.approx((12, 1), rel=1e-4)


@pytest.mark.parametrize("rows", [8, 80, 80_000])
@pytest.mark.parametrize("grip", [0.05, 2.0])
@pytest.mark.parametrize("span", [(0, 1), (0.1, 1), (-1, -0.05), (-1, 1), (-0.02, 0.5), (0, 0.02)])
def test_the_sign_holds_past_the_peak(rows, grip, span):
    slip, fz = np.linspace(*span, rows), np.full(rows, 500.0)
    force = formula(slip, B=12 / grip, C=1.8, D=500 * grip)
    force += np.random.default_rng(0).normal(0, 0.01 * np.abs(force).max(), rows)
    for sign in (1, -1):
        found = slopes.response(slip, sign * force, fz)
        assert (found.sign, found.clear) == (sign, True)


def test_noise_and_a_stuck_channel_show_no_response():
    random, fz = np.random.default_rng(0), np.full(200, 4000.0)
    for slip in (np.linspace(-0.2, 0.2, 200), np.append(np.zeros(20), np.linspace(0, 1, 180))):
        assert not slopes.response(slip, random.normal(0, 300, 200), fz).sign
        assert not slopes.response(slip, random.normal(-200, 5, 200), fz).sign


def test_weak_evidence_is_told_and_never_refuses_stated_axes():
    random, alpha = np.random.default_rng(0), np.linspace(-0.02, 0.02, 400)
    table = pd.DataFrame(
        {"fz": 4000, "alpha": alpha, "fy": 2e4 * alpha + random.normal(0, 500, 400)}
    )
    with refused("is weak, so its axes cannot be told"):
        mfjax.read(table)
    with remarked("is weak, so ISO axes are kept"):
        np.testing.assert_array_equal(mfjax.read(table, axes="iso").fy, table.fy)
    with refused("unusable"):
        mfjax.fit(guessed := mfjax.read(table, axes="adapted-sae"))
    assert "unusable" in mfjax.fit(guessed, plausible=False).trust["fy"]


@pytest.mark.parametrize(
    "degrees", [np.arange(0, 16, 2), np.arange(-12, 13, 3), np.arange(2, 12, 0.01)], ids=len
)
def test_a_reversed_mz_is_found_in_any_table(degrees):
    f = forces(mfjax.example_tire(), alpha=np.radians(degrees))
    table = pd.DataFrame({"fz": 4000, "alpha [deg]": degrees, "fy": f.fy, "mz": -f.mz})
    with remarked("mz=-mz"):
        data = mfjax.read(table)
    assert mfjax.fit(data, radius=0.3).tire.channels == ("fy",)
    assert mfjax.fit(changed(data, mz=-data.mz), radius=0.3).rmse["mz"] < 1


@pytest.mark.parametrize(("kappa", "fx", "name"), [(1, -1, "kappa"), (-1, 1, "fx")])
def test_braking_stored_as_positive_is_advised_on_by_name(kappa, fx, name):
    slip = np.linspace(0.05, 1, 12)
    columns = {"fz": 4000.0, "kappa": kappa * slip, "fx": fx * formula(slip, C=1.7)}
    with refused(f"with --column {name}=-{name}$"):
        mfjax.read(pd.DataFrame(columns))
    with refused(f"reverse the sign of {name}$"):
        mfjax.fit(mfjax.Measurements(**columns))


@pytest.mark.parametrize(
    ("first", "last", "shift"), [(0.5, 12, 0.4), (0.25, 10, -0.2), (0.2, 2, -1.5), (0.5, 3, -3)]
)
def test_an_offset_shows_on_the_rising_part_too(first, last, shift):
    degrees, noise = np.linspace(first, last, 60), np.random.default_rng(0).normal(0, 10, 60)
    fy = noise - formula(np.radians(degrees + shift))
    data = mfjax.read(pd.DataFrame({"fz": 4000, "alpha [deg]": degrees, "fy": fy}))
    assert data.info["files"][0]["axes"] == "iso" and mfjax.fit(data).rmse["fy"] < 13


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mf61", "pac94", "simple"])
def test_mz_of_one_side_is_mirrored(model):
    random, fz = np.random.default_rng(0), np.array([[2000.0], [4000], [6000]])
    alpha = np.radians(np.linspace(2, 12, 40))
    fy = -fz / 4000 * formula(alpha) + random.normal(0, 10, (3, 40))
    mz = fz / 4000 * formula(alpha, B=11, C=2.4, D=70, E=-1) + random.normal(0, 0.5, (3, 40))
    data = mfjax.Measurements(fz=fz, alpha=alpha, fy=fy, mz=mz)
    tire = mfjax.fit(data, model=model, radius=0.3).tire
    right, left = (forces(tire, alpha=side * np.radians([0, 1, 2, 4, 8])).mz for side in (1, -1))
    assert np.abs(right + left).max() < 0.12 * 70


def test_a_reversed_mz_is_found_under_camber():
    f = forces(mfjax.example_tire(), alpha=(alpha := np.linspace(-0.2, 0.2, 41)), gamma=0.12)
    result = mfjax.fit(
        mfjax.Measurements(fz=4e3, alpha=alpha, gamma=0.12, fy=f.fy, mz=-f.mz), radius=0.3
    )
    assert result.tire.channels == ("fy",)
    assert "only inclination tested is 6.88°" in " ".join(result.remarks)


def test_the_verdict_is_not_bought_by_two_surfaces_or_a_stray_row():
    alpha = np.tile(np.linspace(-0.05, 0.05, 100), 2)
    mixed = mfjax.Measurements(
        fz=4000.0, alpha=alpha, fy=-formula(alpha) * np.repeat([1, 0.6], 100)
    )
    assert mfjax.fit(mixed).trust["fy"].startswith("rough")
    alpha[0] = 0.5
    line = mfjax.fit(changed(mixed, alpha=alpha, fy=-formula(alpha))).trust["fy"]
    assert line.startswith("good to ±2.")


def test_a_sweep_after_long_straight_running_is_fitted():
    random = np.random.default_rng(0)
    alpha = np.append(random.normal(0, 1e-3, 3000), np.linspace(-0.2, 0.2, 60))
    fy = random.normal(0, 40, len(alpha)) - formula(alpha)
    result = mfjax.fit(mfjax.Measurements(fz=4000.0, alpha=alpha, fy=fy))
    assert result.trust["fy"].startswith("good to ±11°") and result.rmse["fy"] < 42
