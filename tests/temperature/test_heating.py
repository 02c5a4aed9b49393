"""The tread's heating, against SciPy's integrator and the conservation of energy."""

import jax
import numpy as np
import pytest
from grip_fade import HEATING, TIRE
from scipy.integrate import solve_ivp

import mfjax
from mfjax import vehicle
from mfjax.fitting.carcass import heating
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs
from tests.fitting.cases import changed
from tests.messages import refused

SPEED = 15.0


def sweep(fz, first, time):
    """A sine of slip angle, with the law as the manual states it."""

    def side_force(t, surface):
        alpha = 0.2 * np.sin(t / 2)
        return alpha, on_host(TIRE, Inputs(fz, alpha=alpha, temperature=surface), "capped").fy

    def rates(t, y):
        (alpha, fy), lead = side_force(t, y[0]), y[0] - y[1]
        heat = TIRE.HEAT_GAIN * abs(fy * SPEED * np.tan(alpha)) * (fz / 4000) ** TIRE.HEAT_LOAD
        cooling = TIRE.HEAT_COOLING * (y[1] - TIRE.HEAT_REST)
        return heat - TIRE.HEAT_SURFACE * lead, TIRE.HEAT_BULK * lead - cooling

    surface = solve_ivp(rates, time[[0, -1]], [first, first], t_eval=time, rtol=1e-7).y[0]
    return (fz + 0 * time, *side_force(time, surface), surface, time)


@pytest.fixture(scope="module")
def data():
    time = np.sort(np.append(0, np.random.default_rng(0).uniform(0, 19, 999)))
    sweeps = [sweep(fz, first, time) for fz, first in ((2e3, 340.0), (4e3, 310.0), (6e3, 325.0))]
    fz, alpha, fy, temperature, time = np.concatenate(sweeps, axis=1)
    return mfjax.Measurements(
        fz=fz, alpha=alpha, fy=fy, temperature=temperature, time=time, vx=SPEED
    )


def test_only_the_first_temperature_of_each_sweep_is_needed(data):
    firsts = np.where(data.time == 0, data.temperature, np.nan)
    found = mfjax.tread_temperature(TIRE, changed(data, temperature=firsts))
    np.testing.assert_allclose(found, data.temperature, atol=0.02)
    late = mfjax.tread_temperature(TIRE, changed(data, temperature=np.roll(firsts, 1)))
    np.testing.assert_array_equal(late, found)
    unmeasured = mfjax.tread_temperature(TIRE, changed(data, temperature=None))
    assert unmeasured[data.time == 0] == pytest.approx(TIRE.HEAT_REST)


def test_the_constants_are_recovered_from_noisy_readings(data):
    noise = np.random.default_rng(0).normal(0, 0.1, len(data))
    found, _ = heating.fit(TIRE, changed(data, temperature=data.temperature + noise))
    for name, share in (("HEAT_GAIN", 0.03), ("HEAT_SURFACE", 0.05), ("HEAT_BULK", 0.15)):
        assert found[name] == pytest.approx(HEATING[name], rel=share)
    assert found["HEAT_LOAD"] == pytest.approx(HEATING["HEAT_LOAD"], abs=0.05)


def test_a_temperature_that_ignores_the_sliding_gives_no_law(data):
    random = np.random.default_rng(0)
    for warmth in (random.normal(330, 2, len(data)), 330 + 3 * np.sin(2.3 * data.time), 330.0):
        found, line = heating.fit(TIRE, changed(data, temperature=warmth))
        assert not found and "does not follow" in line


def test_a_cars_treads_take_up_the_power_that_its_tires_slide_away(x64):
    tire = TIRE.replace(HEAT_LOAD=0.0, QSY1=0.0, QSY2=0.0, QSY3=0.0, QSY4=0.0, QSY5=0.0, QSY6=0.0)
    model = vehicle.TwoTrack(
        tire, vehicle.example_car().replace(drag=0.0), rear_tire=tire, heating=True
    )
    s = model.init(20.0).replace(vy=1.0)
    s = s.replace(spin=0.9 * s.spin)
    assert (np.asarray(s.temperature) == TIRE.HEAT_REST).all()
    rates, car = model.rates(s, vehicle.Controls(steer=0.1)), model.car
    lost = -car.mass * (s.vx * rates.vx + s.vy * rates.vy) - car.wheel_inertia * s.spin @ rates.spin
    assert rates.temperature.sum() / TIRE.HEAT_GAIN == pytest.approx(float(lost), rel=1e-6)


@pytest.mark.slow
def test_the_gradient_through_a_warming_car_matches_differences(x64):
    @jax.jit
    @jax.value_and_grad
    def yaw(gain):
        model = vehicle.TwoTrack(TIRE.replace(HEAT_GAIN=gain), heating=True)

        def step(_, state):
            return model.step(state, vehicle.Controls(steer=0.15), 1e-3, method="euler")

        return jax.lax.fori_loop(0, 2000, step, model.init(25.0, temperature=340.0)).yaw

    (value, slope), (up, _), (down, _) = (np.array(yaw(1e-3 + x)) for x in (0, 1e-6, -1e-6))
    assert slope == pytest.approx((up - down) / 2e-6, rel=1e-3) and slope * 1e-3 < -0.005 * value


def test_what_cannot_heat_is_refused(data):
    with refused("no law of heating.*--temperature"):
        vehicle.TwoTrack(mfjax.example_tire(), heating=True)
    with refused("two-track"):
        vehicle.SingleTrack(TIRE, heating=True)
    with refused("heating=True"):
        vehicle.TwoTrack(TIRE).init(10.0, temperature=330.0)
    with refused("kelvin"):
        vehicle.TwoTrack(TIRE, heating=True).init(10.0, temperature=60.0)
    with refused("not of this kind"):
        vehicle.TwoTrack(TIRE, heating=True).rates(
            vehicle.TwoTrack(TIRE).init(), vehicle.Controls()
        )
    with refused("order of a time"):
        mfjax.tread_temperature(TIRE, changed(data, time=None))
