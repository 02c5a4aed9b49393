"""What does the friction estimator make of real cars, and of a real tire's load sensitivity?

Needs the reference data (docs/development.md): the Revs Vehicle Dynamics Database's Ferrari 250 LM
(Kegelman, Harbott and Gerdes; exported by Leanza, Reina and Blanco-Claraco), the scale car of
Węgrzynowski, Czechmanowski, Kicki and Walas, and TNO's sample tire. No log has a true friction.
Writes measured_friction.png and measured_friction.csv to experiments/out/.
"""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from road_friction import DT, with_a_tire
from scipy.signal import butter, medfilt, sosfiltfilt

import mfjax
from mfjax.vehicle import axle_signals

OUT = Path(__file__).parent / "out"
SHARED = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
TIRE_SETS = {"A": ["iros_hoons_1_with_friction", "hoons_all_test"], "D": ["xray_duck_all_test"]}


def plain_tire(load: float, stiffness: float) -> mfjax.Tire:
    """Friction 1 and no load sensitivity."""
    curve = {"B{}": stiffness / 1.65, "C{}": 1.65, "D{}1": 1.0, "E{}": 0.45}
    given = {name.format(axis): x for axis in "xy" for name, x in curve.items()}
    return mfjax.Tire.from_coefficients("simple", given | {"FNOMIN": load})


def ferrari() -> np.ndarray:
    """The front axle's estimate, low and high after the first 30 s."""
    folder = SHARED / "logs" / "revs_ferrari_250lm"
    vx, vy, r, steer, ay = (
        np.loadtxt(folder / f"{n}.txt") for n in ("vx", "vy", "yawRate", "delta", "ayCG")
    )
    car = {"mass": 982, "inertia": 1605.4, "lf": 1.33, "lr": 1.07}
    front, _ = axle_signals(dt=DT, vx=vx, vy=vy, yaw_rate=r, steer=medfilt(steer), ay=ay, **car)
    load = front.fz[0]
    estimator = mfjax.FrictionEstimator(
        plain_tire(load, 18), DT, force_noise=0.2 * load, slip_noise=0.02, slip_offset=0
    )
    found = estimator.run(**vars(front))
    return np.array([found.mu, found.low, found.high])[:, 3000:]


def scale_car(names: list[str]) -> np.ndarray:
    """The size of the rear axle's slip against that of the acceleration, run after run."""
    weight, runs = 5.1 * 9.81 / 4, []
    for name in names:
        for _, log in pd.read_csv(SHARED / "logs" / "poznan_rc_car" / f"{name}.csv").groupby(
            "run_id"
        ):
            signals = log[["v_x", "v_y", "r", "omega_wheels", "ax_imu", "ay_imu"]].to_numpy().T
            vx, vy, r, tread, ax, ay = sosfiltfilt(butter(2, 3, fs=1 / DT, output="sos"), signals)
            slip = np.hypot(tread - vx, vy - 0.165 * r) / np.maximum(np.abs(tread), 0.5)
            runs.append([slip, weight * np.hypot(ax, ay) / 9.81, np.hypot(vx, vy)])
    slip, force, speed = np.concatenate(runs, axis=1)
    settings = {
        "force_noise": 0.2 * weight,
        "slip_noise": 0.03,
        "model_error": 0.1,
        "jump_rate": 1e-4,
    }
    estimator = mfjax.FrictionEstimator(plain_tire(weight, 10), DT, slip_offset=0, **settings)
    found = estimator.run(fz=weight, kappa=slip, fx=force, vx=speed)
    return np.array([found.mu, found.low, found.high])[:, 1000:]


def main(runs: int = 120) -> None:
    if not (SHARED / "logs").is_dir():
        print(f"skipped: {SHARED / 'logs'} is absent; set MFJAX_SHARED to the reference data")
        return
    tracks = {"Ferrari, front axle": ferrari()}
    tracks |= {f"Scale car, set {name}": scale_car(files) for name, files in TIRE_SETS.items()}
    rows = []
    figure = Figure(figsize=(11, 7), layout="constrained")
    for axes, (name, (mu, low, high)) in zip(figure.subplots(3), tracks.items(), strict=True):
        figures = dict(
            zip(("5 %", "median", "95 %"), np.quantile(mu, [0.05, 0.5, 0.95]), strict=True)
        )
        astray = 100 * np.mean(np.abs(mu / np.median(mu) - 1) > 0.2)
        rows.append({"study": name, **figures, "20 % off [% of time]": astray})
        time = DT * np.arange(len(mu))
        axes.fill_between(time, low, high, alpha=0.25)
        axes.plot(time, mu)
        axes.set(title=name, xlabel="Time [s]", ylabel="Peak friction μ", ylim=(0, 1.6))

    truth = mfjax.load(SHARED / "tires" / "tir" / "tno_205_62.tir")
    # Peak and stiffness in proportion to the load, and as they were at the nominal one.
    stiffness = truth.PKY1 * np.sin(truth.PKY4 * np.arctan(1 / truth.PKY2))
    flat = truth.replace(
        PDX2=0, PDY2=0, PKX2=0, PKX3=0, PKY2=100, PKY1=100 * stiffness / truth.PKY4
    )
    for name, tire in (("TNO's tire", truth), ("The same without load sensitivity", flat)):
        scores = with_a_tire(
            mfjax.FrictionEstimator(tire, DT), truth, "fx fy", 0.9, runs, swing=0.4
        )
        rows.append({"study": name, **scores})
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "measured_friction.png", dpi=120)
    table.to_csv(OUT / "measured_friction.csv", index=False)
    print(table.round(2).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
