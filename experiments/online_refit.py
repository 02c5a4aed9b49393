"""Does refitting the tire as it drives keep a car on the track when the grip falls?

A Gauss-Newton controller laps a closed track at 80 % of the grip that its own tire has. In the
second lap, rain halves the road's friction within 4 s. With `refit`, the tire's friction follows
the last 0.5 s of the wheels' noisy loads, slips and side forces. Without it, the tire stays dry.
Writes online_refit.png and online_refit.csv to experiments/out/.
"""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import control, vehicle

OUT = Path(__file__).parent / "out"
DT, SECONDS, WINDOW, RAIN, HALF_WIDTH = 0.02, 60.0, 25, 24.0, 2.0
TIRE, CAR = mfjax.example_tire(), vehicle.example_car()
BOUNDS = {"LMUY": (0.1, 1.5)}
MIRROR = np.array([1, -1, 1, -1])
"""The right wheels carry the mirror image of the tire."""
NOISE = np.array([[80], [0.002], [0.002], [80]])
ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)
RADII = 55 + 11 * np.cos(2 * ANGLES) + 3 * np.cos(3 * ANGLES)
"""The track's centre line, in polar coordinates."""


def dry_speeds(share: float = 0.8) -> np.ndarray:
    """The speed at each angle. Half of the grip is for braking and driving between corners."""
    points = RADII * np.exp(1j * ANGLES)
    chords = np.roll(points, -1) - points
    speeds = np.sqrt(share * 9.81 * np.abs(chords / np.angle(chords / np.roll(chords, 1))))
    for _ in ANGLES:
        slower = np.minimum(np.roll(speeds, 1), np.roll(speeds, -1))
        speeds = np.minimum(speeds, np.sqrt(slower**2 + 0.5 * share * 9.81 * np.abs(chords)))
    return speeds


SPEEDS = dry_speeds()


def on_track(state: vehicle.State, values: np.ndarray) -> jax.Array:
    place = jnp.arctan2(state.y, state.x) % (2 * np.pi)
    return jnp.interp(place, np.append(ANGLES, 2 * np.pi), np.append(values, values[0]))


def offset(state: vehicle.State) -> jax.Array:
    return jnp.hypot(state.x, state.y) - on_track(state, RADII)


def cost(state: vehicle.State, controls: vehicle.Controls, time: Any, grip: Any) -> Any:
    sideslip = (state.vy - CAR.lr * state.yaw_rate) / state.vx
    return offset(state) / 0.5, state.vx - jnp.sqrt(grip) * on_track(state, SPEEDS), sideslip / 0.05


def road(time: Any, *_: Any) -> jax.Array:
    return jnp.interp(time, jnp.array([RAIN, RAIN + 4]), jnp.array([1.0, 0.5]))


@jax.jit
def laps(refits: bool) -> tuple[vehicle.State, jax.Array]:
    """The car's states, and the grip of the controller's tire over that of the dry one."""
    plant = vehicle.TwoTrack(TIRE, CAR)
    planner = control.GaussNewton(
        vehicle.SingleTrack(TIRE, CAR), cost, dt=DT, max_steer_rate=0.7, effort=0.3, method="euler"
    )

    def advance(carry: Any, index: jax.Array) -> Any:
        state, controls, memory, tire, window = carry
        seen = plant.signals(state, controls, mu_scale=(mu := road(DT * index)))
        rows = jnp.stack([seen.fz, seen.kappa, MIRROR * seen.alpha, MIRROR * seen.fy])
        rows += NOISE * jax.random.normal(jax.random.key(index), rows.shape)
        fz, kappa, alpha, fy = window = jnp.hstack([window[:, 4:], rows])
        found = mfjax.refit(tire, "LMUY", fz=fz, kappa=kappa, alpha=alpha, fy=fy, bounds=BOUNDS)
        # On a straight the rows do not show the peak, so the old tire stays.
        known = refits & (index >= WINDOW) & found.ok & (found.stderr["LMUY"] < 0.02)
        grip = jnp.where(known, found.tire.LMUY, tire.LMUY)
        tire = tire.replace(LMUX=grip, LMUY=grip)
        memory, controls = planner.step(memory, state, grip, model=vehicle.SingleTrack(tire, CAR))
        state = jax.lax.fori_loop(
            0, 5, lambda _, x: plant.step(x, controls, DT / 5, mu_scale=mu), state
        )
        return (state, controls, memory, tire, window), (state, grip)

    start = plant.init(SPEEDS[0]).replace(x=RADII[0], yaw=np.pi / 2)
    first = start, vehicle.Controls(), planner.init(), TIRE, jnp.full((4, 4 * WINDOW), jnp.nan)
    return jax.lax.scan(advance, first, jnp.arange(round(SECONDS / DT)))[1]


def main() -> None:
    figure, rows = Figure(figsize=(12, 5), layout="constrained"), []
    above, history = figure.subplots(1, 2)
    for side in (-HALF_WIDTH, HALF_WIDTH):
        edge = np.resize((RADII + side) * np.exp(1j * ANGLES), len(ANGLES) + 1)
        above.plot(edge.real, edge.imag, "k", lw=0.6)
    for name, refits in (("with refit", True), ("without", False)):
        run, grip = laps(refits)
        time, errors = DT * np.arange(len(grip)), np.abs(offset(run))
        end = int(np.argmax(np.append(errors > 5 * HALF_WIDTH, True)))
        turned = np.unwrap(np.arctan2(run.y, run.x))[
            np.argmax(np.append(errors[:-1] > HALF_WIDTH, True))
        ]
        rows.append(
            {
                "controller": name,
                "laps on the track": turned / (2 * np.pi),
                "worst offset, dry [m]": errors[time < RAIN].max(),
                "worst offset, wet [m]": errors[time >= RAIN].max(),
                "last grip": float(grip[-1]),
            }
        )
        above.plot(run.x[:end], run.y[:end], lw=1, label=name)
        history.plot(time, grip, label=name)
    above.set(xlabel="x [m]", ylabel="y [m]", aspect="equal")
    history.plot(time, road(time), "k--", label="road")
    history.set(xlabel="Time [s]", ylabel="Grip over that of the dry tire", ylim=(0, 1.2))
    history.legend()
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "online_refit.png", dpi=120)
    table.to_csv(OUT / "online_refit.csv", index=False)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
