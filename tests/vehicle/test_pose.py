"""Cars far from the origin and long runs, while JAX computes in float32."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import mfjax
from mfjax import vehicle
from mfjax.vehicle import Controls, SingleTrack
from tests.messages import refused
from tests.vehicle.test_papers import FULL

MODEL, TURN = SingleTrack.from_axles(**FULL), Controls(steer=0.06)
NEAR, X, Y = MODEL.init(20.0), 500_000.3, 5_000_000.3
FAR = NEAR.replace(x=X, y=Y)


def drive(state, **options):
    return vehicle.simulate(MODEL, state, TURN, duration=1.5, **options)


def ice_beyond(edge):
    return lambda time, x, y: jnp.where(y > edge, 0.3, 1.0)


def test_a_run_at_map_coordinates_is_that_at_the_origin():
    far, near = drive(FAR), drive(NEAR)
    np.testing.assert_allclose([far.x - X, far.y - Y], [near.x, near.y], atol=1e-5)
    assert FAR.to_vector()[1] == Y
    many = drive(MODEL.init(np.full(2, 20.0)).replace(y=np.array([0, Y]), yaw=2000 * np.pi))
    np.testing.assert_allclose(many.y - [[0], [Y]], [near.y, near.y], atol=1e-4)


def test_a_road_function_at_map_coordinates_needs_float64():
    with refused("jax_enable_x64"):
        drive(FAR, mu_scale=ice_beyond(Y))
    with jax.enable_x64(True):
        model = SingleTrack.from_axles(**FULL)
        far, near = (
            vehicle.simulate(model, x, TURN, duration=1.5, mu_scale=ice_beyond(float(x.y) + 1.1))
            for x in (FAR, NEAR)
        )
        np.testing.assert_allclose(far.y - Y, near.y, atol=1e-6)
        assert near.mu_scale[-1, 0] < 1


def test_a_loop_of_steps_keeps_its_digits():
    far, near = FAR, NEAR
    for _ in range(100):
        far, near = (MODEL.step(MODEL.signals(x, TURN), TURN, 0.01) for x in (far, near))
    np.testing.assert_allclose([far.x - X, far.y - Y], [near.x, near.y], atol=1e-3)
    assert near.x.dtype == np.float32 and near.y > 1


def test_under_jit_a_far_car_moves_or_says_that_it_cannot():
    np.testing.assert_allclose(np.float64(jax.jit(drive)(FAR).y) - Y, drive(NEAR).y, atol=0.5)
    assert np.isnan(jax.jit(lambda x: drive(x, mu_scale=ice_beyond(Y)))(FAR).vx).all()
    assert np.isnan(jax.jit(MODEL.step)(FAR, TURN, 0.01).y)
    with refused("jax_enable_x64"):
        jax.jit(lambda: MODEL.step(FAR, TURN, 0.01))()


@pytest.mark.parametrize("steer", [0.0, 0.02])
def test_a_long_run_adds_up_to_its_own_rates(steer):
    run = vehicle.simulate(MODEL, NEAR, Controls(steer=steer), duration=900.0)
    total, rate = (run.yaw, run.yaw_rate) if steer else (run.x, run.vx)
    assert total.dtype == np.float32
    assert total[-1] == pytest.approx(np.trapezoid(np.float64(rate), dx=0.01), rel=2e-6)


def test_the_time_of_a_very_long_run_stays_even():
    run = vehicle.simulate(MODEL, NEAR, Controls(), duration=2000.0, substeps=1)
    np.testing.assert_allclose(np.diff(run.time), 0.01, 1e-6)


def test_a_users_own_solver_moves_the_car_too():
    model = vehicle.SingleTrack(mfjax.example_tire())
    state = model.init(20.0).replace(x=5.4e6)
    for _ in range(100):
        rates = model.rates(state, vehicle.Controls())
        state = model.from_vector(state.to_vector() + 0.01 * rates.to_vector())
    assert state.x - 5.4e6 == pytest.approx(20, abs=0.1)
