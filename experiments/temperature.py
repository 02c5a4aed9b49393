"""What do the temperature terms gain on a rig, and does a fit find them only where they are?

The rig runs need the reference data (docs/development.md). The argument is the number of simulated
tests. Writes temperature.png and temperature.csv to experiments/out/.
"""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from grip_fade import CELSIUS, TIRE
from matplotlib.figure import Figure

import mfjax

OUT = Path(__file__).parent / "out"
SHARED = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
RUNS = [SHARED / "rig" / "fsae-obscured" / f"{name}.mat" for name in ("cornering", "drivebrake")]


def rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def side_force(tire: mfjax.Tire, rows: mfjax.Measurements, temperature: np.ndarray) -> np.ndarray:
    held = {"pressure": rows.pressure, "vx": rows.vx, "temperature": temperature}
    return np.asarray(tire.forces(rows.fz, rows.kappa, rows.alpha, rows.gamma, **held).fy)


def on_the_rig(temperature: bool) -> dict[str, float]:
    """The RMSE of a fit to both runs, and of two fits that lack some of the cornering sweeps."""
    data, cornering = mfjax.read(RUNS), len(mfjax.read(RUNS[0]))
    corners = np.arange(len(data)) < cornering
    rmse = mfjax.fit(data, temperature=temperature).rmse
    figures = {"Fy": rmse["fy"], "Mz": rmse["mz"], "Fx": rmse["fx"]}
    sweep = data.sweep.astype(int)
    load = (np.bincount(sweep, data.fz) / np.bincount(sweep))[sweep]
    for name, out in (
        ("heaviest load", load > 0.9 * load.max()),
        ("third", corners & (sweep % 3 == 2)),
    ):
        tire = mfjax.fit(data[~out], temperature=temperature).tire
        rows = data[out & corners]
        figures[f"Fy, {name} left out"] = rms(side_force(tire, rows, rows.temperature) - rows.fy)
    if temperature:
        simulated = mfjax.tread_temperature(tire, rows)
        figures["Fy, third left out, simulated"] = rms(side_force(tire, rows, simulated) - rows.fy)
        figures["simulated temperature"] = rms(simulated - rows.temperature)
    return figures


def simulated_test(tire: mfjax.Tire, seed: int, channels: str = "fy") -> mfjax.Measurements:
    """Sweeps at five loads, each from a random temperature and warming by 10 K, with 1 % noise."""
    random, ramp = np.random.default_rng(seed), np.linspace(-1, 1, 80)
    fz = np.tile(tire.FNOMIN * np.linspace(0.4, 1.6, 5), 6)[:, None]
    temperature = CELSIUS + random.uniform(30, 90, fz.shape) + 5 * (1 + ramp)
    # With Fx, every other sweep is one of slip ratio.
    driven = ("fx" in channels) * (np.arange(len(fz))[:, None] % 2)
    inputs = {"fz": fz, "kappa": 0.25 * ramp * driven, "alpha": 0.25 * ramp * (1 - driven)}
    exact = tire.forces(**inputs, temperature=temperature)
    noisy = {
        name: (x := np.asarray(getattr(exact, name), float))
        + random.normal(0, 0.01 * np.abs(x).max(), x.shape)
        for name in channels.split()
    }
    sweep = np.arange(len(fz))[:, None]
    return mfjax.Measurements(**inputs, temperature=temperature, sweep=sweep, **noisy)


def misses(result: mfjax.FitResult, truth: mfjax.Tire) -> dict[str, float]:
    """Each fitted term's error over its standard error. The truth takes the fit's reference."""
    shift, found = result.tire.TEMP_REF - truth.TEMP_REF, {}
    for name in (name for name in result.stderr if name.startswith("TEMP_")):
        slope, bend = (getattr(truth, name[:-1] + n, 0.0) for n in "12")
        true = slope + 2 * bend * shift if name[-1] == "1" else bend
        true /= 1 + (slope + bend * shift) * shift
        found[name] = (getattr(result.tire, name) - true) / result.stderr[name]
    return found


def on_known_tires(tests: int) -> dict[str, float]:
    options = {"temperature": True, "radius": float(TIRE.UNLOADED_RADIUS), "starts": 16}
    warm, plain = (
        mfjax.fit_many([simulated_test(tire, i, "fx fy mz") for i in range(tests)], **options)
        for tire in (TIRE, TIRE.at_temperature())
    )
    errors = np.abs([list(misses(result, TIRE).values()) for result in warm])
    return {
        "terms within 1.96 standard errors [%]": 100 * np.mean(errors < 1.96),
        "worst miss in standard errors": errors.max(),
        "tires given terms that they lack [%]": 100 * np.mean([x.tire.TEMP_REF > 0 for x in plain]),
    }


def draw(figure: Figure) -> None:
    """One sweep at the heaviest load, which neither fit has seen."""
    data = mfjax.read(RUNS[0])
    rows = data[data.sweep == 0]
    left, right = figure.subplots(1, 2)
    for name, temperature in (("without temperature", False), ("with temperature", True)):
        tire = mfjax.fit(data[data.sweep > 0], temperature=temperature, stages=["fy"]).tire
        errors = rows.fy - side_force(tire, rows, rows.temperature)
        left.plot(np.degrees(rows.alpha), errors, lw=0.6, label=name)
    right.plot(rows.time, rows.temperature - CELSIUS, ".", ms=2, color="0.6", label="measured")
    right.plot(rows.time, mfjax.tread_temperature(tire, rows) - CELSIUS, "C1", label="simulated")
    left.set(xlabel="Slip angle [deg]", ylabel="Fy, measured less fitted [N]")
    right.set(xlabel="Time [s]", ylabel="Tread temperature [°C]")
    left.legend()
    right.legend()


def main(tests: int = 100) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    OUT.mkdir(exist_ok=True)
    columns = {"with": on_known_tires(tests)}
    if RUNS[0].exists():
        columns = {"without": on_the_rig(False), "with": on_the_rig(True) | columns["with"]}
        draw(figure := Figure(figsize=(11, 4.2), layout="constrained"))
        figure.savefig(OUT / "temperature.png", dpi=120)
    else:
        print(f"the rig is skipped: {RUNS[0]} is absent; set MFJAX_SHARED to the reference data")
    table = pd.DataFrame(columns)
    table.to_csv(OUT / "temperature.csv")
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
