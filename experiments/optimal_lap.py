"""What is the fastest lap of a track, and how many iterations does IPOPT need to find it?

No equation of the car or its tires is typed here. The lap ends in the state in which it began, so
it has a flying start. The search starts from the centre line at a constant speed.
Needs the extra `casadi`. Writes optimal_lap.png and optimal_lap.csv to experiments/out/. The
arguments name the tracks, which are all by default.
"""

import sys
from pathlib import Path
from typing import Any, NamedTuple

import casadi
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.interpolate import CubicSpline

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
HALF_WIDTH, NODES, FIRST_SPEED = 4.0, 120, 12.0
"""The centre of gravity keeps within this distance [m] of the centre line."""
LIMITS = {"max_steer": 0.4, "max_steer_rate": 1.0, "max_drive": 2500.0, "max_brake": 4500.0}
MOST_KAPPA, MOST_ALPHA = 0.15, 0.2
ANGLES = np.linspace(0, 2 * np.pi, 721)
RADII = {
    "oval": 80 + 14 * np.cos(2 * ANGLES),
    "kidney": 85 + 26 * np.cos(2 * ANGLES) + 9 * np.sin(3 * ANGLES),
    "clover": 90 + 20 * np.cos(3 * ANGLES) + 6 * np.sin(2 * ANGLES),
}
"""The centre line of each track, in polar coordinates."""


class Lap(NamedTuple):
    time: float
    iterations: int
    places: np.ndarray
    """The positions at the nodes, as x + iy [m]."""
    speeds: np.ndarray
    offsets: np.ndarray
    slip_angles: np.ndarray


def centre_line(track: str) -> CubicSpline:
    """The point x + iy [m] as a periodic function of the distance along the line [m]."""
    points = RADII[track] * np.exp(1j * ANGLES)
    points[-1] = points[0]
    return CubicSpline(np.append(0, np.abs(np.diff(points)).cumsum()), points, bc_type="periodic")


def fastest_lap(model: Any, line: CubicSpline) -> Lap:
    """The distance takes the place of time, and y and yaw are measured from the centre line."""
    car, names, ds = model.car, model.state_names[1:], line.x[-1] / NODES
    distances = ds * np.arange(NODES)
    curvature = (line(distances, 2) / line(distances, 1)).imag
    exported = mfjax.export.to_casadi(model, smoothing=0.01, signals=["kappa", "alpha"])

    rolling = np.asarray(model.init(FIRST_SPEED).to_vector(), float)[1:]
    sizes, most = np.maximum(rolling, 1), [LIMITS[f"max_{x}"] for x in ("steer", "drive", "brake")]
    problem = casadi.Opti()
    scaled, shares = problem.variable(len(names), NODES), problem.variable(3, NODES)
    states, controls = casadi.diag(sizes) @ scaled, casadi.diag(most) @ shares
    offset, speed = states[names.index("y"), :], states[names.index("vx"), :]
    now = exported.map(NODES)(
        state=casadi.vertcat(0 * offset, states), controls=controls, mu_scale=1, stiffness_scale=1
    )
    seconds = ds * (1 - offset * curvature[None]) / now["rates"][0, :]
    changes = now["rates"][1:, :] * casadi.repmat(seconds, len(names))
    changes[names.index("yaw"), :] -= ds * curvature[None]

    def before(x: Any, count: int = 1) -> Any:
        return casadi.horzcat(x[:, -count:], x[:, :-count])

    # This backward formula is of second order, and damps the wheels' stiff spin.
    missed = 1.5 * states - 2 * before(states) + 0.5 * before(states, 2) - changes
    problem.subject_to(casadi.diag(1 / sizes) @ missed == 0)
    problem.subject_to(problem.bounded(-HALF_WIDTH, offset, HALF_WIDTH))
    problem.subject_to(problem.bounded(-1, shares[0, :], 1))
    problem.subject_to(problem.bounded(0, shares[1:, :], 1))
    problem.subject_to(controls[1, :] * speed / (car.wheel_radius * car.max_power) <= 1)
    steer_rate = (controls[0, :] - before(controls[0, :])) / seconds
    problem.subject_to(problem.bounded(-1, steer_rate / LIMITS["max_steer_rate"], 1))
    problem.subject_to(problem.bounded(-MOST_ALPHA, now["alpha"], MOST_ALPHA))
    if model.wheel_slip:
        problem.subject_to(problem.bounded(-MOST_KAPPA, now["kappa"], MOST_KAPPA))
    problem.minimize(casadi.sum2(seconds) + 0.01 * casadi.sumsqr(shares - before(shares)))
    problem.set_initial(scaled, np.tile((rolling / sizes)[:, None], NODES))
    quiet = {"print_level": 0, "sb": "yes", "max_iter": 200}
    problem.solver("ipopt", {"print_time": False, "detect_simple_bounds": True}, quiet)
    solution = problem.solve()
    times, speeds, offsets, slips = map(solution.value, (seconds, speed, offset, now["alpha"]))
    places = line(distances) + 1j * line(distances, 1) * offsets
    return Lap(times.sum(), solution.stats()["iter_count"], places, speeds, offsets, slips)


def draw_track(axes: Any, line: CubicSpline) -> None:
    for side in (-HALF_WIDTH, HALF_WIDTH):
        edge = line(line.x) + 1j * line(line.x, 1) * side
        axes.plot(edge.real, edge.imag, "k", lw=0.6)
    axes.set(xlabel="x [m]", ylabel="y [m]", aspect="equal")


def main() -> None:
    tracks = sys.argv[1:] or list(RADII)
    figure, rows = Figure(figsize=(5 * len(tracks), 5), layout="constrained"), []
    for axes, track in zip(figure.subplots(1, len(tracks), squeeze=False)[0], tracks, strict=True):
        draw_track(axes, line := centre_line(track))
        for kind in (vehicle.SingleTrack, vehicle.TwoTrack):
            lap = fastest_lap(kind(mfjax.example_tire()), line)
            figures = {"time [s]": lap.time, "iterations": lap.iterations}
            rows.append({"track": track, "model": kind.__name__, **figures})
            axes.plot(lap.places.real, lap.places.imag, lw=1, label=kind.__name__)
        axes.legend(title=track)
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "optimal_lap.png", dpi=120)
    table.to_csv(OUT / "optimal_lap.csv", index=False)
    print(table.round(2).to_string(index=False))


if __name__ == "__main__":
    main()
