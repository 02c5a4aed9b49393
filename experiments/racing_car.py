"""What does the rig's tire do to a small racing car, and how sure is that?

Needs the reference data (docs/development.md): runs of the Calspan Tire Research Facility for the
Formula SAE Tire Test Consortium, obscured and published by Tom Teasdale with the permission of
Edward M. Kasprzak. The car and the track are invented. The fit's uncertainty is carried through to
the limit and the lap, and a Sobol study ranks the settings for both. The argument is its samples.
Writes racing_car.png and racing_car.csv to experiments/out/.
"""

import os
import sys
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import sensitivity, vehicle

OUT = Path(__file__).parent / "out"
SHARED = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
RUNS = [SHARED / "rig" / "fsae-obscured" / f"{name}.mat" for name in ("cornering", "drivebrake")]
CAR = vehicle.Car(
    **dict(mass=400.0, inertia=220.0, lf=0.85, lr=0.75, track=1.3, cg_height=0.27),
    **dict(wheel_radius=0.23, wheel_inertia=0.3, drag=0.7, downforce=1.0, front_roll=0.55),
    **dict(max_drive=1200.0, max_brake=4000.0, max_power=60e3, front_brake=0.68),
    **dict(front_camber=-0.02, rear_camber=-0.02, front_camber_gain=1e-3, rear_camber_gain=1e-3),
)
ANGLE = np.linspace(0, 2 * np.pi, 600, endpoint=False)
CURVATURE = 2 * np.pi / 600 + 0.04 * np.cos(4 * ANGLE) + 0.03 * np.cos(6 * ANGLE)
"""One point for each metre. Both halves are alike, so the line closes."""
FIGURES = ("limit at 15 m/s [m/s²]", "lap [s]")


def figures(model: Any) -> Any:
    return jnp.stack(
        [vehicle.envelope(model, 15.0).ay_max, vehicle.lap(model, CURVATURE, 1.0).time]
    )


def main(samples: int = 128) -> None:
    if not RUNS[0].exists():
        print(f"skipped: {RUNS[0].parent} is absent; set MFJAX_SHARED to the reference data")
        return
    result = mfjax.fit(mfjax.read(RUNS))
    tire = result.tire
    band = mfjax.band(result, lambda tire: figures(vehicle.TwoTrack(tire, CAR)))
    ranges = {
        "tire.PDY2": (tire.PDY2 - 0.05, tire.PDY2 + 0.05),
        "tire.INFLPRES": (0.85 * tire.NOMPRES, 1.15 * tire.NOMPRES),
        "car.front_camber": (-0.05, 0.0),
        "car.rear_camber": (-0.05, 0.0),
        "car.front_roll": (0.45, 0.65),
        "car.cg_height": (0.25, 0.29),
    }
    study = sensitivity.sobol(vehicle.TwoTrack(tire, CAR), figures, ranges, samples=samples)
    rows = {f"share of {name}": study.total[name] for name in ranges}
    rows["spread from all settings [%]"] = 100 * 1.645 * np.sqrt(study.variance) / study.mean
    rows["half the fit's 90 % band [%]"] = 100 * (band.high - band.median) / band.median
    table = pd.DataFrame(rows, FIGURES).T

    figure = Figure(figsize=(10, 3.5), layout="constrained")
    for i, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        shares, errors = ([x[name][i] for name in ranges] for x in (study.total, study.total_error))
        axes.barh(list(ranges), shares, xerr=errors)
        axes.set(title=FIGURES[i], xlabel="Share of the variance, with interactions")
    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "racing_car.png", dpi=120)
    table.to_csv(OUT / "racing_car.csv")
    print(table.round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
