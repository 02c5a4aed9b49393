"""A controller of your own: does braking one wheel keep a swerving car from spinning?

The driver steers a sine at 0.7 Hz and dwells for 0.5 s at its second peak, at 25 m/s on a wet road.
Writes stability_control.png and stability_control.csv to experiments/out/.
"""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
MODEL, ROAD = vehicle.TwoTrack(mfjax.example_tire()), 0.6
UNDERSTEER = 0.0006


def swerve(time: jax.Array, state: vehicle.State) -> vehicle.Controls:
    cycles = 0.7 * (time - jnp.clip(time - 0.75 / 0.7, 0, 0.5))
    return vehicle.Controls(steer=0.07 * jnp.sin(2 * jnp.pi * jnp.minimum(cycles, 1)))


def stabilise(
    gain: float, memory: None, seen: vehicle.Signals, driver: vehicle.Controls
) -> tuple[None, vehicle.Controls]:
    """Brakes the front wheel that turns the car back to the yaw rate which its driver asks for."""
    most = 0.85 * ROAD * 9.81 / seen.vx
    wanted = seen.vx * driver.steer / (MODEL.car.lf + MODEL.car.lr + UNDERSTEER * seen.vx**2)
    excess = seen.yaw_rate - jnp.clip(wanted, -most, most)
    extra = gain * jax.nn.relu(jnp.array([-1, 1, 0, 0]) * excess - 0.03)
    return memory, driver.replace(brake=driver.brake + extra)


@jax.jit
def drive(gain: float) -> vehicle.Signals:
    options = {"mu_scale": ROAD, "anti_lock": True, "controller": partial(stabilise, gain)}
    return vehicle.simulate(MODEL, MODEL.init(25.0), swerve, duration=5.0, **options)


def main() -> None:
    figure, rows = Figure(figsize=(10, 3.5), layout="constrained"), []
    left, right = figure.subplots(1, 2)
    for name, gain in (("without control", 0.0), ("with control", 8000.0)):
        run = drive(gain)
        sideslip = np.degrees(np.arctan2(run.vy, run.vx))
        left.plot(run.time, np.degrees(run.yaw_rate), label=name)
        right.plot(run.time, sideslip)
        rows.append((name, float(np.abs(sideslip).max()), float(np.degrees(run.yaw_rate[300]))))
    left.set(xlabel="Time [s]", ylabel="Yaw rate [deg/s]")
    right.set(xlabel="Time [s]", ylabel="Sideslip [deg]")
    left.legend()
    table = pd.DataFrame(rows, columns=["car", "most sideslip [deg]", "yaw rate at 3 s [deg/s]"])

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "stability_control.png", dpi=120)
    table.to_csv(OUT / "stability_control.csv", index=False)
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    main()
