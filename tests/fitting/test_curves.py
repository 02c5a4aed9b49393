import invented_tires
import jax
import numpy as np
import pandas as pd
import pytest

import mfjax
from benchmarks.curves import noisy_curves
from benchmarks.peers import scipy_curve
from benchmarks.peers.scipy_curve import formula

Status = mfjax.CurveFits.Status
X = np.linspace(-0.35, 0.35, 64)


def fitted(fits, x):
    B, C, D, E, Sh, Sv = (getattr(fits, name)[..., None] for name in "B C D E Sh Sv".split())
    return formula(x + Sh, B, C, D, E) + Sv


def test_the_curve_gives_textbook_values_and_slope(x64):
    assert mfjax.curve(0.1, 10, 1.4, 4000, -0.5) == pytest.approx(3684.2217, abs=1e-4)
    assert mfjax.curve([4], 0.12, 1.3, 3400, -0.3, 1, 10) == pytest.approx([2250.6201], abs=1e-4)
    assert jax.grad(mfjax.curve)(0.0, 10, 1.4, 4000, -0.5) == pytest.approx(56000)
    assert mfjax.curve(X.astype(np.float32), np.float32([[1], [2]]), 1, 1, 0).dtype == np.float32


@pytest.mark.slow
def test_one_side_of_a_curve_needs_no_starting_values():
    x = np.linspace(0, 10, 200)
    y = formula(x, 0.714, 1.4, 800, -0.2)
    fit = mfjax.fit_curves(x, y)
    assert fit.ok and np.abs(fitted(fit, x) - y).max() < 0.01


def test_a_textbook_table_reaches_its_known_optimum():
    degrees = [-2, 0, 1, 2, 4, 6, 8, 10, 12, 15, 20]
    force = [-700, 0, 350, 680, 1250, 1700, 2000, 2160, 2200, 2180, 2100]
    fit = mfjax.fit_curves(degrees, force, shifts=False)
    assert fit.ok and fit.reached and fit.Sh == fit.Sv == 0
    assert fit.rmse == pytest.approx(11.928, abs=2e-3)
    assert pytest.approx([0.097618, 1.6048, 2208.26], rel=3e-3) == [fit.B, fit.C, fit.D]


@pytest.mark.parametrize("shifts", [False, True])
def test_noisy_curves_end_as_low_as_scipy(shifts):
    x, y = noisy_curves(300, shifts=shifts, seed=5)
    fits = mfjax.fit_curves(x, y, shifts=shifts)
    theirs = np.array([scipy_curve.fit(x, row, shifts, tuned=False) for row in y])
    assert fits.ok.all() and np.mean((fits.rmse / theirs) ** 2 <= 1.01) >= 0.99
    assert np.sqrt(np.mean((fitted(fits, x) - y) ** 2, axis=1)) == pytest.approx(fits.rmse, 1e-3)


@pytest.mark.parametrize(("low", "high"), [(-1, 1), (0, 1), (-1, 0), (-0.2, 1), (-2, 2)])
def test_exact_curves_of_forces_and_moments_are_recovered_in_any_unit(low, high):
    random = np.random.default_rng(1)
    ranges = (4, 1.1, -3, -0.02, -0.05), (15, 2.6, 0.9, 0.02, 0.05)
    B, C, E, Sh, Sv = random.uniform(*ranges, (200, 5)).T[..., None]
    x_unit, y_unit = 10.0 ** random.uniform(-6, 6, (2, 200, 1))
    x = np.linspace(low, high, 64) / 2
    y = formula(x + Sh, B * random.choice([-1, 1], B.shape), C, 1, E) + Sv
    fits = mfjax.fit_curves(x * x_unit, y * y_unit)
    error = np.abs(fitted(fits, x * x_unit) / y_unit - y).max(axis=1)
    assert fits.ok.all() and (fits.D > 0).all()
    assert np.median(error) < 1e-9 and np.mean(error < 2e-3) >= 0.98


