"""Models that are no vehicle, or that wrap one."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mfjax import control, vehicle
from mfjax.control import Input
from tests.control.test_controllers import MODEL, cost
from tests.messages import refused


class Puck(NamedTuple):
    """A mass in a plane, whose state is its place and its speed."""

    mass: Any = 2.0

    def step(self, state, force, dt):
        speed = state["speed"] + dt * force / self.mass
        return {"place": state["place"] + dt * speed, "speed": speed}


class WithEnergy(NamedTuple):
    """A vehicle with a heater, both of which drain a battery."""

    car: vehicle.SingleTrack

    def step(self, state, controls, dt, **road):
        (body, energy), (heater, driver) = state, controls
        return self.car.step(body, driver, dt, **road), energy - dt * heater


FORCE = Input(scale=5.0, low=np.array([-1.0, -3.0]), high=2.0, max_rate=np.array([8.0, np.inf]))
HEATED = Input(scale=100.0, low=10.0, high=50.0, max_rate=100.0), vehicle.Controls


def at_rest():
    return {"place": np.zeros(2), "speed": np.zeros(2)}


def arrive(state, force, time, goal):
    return (state["place"] - goal) / 0.5, state["speed"]


@pytest.mark.parametrize("kind", [control.GaussNewton, control.MPPI])
def test_a_model_that_is_no_car_reaches_its_target_within_its_limits(kind):
    controller = kind(Puck(), arrive, dt=0.05, inputs=FORCE, horizon=3.0, steps=15)
    memory, state, forces, goal = controller.init(), at_rest(), [np.zeros(2)], np.array([3.0, -4.0])
    for _ in range(200):
        memory, force = controller.step(memory, state, goal)
        state = Puck().step(state, force, 0.05)
        forces.append(force)
    np.testing.assert_allclose(state["place"], goal, atol=0.1)
    np.testing.assert_allclose(np.min(forces, 0), FORCE.low, rtol=0.1)
    assert (np.array(forces) >= FORCE.low - 1e-5).all() and 1.9 < np.max(forces) < 2.00001
    assert 0.3 < np.abs(np.diff(forces, axis=0))[:, 0].max() < 0.40001
    assert controller.predict(memory, state)["place"].shape == (15, 2)


def test_a_start_in_whole_numbers_is_not_rounded_on_the_way():
    controller = control.MPPI(Puck(), arrive, dt=0.05, inputs=FORCE)
    start = {"place": np.array([0, 0]), "speed": np.array([1, 0])}
    assert controller.predict(controller.init(), start)["place"][-1, 0] == pytest.approx(1.2)


@pytest.mark.slow
def test_a_wrapped_vehicle_is_driven_as_the_bare_one():
    """The torque's limits follow the road and the power, and the state may be another model's.

    The heater starts at its best value, so that it has no say in the length of the step.
    """
    car = vehicle.SingleTrack(MODEL.tire, MODEL.car.replace(max_power=2e4, steer_delay=0.1))
    options = {"dt": 0.02, "max_steer_rate": 0.3, "method": "euler"}

    def heated(state, controls, *others):
        return *cost(state[0], controls[1], *others), (controls[0] - 80) / 10

    bare = control.GaussNewton(car, cost, **options)
    wrapped = control.GaussNewton(WithEnergy(car), heated, inputs=HEATED, **options)
    for speed, road in ((15.0, 0.05), (25.0, 1.0)):
        one, other = bare.init(vehicle.Controls(steer=0.01)), wrapped.init()
        assert other.plan[0, 0] == 10
        other, state = wrapped.init((50.0, vehicle.Controls(steer=0.01))), MODEL.init(speed)
        one, wanted = bare.step(one, state, 2.0, 40.0, mu_scale=road)
        other, (heater, found) = wrapped.step(other, (state, 0), 2.0, 40.0, mu_scale=road)
        np.testing.assert_allclose(jax.tree.leaves(found), jax.tree.leaves(wanted), rtol=1e-4)
        np.testing.assert_allclose(other.plan[1:], one.plan, rtol=1e-2, atol=1e-4)
        assert heater == pytest.approx(50)
    assert wrapped.predict(other, (state, 0))[1][-1] < -40
    with refused("subtract a nearby origin"):
        wrapped.predict(other, (state.replace(x=5e6), 0))


def test_a_network_with_a_function_among_its_leaves_is_a_model():
    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class Network:
        gain: Any
        activation: Any

        def step(self, state, push, dt):
            return state + dt * self.activation(self.gain * push)

    options = {"dt": 0.1, "inputs": Input(scale=10.0), "steps": 4, "knots": 2}
    controller = control.GaussNewton(Network(1.0, jnp.tanh), lambda x, *_: (x - 1,), **options)
    pushes = [
        controller.step(controller.init(), 0.0, model=model)[1]
        for model in (None, Network(-1.0, jnp.tanh))
    ]
    assert pushes[0] > 0.5 and pushes[1] == pytest.approx(-pushes[0])


class Unregistered:
    step = Puck.step


class Forgetful(NamedTuple):
    def step(self, state, force, dt):
        return {"place": state["place"]}


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (MODEL.car, {}, "a method step"),
        (Unregistered(), {}, "a pytree"),
        (Puck(), {"inputs": vehicle.Controls}, "describe each input"),
        (WithEnergy(MODEL), {"inputs": HEATED}, "hold one State"),
        (MODEL, {"inputs": (vehicle.Controls,) * 2}, "may stand once"),
        (Puck(), {"inputs": (-1, 1)}, "a pytree of Input"),
        (Puck(), {"inputs": Input(scale=1, low=2, high=1)}, "low up to high"),
        (Puck(), {"inputs": Input(scale=0)}, "above 0"),
        (Puck(), {"inputs": Input(scale=[1, 2], low=[0, 0, 0])}, "one shape"),
        (Puck(), {"max_steer": 0.3}, "max_steer concerns Controls"),
        (Puck(), {"method": "euler"}, "controls, dt, method="),
        (Forgetful(), {}, "must return a state"),
    ],
)
def test_a_model_that_breaks_the_protocol_is_told_how(model, options, message):
    with refused(message):
        controller = control.MPPI(model, arrive, dt=0.05, **{"inputs": FORCE} | options)
        controller.step(controller.init(), at_rest(), 1.0)


def test_a_road_is_not_ignored_and_first_controls_have_the_form_of_the_inputs():
    controller = control.MPPI(Puck(), arrive, dt=0.05, inputs=FORCE)
    with refused("mu_scale="):
        controller.step(controller.init(), at_rest(), 1.0, mu_scale=0.5)
    for controls in (np.zeros(3), vehicle.Controls()):
        with refused("in the form of inputs"):
            controller.init(controls)


def test_a_plan_ramps_at_its_limit_of_rate():
    inputs = Input(scale=5.0, low=np.full(2, -8.0), high=8.0, max_rate=20.0)

    def hurry(state, force, time):
        return (state["place"] - 1) / 0.1, state["speed"]

    controller = control.GaussNewton(Puck(), hurry, dt=0.05, inputs=inputs)
    assert np.allclose(controller.step(controller.init(), at_rest())[1], 1, atol=0.01)
