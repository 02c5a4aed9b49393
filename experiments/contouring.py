"""How near to the optimal lap does contouring control come?

The controller's model wraps a vehicle. It adds one state, the progress along the centre line, and
one input, the pace at which that grows. The cost ties the progress to the car, and rewards the
pace. No racing line and no speeds are given. The second lap is timed, so that it has a flying start
like the optimal lap, which IPOPT finds for the same vehicle, track and limits. The edges are terms
of the cost, and not constraints. With fewer iterations or a softer term for the slip angles, the
car can leave the track.
Needs the extra `casadi`. Writes contouring.png and contouring.csv to experiments/out/. The
arguments name the tracks, which are all by default.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from optimal_lap import FIRST_SPEED, HALF_WIDTH, LIMITS, RADII, centre_line, draw_track, fastest_lap
from scipy.interpolate import CubicSpline

import mfjax
from mfjax import control, vehicle

OUT = Path(__file__).parent / "out"
DT, SECONDS, TOP_PACE = 0.05, 55.0, 60.0
MODEL = vehicle.SingleTrack(mfjax.example_tire())


class WithProgress(NamedTuple):
    car: vehicle.SingleTrack

    def step(self, state: Any, controls: Any, dt: Any) -> Any:
        (body, progress), (driver, pace) = state, controls
        return self.car.step(body, driver, dt), progress + dt * pace


def errors_at(track: Any, body: vehicle.State, progress: Any) -> tuple[jax.Array, jax.Array]:
    """How far the car is ahead of the centre line's point at `progress`, and to its left [m]."""
    breaks, cubics = track
    distance = progress % breaks[-1]
    piece = jnp.searchsorted(breaks[1:-1], distance, method="compare_all")
    point, tangent = jax.jvp(
        lambda x: jnp.polyval(cubics[:, piece], x), (distance - breaks[piece],), (1.0,)
    )
    away = (body.x + 1j * body.y - point) / tangent
    return away.real, away.imag


def cost(state: Any, controls: Any, time: Any, track: Any) -> Any:
    (body, progress), (driver, pace) = state, controls
    ahead, offset = errors_at(track, body, progress)
    slips = MODEL.signals(body, driver).alpha[::2]
    # The high powers are smooth walls, at the track's edges and at the tires' peaks.
    return ahead, (offset / HALF_WIDTH) ** 10, (slips / 0.16) ** 3, (TOP_PACE - pace) / 20


@jax.jit
def drive(track: Any, start: vehicle.State) -> vehicle.Signals:
    inputs = vehicle.Controls, control.Input(scale=20.0, low=0.0, high=TOP_PACE)
    plan = {"horizon": 4.0, "knots": 13, "iterations": 4, "effort": 0.03, "smoothness": 0.7}
    model = WithProgress(MODEL)
    controller = control.GaussNewton(model, cost, dt=DT, inputs=inputs, **plan, **LIMITS)

    def decide(carried: Any, seen: vehicle.Signals, _: vehicle.Controls) -> Any:
        memory, progress = carried
        progress += errors_at(track, seen, progress)[0]
        memory, (driver, pace) = controller.step(memory, (seen, progress), track)
        return (memory, progress + DT * pace), driver

    first = controller.init((vehicle.Controls(), FIRST_SPEED)), 0.0
    options = {"controller": decide, "memory": first, "duration": SECONDS, "dt": DT}
    return vehicle.simulate(MODEL, start, vehicle.Controls(), **options)


def second_lap(line: CubicSpline) -> tuple[float, vehicle.Signals, np.ndarray]:
    """Its time, its signals, and the distances from the centre line in the whole run."""
    point, heading = line(0.0), np.angle(line(0.0, 1))
    start = MODEL.init(FIRST_SPEED).replace(x=point.real, y=point.imag, yaw=heading)
    run = jax.tree.map(np.asarray, drive((line.x, line.c), start))
    places, fine = run.x + 1j * run.y, line(np.linspace(0, line.x[-1], 10_000))
    offsets = np.array([np.abs(x - fine).min() for x in places])
    turns = np.unwrap(np.angle(places / point)) / (2 * np.pi)
    begin, end = np.interp([1, 2], turns, run.time, right=np.nan)
    return end - begin, jax.tree.map(lambda x: x[(turns >= 1) & (turns <= 2)], run), offsets


def main() -> None:
    tracks = sys.argv[1:] or list(RADII)
    figure, rows = Figure(figsize=(5 * len(tracks), 8), layout="constrained"), []
    grid = figure.subplots(2, len(tracks), squeeze=False, height_ratios=[2, 1])
    for (above, below), track in zip(grid.T, tracks, strict=True):
        draw_track(above, line := centre_line(track))
        (seconds, run, offsets), best = second_lap(line), fastest_lap(MODEL, line)
        laps = {
            "contouring": (seconds, run.x + 1j * run.y, run.vx, offsets, run.alpha),
            "IPOPT": (best.time, best.places, best.speeds, best.offsets, best.slip_angles),
        }
        for name, (time, places, speeds, away, slips) in laps.items():
            rows.append(
                {
                    "track": track,
                    "driver": name,
                    "time [s]": time,
                    "slower [%]": 100 * (time / best.time - 1),
                    "largest offset [m]": np.abs(away).max(),
                    "largest slip angle [rad]": np.abs(slips).max(),
                }
            )
            above.plot(places.real, places.imag, lw=1, label=f"{name}, {time:.2f} s")
            below.plot(np.degrees(np.unwrap(np.angle(places))), speeds)
        above.legend(title=track, loc="center")
        below.set(xlabel="Angle around the track [°]", ylabel="Speed [m/s]")
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "contouring.png", dpi=120)
    table.to_csv(OUT / "contouring.csv", index=False)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