def burckhardt(slip, c1=1.2801, c2=23.99, c3=0.52):
    return 4000 * np.sign(slip) * (c1 * (1 - np.exp(-c2 * np.abs(slip))) - c3 * np.abs(slip))


def other_curves(spans, count=400):
    """Brush, TMeasy and Burckhardt curves and their peaks. Spans are in slips at the peak."""
    random, fine = np.random.default_rng(0), np.linspace(0, 1, 2001)
    x, y = np.full((2, count, 64), np.nan)
    peaks = np.empty(count)
    for row in range(count):
        tire = invented_tires.draw(random, row % 2, 4000.0, random.uniform(0.5, 1.5))
        force = tire.force(4000.0, fine)
        peaks[row], points = force.max(), random.choice([12, 24, 64])
        ends = np.clip(fine[force.argmax()] * np.array(spans[random.integers(len(spans))]), -1, 1)
        slip = x[row, :points] = np.linspace(*ends, points) * random.choice([-1, 1])
        noise = random.choice([0, 0.005, 0.015]) * peaks[row] * random.normal(size=points)
        y[row, :points] = random.choice([-1, 1]) * tire.force(4000.0, slip) + noise
    return x, y, peaks


def test_one_side_of_dry_asphalt_gives_its_peak():
    x = np.linspace(0, 1, 64) * [[1], [-1]]
    fits = mfjax.fit_curves(x, burckhardt(x))
    assert fits.ok.all() and fits.reached.all() and not fits.Sv.any()
    np.testing.assert_allclose(fits.D, 4679, rtol=0.02)


def test_d_is_the_peak_of_curves_that_are_not_the_formula():
    spans = [(0, 1.5), (0, 3), (0, 6), (-3, 3), (-0.1, 3), (-0.4, 5), (-1.5, 4), (0.2, 4)]
    x, y, peaks = other_curves(spans)
    fits = mfjax.fit_curves(x, y)
    np.testing.assert_allclose(fits.D, peaks, rtol=0.06)
    assert fits.ok.all() and fits.reached.mean() > 0.8


def test_an_offset_is_found_where_both_sides_are_shown():
    x = np.array([np.linspace(low, 1, 64) for low in (-1, -0.25)])
    fits = mfjax.fit_curves(x, burckhardt(x) + 1000)
    np.testing.assert_allclose([fits.D, fits.Sv], [[4679] * 2, [1000] * 2], atol=150)


def test_no_peak_is_invented_between_few_points():
    x = np.pad(np.linspace(-0.33, 0.33, 8), (0, 56), constant_values=np.nan)
    snow = burckhardt(x, 0.1946, 94.129, 0.0646) + np.random.default_rng(0).normal(0, 15, (200, 64))
    np.testing.assert_allclose(mfjax.fit_curves(x, snow).D, 760, rtol=0.08)


def test_reached_needs_a_rise_and_a_fall():
    x, y, _ = other_curves([(0, 0.5), (0, 0.95), (-0.9, 0.9), (1.5, 4)])
    assert not mfjax.fit_curves(x, y).reached.any()
    slip = np.linspace(0, 1, 64)
    plateaus = [burckhardt(slip, c3=0), 1 - np.maximum(1 - 5 * slip, 0) ** 3]
    fits = mfjax.fit_curves(slip, plateaus)
    assert fits.ok.all() and not fits.reached.any()


@pytest.mark.parametrize("shifts", [False, True])
def test_noise_and_other_shapes_are_unexplained(shifts):
    random = np.random.default_rng(0)
    noise = random.normal(random.choice([0, 5], (1000, 1)), size=(1000, 64))
    noise[np.arange(64) >= random.choice([8, 20, 64], (1000, 1))] = np.nan
    y = np.vstack([noise, X**2, np.abs(X), np.sin(30 * X)])
    fits = mfjax.fit_curves(X, y, shifts=shifts)
    assert np.all(fits.status == Status.UNEXPLAINED) and not (fits.ok | fits.reached).any()


