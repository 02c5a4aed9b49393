"""The rows decide what is fitted, and the uncertainty of the force decides what is called good."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import mfjax
from experiments import invented_tires
from mfjax.fitting.result import record_of
from mfjax.measurements.design import clipping, slip_noise
from mfjax.measurements.design.levels import all_levels, without_lone_rows
from mfjax.models import ranges
from mfjax.models.example import random_tire
from tests.fitting.cases import TRUTH, changed, cornering, predicted, rms
from tests.shared_data import shared

UPRIGHT = {"cambers": [0], "pressures": [1]}
BRUSH = invented_tires.Tire("brush", 4000, 1.0, 18, 0.85, -0.1, -0.4, 0.02, 1.0, (0, 0))


def case(name):
    return mfjax.fit(mfjax.read(shared(f"cases/fits/{name}.csv")))


def measured(seed=0, noise=20, **rows):
    """Fy of the example tire in these rows."""
    data = mfjax.Measurements(**rows)
    scatter = np.random.default_rng(seed).normal(0, noise, len(data))
    return changed(data, fy=predicted(TRUTH, data, "fy") + scatter)


def stiffness(tire):
    return -tire.properties(4000.0).cornering_stiffness


def test_sweeps_of_camber_give_its_thrust_and_claim_no_peak_there():
    result = case("camber_sweeps")
    assert result.tire.forces(4000.0, gamma=np.radians(5)).fy == pytest.approx(-310, abs=10)
    assert result.trust["fy"].startswith("good to ±12°, 2,000 to 6,000 N")
    assert "also good for -6 to 6° of camber" in result.trust["fy"]
    assert np.abs(np.degrees(record_of(result).trust["fy"].combined["gamma"])).max() < 2
    peak = mfjax.band(result, lambda tire: tire.forces(4000.0, alpha=0.2, gamma=0.1).fy)
    assert peak.high - peak.low > 0.5 * abs(peak.median)


def test_a_motorcycles_sweeps_of_camber():
    alpha, gamma = np.linspace(-0.15, 0.15, 200), np.linspace(-0.8, 0.8, 200)
    alpha, gamma = np.append(alpha, 0 * gamma), np.append(0 * alpha, gamma)
    fy = np.random.default_rng(0).normal(0, 20, 400) - BRUSH.force(4000.0, alpha + gamma / 25)
    result = mfjax.fit(mfjax.Measurements(fz=4000.0, alpha=alpha, gamma=gamma, fy=fy))
    assert result.grade == "good" and "-45.8 to 45.8° of camber" in result.trust["fy"]
    assert result.tire.forces(4000.0, gamma=0.7).fy == pytest.approx(fy[387], rel=0.05)


def test_a_few_rows_at_a_camber_or_a_load_count():
    fy = case("few_cambered_rows").tire.forces(4000.0, gamma=np.radians(4)).fy
    assert fy == pytest.approx(-290, abs=20)
    alpha = np.append(np.tile(np.linspace(-0.2, 0.2, 200), 30), np.linspace(-0.2, 0.2, 25))
    data = measured(fz=np.repeat([3000.0, 7000], [6000, 25]), alpha=alpha)
    result = mfjax.fit(data)
    assert "good to ±11°, 3,000 to 7,000 N" in result.trust["fy"]
    assert rms((predicted(result.tire, data, "fy") - predicted(TRUTH, data, "fy"))[-25:]) < 20


def test_inputs_that_move_together_are_not_good():
    assert "load and slip cannot be told apart" in case("load_follows_slip").trust["fy"]
    alpha, level = np.linspace(-0.2, 0.2, 100), np.array([[0.0], [1], [2]])
    result = mfjax.fit(measured(fz=2000 * (1 + level), alpha=alpha, gamma=0.03 * level))
    assert result.grades == {"fy": "rough"} and "camber and load" in result.trust["fy"]
    assert (result.findings[0].topic, result.findings[0].channel) == ("undetermined", "fy")


def is_clipped(force, slip, fz=4000.0):
    return clipping.is_clipped(force, slip, np.broadcast_to(fz, force.shape))


def test_a_clipped_sensor_gives_a_lower_bound():
    result = case("clipped_fy")
    assert "clipped at 3,200 N, which is only a lower bound" in result.trust["fy"]
    assert np.radians(5) > result.tire.TESTED_ALPHA_HIGH and result.peak_not_reached["fy"]
    assert mfjax.peak(result.tire, 4000.0).mu > 0.8


@pytest.mark.parametrize("noise", [0, 30])
@pytest.mark.parametrize("step", [1e-9, 1.0, 10.0])
def test_a_stop_is_told_from_a_plateau(noise, step):
    slip = np.linspace(-0.3, 0.3, 600)
    flat = invented_tires.Tire("brush", 4000, 1.0, 18, 1.0, 0, 0, 0, 0, (0, 0))
    force = flat.force(4000.0, slip) + np.random.default_rng(0).normal(0, noise, 600)
    force = step * np.round(force / step)
    assert not is_clipped(force, slip).any()
    assert is_clipped(np.clip(force, -3000, 3200), slip)[(force > 3200) | (force < -3000)].all()


def test_noise_in_the_slip_is_no_force_at_zero_slip():
    assert abs(case("noisy_slip_braking").tire.forces(6000.0).fx - 50) < 0.025 * 6000


def test_a_delay_of_the_force_is_none_either():
    kappa = -np.abs(np.linspace(-0.3, 0.3, 400))[np.r_[200:400, :200]]
    fx = TRUTH.forces(6000.0, np.append(np.zeros(8), kappa[:-8])).fx
    fx = fx + np.random.default_rng(0).normal(0, 30, 400)
    tire = mfjax.fit(mfjax.Measurements(fz=6000.0, kappa=kappa, fx=fx)).tire
    assert abs(tire.forces(6000.0).fx - TRUTH.forces(6000.0).fx) < 0.025 * 6000


def test_only_a_jitter_that_the_force_ignores_is_smoothed():
    random, slip = np.random.default_rng(0), np.linspace(0, 0.3, 400)
    jittering, noise = slip + random.normal(0, 0.006, 400), random.normal(0, 20, 400)
    smooth = slip_noise.without_noise(jittering, BRUSH.force(4000.0, slip) + noise, 4000.0)
    assert rms(smooth - slip) < 0.002
    for real in (jittering, random.permutation(slip), slip, slip[::4].repeat(4)):
        assert slip_noise.without_noise(real, BRUSH.force(4000.0, real) + noise, 4000.0) is None


@pytest.mark.parametrize("key", [lambda x: x.fy, lambda x: x.fy / x.fz, lambda x: x.alpha])
def test_sorted_rows_give_the_same_tire(key):
    data = cornering(pressures=[1], points=200)
    one, other = mfjax.fit(data), mfjax.fit(data[np.argsort(key(data))])
    assert other.rmse == pytest.approx(one.rmse, rel=1e-3) and not other.remarks


@pytest.mark.parametrize("rows", [21, 31, 61])
def test_a_stop_is_told_from_a_plateau_in_a_short_table(rows):
    slip = np.linspace(-0.3, 0.3, rows)
    force = invented_tires.Tire("brush", 4000, 1.0, 18, 1.0, 0, 0, 0, 0, (0, 0)).force(4000.0, slip)
    assert not is_clipped(force, slip).any()
    assert not is_clipped(np.round(force, -1), slip).any()
    assert is_clipped(np.clip(force, -3300, 3300), slip)[np.abs(force) > 3300].all()


@pytest.mark.parametrize("blur", [0, 1, 5])
def test_a_stop_is_found_under_later_noise_and_spikes(blur):
    random, slip = np.random.default_rng(0), np.linspace(-0.2, 0.2, 600)
    force = BRUSH.force(4000.0, slip) + random.normal(0, 30, 600)
    clipped = np.clip(force, -3200, 3200) + random.normal(0, blur, 600)
    clipped[[0, -1]] *= 1.2
    assert is_clipped(clipped, slip)[np.abs(force) > 3300].all()
    jittering = slip + random.normal(0, 0.002, 600)
    real = BRUSH.force(4000.0, jittering) + random.normal(0, 15, 600)
    assert not is_clipped(real, jittering).any()
    wild = random.random(600) < 0.03
    assert not is_clipped(np.where(wild, random.uniform(-8e3, 8e3, 600), force), slip).any()


@pytest.mark.parametrize(("order", "cutoff"), [(2, 0.1), (4, 0.3)])
def test_a_stop_is_found_in_a_filtered_signal(order, cutoff):
    slip = np.linspace(-0.25, 0.25, 600)
    force = TRUTH.forces(4000.0, alpha=slip).fy + np.random.default_rng(0).normal(0, 30, 600)
    filtered = partial(signal.filtfilt, *signal.butter(order, cutoff))
    assert not is_clipped(filtered(force), slip).any()
    assert is_clipped(filtered(np.clip(force, -3000, 3000)), slip)[np.abs(force) > 3200].all()


def test_one_top_at_two_loads_is_a_stop():
    fz, slip = (x.ravel() for x in np.meshgrid([4000.0, 6000], np.linspace(-0.3, 0.3, 7)))
    force = BRUSH.force(fz, slip)
    assert not is_clipped(force, slip, fz).any()
    assert is_clipped(np.clip(force, -3000, 3000), slip, fz)[np.abs(force) > 3000].all()


@pytest.mark.parametrize("loads", [[4000.0] * 3, [4000.0, 5000, 6000]])
def test_a_stop_is_found_in_runs_with_tares_of_their_own(loads):
    fz, slip = np.repeat(loads, 200), np.tile(np.linspace(-0.25, 0.25, 200), 3)
    force = fz * np.tanh(18 * slip) + np.random.default_rng(0).normal(0, 30, 600)
    tare = np.repeat([0, 20, -20], 200)
    assert not is_clipped(force + tare, slip, fz).any()
    assert is_clipped(np.clip(force, -3300, 3300) + tare, slip, fz)[np.abs(force) > 3300].all()


def test_a_stop_is_found_in_a_few_rows_beside_many():
    fz = np.repeat([2000.0, 4000], [3000, 30])
    slip = np.concatenate([np.linspace(0, 0.2, 3000), np.linspace(0, 0.2, 30)])
    force = BRUSH.force(fz, slip) + np.random.default_rng(0).normal(0, 30, 3030)
    assert is_clipped(np.minimum(force, 2300), slip, fz)[force > 2300].all()


@pytest.mark.parametrize(
    "rise", [[0, 0.3, 0.58, 0.8, 0.93], [0, 0.22, 0.43, 0.62, 0.78, 0.89, 0.96]]
)
def test_the_plateau_of_a_typed_chart_is_fitted(rise):
    fx = 4000 * np.append(rise, np.ones(5))
    result = mfjax.fit(mfjax.Measurements(fz=4000.0, kappa=0.02 * np.arange(len(fx)), fx=fx))
    assert "clipped" not in result.trust["fx"] and result.scores["fx"].count == len(fx)


def test_a_plateau_is_no_stop_where_only_the_true_slip_jitters():
    random, slip = np.random.default_rng(0), np.linspace(-0.25, 0.25, 800)
    force = 4000 * np.tanh(18 * (slip + random.normal(0, 0.001, 800))) + random.normal(0, 5, 800)
    assert not is_clipped(force, slip).any()


def test_a_gap_that_may_hide_the_peak_is_not_good():
    kappa = -np.array([0, 0.01, 0.02, 0.03, 0.3, 0.5, 0.7, 1])
    fx = 4000 * np.tanh(20 * kappa) * (0.8 + 0.3 * np.exp(8 * kappa))
    assert mfjax.fit(mfjax.Measurements(fz=4000.0, kappa=kappa, fx=fx)).grades == {"fx": "rough"}


def test_a_refit_to_a_clipped_sensor_is_not_ok():
    alpha = np.linspace(-0.3, 0.3, 121)
    flat = invented_tires.Tire("brush", 4000, 1.0, 18, 1.0, 0, 0, 0, 0, (0, 0))
    sound = TRUTH.forces(4000.0, alpha=alpha).fy + np.random.default_rng(0).normal(0, 30, 121)
    plateau = -np.sign(alpha) * np.abs(flat.force(4000.0, alpha))
    rounded, clipped = (
        np.round(TRUTH.forces(4000.0, alpha=alpha).fy, -2),
        np.clip(sound, -2800, 2800),
    )
    spiked = np.where(np.isin(np.arange(121), [3, 117]), sound, clipped)
    fy = np.stack([sound, plateau, rounded, clipped, spiked, np.minimum(sound, 3400)])
    found = mfjax.refit(TRUTH, ["PDY1", "PKY1"], fz=4000.0, alpha=alpha, fy=fy)
    assert found.ok.tolist() == [True] * 3 + [False] * 3


def test_an_end_of_a_curve_that_was_rejected_is_not_claimed():
    data = cornering(points=100, **UPRIGHT)
    falls = (data.fz == 6400) & (np.abs(data.alpha) > 0.2)
    result = mfjax.fit(changed(data, fy=np.where(falls, 0.75 * data.fy, data.fy)))
    assert "1,600 to 5,200 N" in result.trust["fy"] and "6,400 N" in result.trust["fy"]


def test_corners_that_no_sweep_came_near_are_not_claimed():
    data = cornering(cambers=[0])
    result = mfjax.fit(data[(data.fz == 4000) | (data.pressure == 220e3)])
    assert "220 kPa only; in the tested combinations it is also good for 187" in result.trust["fy"]


def test_a_force_that_misses_its_combined_slip_is_not_good():
    data = changed(mfjax.example_measurements(), mz=None, mx=None, my=None)
    garbage = np.random.default_rng(0).normal(0, 1500, len(data)) * (data.kappa != 0)
    assert mfjax.fit(changed(data, fy=data.fy + garbage)).grades == {"fx": "good", "fy": "rough"}


def test_samples_of_a_brush_tire_spread_as_its_band_of_stiffness():
    data = cornering(**UPRIGHT, points=100)
    noise = np.random.default_rng(0).normal(0, 30, len(data))
    result = mfjax.fit(changed(data, fy=noise - BRUSH.force(data.fz, data.alpha)))
    band, drawn = mfjax.band(result, stiffness), stiffness(mfjax.sample(result, 0, 400))
    assert np.ptp(np.quantile(drawn, [0.05, 0.95])) == pytest.approx(band.high - band.low, rel=0.2)


def test_a_band_holds_the_stiffness_of_a_brush_tire_and_stays_narrow_for_the_formula():
    band = mfjax.band(case("brush"), stiffness)
    assert band.low < np.degrees(1117) < band.high
    band = mfjax.band(mfjax.fit(cornering()), stiffness)
    assert band.high - band.low < 0.02 * stiffness(TRUTH)


def test_a_band_is_wide_at_a_camber_that_was_not_tested():
    result = mfjax.fit(cornering(**UPRIGHT))
    band = mfjax.band(result, lambda x: x.forces(4000.0, alpha=0.1, gamma=np.array([0, 0.07])).fy)
    upright, leaning = band.high - band.low
    assert leaning > 10 * upright


@pytest.mark.parametrize(("far", "force"), [(60, -1000.0), (25, 2000.0), (60, None)])
def test_a_lone_row_bends_no_curve_and_sets_no_range(far, force):
    data = measured(noise=0, fz=4000.0, alpha=np.radians([*np.linspace(0, 10, 21), far]))
    data.fy[-1] = force or data.fy[-1]
    result = mfjax.fit(data)
    assert result.tire.forces(4000.0, alpha=np.radians(20)).fy == pytest.approx(-3663, abs=30)
    assert result.trust["fy"].startswith("good from 0 to 10°")
    assert ranges.tested(result.tire, "alpha") == pytest.approx((0, np.radians(10)))


def test_lone_rows_are_only_the_outermost():
    loads = np.repeat([1000.0, 4000, 9000], [30, 3000, 3])
    assert without_lone_rows("fz", loads) == (1000, 9000)
    assert without_lone_rows("fz", loads[:-1]) == (1000, 4000)


@pytest.mark.parametrize("seed", range(10))
def test_every_row_is_near_one_of_all_the_levels(seed):
    random = np.random.default_rng(seed)
    low, high = -random.uniform(0, 0.9), random.uniform(0.05, 0.9)
    swept = np.linspace(low, high, int(random.choice([5, 60, 2000])))
    gamma = np.append(np.zeros(2000), swept)
    own = all_levels("gamma", gamma)
    assert np.abs(gamma - own.snapped()).max() < max((high - low) / 8, 0.01)
    assert np.abs(own.values).min() < 1e-3


@pytest.mark.parametrize("model", ["mf61", "mf52", "pac94"])
def test_the_thrust_of_the_only_camber_belongs_to_camber(model):
    tire = mfjax.fit(cornering(cambers=[np.radians(4)], pressures=[1]), model=model).tire
    upright, leaning = tire.forces(4000.0, gamma=np.radians([0, 4])).fy
    assert abs(upright + 41) < 45 and abs(leaning + 290) < 30


def test_pressures_that_a_model_cannot_follow_are_not_good():
    data = cornering(TRUTH.replace(PPY3=-0.7), pressures=[0.8, 1, 1.2])
    result = mfjax.fit(data, model="mf52")
    assert result.grade == "rough" and "data.select" in " ".join(result.remarks)
    assert mfjax.fit(data.select(pressure="220kPa"), model="mf52").grade == "good"


def test_a_load_that_the_formula_misses_is_left_out_of_the_ranges():
    data = cornering(loads=[0.2, 0.6, 1, 1.4, 1.8], **UPRIGHT)
    result = mfjax.fit(changed(data, fy=data.fy * np.where(data.fz < 1000, 1.2, 1)))
    assert result.trust["fy"].startswith("good to ±14°, 2,400 to 7,200 N")
    assert "800 N" in result.trust["fy"] and result.tire.TESTED_FZ_LOW == 2400


@pytest.mark.parametrize("order", [np.tile, np.repeat])
def test_a_run_that_is_given_twice_counts_once(order):
    data = cornering()
    once, twice = mfjax.fit(data), mfjax.fit(data[order(np.arange(len(data)), 2)])
    assert twice.stderr == once.stderr and "repeat earlier ones" in twice.remarks[0]


def test_a_file_that_is_read_twice_counts_once(tmp_path):
    columns = cornering(**UPRIGHT).columns()
    for name in ("a.csv", "b.csv"):
        pd.DataFrame(columns | {"time [s]": np.arange(250) / 10}).to_csv(
            tmp_path / name, index=False
        )
    once, twice = (mfjax.fit(mfjax.read(x)) for x in (tmp_path / "a.csv", tmp_path))
    assert twice.stderr == pytest.approx(once.stderr)


@pytest.mark.parametrize("seed", range(6))
def test_priors_do_not_pull_what_the_data_show(seed):
    truth, random = random_tire(seed).replace(FNOMIN=4000.0), np.random.default_rng(seed)
    exact = cornering(truth if seed else TRUTH, points=141, noise=0, **UPRIGHT)
    wild = random.normal(0, [300, 2000][seed % 2], 705) * (random.random(705) < 0.03)
    tire = mfjax.fit(changed(exact, fy=exact.fy + random.normal(0, 25, 705) + wild)).tire
    assert rms(predicted(tire, exact, "fy") - exact.fy) < 8


def test_the_file_and_the_figures_have_the_verdict_of_the_result(tmp_path):
    alpha = np.linspace(-0.2, 0.2, 300)
    data = measured(fz=4000 + 10_000 * alpha, alpha=alpha)
    result = mfjax.fit(data)
    mfjax.save(result.tire, tmp_path / "t.tir")
    assert mfjax.load(tmp_path / "t.tir").info["verdict"] == "rough (Fy rough)"
    figures = mfjax.report(result, data, tmp_path / "r.html")
    assert (figures["grade"], figures["grades"]) == ("rough", {"fy": "rough"})
    assert figures["reservations"][0] == result.findings[0].message


def test_runs_are_not_blamed_for_a_stage_that_was_not_asked_for():
    result = mfjax.fit(mfjax.example_measurements(), stages=["fy"])
    assert result.grades == {"fy": "good"} and "disagree" not in result.trust["fy"]
