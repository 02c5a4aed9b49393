"""What does a tire model, and knowing the road, give a predictive controller at the limit?

Two controllers plan steering and acceleration on the single-track model: Gauss-Newton steps on the
gradient of a rollout, and MPPI, which averages random plans. They drive the two-track model through
a double lane change that asks for more than the wet road gives. In half of the runs the friction
falls further on the way.
Writes mpc.png and mpc.csv to experiments/out/.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import vehicle
from mfjax.vehicle.manoeuvres import lane_change_path

OUT = Path(__file__).parent / "out"
SPEED, DT, STEPS, STEP, SAMPLES = 27.0, 0.02, 30, 0.04, 1024
KNOTS = np.linspace(0, STEPS * STEP, 7)
"""A plan is steering and acceleration at these times, in units of 0.1 rad and 5 m/s²."""
LINEAR = 100.0
"""A `mu_scale` this large keeps the tire's stiffness, and takes away its limit."""
WET, SNOW = 0.6, 0.3
PEAK_SLIP = abs(float(mfjax.peak(mfjax.example_tire(), 4000.0).slip))
STUDIES = {  # the controller's friction, the road's from x = 45 m, and whether it estimates
    "Magic Formula": (WET, WET, False),
    "linear tires": (LINEAR, WET, False),
    "friction falls, estimated": (WET, SNOW, True),
    "friction falls, unknown": (WET, SNOW, False),
}
MEASURED = ("x", "y", "yaw", "vx", "vy", "yaw_rate", "lagged_ax")


def at(plan: jax.Array, times: Any) -> jax.Array:
    return jax.vmap(partial(jnp.interp, times, KNOTS))(plan)


def controls(car: vehicle.Car, u: jax.Array) -> vehicle.Controls:
    torque = 5 * u[1] * car.mass * car.wheel_radius
    return vehicle.Controls(steer=0.1 * u[0], drive=jax.nn.relu(torque), brake=jax.nn.relu(-torque))


def residuals(plan: jax.Array, model: Any, state: vehicle.State, mu: Any) -> jax.Array:
    """The cost is the sum of their squares."""

    def step(s: vehicle.State, u: jax.Array) -> tuple[vehicle.State, tuple[jax.Array, ...]]:
        s = model.step(s, controls(model.car, u), STEP, mu_scale=mu, method="euler")
        return s, (s.x, s.y, s.vx, s.vy, (s.vy + model.car.lf * s.yaw_rate) / s.vx - 0.1 * u[0])

    x, y, vx, vy, slip = jax.lax.scan(step, state, at(plan, STEP * np.arange(STEPS)).T)[1]
    errors = (y - lane_change_path(x)) / 0.15, vy / 1.0, (vx - SPEED) / 3
    # Past the tire's peak the steering does nothing, and could wind up.
    errors += (jax.nn.relu(jnp.abs(slip) - PEAK_SLIP * mu) / 0.02,)
    return jnp.concatenate([*errors, 2 * jnp.diff(plan).ravel(), plan.ravel()])


def gauss_newton(plan: jax.Array, key: jax.Array, *given: Any) -> jax.Array:
    """One iteration for each sample, from the last plan, with the best of five step lengths."""
    slopes, errors = jax.jacfwd(lambda x: (residuals(x, *given),) * 2, has_aux=True)(plan)
    slopes = slopes.reshape(len(errors), -1)
    # Without a stated precision, a GPU rounds the factors of a product to 10 bits.
    gram, gradient = (jnp.dot(slopes.T, x, precision="highest") for x in (slopes, errors))
    change = jnp.linalg.solve(gram, gradient).reshape(plan.shape)
    plans = plan - jnp.array([1, 0.5, 0.2, 0.05, 0])[:, None, None] * change
    return plans[jnp.nanargmin(jax.vmap(lambda x: jnp.sum(residuals(x, *given) ** 2))(plans))]


def mppi(plan: jax.Array, key: jax.Array, *given: Any) -> jax.Array:
    plans = plan + 0.1 * jax.random.normal(key, (SAMPLES, *plan.shape))
    costs = jax.vmap(lambda x: jnp.sum(residuals(x, *given) ** 2))(plans)
    return jnp.tensordot(jax.nn.softmax(-costs / 0.5), plans, 1, precision="highest")


@partial(jax.jit, static_argnums=0)
def drive(improve: Callable[..., jax.Array], mu: float, later: float, estimate: bool) -> Any:
    tire = mfjax.example_tire()
    model, plant = vehicle.SingleTrack(tire), vehicle.TwoTrack(tire)
    estimator = mfjax.FrictionEstimator(tire, DT, jump_rate=0.2)

    def controller(memory: Any, seen: vehicle.Signals, _: vehicle.Controls) -> Any:
        plan, mu, filter_state, key = memory
        key, for_noise, for_plans = jax.random.split(key, 3)
        noise = jax.random.normal(for_noise, (2,))
        front = {name: getattr(seen, name)[:2].mean() for name in ("fz", "kappa", "alpha", "fy")}
        front |= {"alpha": front["alpha"] + 0.002 * noise[0], "fy": front["fy"] + 80 * noise[1]}
        filter_state, road = estimator.update(filter_state, **front)
        mu = jnp.where(estimate & road.excited, road.mu_scale, mu)
        now = model.init().replace(**{name: getattr(seen, name) for name in MEASURED})
        plan = improve(at(plan, KNOTS + DT), for_plans, model, now, mu)
        return (plan, mu, filter_state, key), controls(model.car, plan[:, 0])

    return vehicle.simulate(
        plant,
        plant.init(SPEED),
        vehicle.Controls(),
        duration=6.0,
        dt=DT,
        mu_scale=lambda time, x, y: jnp.where(x < 45, WET, later),
        controller=controller,
        memory=(jnp.zeros((2, len(KNOTS))), mu, estimator.init(), jax.random.key(0)),
    )


def main() -> None:
    figure, rows = Figure(figsize=(11, 6), layout="constrained"), []
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for column, improve in zip(panels.T, (gauss_newton, mppi), strict=True):
        for i, (study, settings) in enumerate(STUDIES.items()):
            run = drive(improve, *settings)
            error = np.abs(run.y - lane_change_path(run.x))
            figures = {
                "worst error [m]": error.max(),
                "RMS error [m]": np.sqrt(np.mean(error**2)),
                "sideslip [deg]": np.degrees(float(np.abs(np.arctan2(run.vy, run.vx)).max())),
                "ay [m/s²]": float(np.abs(run.ay).max()),
            }
            rows.append({"controller": improve.__name__, "study": study, **figures})
            column[i // 2].plot(run.x, run.y, label=study)
        x = np.linspace(0, 150, 300)
        for axes in column:
            axes.plot(x, lane_change_path(x), "k:", label="path")
            axes.set(title=improve.__name__, xlabel="x [m]", ylabel="y [m]", ylim=(-5, 7))
            axes.legend(loc="lower left")
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "mpc.png", dpi=120)
    table.to_csv(OUT / "mpc.csv", index=False)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
