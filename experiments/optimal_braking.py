"""How should one wheel brake to slow down in the least distance? CasADi and IPOPT find out.

The torque can change only so fast. Friction is a parameter, so one problem serves every road. The
best slip should be that of the tire's peak, which `mfjax.peak` finds independently.
Needs `pip install casadi`. Writes optimal_braking.png and optimal_braking.csv to experiments/out/.
"""

from pathlib import Path

import casadi
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax

OUT = Path(__file__).parent / "out"
TIRE, LOAD, RADIUS, INERTIA, TORQUE_RATE = mfjax.example_tire(), 4000.0, 0.305, 1.2, 20e3
MASS, SPEEDS = LOAD / 9.81, 30 - 25 * np.linspace(0, 1, 121) ** 2
"""Speed takes the place of time, so the end is known. The steps are finest at the start."""


def main() -> None:
    tire, problem = mfjax.export.to_casadi(TIRE, smoothing=0.01), casadi.Opti()
    road, kappa = problem.parameter(), problem.variable(1, len(SPEEDS) - 1)
    speed = SPEEDS[None, 1:]
    fx = tire(fz=LOAD, kappa=kappa, vx=speed, mu_scale=road)["fx"]
    seconds = MASS * np.diff(SPEEDS)[None] / fx
    spin = casadi.horzcat(SPEEDS[0], speed * (1 + kappa)) / RADIUS
    torque = -RADIUS * fx - INERTIA * casadi.diff(spin) / seconds
    rate = casadi.diff(casadi.horzcat(0, torque)) / (TORQUE_RATE * seconds)
    problem.minimize(casadi.sum2(seconds * 0.5 * (speed + SPEEDS[None, :-1])))
    problem.subject_to([problem.bounded(-1, kappa, -1e-3), problem.bounded(-1, rate, 1)])
    problem.set_initial(kappa, -0.01)
    problem.solver("ipopt", {"print_time": False, "expand": True}, {"print_level": 0, "sb": "yes"})

    figure, rows = Figure(figsize=(10, 3.5), layout="constrained"), []
    left, right = figure.subplots(1, 2)
    for scale in (1.0, 0.6, 0.3):
        problem.set_value(road, scale)
        best = problem.solve()
        peak, slips = mfjax.peak(TIRE, LOAD, "fx", side=-1), best.value(kappa)
        rows.append(
            {
                "mu_scale": scale,
                "distance [m]": best.value(problem.f),
                "at the peak throughout [m]": (30**2 - 5**2) / (2 * 9.81 * scale * float(peak.mu)),
                "slip": np.median(slips),
                "the peak's slip": scale * float(peak.slip),
                "iterations": best.stats()["iter_count"],
            }
        )
        time = np.cumsum(best.value(seconds))
        left.plot(time, 100 * slips, label=f"mu_scale {scale}")
        right.plot(time, best.value(torque))
    left.set(xlabel="Time [s]", ylabel="Slip ratio [%]", xscale="log")
    right.set(xlabel="Time [s]", ylabel="Brake torque [N·m]", xscale="log")
    left.legend()
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "optimal_braking.png", dpi=120)
    table.to_csv(OUT / "optimal_braking.csv", index=False)
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
