"""Grip and the other key figures, of tires and of measured sweeps."""

import numpy as np
import pytest
from invented_tires import FAMILIES, Tire

import mfjax
from mfjax.analysis import figures, measured
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.sensitivity import sobol, trend
from tests.models.classics import MODELS, classic, widespread

EXAMPLE = mfjax.example_tire()
TIRES = {"mf61": EXAMPLE} | {name: classic(name) for name in MODELS}
LOADS = np.array([2500.0, 4000.0, 5500.0])


def force(tire, channel, fz, slip, **held):
    return getattr(on_host(tire, Inputs(fz, **{SLIP_OF[channel]: slip}, **held), "capped"), channel)


def densely(tire, channel, fz, within, side, **held):
    slip = side * np.linspace(0, within, 20_001)[:, None]
    return (side * SLOPE[channel] * force(tire, channel, fz, slip, **held)).max(axis=0) / fz


@pytest.mark.parametrize("model", TIRES)
@pytest.mark.parametrize("channel", ["fx", "fy"])
@pytest.mark.parametrize("within", [0.04, 0.5])
def test_the_grip_is_the_highest_point_of_a_dense_sweep(model, channel, within):
    tire = TIRES[model]
    grip = figures.grip(tire, channel, {"fz": LOADS}, within, (1, -1))
    expected = np.mean([densely(tire, channel, LOADS, within, side) for side in (1, -1)], axis=0)
    np.testing.assert_allclose(grip.value, expected, rtol=1e-6)
    assert np.all(grip.reached == (within == 0.5))


@pytest.mark.parametrize("side", [1, -1])
def test_a_trend_has_the_grip_and_its_slope_before_and_after_the_peak(side, x64):
    for within in (0.05, 0.4):
        study = trend(EXAMPLE, LOADS, "fy", side, within=within)
        less, grip, more = (densely(EXAMPLE, "fy", LOADS + x, within, side) for x in (-20, 0, 20))
        np.testing.assert_allclose(study.grip, grip, rtol=1e-7)
        np.testing.assert_allclose(study.d_grip, (more - less) / 40, rtol=1e-3)


def test_the_grip_is_by_default_within_the_tested_slip_of_each_side(x64):
    tire = EXAMPLE.replace(ALPMIN=-0.04, ALPMAX=0.06)
    for side, within in ((1, 0.06), (-1, 0.04)):
        study = trend(tire, LOADS, side=side)
        np.testing.assert_allclose(study.grip, densely(tire, "fy", LOADS, within, side), rtol=1e-7)
        assert np.all(study.grip_tested) and not np.any(study.tested)
    assert not np.any(trend(tire, LOADS, within=0.08).grip_tested)
    with pytest.raises(mfjax.InputError, match="60°"):
        trend(tire, LOADS, within=8)


@pytest.mark.parametrize("model", TIRES)
@pytest.mark.parametrize("channel", ["fx", "fy", "mz"])
def test_the_printed_factors_give_the_tires_curve(model, channel):
    tire, slip = TIRES[model], np.array([-0.2, -0.05, 0.03, 0.1, 0.3])
    f = figures.factors(tire, channel, {"fz": 3000.0, "gamma": 0.02})
    if channel == "mz" and model in ("mf61", "per-load"):
        assert f is None  # Their Mz is a trail times Fy.
        return
    bu, e = f.B * (slip + f.Sh), np.where(slip > 0, f.E, f.E_negative)
    curve = f.sign * f.D * np.sin(f.C * np.arctan(bu - e * (bu - np.arctan(bu)))) + f.Sv
    expected = force(tire, channel, 3000.0, slip, gamma=0.02)
    np.testing.assert_allclose(curve, expected, atol=2e-3 * f.D)


def test_the_best_pressure_is_the_top_of_its_parabola():
    tire = EXAMPLE.replace(PPY3=-0.1, PPY4=-1.0, PRESMIN=1.6e5, PRESMAX=2.8e5)
    at = {"fz": 4000.0, "pressure": float(tire.NOMPRES)}
    best = figures.best(tire, "fy", "pressure", at, 1.0)
    assert best.value == pytest.approx(0.95 * tire.NOMPRES, abs=600) and not best.at_an_end
    assert best.gain == pytest.approx(0.0025, rel=0.02)
    assert figures.best(tire.replace(PRESMIN=2.15e5), "fy", "pressure", at, 1.0).at_an_end


@pytest.mark.parametrize("mirrored", [False, True])
def test_the_best_camber_leans_into_the_turn_on_either_side_of_the_car(mirrored):
    # The friction is 1 − 10·γ², and the thrust adds 0.8·γ for a wheel that leans into the turn.
    plain = dict.fromkeys("PDY2 PVY1 PVY2 PVY4".split(), 0.0)
    tire = EXAMPLE.replace(**plain, PDY1=1, PDY3=10, PVY3=-0.8, CAMMIN=0, CAMMAX=0.1)
    best = figures.best(tire.mirrored() if mirrored else tire, "fy", "gamma", {"fz": 4000.0}, 1.0)
    assert (best.value, best.gain) == pytest.approx((0.04, 0.016), rel=0.02)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("rows", "noise"), [(25, 0), (1500, 0.02)])
def test_measured_sweeps_give_the_figures_of_tires_that_are_no_magic_formula(family, rows, noise):
    truth = Tire(family, 4000, 1.1, 20, 0.8, -0.15, -0.4, 0, 0, (0, 0))
    fz, place = LOADS[:, None], np.linspace(-1, 1, rows)
    alpha, random = 0.25 * place * np.abs(place), np.random.default_rng(0)
    fy = -truth.force(fz, alpha) + noise * fz * random.normal(size=(3, rows))
    fy[:, ::97] *= 1 + 2 * bool(noise)  # Wild rows.
    sweeps = measured.of_sweeps(mfjax.Measurements(fz=fz, alpha=alpha, fy=fy), "fy", 0.2, (1, -1))
    grip = truth.force(fz, np.linspace(0, 0.2, 2001)).max(axis=1) / LOADS
    np.testing.assert_allclose(sweeps.conditions.fz, LOADS)
    np.testing.assert_allclose(sweeps.grip, grip, rtol=0.015)
    # These curves bend from zero slip on, where the Magic Formula is straight.
    ratio = sweeps.stiffness / (truth.force(LOADS, 1e-6) / 1e-6)
    assert np.all((ratio > 0.8) & (ratio < 1.02))


def test_a_sweep_that_stops_short_shows_no_grip():
    alpha = np.linspace(-0.05, 0.05, 41)
    data = mfjax.Measurements(fz=4000, alpha=alpha, fy=force(EXAMPLE, "fy", 4000.0, alpha))
    sweeps = measured.of_sweeps(data, "fy", 0.2, (1, -1))
    assert np.isnan(sweeps.grip).all()
    assert sweeps.stiffness == pytest.approx(
        figures.stiffness(EXAMPLE, "fy", {"fz": 4000.0}).value, rel=0.03
    )


def test_sobol_indices_warn_that_fitted_coefficients_are_not_independent():
    with pytest.warns(mfjax.Remark, match="a1 and a2|a1, a2") as caught:
        sobol(widespread(), "peak_mu", {"a1": (-30, -20), "a2": (900, 1100)}, samples=64)
    assert "correlated" in str(caught[0].message)
