import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

import mfjax
from mfjax import control, vehicle
from mfjax.control.limits import Limits
from tests.messages import refused
from tests.vehicle.test_papers import FULL, TINY

MODEL = vehicle.SingleTrack.from_axles(**FULL)


def cost(state, controls, time, lane, speed):
    return (state.y - lane) / (0.1 * lane), state.vy, (state.vx - speed) / (0.05 * speed)


def drive(controller, model, speed, *target, steps=300, **road):
    memory, state, rows = controller.init(), model.init(speed), []
    for _ in range(steps):
        memory, u = controller.step(memory, state, *target, model=model, **road)
        state = model.step(state, u, 0.02, **road)
        rows.append((u.steer, u.drive - u.brake))
    return state, np.array(rows), memory


@pytest.mark.slow
@pytest.mark.parametrize("kind", [control.GaussNewton, control.MPPI])
def test_a_controller_reaches_its_target_within_its_limits(kind, caplog):
    limits = {"max_steer": 0.015, "max_steer_rate": 0.05, "max_drive": 900, "max_torque_rate": 2e3}
    controller = kind(MODEL, cost, dt=0.02, horizon=2.0, steps=20, **limits)
    end, inputs, memory = drive(controller, MODEL, 15.0, 3.0, 20.0, steps=400, mu_scale=1.0)
    assert float(end.y) == pytest.approx(3, abs=0.1) and float(end.vx) == pytest.approx(20, abs=0.3)
    reached = np.array([np.abs(x).max(axis=0) for x in (inputs, np.diff(inputs, axis=0) / 0.02)])
    shares = reached / [[0.015, 900], [0.05, 2e3]]
    assert (shares < 1.001).all() and (shares > 0.7).all() and memory.steps == 400

    with jax.log_compiles():
        tiny = vehicle.SingleTrack.from_axles(**TINY)
        limits = {"max_steer": 0.35, "steer_scale": 0.3, "max_drive": 1e-3}
        small = kind(tiny, cost, dt=0.02, horizon=0.5, steps=20, **limits)
        end = drive(small, tiny, 0.0, 0.2, 1.0, mu_scale=0.7)[0]
        broken, controls = controller.step(memory, end.replace(vy=end.vy * np.nan), 3.0, 20.0)
    assert float(end.y) == pytest.approx(0.2, abs=0.02) and 0.9 < end.vx < 1.1
    assert "Compiling jit(_step)" not in caplog.text
    assert not np.isfinite(broken.cost) and np.isfinite([controls.steer, controls.drive]).all()


@pytest.mark.parametrize("seed", range(4))
def test_the_step_within_limits_is_that_of_scipy(seed):
    random = np.random.default_rng(seed)
    slopes, errors = random.normal(size=(30, 10)), 8 * random.normal(size=30)
    limits = Limits(-jnp.ones((2, 5)), jnp.ones((2, 5)), jnp.array([0.4, jnp.inf]))
    change = jax.jit(lambda *x: limits.nearby(limits.best_change(jnp.zeros((2, 5)), *x)))
    ours = np.ravel(change(slopes.T @ slopes, slopes.T @ errors))

    def total(x):
        return np.sum((slopes @ x + errors) ** 2)

    rates = LinearConstraint(np.diff(np.eye(10)[:5], axis=0), -0.4, 0.4)
    best = minimize(total, np.zeros(10), bounds=[(-1, 1)] * 10, constraints=rates).fun
    assert total(ours) - best < 0.01 * (total(np.zeros(10)) - best)


