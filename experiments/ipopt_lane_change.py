"""How short can a lane change be? IPOPT finds it on the exported vehicle, for three roads.

No equation of the car or its tires is typed here. The tire's friction is a run-time parameter, so
one problem serves all roads. Each solution is then replayed in JAX.
Needs the extra `casadi`. Writes ipopt_lane_change.png and ipopt_lane_change.csv to
experiments/out/.
"""

from pathlib import Path

import casadi
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
SPEED, LANE, STEPS, STEER_RATE = 20.0, 3.5, 40, 0.6
MODEL = vehicle.SingleTrack(mfjax.example_tire())


def main() -> None:
    rates = mfjax.export.to_casadi(MODEL, smoothing=0.01, parameters=["LMUY"])
    place = {name: i for i, name in enumerate(MODEL.state_names)}
    problem = casadi.Opti()
    states, steer = problem.variable(len(place), STEPS + 1), problem.variable(STEPS)
    seconds, grip = problem.variable(), problem.parameter()
    for k in range(STEPS):
        middle, controls = (states[:, k] + states[:, k + 1]) / 2, casadi.vertcat(steer[k], 0, 0)
        slope = rates(state=middle, controls=controls, LMUY=grip)["rates"]
        problem.subject_to(states[:, k + 1] == states[:, k] + seconds / STEPS * slope)
    start = np.asarray(MODEL.init(SPEED).to_vector(), float)
    problem.subject_to(states[:, 0] == start)
    for name, value in {"y": LANE, "yaw": 0, "vy": 0, "yaw_rate": 0}.items():
        problem.subject_to(states[place[name], -1] == value)
    changes, most = casadi.diff(casadi.vertcat(0, steer)), STEER_RATE * seconds / STEPS
    problem.subject_to([changes <= most, -changes <= most, problem.bounded(0.5, seconds, 6)])
    problem.subject_to(problem.bounded(-0.15, steer, 0.15))
    problem.minimize(seconds + casadi.sumsqr(changes))
    problem.set_initial(states, np.tile(start[:, None], STEPS + 1))
    problem.set_initial(seconds, 3)
    problem.solver("ipopt", {"print_time": False, "expand": True}, {"print_level": 0, "sb": "yes"})

    figure, rows = Figure(figsize=(10, 5), layout="constrained"), []
    above, steering = figure.subplots(2, sharex=True)
    for road in (1.0, 0.6, 0.3):
        problem.set_value(grip, road)
        solution = problem.solve()
        path, angles = MODEL.from_vector(solution.value(states).T), solution.value(steer)
        model = vehicle.SingleTrack(MODEL.tire.replace(LMUY=road))
        step = float(solution.value(seconds)) / STEPS
        run = vehicle.simulate(model, model.init(SPEED), vehicle.Controls(steer=angles), dt=step)
        rows.append(
            {
                "LMUY": road,
                "time [s]": STEPS * step,
                "length [m]": path.x[-1],
                "JAX differs by [m]": float(np.abs(run.y - path.y).max()),
            }
        )
        above.plot(path.x, path.y, label=f"LMUY = {road}")
        steering.plot(path.x[:-1], np.degrees(angles))
    above.set(ylabel="y [m]")
    above.legend()
    steering.set(xlabel="x [m]", ylabel="Steering [°]")
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "ipopt_lane_change.png", dpi=120)
    table.to_csv(OUT / "ipopt_lane_change.csv", index=False)
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
