from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from benchmarks import sensitivity as study
from benchmarks.peers import scipy_peak
from mfjax.sensitivity import axle, local, sobol, trend
from tests.models.classics import MODELS, classic, widespread
from tests.models.references import PUBLIC_TIRES, tire_named

pytestmark = pytest.mark.usefixtures("x64")
EXAMPLE = mfjax.example_tire()


def test_the_widespread_set_loses_0_0221_per_kilonewton():
    found = trend(widespread(), np.array([1e3, 3e3, 5e3]))
    np.testing.assert_allclose(found.d_mu * 1e3, -0.0221, 1e-9)
    # With μ linear in the load, a transfer t costs 2·slope·t² of the axle's force.
    grip = axle(widespread(), 4000.0, np.array([0, 1500, 4000]))
    np.testing.assert_allclose(
        grip.force, 8000 * 0.9226 - 2 * 2.21e-5 * np.array([0, 1500, 4000]) ** 2
    )
    assert (
        grip.loss[2] == pytest.approx(4 * 0.0221 / 0.9226) and grip.ok.all() and grip.reached.all()
    )


def differences(tire, by, step, **point):
    """Of the trend's own values, in one call."""
    found = trend(tire, over=by, **point | {by: point[by] + np.array([-step, 0, step])})
    for name in ("mu", "slip", "stiffness"):
        values, slopes = np.asarray(getattr(found, name)), getattr(found, f"d_{name}")
        assert slopes[1] == pytest.approx(
            (values[2] - values[0]) / (2 * step), 1e-5, 1e-10 * abs(values[1]) / step
        )


@pytest.mark.slow
@pytest.mark.parametrize("name", PUBLIC_TIRES)
def test_derivatives_of_public_tires_agree_with_differences(name):
    tire = tire_named(name)
    fz = 0.8 * tire.FNOMIN * tire.LFZO
    for channel in {"fx", "fy"} & set(tire.channels):
        differences(tire, "fz", 1e-4 * fz, fz=fz, gamma=0.02, channel=channel)
    found = local(tire, "peak_mu", fz=fz, gamma=0.02)
    for coefficient in found.ranking[:6]:
        value = getattr(tire, coefficient)
        pair = mfjax.peak(
            tire.replace(**{coefficient: value * np.array([1 - 1e-6, 1 + 1e-6])}), fz, gamma=0.02
        )
        assert found.elasticity[coefficient] == pytest.approx(
            np.diff(pair.mu)[0] / 2e-6 / found.value, 1e-5, 1e-8
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tire", "by", "step"),
    [
        (EXAMPLE, "gamma", 1e-5),
        (EXAMPLE, "pressure", 10.0),
        *((classic(m), "fz", 0.1) for m in MODELS),
    ],
)
def test_trends_by_camber_and_pressure_and_of_every_model(tire, by, step):
    differences(tire, by, step, fz=4200.0, gamma=0.02, pressure=2e5)


def test_a_batch_gives_a_band_and_jit_a_status():
    batch = widespread().replace(a1=np.linspace(-30, -10, 21))
    band = trend(batch, np.array([1e3, 3e3, 5e3])).band(0.9)
    np.testing.assert_allclose([band.low.d_mu, band.high.d_mu], [[-29.9e-6] * 3, [-10.1e-6] * 3])
    assert axle(batch, 4000.0, 2000.0).band().median.loss == pytest.approx(0.02 / (1.011 - 0.08))
    inside = jax.jit(partial(trend, widespread()))(np.array([-5.0, 0, 3e3]))
    assert inside.ok.tolist() == [False, False, True]
    assert all(np.isfinite(x).all() for x in jax.tree.leaves(inside))


def test_a_function_along_a_sweep():
    tire, alpha = classic("simple"), np.linspace(0.001, 0.3, 30)
    found = local(
        tire, lambda tire: tire.forces(4000.0, alpha=alpha).fy ** 2, names=["Bx", "By", "Dy1"]
    )
    assert found.ranking == ("Dy1", "By", "Bx") and np.abs(found.elasticity["Bx"]).max() < 1e-12
    up, down = (tire.replace(By=16 + h).forces(4000.0, alpha=alpha).fy ** 2 for h in (1e-5, -1e-5))
    np.testing.assert_allclose(found.derivative["By"], (up - down) / 2e-5, 1e-5)


def test_a_function_gets_all_its_keywords():
    found = local(
        EXAMPLE, lambda tire, side, name: side * getattr(tire, name), side=-1, name="PDX1"
    )
    assert (found.ranking[0], found.derivative["PDX1"]) == ("PDX1", -1)


def ishigami(tire):
    return jnp.sin(tire.a1) * (1 + 0.1 * tire.a3**4) + 7 * jnp.sin(tire.a2) ** 2


def test_ishigamis_indices_lie_in_the_intervals():
    alone = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    joint = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    exact = np.array([alone, alone + joint * np.array([1, 0, 1])]) / (alone.sum() + joint)
    ranges, inside = dict.fromkeys(["a1", "a2", "a3"], (-np.pi, np.pi)), []
    for seed in range(20):
        s = sobol(widespread(), ishigami, ranges, level=0.95, seed=seed)
        found, error = (
            np.array([[x[n] for n in ranges] for x in pair])
            for pair in ((s.first, s.total), (s.first_error, s.total_error))
        )
        inside.append(np.abs(found - exact) <= error)
        assert error.max() < 0.05
    assert 0.88 <= np.mean(inside) < 1 and s.mean == pytest.approx(3.5, abs=0.02)


@pytest.mark.parametrize("output", ["peak_mu", "peak_slip"])
def test_indices_agree_with_salib(output):
    ours = sobol(EXAMPLE, output, study.RANGES, samples=4096, **study.POINT)
    theirs = scipy_peak.with_salib(
        study.COEFFICIENTS, study.RANGES, 4096, **study.POINT, output=output == "peak_slip"
    )
    for key, field in (("S1", "first"), ("ST", "total")):
        found, error = (
            [getattr(ours, f)[n] for n in study.RANGES] for f in (field, f"{field}_error")
        )
        assert np.all(np.abs(found - theirs[key]) <= error + theirs[f"{key}_conf"] + 1e-6)


def test_indices_along_a_sweep_and_of_an_input():
    ranges = {"fz": (3000, 5000), "By": (12, 20)}
    found = sobol(classic("simple"), "fy", ranges, samples=256, alpha=np.array([0.005, 0.2]))
    assert found.total["By"][0] > 0.5 and found.total["fz"][1] > 0.95


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: trend(EXAMPLE, [4000, 0]), "above zero"),
        (lambda: trend(EXAMPLE, []), "empty"),
        (lambda: axle(EXAMPLE, 4000, 5000), "cannot exceed"),
        (lambda: local(EXAMPLE, fz=-1), "above zero"),
        (lambda: local(EXAMPLE, names=["PDY11"]), "did you mean PDY"),
        (lambda: local(EXAMPLE, "traction"), "unknown output"),
        (lambda: local(EXAMPLE, alpha=0.1), "not alpha"),
        (lambda: sobol(EXAMPLE, "peak_mu", {}), "at least one"),
        (lambda: sobol(EXAMPLE, "peak_mu", {"PDY1": (1, 1)}), "empty"),
        (lambda: sobol(EXAMPLE, "peak_mu", {"fz": (0, 1)}), "above zero"),
        (lambda: sobol(EXAMPLE, "peak_mu", {"PDYI": (0, 1)}), "no coefficient"),
        (lambda: sobol(widespread(), ishigami, {"b0": (1, 2)}), "does not vary"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(mfjax.InputError, match=message):
        call()
