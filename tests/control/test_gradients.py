"""Gradients through `GaussNewton`, against central differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from mfjax import control, vehicle
from tests.control.test_controllers import MODEL, cost
from tests.control.test_own_models import Puck, arrive, at_rest


def require_true_gradient(function, point):
    """It gives the gradient, whose part for an infinite limit must be zero."""
    both = jax.jit(jax.value_and_grad(function))
    found = both(point)[1]
    for name, x in point.items():
        step = 1e-6 * abs(x) if np.isfinite(x) else 1.0
        above, below = (both(point | {name: x + side * step})[0] for side in (1, -1))
        wanted = (above - below) / (2 * step)
        np.testing.assert_allclose(found[name], wanted, 1e-4, 1e-13 / step, err_msg=name)
    return found


def pushed(p):
    force = control.Input(scale=p["scale"], high=p["high"], max_rate=p["rate"] * np.ones(2))
    numbers = {name: p[name] for name in ("dt", "horizon", "effort", "smoothness")}
    controller = control.GaussNewton(
        Puck(p["mass"]), arrive, inputs=force, steps=6, knots=4, iterations=2, **numbers
    )
    state, goal = at_rest() | {"speed": p["speed"] * np.ones(2)}, p["goal"] * np.array([1.0, -0.3])
    memory, force = controller.step(controller.init(), state, goal)
    return force.sum() + memory.plan.mean() + 1e-2 * memory.cost


@pytest.mark.parametrize("limits", [(np.inf, np.inf), (1.5, 4.0)])
def test_the_gradient_of_a_step_holds_with_infinite_and_with_active_limits(limits, x64):
    point = {"scale": 5.0, "dt": 0.1, "horizon": 2.0, "effort": 1.0, "smoothness": 2.0}
    point |= {"mass": 2.0, "speed": 0.3, "goal": 3.0, "high": limits[0], "rate": limits[1]}
    found = require_true_gradient(pushed, point)
    assert (found["high"] != 0) == (found["rate"] != 0) == np.isfinite(limits[0])


def test_the_gradient_holds_at_a_plan_that_is_optimal_already():
    force = control.Input(scale=np.full(2, 5.0))
    controller = control.GaussNewton(Puck(), arrive, dt=1e-9, inputs=force, steps=6, iterations=3)

    @jax.jit
    @jax.vmap
    def push_and_slope(goal):
        settled, push = controller.step(controller.init(), at_rest(), goal)
        return push[0], jax.grad(lambda x: controller.step(settled, at_rest(), x)[1][0])(goal)

    pushes, slopes = push_and_slope(goals := np.linspace(1, 4, 20))
    np.testing.assert_allclose(slopes, pushes / goals, rtol=1e-3)


def test_a_step_that_is_tried_and_fails_leaves_no_nan_in_the_gradient(x64):
    def root(state, force, time, goal):
        return (jnp.sqrt(1 + state["place"]) - goal,)

    force = control.Input(scale=np.full(2, 1e3))
    controller = control.GaussNewton(Puck(), root, dt=0.1, inputs=force, steps=6, knots=4)

    def outcome(p):
        memory, force = controller.step(
            controller.init(), at_rest(), p["goal"], model=Puck(p["mass"])
        )
        return force.sum() + memory.cost

    require_true_gradient(outcome, {"goal": 0.1, "mass": 2.0})


@pytest.mark.slow
def test_the_gradient_of_a_closed_loop_holds(x64):
    """The steering's rate and the grip's limit on the torque act, and the torque's rate is free."""

    def outcome(p):
        tire = MODEL.tire.replace(Dy1=p["friction"])
        model = vehicle.SingleTrack(tire, MODEL.car.replace(mass=p["mass"]), friction_ellipse=False)
        numbers = {"max_steer_rate": p["rate"], "steer_scale": p["scale"], "horizon": p["horizon"]}
        form = {"dt": 0.05, "knots": 4, "method": "euler"}
        controller = control.GaussNewton(model, cost, **form, **numbers)

        def step(memory, seen, _):
            return controller.step(memory, seen, p["lane"], 25.0, mu_scale=p["road"])

        options = {"controller": step, "memory": controller.init(), "duration": 1.0, "dt": 0.05}
        run = vehicle.simulate(MODEL, MODEL.init(p["speed"]), vehicle.Controls(), **options)
        return run.y[-1] + 0.1 * run.vx[-1]

    point = {"friction": 0.9, "mass": float(MODEL.car.mass), "rate": 0.1, "scale": 0.1}
    point |= {"horizon": 1.2, "lane": 0.5, "road": 0.8, "speed": 15.0}
    assert all(x != 0 for x in require_true_gradient(outcome, point).values())
