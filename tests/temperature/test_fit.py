"""Fits of the temperature terms. These tests share one equation, and so one compilation."""

import numpy as np
import pytest
from grip_fade import CELSIUS, TIRE
from temperature import RUNS, misses, on_known_tires, on_the_rig, simulated_test

import mfjax
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs
from tests.fitting.cases import changed
from tests.messages import refused, remarked
from tests.shared_data import shared

DATA = simulated_test(TIRE, 0)
LATERAL = {"TEMP_MUY1", "TEMP_MUY2", "TEMP_KY1", "TEMP_FZY1"}


def fit(data, **options):
    return mfjax.fit(data, temperature=True, **options)


@pytest.fixture(scope="module")
def result():
    return fit(DATA)


def test_the_true_terms_are_found_within_their_errors(result, x64):
    found = misses(result, TIRE)
    assert found.keys() == LATERAL and max(map(abs, found.values())) < 3
    assert result.stderr["TEMP_MUY1"] < 0.03 * abs(TIRE.TEMP_MUY1)
    assert (DATA.temperature.min(), DATA.temperature.max()) == (
        result.tire.TEMP_Y_LOW,
        result.tire.TEMP_Y_HIGH,
    )
    assert not result.tire.TEMP_X_LOW and "°C" in result.trust["fy"]
    assert "in the order of a time" in result.carcass["heating"]


def test_data_without_an_effect_give_no_terms():
    with remarked("no effect of temperature"):
        result = fit(simulated_test(TIRE.at_temperature(), 0))
    assert not result.tire.TEMP_REF and result.frozen.keys() >= LATERAL
    assert result.tire.TESTED_TEMPERATURE_HIGH > 1e9


def test_the_default_fit_leaves_it_out_and_says_what_that_costs(result):
    plain = mfjax.fit(DATA)
    (said,) = (text for text in plain.remarks if "temperature would explain" in text)
    gain = 1 - result.rmse["fy"] / plain.rmse["fy"]
    assert 50 * gain < int(said.split()[5]) <= 100 * gain and not plain.tire.TEMP_REF
    assert (
        mfjax.fit(changed(DATA, temperature=None)).tire.coefficients() == plain.tire.coefficients()
    )
    unmoved = mfjax.fit(simulated_test(TIRE.at_temperature(), 0))
    assert not any("temperature" in text for text in unmoved.remarks)


def at(temperature):
    fy = on_host(TIRE, Inputs(DATA.fz, alpha=DATA.alpha, temperature=temperature), "capped").fy
    noise = np.random.default_rng(0).normal(0, 30, len(fy))
    return changed(DATA, temperature=temperature, fy=fy + noise)


@pytest.mark.parametrize(
    "temperature, frozen, words",
    [
        (330 + 0 * DATA.fz, LATERAL, "only one temperature"),
        (310 + (DATA.fz / 1000) ** 2, LATERAL, "changes only with the load"),
        (310 + 40 * (DATA.sweep >= 15), {"TEMP_MUY2"}, "too few levels of temperature"),
    ],
)
def test_terms_that_the_data_cannot_inform_are_frozen(temperature, frozen, words):
    result = fit(at(temperature))
    assert result.frozen.keys() & LATERAL == frozen and words in result.frozen["TEMP_MUY2"]


def test_a_truth_that_is_no_magic_formula_is_followed_and_stays_sane_beyond():
    def friction(temperature):
        return 1.5 * np.exp(-(((temperature - CELSIUS - 70) / 90) ** 2))

    def brush(fz, alpha, temperature):
        peak = friction(temperature) * fz
        used = np.clip(np.tan(alpha) * 25 * fz * (330 / temperature) ** 2 / (3 * peak), -1, 1)
        return -peak * np.sign(used) * (1 - (1 - np.abs(used)) ** 3)

    tire = fit(changed(DATA, fy=brush(DATA.fz, DATA.alpha, DATA.temperature))).tire
    warmth = CELSIUS + np.array([-40.0, 35, 70, 95, 200])
    grip = -on_host(tire, Inputs(4000.0, alpha=0.22, temperature=warmth), "capped").fy / 4000
    np.testing.assert_allclose(grip[1:4], friction(warmth[1:4]), rtol=0.015)
    assert (grip[[0, 4]] > 0.85 * grip[[1, 3]]).all() and not mfjax.check(tire)


def there_and_back(force, delay=0.0):
    """Triangles of slip angle that warm the tread, with a force that may come `delay` [s] late."""
    time, fz = np.arange(160) * 0.08, np.tile(np.linspace(1600, 6400, 5), 3)[:, None]
    alpha, lagged = (
        0.21 * np.interp(time - x, [0, 3.2, 9.6, 12.8], [0, 1, -1, 0]) for x in (0, delay)
    )
    given = {"time": time, "sweep": np.arange(15)[:, None], "vx": 11.0}
    data = mfjax.Measurements(fz=fz, alpha=alpha, **given)
    warmth = mfjax.tread_temperature(TIRE, data)
    fy = force(data.fz, np.tile(lagged, 15), warmth)
    return changed(
        data, temperature=warmth, fy=fy + np.random.default_rng(0).normal(0, 20, len(fy))
    )


def of_tire(tire):
    return lambda fz, alpha, T: on_host(tire, Inputs(fz, alpha=alpha, temperature=T), "capped").fy


