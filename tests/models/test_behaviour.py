"""What a tire must do whatever its coefficients: signs, modes, scales and standstill."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mfjax
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs
from tests.models.references import INPUTS, MODES, ROWS, outputs, table, tire_named

pytestmark = pytest.mark.usefixtures("x64")

EXAMPLE = mfjax.example_tire()
ALL_TERMS = tire_named("allterms_61")
UNSHIFTED = EXAMPLE.replace(**dict.fromkeys(["LHX", "LVX", "LHY", "LVY"], 0.0))
ROLLING = dict(fz=4000.0, kappa=0.0, alpha=0.0, gamma=0.0, pressure=220e3, vx=20.0)
SWEEP = np.linspace(-1, 1, ROWS)

quick = settings(max_examples=40, derandomize=True, deadline=None, database=None)
points = st.fixed_dictionaries(
    {
        "fz": st.floats(-100, 12000),
        "kappa": st.floats(-1.5, 1.5),
        "alpha": st.floats(-1.5, 1.5),
        "gamma": st.floats(-0.2, 0.2),
        "pressure": st.floats(150e3, 300e3),
        "vx": st.floats(-60, 60),
    }
)


def evaluate(tire, *, mode="capped", mu_scale=1.0, stiffness_scale=1.0, **inputs):
    """Rows fx, fy, mz, mx, my. Inputs are padded to one shape, which compiles once."""
    inputs = ROLLING | inputs
    size = max(map(np.size, inputs.values()))
    padded = {key: np.resize(np.asarray(value, float), ROWS) for key, value in inputs.items()}
    padded = jax.device_put(padded)
    forces = tire.forces(**padded, mode=mode, mu_scale=mu_scale, stiffness_scale=stiffness_scale)
    return outputs(forces)[:, :size]


def test_signs_follow_iso_axes():
    fx, fy, mz, _, my = evaluate(EXAMPLE, kappa=[0.05, 0], alpha=[0, 0.03])
    assert fx[0] > 0 and fy[1] < 0 and mz[1] > 0 and (my < 0).all()


@pytest.mark.parametrize("mode", MODES)
def test_lifted_wheel_gives_nothing(mode):
    assert not evaluate(ALL_TERMS, fz=[0, -10], kappa=0.1, alpha=0.1, gamma=0.05, mode=mode).any()


@pytest.mark.parametrize("mode", ["capped", "limited"])
def test_tire_at_rest_carries_no_force(mode):
    fx, fy, mz, _, my = evaluate(ALL_TERMS, vx=0.0, gamma=[0, 0.1], mode=mode)
    assert not np.any([fx, fy, mz, my])


def test_capped_mode_is_continuous_through_standstill():
    near = evaluate(ALL_TERMS, vx=[-1e-9, 0, 1e-9], kappa=0.1, alpha=0.1, gamma=0.05)
    assert np.ptp(near, axis=1).max() < 1e-5
    assert abs(near[:2]).min() > 1000


@pytest.mark.parametrize("vx", [-10.0, -1.0, 1e-6, 1.0])
def test_capped_forces_oppose_sliding_in_either_direction(vx):
    fx, fy, *_ = evaluate(EXAMPLE, vx=vx, kappa=[0.1, -0.1, 0, 0], alpha=[0, 0, 0.1, -0.1])
    assert fx[0] > 0 > fx[1] and fy[2] < 0 < fy[3]


def test_capped_and_plain_slip_ratios_have_opposite_signs_in_reverse():
    capped = evaluate(UNSHIFTED.replace(PEX4=0), vx=-10.0, kappa=SWEEP)
    plain = evaluate(UNSHIFTED.replace(PEX4=0), vx=-10.0, kappa=-SWEEP, mode="plain")
    np.testing.assert_allclose(capped[[0, 4]], plain[[0, 4]], atol=1e-9)


def test_capped_rolling_resistance_opposes_the_tread_speed():
    # Forward: rolling, locked. Reversing: rolling, locked, spinning forward.
    my = evaluate(EXAMPLE, vx=[5, 5, -5, -5, -5], kappa=[0, -1, 0, 1, 2])[4]
    assert list(np.sign(my)) == [-1, 0, 1, 0, -1]


def test_cap_keeps_the_force_from_changing_sign():
    tire = EXAMPLE.replace(PEX1=1.3)
    assert evaluate(tire, kappa=1.0, mode="plain")[0] < 0 < evaluate(tire, kappa=1.0)[0]


def test_only_limited_mode_clamps_to_the_ranges():
    spans = {mode: np.ptp(evaluate(EXAMPLE, alpha=[0.5, 0.9], mode=mode)[1]) for mode in MODES}
    assert spans["limited"] == 0 and spans["capped"] > 10 and spans["plain"] > 10


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["allterms_52", "allterms_61"])
def test_no_jump_at_zero_camber(name, mode):
    near = evaluate(tire_named(name), gamma=[-1e-9, 0, 1e-9], kappa=0.03, alpha=0.04, mode=mode)
    assert np.ptp(near, axis=1).max() < 1e-4


def test_mu_scale_moves_the_peak_and_stiffness_scale_the_slope():
    def peak_and_slope(**scales):
        fx = evaluate(UNSHIFTED, kappa=SWEEP * 0.3, **scales)[0]
        return fx.max(), evaluate(UNSHIFTED, kappa=1e-6, **scales)[0, 0]

    dry = np.array(peak_and_slope())
    np.testing.assert_allclose(peak_and_slope(mu_scale=0.5) / dry, [0.5, 1], rtol=1e-3)
    np.testing.assert_allclose(peak_and_slope(stiffness_scale=1.5) / dry, [1, 1.5], rtol=1e-3)


def test_no_grip_gives_no_force():
    assert not evaluate(ALL_TERMS, kappa=SWEEP, alpha=0.1, gamma=0.1, mu_scale=0.0)[:3].any()


def test_mz_does_not_wrap_round_on_ice():
    mz = evaluate(EXAMPLE, alpha=np.linspace(0.1, 0.5, ROWS), mu_scale=0.05)[2]
    assert np.ptp(mz) < 0.01 * abs(evaluate(EXAMPLE, alpha=0.05)[2])


@pytest.mark.parametrize(
    ("zeroed", "channels"),
    [
        ("PKX1", ("fy", "mz", "mx", "my")),
        ("PDY1", ("fx", "mx", "my")),
        ("UNLOADED_RADIUS", ("fx", "fy")),
    ],
)
def test_missing_channels_are_zero_and_unlisted(zeroed, channels):
    tire = ALL_TERMS.replace(**{zeroed: 0.0})
    values = evaluate(tire, kappa=0.05, alpha=0.05, gamma=0.02)[:, 0]
    assert tire.channels == channels
    assert np.isfinite(values).all()
    assert [value != 0 for value in values] == [name in channels for name in ALL_TERMS.channels]


def test_pressure_has_no_effect_without_a_nominal_pressure():
    tire = ALL_TERMS.replace(NOMPRES=0.0)
    assert not np.ptp(evaluate(tire, pressure=[0, 1e5, 3e5], kappa=0.1, alpha=0.1), axis=1).any()


@pytest.mark.parametrize("mode", ["plain", "limited"])
def test_without_combined_terms_the_forces_of_mfeval_ignore_each_other(mode):
    tire = EXAMPLE.replace(**{name: 0.0 for name in EXAMPLE.coefficients() if name[0] == "R"})
    fx, fy, *_ = evaluate(tire, kappa=[0.13, 0.13, 0], alpha=[0.15, 0, 0.15], mode=mode)
    assert (fx[0], fy[0]) == (fx[1], fy[2])
    assert np.hypot(fx[0], fy[0]) > 1.3 * max(fx[1], -fy[2])


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["allterms_52.lowspeed", "allterms_61.outofrange"])
def test_numpy_runs_the_same_equations(name, mode):
    tire = tire_named(name.split(".")[0])
    inputs = {key: column for key, column in table(name).items() if key in INPUTS}
    on_numpy = on_host(tire, Inputs(**inputs), mode)
    np.testing.assert_allclose(outputs(on_numpy), evaluate(tire, mode=mode, **inputs), atol=1e-8)


@quick
@given(points, st.floats(0.01, 3))
def test_equal_scales_multiply_both_forces(point, scale):
    scaled = evaluate(ALL_TERMS, mu_scale=scale, stiffness_scale=scale, **point)
    np.testing.assert_allclose(scaled[:2], scale * evaluate(ALL_TERMS, **point)[:2], atol=1e-8)


@quick
@given(points, st.floats(0.05, 2), st.floats(0.2, 2))
def test_scales_stretch_the_slips(point, mu, stiffness):
    point = point | {"alpha": point["alpha"] * min(mu / stiffness, 1)}
    stretched = point | {key: point[key] * stiffness / mu for key in ("kappa", "alpha")}
    scaled = evaluate(ALL_TERMS, mu_scale=mu, stiffness_scale=stiffness, **point)
    np.testing.assert_allclose(scaled[:2], mu * evaluate(ALL_TERMS, **stretched)[:2], atol=1e-7)


@quick
@given(points, st.sampled_from(MODES), st.floats(0, 2))
def test_outputs_are_finite_and_forces_bounded_by_the_load(point, mode, mu):
    values = evaluate(EXAMPLE, mode=mode, mu_scale=mu, **point)
    assert np.isfinite(values).all()
    assert abs(values[:2]).max() <= 1.5 * mu * max(point["fz"], 0) + 1e-9
