"""What does the friction estimator make of real cars, and of a real tire's load sensitivity?

Needs the reference data (docs/development.md): the Revs Vehicle Dynamics Database's Ferrari 250 LM
(Kegelman, Harbott and Gerdes; exported by Leanza, Reina and Blanco-Claraco), the scale car of
Węgrzynowski, Czechmanowski, Kicki and Walas, Lyons's DART car, and TNO's sample tire. No log has a
true friction, but each proves some: the lateral acceleration that the car kept up. Each log is also
taken without its vy, which then scores the sideslip. No noise is set by hand. A corner is where the
car reaches 80 % of that acceleration. TNO's tire is simulated in combined slip at 90 % of its grip,
while its load swings by ±40 %.
Writes measured_friction.png and measured_friction.csv to experiments/out/.
"""

import itertools
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from log_identification import DART, FERRARI, LOGS, SCALE_CAR
from matplotlib.figure import Figure
from road_friction import DT, with_a_tire
from scipy.ndimage import uniform_filter1d

import mfjax
from mfjax import vehicle

OUT = Path(__file__).parent / "out"
SHARED = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
DRIVES = {
    "Ferrari": ("revs_ferrari_250lm", FERRARI),
    "DART, gentle": ("dart_scale_car/gentle.csv", DART),
    "DART, fast": ("dart_scale_car/fast.csv", DART),
    "Scale car, set A": ("poznan_rc_car/iros_hoons_1_with_friction.csv", SCALE_CAR),
    "Scale car, set A again": ("poznan_rc_car/hoons_all_test.csv", SCALE_CAR),
    "Scale car, set D": ("poznan_rc_car/xray_duck_all_test.csv", SCALE_CAR),
}


def sideslip_error(track: vehicle.Observation, vx: np.ndarray, vy: np.ndarray) -> float:
    return float(np.degrees(np.sqrt(np.mean((track.sideslip - np.arctan(vy / np.abs(vx))) ** 2))))


def ferrari_sideslip(knows_vy: bool) -> float:
    """The RMS error [°] in the rows from 33,000, with a model from the earlier ones."""
    log = pd.DataFrame(vehicle.read_log(LOGS / DRIVES["Ferrari"][0], FERRARI).signals())
    sensors, later = log.drop(columns="vy"), log[33_000:]
    model = vehicle.identify((log if knows_vy else sensors)[:33_000], FERRARI, dt=DT).model
    track = vehicle.Observer(model, DT).run(**{name: later[name].to_numpy() for name in sensors})
    return sideslip_error(track, later.vx.to_numpy(), later.vy.to_numpy())


def along(name: str, with_vy: bool = True) -> tuple[dict[str, float], Any]:
    """The scores of one log, and the estimate in its moving samples."""
    path, car = DRIVES[name]
    log = vehicle.read_log(LOGS / path, car, dt=DT)
    moving = np.hypot(log.vx, log.vy) > 0.5
    whole = mfjax.estimate_friction(log if with_vy else replace(log, vy=None), car)
    track = type(whole)(**{name: x[moving] for name, x in vars(whole).items()})
    used = np.abs(uniform_filter1d(log.ay[moving], round(0.5 / DT))) / 9.81
    proven = np.quantile(used, 0.99)
    known = track.mu[track.excited] if track.excited.any() else [np.nan]
    return {
        "proven": proven,
        "sideslip error [°]": np.nan
        if with_vy
        else sideslip_error(track, log.vx[moving], log.vy[moving]),
        "high below it [%]": 100 * np.mean(track.high < proven),
        "excited in corners [%]": 100 * np.mean(track.excited[used > 0.8 * proven]),
        **dict(zip(("5 %", "median", "95 %"), np.quantile(known, [0.05, 0.5, 0.95]), strict=True)),
    }, track


def main(runs: int = 120) -> None:
    if not LOGS.is_dir():
        print(f"skipped: {LOGS} is absent; set MFJAX_SHARED to the reference data")
        return
    rows = []
    figure = Figure(figsize=(14, 14), layout="constrained")
    cases = itertools.product(DRIVES, (True, False))
    for axes, (log, with_vy) in zip(figure.subplots(6, 2).flat, cases, strict=True):
        (scores, track), name = along(log, with_vy), log + ", without vy" * (not with_vy)
        rows.append({"study": name, **scores})
        time = DT * np.arange(len(track.mu))
        axes.fill_between(time, track.low, track.high, alpha=0.25)
        axes.plot(time, np.where(track.excited, track.mu, np.nan))
        axes.axhline(scores["proven"], color="k", ls="--", lw=0.8)
        axes.set(title=name, xlabel="Time in motion [s]", ylabel="Peak friction μ", ylim=(0, 1.8))

    for name, knows_vy in (("with vy", True), ("without vy", False)):
        error = ferrari_sideslip(knows_vy)
        rows.append(
            {"study": f"Ferrari, later rows, identified {name}", "sideslip error [°]": error}
        )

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
