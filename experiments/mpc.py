"""What does a tire model, and knowing the road, give a predictive controller at the limit?

Two controllers plan steering and acceleration on the single-track model: Gauss-Newton steps on the
gradient of a rollout, and MPPI, which averages random plans. They drive the two-track model through
a double lane change that asks for more than the wet road gives. In half of the runs the friction
falls further on the way. MPPI's figures depend on its seed. Without the estimator the car is near a
spin, so even rounding moves the figures of those runs.
Writes mpc.png and mpc.csv to experiments/out/.
"""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import control, vehicle
from mfjax.vehicle.manoeuvres import lane_change_path

OUT = Path(__file__).parent / "out"
SPEED, DT = 27.0, 0.02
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
CONTROLLERS = {"Gauss-Newton": control.GaussNewton, "MPPI": control.MPPI}
CAR = vehicle.example_car()


def cost(state: vehicle.State, controls: vehicle.Controls, time: Any, mu: Any) -> tuple[Any, ...]:
    # Past the tire's peak the steering does nothing, and could wind up.
    slip = (state.vy + CAR.lf * state.yaw_rate) / state.vx - controls.steer
    beyond = jax.nn.relu(jnp.abs(slip) - PEAK_SLIP * mu) / 0.02
    return (state.y - lane_change_path(state.x)) / 0.15, state.vy, (state.vx - SPEED) / 3, beyond


@partial(jax.jit, static_argnums=0)
def drive(kind: type, mu: float, later: float, estimate: bool) -> vehicle.Signals:
    tire = mfjax.example_tire()
    planner = kind(vehicle.SingleTrack(tire, CAR), cost, dt=DT, method="euler")
    plant, estimator = vehicle.TwoTrack(tire, CAR), mfjax.FrictionEstimator(tire, DT, jump_rate=0.2)

    def controller(memory: Any, seen: vehicle.Signals, _: vehicle.Controls) -> Any:
        plan, mu, filter_state = memory
        noise = jax.random.normal(jax.random.key(plan.steps), (2,))
        front = {name: getattr(seen, name)[:2].mean() for name in ("fz", "kappa", "alpha", "fy")}
        front |= {"alpha": front["alpha"] + 0.002 * noise[0], "fy": front["fy"] + 80 * noise[1]}
        filter_state, road = estimator.update(filter_state, **front)
        mu = jnp.where(estimate & road.excited, road.mu_scale, mu)
        plan, controls = planner.step(plan, seen, mu, mu_scale=mu)
        return (plan, mu, filter_state), controls

    return vehicle.simulate(
        plant,
        plant.init(SPEED),
        vehicle.Controls(),
        duration=6.0,
        dt=DT,
        mu_scale=lambda time, x, y: jnp.where(x < 45, WET, later),
        controller=controller,
        memory=(planner.init(), mu, estimator.init()),
    )


def main() -> None:
    figure, rows = Figure(figsize=(11, 6), layout="constrained"), []
    panels = figure.subplots(2, 2, sharex=True, sharey=True)
    for column, (name, kind) in zip(panels.T, CONTROLLERS.items(), strict=True):
        for i, (study, settings) in enumerate(STUDIES.items()):
            run = drive(kind, *settings)
            error = np.abs(run.y - lane_change_path(run.x))
            figures = {
                "worst error [m]": error.max(),
                "RMS error [m]": np.sqrt(np.mean(error**2)),
                "sideslip [deg]": np.degrees(float(np.abs(np.arctan2(run.vy, run.vx)).max())),
                "ay [m/s²]": float(np.abs(run.ay).max()),
            }
            rows.append({"controller": name, "study": study, **figures})
            column[i // 2].plot(run.x, run.y, label=study)
        x = np.linspace(0, 150, 300)
        for axes in column:
            axes.plot(x, lane_change_path(x), "k:", label="path")
            axes.set(title=name, xlabel="x [m]", ylabel="y [m]", ylim=(-5, 7))
            axes.legend(loc="lower left")
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "mpc.png", dpi=120)
    table.to_csv(OUT / "mpc.csv", index=False)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
