"""The main job on measured data. Errors are computed apart from mfjax's reader and scores."""

import html
import re

import numpy as np
import pytest
from scipy.io import loadmat

import mfjax
from benchmarks import accelerator
from mfjax.analysis import measured
from mfjax.models import ranges
from mfjax.sensitivity import axle, trend
from mfjax.views.report import meanings
from tests.fitting.cases import changed, distance, rms
from tests.fitting.measures import errors_by_sweep, locked_share, unmet
from tests.shared_data import shared

pytestmark = pytest.mark.both_versions

RADIUS = 0.2025


def paths():
    return [shared(f"rig/fsae-obscured/{name}.mat") for name in ("cornering", "drivebrake")]


@pytest.fixture(scope="module")
def result():
    return mfjax.fit(mfjax.read(paths()), radius=RADIUS)


@pytest.fixture(scope="module")
def written(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("rig") / "tire.tir"
    mfjax.save(result.tire, path)
    return mfjax.load(path)


@pytest.mark.slow
def test_an_accelerators_layout_finds_the_same_tire_with_few_idle_lanes(result):
    tally, other = accelerator.counted(lambda: mfjax.fit(mfjax.read(paths()), radius=RADIUS))
    assert tally.executed < 2 * tally.useful and tally.in_float32 > tally.executed / 2
    for key in ("fy", "fx", "mz", "mx", "fy_combined"):
        assert other.rmse[key] == pytest.approx(result.rmse[key], rel=0.005)


def errors(tire, path, mode="capped"):
    """The ISO tire's forces against the file's SAE channels."""
    raw = {k: v.ravel().astype(float) for k, v in loadmat(path).items() if k.isupper()}
    inputs = -raw["FZ"], raw["SL"], -np.radians(raw["SA"]), np.radians(raw["IA"])
    f = tire.forces(*inputs, pressure=1e3 * raw["P"], vx=raw["V"] / 3.6, mode=mode)
    signs = {"fx": 1, "fy": -1, "mz": -1, "mx": 1}
    found = {name: getattr(f, name) - sign * raw[name.upper()] for name, sign in signs.items()}
    return found, abs(raw["SA"]) >= 0.5


def test_the_written_file_meets_the_limits(written, result, x64):
    (cornering, _), (driven, combined) = (errors(written, path) for path in paths())
    for key, error, limit in (
        ("fy", cornering["fy"], 60),
        ("mz", cornering["mz"], 4.9),
        ("mx", cornering["mx"], 3.85),
        ("fx", driven["fx"], 110),
        ("fy_combined", driven["fy"][combined], 89),
    ):
        assert rms(error) <= limit, key
        assert result.rmse[key] == pytest.approx(rms(error), rel=1e-9)
        assert result.scores[key].count == len(error)


def test_the_standard_keys_alone_are_a_good_tire(written, result, x64):
    (cornering, _), (driven, combined) = (errors(written, path, "plain") for path in paths())
    assert rms(cornering["fy"]) <= 65.5 and rms(driven["fx"]) <= 116
    assert rms(driven["fy"][combined]) <= 89
    assert f"RMSE {rms(cornering['fy']):.1f} N" in result.carcass["corrections"]


def test_light_loads_grip_and_stiffness_are_followed(result):
    cornering, driven = map(mfjax.read, paths())
    assert result.scores["fy"].by_load[0][1] <= 32
    straight = driven[np.abs(driven.alpha) < np.radians(0.5)]
    for channel, data, limits in (("fy", cornering, (0.015, 0.055)), ("fx", straight, (0.03, 0.1))):
        grip, stiffness = errors_by_sweep(result.tire, data, channel)
        assert len(grip) >= 36 and rms(grip) <= limits[0] and abs(stiffness.mean()) <= limits[1]


def test_the_heaviest_load_is_predicted_from_the_others():
    data = changed(mfjax.read(paths()[0]), mz=None, mx=None)
    tire, rest = mfjax.fit(data[data.fz < 2450]).tire, data[data.fz >= 2450]
    assert (
        rms(tire.forces(rest.fz, 0.0, rest.alpha, rest.gamma, pressure=rest.pressure).fy - rest.fy)
        <= 92
    )


def test_the_measured_slope_between_neighbouring_loads_lies_within_its_band(result):
    data = mfjax.read(paths()[0]).select(pressure="83kPa", gamma=0)
    data = data[np.abs(data.alpha) > np.radians(8.5)]
    level = np.abs(data.fz[:, None] - data.levels("fz")).argmin(axis=1)

    def slopes(fy):
        friction, load = (
            np.bincount(level, x) / np.bincount(level) for x in (abs(fy) / data.fz, data.fz)
        )
        return 1e3 * np.diff(friction) / np.diff(load)

    band = mfjax.band(
        result, lambda t: slopes(t.forces(data.fz, 0.0, data.alpha, pressure=data.pressure).fy)
    )
    seen = slopes(data.fy)
    assert seen[0] == pytest.approx(-0.26, abs=0.01) and len(seen) == 4
    assert np.all((band.low < seen) & (seen < band.high)) and np.all(band.high - band.low < 0.08)


def test_signs_are_iso_and_ranges_are_the_measured_ones(written):
    assert written.PKY1 < 0 and written.PKY6 < 0 and written.PKX1 > 0
    assert np.degrees(ranges.tested(written, "alpha")) == pytest.approx([-9.75, 9.75], abs=0.2)
    assert pytest.approx((-0.185, 0.148), abs=0.002) == ranges.tested(written, "kappa")


def test_the_loaded_radius_is_followed_and_no_lag_is_invented(written, result, x64):
    raw = {k: v.ravel().astype(float) for k, v in loadmat(paths()[0]).items() if k.isupper()}
    at = written.properties(-raw["FZ"], pressure=1e3 * raw["P"], vx=raw["V"] / 3.6)
    assert rms((at.loaded_radius - raw["RL"] / 100)[abs(raw["SA"]) <= 1]) < 0.7e-3
    assert "VERTICAL_STIFFNESS" not in (estimates := written.info["estimated"])
    assert {"LATERAL_STIFFNESS", "LONGITUDINAL_STIFFNESS", "BREFF"} <= estimates.keys()
    assert any("disagree on the loaded radius" in text for text in result.remarks)


def test_no_curvature_needs_its_cap_within_the_measured_ranges(written, x64):
    t = written.standard()
    fz, gamma, pressure = (ranges.tested(t, name) for name in ("fz", "gamma", "pressure"))
    low, high = zip(fz, (-0.2, 0.2), (-0.2, 0.2), gamma, pressure, strict=True)
    *inputs, pressure = np.random.default_rng(0).uniform(low, high, (5000, 5)).T
    plain, capped = (t.forces(*inputs, pressure=pressure, mode=m) for m in ("plain", "capped"))
    for name in ("fx", "fy", "mz"):
        np.testing.assert_allclose(getattr(plain, name), getattr(capped, name), atol=1e-8)


def test_the_user_hears_of_the_marks_of_the_rig_and_that_the_peak_is_not_reached(result):
    assert "Fx: its peak is an extrapolation" in " ".join(result.remarks)
    assert result.scores["mz"].net <= 4.3 < result.rmse["mz"]
    assert result.scores["mz_combined"].net < 0.3 * result.rmse["mz_combined"]
    assert all(x in result.carcass["net RMSE of Mz"] for x in ("offset", "steering", "vibration"))
    assert "an offset of -56 N·m in drivebrake.mat" in result.carcass["net RMSE of Mx"]


def test_the_loss_of_an_axle_does_not_depend_on_the_side_that_was_measured(written):
    loss, mirrored = (axle(x, 1100.0, 570.0).loss for x in (written, written.mirrored()))
    # The friction measured at 530, 1,100 and 1,650 N bends so much that the transfer costs nothing.
    seen = 1 - (1.396 * 530 + 1.212 * 1670) / (1.249 * 2200)
    assert loss == pytest.approx(mirrored, abs=1e-6) and loss == pytest.approx(seen, abs=0.005)


def test_the_grip_is_tested_where_the_peak_is_not_and_follows_the_sweeps(written):
    sweeps = measured.of_sweeps(mfjax.read(paths()[0]), "fy", np.radians(9.7), (1,))
    at = sweeps.conditions
    study = trend(written, at.fz, gamma=at.gamma, pressure=at.pressure)
    assert np.all(study.grip_tested) and np.mean(study.tested) < 0.5
    assert len(at) >= 45 and rms(study.grip / sweeps.grip - 1) < 0.025
    assert rms(study.stiffness / sweeps.stiffness + 1) < 0.05


def test_the_report_opens_with_the_verdicts_and_has_each_reservation_once(result, tmp_path):
    figures = mfjax.report(result, mfjax.read(paths()), tmp_path / "r.html", axes="data")
    page = html.unescape((tmp_path / "r.html").read_text("utf-8"))
    first, _, rest = page.partition("<h2")
    assert first.count("<svg") == 1 and first.count('class="grade good"') == 3
    assert "Key figures" in first and "SAE axes" in first
    assert all(page.count(text[1:]) == 1 for text in figures["reservations"])
    topics = [
        "Fx: it may",
        "Fx: its stiffness",
        "Fy: its peak",
        "Fx collapses",
        "temperature",
    ]
    listed = [x for text in figures["reservations"] for x in topics if x in text]
    assert listed == topics
    assert (
        re.findall(r' id="(\w+)"', rest)[:4] == "reservations ellipse trends coefficients".split()
    )
    assert re.search(r"<details><summary>Fx against slip ratio: \d\d panels", rest)
    assert result.stderr.keys() <= meanings.of(result.tire).keys()


def test_file_order_and_noise_on_the_slip_angle_change_nothing(result):
    data = mfjax.read(paths()[::-1])
    noise = np.random.default_rng(0).normal(0, np.radians(0.05), len(data))
    other = mfjax.fit(changed(data, alpha=data.alpha + noise, mz=None, mx=None))
    for key in ("fy", "fx", "fy_combined"):
        assert other.scores[key].count == result.scores[key].count
    assert max(distance(other.tire, result.tire, data, c) for c in ("fx", "fy")) < 0.002


def test_two_terms_that_coincide_leave_the_band_narrow(result):
    band = mfjax.band(result, lambda tire: tire.forces(600.0, 0.1).fx)
    assert result.correlation["PKX2"]["PKX3"] < -0.99 and band.high < 1.1 * band.median


@pytest.fixture(scope="module")
def forces_alone():
    return changed(mfjax.read(paths()), mz=None, mx=None)


def test_the_tire_is_an_ordinary_one_beyond_its_test(written, forces_alone):
    assert not unmet(written, forces_alone)
    assert all(0.6 < locked_share(written, fz) < 0.92 for fz in np.linspace(530, 2750, 12))
    told = " ".join(map(str, mfjax.check(written)))
    assert "error" not in told and "locked" not in told and "ellipse" not in told


def test_so_is_that_of_the_mirror_image(forces_alone):
    d = forces_alone
    mirrored = changed(d, alpha=-d.alpha, gamma=-d.gamma, fy=-d.fy)
    assert not unmet(mfjax.fit(mirrored).tire, mirrored)


@pytest.mark.slow
@pytest.mark.parametrize(
    "chosen",
    [
        {"pressure": "97kPa"},
        {"pressure": ["70kPa", "83kPa"]},
        {"gamma": 0},
        {"gamma": ["1.6deg", "3.2deg"]},
        {"gamma": 0, "pressure": "97kPa"},
    ],
    ids=str,
)
def test_so_are_those_of_parts_of_the_test(forces_alone, chosen):
    data = forces_alone.select(**chosen)
    assert not unmet(mfjax.fit(data).tire, data)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["mf52", "pac89", "pac94", "simple", "per-load"])
def test_so_are_those_of_the_other_models(forces_alone, model):
    assert not unmet(mfjax.fit(forces_alone[::5], model=model, starts=16).tire, forces_alone)


def test_the_data_alone_give_a_tire_that_check_faults(forces_alone):
    tire = mfjax.fit(forces_alone[::5], plausible=False).tire
    assert {"locked wheel", "lopsidedness"} <= unmet(tire, forces_alone).keys()
    told = " ".join(map(str, mfjax.check(tire)))
    assert "a locked wheel grips best" in told and "is lopsided" in told


def test_each_channel_has_a_line_on_where_to_trust_it(result):
    assert list(result.trust) == ["fx", "fy", "mz", "mx"]
    assert re.match(r"good to ±9.8°, 5\d\d to 2,7\d0 N, 0 to 3.2° .*kPa", result.trust["fy"])
    assert re.search(r"its stiffness is up to 3\d% too low at 5\d\d N", result.trust["fx"])
    assert result.grades == {"fx": "rough", "fy": "good", "mz": "good", "mx": "good"}


@pytest.mark.slow
def test_no_tires_are_drawn_that_spread_less_than_the_band(result):
    with pytest.raises(mfjax.InputError, match="Fy too open"):
        mfjax.sample(result, 0, 100)
