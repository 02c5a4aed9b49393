"""Which axle tires does a real car have, going by its driving log?

Fits them by differentiating through rollouts, and scores the predictions 1 s ahead on held-out
driving. Needs the reference data (docs/development.md): the Revs Vehicle Dynamics Database's
Ferrari 250 LM (Kegelman, Harbott and Gerdes; exported by Leanza, Reina and Blanco-Claraco), and the
scale car of Węgrzynowski, Czechmanowski, Kicki and Walas.
Writes log_identification.png and log_identification.csv to experiments/out/.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.signal import medfilt

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
SHARED = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
DT = 0.01


def ferrari() -> tuple[vehicle.Identification, list[pd.DataFrame]]:
    folder = SHARED / "logs" / "revs_ferrari_250lm"
    names = {"vx": "vx", "vy": "vy", "yaw_rate": "yawRate", "steer": "delta"}
    log = pd.DataFrame({name: np.loadtxt(folder / f"{file}.txt") for name, file in names.items()})
    log["steer"] = medfilt(log.steer)  # it has spikes of one sample
    car = vehicle.Car(mass=982.0, inertia=1605.4, lf=1.33, lr=1.07)
    return vehicle.identify(log[:33_000], car, dt=DT), [log[33_000:]]


def scale_car() -> tuple[vehicle.Identification, list[pd.DataFrame]]:
    def runs(file: str) -> list[pd.DataFrame]:
        log = pd.read_csv(SHARED / "logs" / "poznan_rc_car" / f"{file}.csv")
        log = log.rename(columns={"v_x": "vx", "v_y": "vy", "r": "yaw_rate", "delta": "steer"})
        log["front_speed"] = log["rear_speed"] = log.omega_wheels
        return [run for _, run in log.groupby("run_id")]

    # Only the mass and the wheelbase are known, and the steering is a servo's command.
    car = vehicle.Car(mass=5.1, inertia=0.1, lf=0.165, lr=0.165)
    free = ("inertia", "lr", "steer_gain", "steer_delay")
    found = vehicle.identify(runs("iros_hoons_1_with_friction"), car, dt=DT, horizon=0.5, free=free)
    return found, runs("hoons_all_test")


def main() -> None:
    if not (SHARED / "logs").is_dir():
        print(f"skipped: {SHARED / 'logs'} is absent; set MFJAX_SHARED to the reference data")
        return
    figure, rows = Figure(figsize=(10, 4), layout="constrained"), []
    studies = {"Ferrari": ferrari, "Scale car, set A": scale_car}
    for axes, (name, study) in zip(figure.subplots(1, 2), studies.items(), strict=True):
        found, held_out = study()
        row = {"log": name, **found.errors(held_out, dt=DT, horizon=1.0)}
        alpha = np.linspace(0, 0.15 if name == "Ferrari" else 0.6, 200)
        for axle, tire in (("front", found.front), ("rear", found.rear)):
            axes.plot(np.degrees(alpha), -tire.forces(tire.FNOMIN, alpha=alpha).fy / tire.FNOMIN)
            row[f"{axle} μ"] = float(mfjax.peak(tire, tire.FNOMIN).mu)
        axes.set(title=name, xlabel="Slip angle [°]", ylabel="−Fy over load")
        axes.legend(["front", "rear"])
        rows.append(row | {"steer delay": found.steer_delay})
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "log_identification.png", dpi=120)
    table.to_csv(OUT / "log_identification.csv", index=False)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