@pytest.mark.slow
def test_the_default_brake_does_not_lock_a_wheel_on_snow():
    def stop(state, controls, time):
        return (state.vx,)

    plant = vehicle.TwoTrack(mfjax.example_tire())
    straight = {"dt": 0.01, "steps": 8, "samples": 64, "max_steer": 0.0}
    controller = control.MPPI(vehicle.SingleTrack(plant.tire), stop, **straight)

    def step(memory, seen, _):
        return controller.step(memory, seen, mu_scale=0.3)

    options = {"mu_scale": 0.3, "controller": step, "memory": controller.init(), "duration": 2.0}
    run = vehicle.simulate(plant, plant.init(25.0), vehicle.Controls(), **options)
    assert run.kappa.min() > -0.05 and run.vx[-1] < 21.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dt": 0}, "dt is a number above 0"),
        ({"max_steer": (-0.3, 0.3)}, "max_steer is a number"),
        ({"dt": 20}, "longer than the horizon"),
        ({"knots": 1}, "knots is a whole number from 2"),
        ({"samples": 0.5}, "samples"),
        ({"method": "rk45"}, "unknown method"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with refused(message):
        control.MPPI(MODEL, cost, **{"dt": 0.02} | options)


@pytest.mark.parametrize("kind", [control.GaussNewton, control.MPPI])
@pytest.mark.parametrize("place", ["cost", "final_cost"])
def test_a_bare_number_is_neither_an_error_nor_a_cost(kind, place):
    costs = {"cost": lambda s, u, t: (s.vy,)} | {place: lambda s, u, t: s.y - 3.5}
    controller = kind(MODEL, **costs, dt=0.02, method="euler")
    with refused("as a tuple"):
        controller.step(controller.init(), MODEL.init(10.0))


@pytest.mark.slow
def test_inside_simulate_the_rates_and_the_time_are_those_of_the_run():
    def swerve(state, controls, time):
        return ((controls.steer - jnp.where(time > 1, 0.5, 0.0)) / 1e-3,)

    @jax.jit
    def steering(dt, every):
        controller = control.GaussNewton(
            MODEL, swerve, dt=dt, horizon=0.1, steps=2, knots=2, max_steer_rate=0.1
        )

        def step(memory, seen, _):
            due = jnp.round(seen.time / 0.01) % every == 0
            return (
                later := jax.lax.cond(
                    due, lambda: controller.step(memory[0], seen.state), lambda: memory
                )
            ), later[1]

        options = {"controller": step, "memory": (controller.init(), vehicle.Controls())}
        start = MODEL.init(10.0)
        return vehicle.simulate(MODEL, start, vehicle.Controls(), duration=2.0, **options).steer

    for dt, every in [(0.02, 1), (0.005, 1), (0.01, 1), (0.02, 2)]:
        steer = steering(dt, every)
        assert steer[200] - steer[100] == pytest.approx(0.1, rel=1e-3)
        assert np.abs(steer[:88]).max() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("kind", [control.GaussNewton, control.MPPI])
def test_the_power_holds_in_the_controls_and_in_the_plan(kind):
    limits = {"max_steer": 0.1, "max_steer_rate": 1, "max_drive": 9e3, "max_torque_rate": 500}
    controller = kind(MODEL, cost, dt=0.02, horizon=2.0, steps=20, **limits)
    memory, state = controller.init(vehicle.Controls(drive=4000.0)), MODEL.init(15.0)
    applied, planned, most = [], [], MODEL.car.max_power * MODEL.car.wheel_radius
    for _ in range(150):
        memory, u = controller.step(memory, state, 1.0, 80.0, mu_scale=1.0)
        torques = np.interp(np.arange(20) / 20, np.linspace(0, 1, 7), memory.plan[1])
        planned.append((torques * controller.predict(memory, state).vx).max() / most)
        state = MODEL.step(state, u, 0.02, mu_scale=1.0)
        applied.append(u.drive * state.vx / most)
    assert max(applied + planned) < 1.001 and np.mean(applied[50:]) > 0.95


def test_at_map_coordinates_a_prediction_is_right_and_a_cost_is_refused():
    controller, near = control.GaussNewton(MODEL, cost, dt=0.02), MODEL.init(20.0)
    memory, far = controller.init(vehicle.Controls(steer=0.02)), near.replace(x=5e5, y=5e6)
    paths = [controller.predict(memory, state).y for state in (near, far)]
    np.testing.assert_allclose(paths[0], paths[1] - 5e6, atol=1e-5)
    with refused("subtract a nearby origin"):
        controller.step(memory, far, 5e6, 20.0)


@pytest.mark.slow
def test_the_rate_holds_when_the_grip_falls_and_a_nan_passes():
    controller = control.GaussNewton(MODEL, cost, dt=0.02, max_torque_rate=2e3, steps=8)
    memory, state, torques = controller.init(seed=jax.random.key(1)), MODEL.init(10.0), []
    for road in [1.0] * 60 + [np.nan, -1.0] + [0.2] * 60:
        memory, u = controller.step(memory, state, 1.0, 30.0, mu_scale=road)
        torques.append(float(u.drive - u.brake))
    assert np.abs(np.diff(torques)).max() < 40.1 and np.isfinite(memory.cost)
    assert torques[-1] == pytest.approx(0.2 * torques[59], rel=0.01)


def test_wrong_first_lines_get_a_message():
    controller, state = control.MPPI(MODEL, cost, dt=0.02), MODEL.init(10.0)
    assert repr(controller).startswith("MPPI(a SingleTrack, dt=0.02")
    with refused("present Controls"):
        controller.init(state)
    with refused("jax.vmap"):
        controller.step(controller.init(), MODEL.init(np.ones(3)))
    for road in (np.ones(30), lambda *_: 1.0):
        with refused("whole horizon"):
            controller.step(controller.init(), state, mu_scale=road)