def test_missing_and_shuffled_points_change_nothing():
    x, y = noisy_curves(20, shifts=True)
    random = np.random.default_rng(0)
    kept = np.arange(64) % 5 > 0
    clean = mfjax.fit_curves(x[kept], y[:, kept])
    order = random.permuted(np.tile(np.arange(64), (20, 1)), axis=1)
    holes = np.take_along_axis(np.where(kept, y, np.nan), order, axis=1)
    for same in (
        mfjax.fit_curves(x[order], holes),
        mfjax.fit_curves(np.where(kept, x, np.nan), pd.DataFrame(y)),
        mfjax.fit_curves(x, np.ma.masked_array(y, np.tile(~kept, (20, 1)))),
    ):
        assert same.rmse == pytest.approx(clean.rmse, rel=1e-3)
        assert pytest.approx(clean.D, rel=1e-3) == same.D


def test_each_bad_curve_has_its_own_status_and_spoils_no_other():
    y = noisy_curves(6)[1]
    alone = mfjax.fit_curves(X, y[0])
    y[1], y[2, 5:], y[3], y[4, 7], y[5, 7] = np.nan, np.nan, 3.0, np.inf, -1e300
    fits = mfjax.fit_curves(X, y)
    few, wild = Status.TOO_FEW_POINTS, Status.NOT_FINITE
    assert fits.status.tolist() == [Status.CONVERGED, few, few, Status.CONSTANT, wild, wild]
    assert fits.ok.tolist() == [True] + [False] * 5 and np.isnan(fits.D[1:]).all()
    assert fits.B[0] == pytest.approx(alone.B, rel=1e-5)
    assert mfjax.fit_curves(0 * X, y[0]).status == Status.CONSTANT


def test_data_below_the_peak_are_fitted_and_marked():
    fits = mfjax.fit_curves(X, [formula(X, B, 1.5, 100, 0) for B in (1, 20)] + [-7 * X])
    assert fits.reached.tolist() == [False, True, False] and fits.rmse.max() < 1e-3
    assert pytest.approx([150, 3000, -7], rel=2e-3) == fits.B * fits.C * fits.D


def test_equal_bounds_fix_a_coefficient():
    fits = mfjax.fit_curves(*noisy_curves(9), bounds={"C": (1.3, 1.3), "E": (-1, 0)})
    assert fits.ok.all() and np.allclose(fits.C, 1.3) and np.all(np.abs(fits.E + 0.5) < 0.5001)


def test_a_small_budget_and_any_shape_give_the_same(monkeypatch, capsys):
    y = noisy_curves(6000)[1]
    whole = mfjax.fit_curves(X, y)
    monkeypatch.setenv("MFJAX_MEMORY_MB", "16")
    cut = mfjax.fit_curves(X, y.reshape(3, 2000, 64), progress=True)
    assert cut.rmse.shape == (3, 2000) and cut.rmse.ravel() == pytest.approx(whole.rmse, rel=1e-3)
    assert "100%" in capsys.readouterr().err
    assert mfjax.fit_curves(X, np.empty((0, 64))).B.shape == (0,)


@pytest.mark.parametrize(
    ("x", "y", "options", "words"),
    [
        (X, np.ones((64, 3)), {}, "one row for each curve"),
        (X[:, None], np.ones(64), {}, "one row for each curve"),
        (X, [[1, 2], [1]], {}, "pad shorter curves"),
        (["a"], [1], {}, "x must be a table of numbers"),
        (np.zeros(2**20 + 1), np.zeros(2**20 + 1), {}, "1,048,576 points"),
        (X, X, {"bounds": {"D": (0, 1)}}, "only C and E"),
        (X, X, {"bounds": {"C": (2, 1)}}, "bounds of C"),
        (X, X, {"bounds": {"C": (0, 1)}}, "positive"),
    ],
)
def test_bad_arguments_are_explained(x, y, options, words):
    with pytest.raises(mfjax.InputError, match=words):
        mfjax.fit_curves(x, y, **options)