def dugoff(fz, alpha, _):
    linear = 70000 * (fz / 4000) ** 0.6 * np.tan(alpha)
    share = 1.1 * fz * (1 - 0.4 * np.abs(alpha)) / (2 * np.abs(linear) + 1e-9)
    return -linear * np.where(share < 1, share * (2 - share), 1)


@pytest.mark.parametrize("force, delay", [(of_tire(mfjax.example_tire()), 0.03), (dugoff, 0.0)])
def test_neither_a_lag_nor_a_misfit_passes_for_temperature(force, delay):
    data = there_and_back(force, delay)
    assert not fit(data).tire.TEMP_REF
    assert not any("temperature" in text for text in mfjax.fit(data).remarks)


def test_a_lag_does_not_hide_the_true_terms():
    result = fit(there_and_back(of_tire(TIRE), 0.03))
    found = misses(result, TIRE)
    assert found.keys() == LATERAL and max(map(abs, found.values())) < 3.5
    assert result.stderr["TEMP_KY1"] < 0.2 * abs(TIRE.TEMP_KY1)
    assert not any("loop" in name for name in (*result.stderr, *result.frozen))


def test_the_reference_and_the_slow_constants_can_be_fixed():
    given = {"TEMP_REF": TIRE.TEMP_REF, "HEAT_REST": 300.0}
    tire = fit(there_and_back(of_tire(TIRE)), fixed=given, bounds={"HEAT_COOLING": (0, 0.004)}).tire
    assert tire.coefficients(given) == given and tire.HEAT_GAIN and tire.HEAT_COOLING < 0.00401
    with refused("TEMP_MUY1 is part of a fit only with --temperature"):
        mfjax.fit(DATA, fixed={"TEMP_MUY1": -0.004})
    with refused("TEMP_REF is needed in kelvin"):
        fit(DATA, fixed={"TEMP_REF": 60})


def test_gaps_and_spikes_are_left_out_and_do_not_stretch_the_range(result):
    warmth = DATA.temperature.copy()
    warmth[100:110], warmth[500], warmth[900] = np.nan, 480, 0
    warmth[1000:1160] = CELSIUS
    with remarked("172 with a temperature that is missing or far"):
        other = fit(data := changed(DATA, temperature=warmth))
    assert other.tire.TEMP_Y_HIGH == result.tire.TEMP_Y_HIGH
    assert mfjax.validate(other, data).sweeps["rows"].sum() == len(DATA) - 172


def test_a_bootstrap_varies_the_terms_and_keeps_their_frame(result):
    tires = mfjax.bootstrap(result, DATA, samples=16)
    assert not np.ptp(tires.TEMP_REF) and not np.ptp(tires.TEMP_Y_LOW)
    assert 0.4 < np.std(tires.TEMP_MUY1) / result.stderr["TEMP_MUY1"] < 2


def test_an_initial_tire_with_terms_implies_them():
    result = mfjax.fit(DATA, initial=TIRE.replace(PDY1=0.8), free=["PDY1"])
    assert pytest.approx(TIRE.PDY1, rel=0.003) == result.tire.PDY1
    kept = ["TEMP_REF", "TEMP_Y_LOW", "TEMP_MUY1", "TEMP_MUX1", "HEAT_GAIN"]
    assert result.tire.coefficients(kept) == TIRE.coefficients(kept)
    beyond = mfjax.fit(at(420 + 0 * DATA.fz), initial=TIRE).tire
    assert beyond.TEMP_Y_HIGH == TIRE.TEMP_Y_HIGH
    usual = changed(at(TIRE.TEMP_REF + 0 * DATA.fz), temperature=None)
    assert mfjax.fit(usual, initial=TIRE).tire.coefficients(kept) == TIRE.coefficients(kept)


@pytest.mark.slow
def test_refit_takes_it():
    start = TIRE.replace(TEMP_MUY1=0.0, PDY1=0.8)
    rows = {name: getattr(DATA, name) for name in ("fz", "alpha", "fy")}
    found = mfjax.refit(start, ["PDY1", "TEMP_MUY1"], **rows, temperature=DATA.temperature)
    assert found.ok and pytest.approx(TIRE.TEMP_MUY1, rel=0.02) == found.tire.TEMP_MUY1
    with refused("needs temperatures"):
        mfjax.refit(start, "TEMP_MUY1", **rows)


def test_what_cannot_be_fitted_is_refused():
    with refused("no temperature.*--column temperature=NAME"):
        fit(changed(DATA, temperature=None))
    with refused("--unit temperature=C"):
        fit(changed(DATA, temperature=DATA.temperature - CELSIUS))
    with refused("mf52 has no temperature terms; take --model mf61"):
        fit(DATA, model="mf52")
    with refused("true or false"):
        mfjax.fit(DATA, temperature=DATA.temperature)


@pytest.mark.slow
def test_the_rig_runs_meet_their_limits():
    shared(f"rig/fsae-obscured/{RUNS[0].name}")
    limits = [40, 4.25, 103, 95, 46, 48, 1.5]
    for (name, error), limit in zip(on_the_rig(True).items(), limits, strict=True):
        assert error <= limit, name


@pytest.mark.slow
def test_the_errors_of_all_ten_terms_are_honest():
    within, worst, invented = on_known_tires(8).values()
    assert within > 85 and worst < 4 and not invented
