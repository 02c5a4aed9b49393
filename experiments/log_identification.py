"""Which axle tires does a real car have, going by its driving log, and how sure is that?

Fits them by differentiating through rollouts, and scores the predictions 1 s ahead on held-out
driving. Needs the reference data (docs/development.md): the Revs Vehicle Dynamics Database's
Ferrari 250 LM (Kegelman, Harbott and Gerdes; exported by Leanza, Reina and Blanco-Claraco), the
scale car of Węgrzynowski, Czechmanowski, Kicki and Walas, and Lyons's DART car. Of the first
scale car only the mass and the wheelbase are known, so its other figures are free. Its rollouts
last 0.5 s.
Writes log_identification.png and log_identification.csv to experiments/out/.
"""

import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from mfjax import vehicle

OUT = Path(__file__).parent / "out"
SHARED = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
LOGS, DT = SHARED / "logs", 0.01
FERRARI = vehicle.Car(mass=982.0, inertia=1605.4, lf=1.33, lr=1.07)
DART = vehicle.Car(mass=1.58, inertia=0.0048, lf=0.0805, lr=0.093)
# Only its mass and its wheelbase are known, and its steering is a servo's command.
SCALE_CAR = vehicle.Car(mass=5.1, inertia=0.1, lf=0.165, lr=0.165)
FIGURES = ("inertia", "lr", "steer_gain", "steer_delay")


def ferrari(seed: int = 0) -> tuple[vehicle.Identification, Any]:
    log = pd.DataFrame(vehicle.read_log(LOGS / "revs_ferrari_250lm", FERRARI).signals())
    return vehicle.identify(log[:33_000], FERRARI, dt=DT, seed=seed), log[33_000:]


def scale_car(seed: int = 0) -> tuple[vehicle.Identification, Any]:
    folder = LOGS / "poznan_rc_car"
    log = folder / "iros_hoons_1_with_friction.csv"
    found = vehicle.identify(log, SCALE_CAR, dt=DT, horizon=0.5, free=FIGURES, seed=seed)
    return found, folder / "hoons_all_test.csv"


def other_scale_car(seed: int = 0) -> tuple[vehicle.Identification, Any]:
    log = pd.read_csv(LOGS / "poznan_rc_car" / "xray_duck_all_test.csv")
    seen = log.run_id.isin([0, 24])
    found = vehicle.identify(log[seen], SCALE_CAR, dt=DT, horizon=0.5, free=FIGURES, seed=seed)
    return found, log[~seen]


def dart(name: str, seed: int = 0) -> tuple[vehicle.Identification, None]:
    return vehicle.identify(LOGS / "dart_scale_car" / f"{name}.csv", DART, seed=seed), None


def main() -> None:
    if not LOGS.is_dir():
        print(f"skipped: {LOGS} is absent; set MFJAX_SHARED to the reference data")
        return
    figure, rows = Figure(figsize=(17, 4), layout="constrained"), []
    studies: dict[str, Any] = {"Ferrari": ferrari, "Scale car, set A": scale_car}
    studies["Scale car, set D"] = other_scale_car
    studies |= {f"DART, {name}": partial(dart, name) for name in ("gentle", "fast")}
    for axes, (name, study) in zip(figure.subplots(1, 5), studies.items(), strict=True):
        found, held_out = study()
        errors = {} if held_out is None else found.errors(held_out, dt=DT, horizon=1.0)
        for axle in ("front", "rear"):
            tire, shown = getattr(found, axle), getattr(found, f"{axle}_axle")
            alpha = np.linspace(0, tire.TESTED_ALPHA_HIGH, 200)
            axes.plot(np.degrees(alpha), -tire.forces(tire.FNOMIN, alpha=alpha).fy / tire.FNOMIN)
            rows.append({"log": name, "axle": axle, **vars(shown), **errors})
        axes.set(title=name, xlabel="Slip angle [°]", ylabel="−Fy over load", ylim=(0, 1.2))
        axes.legend(["front", "rear"])
    table = pd.DataFrame(rows)

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "log_identification.png", dpi=120)
    table.to_csv(OUT / "log_identification.csv", index=False)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
