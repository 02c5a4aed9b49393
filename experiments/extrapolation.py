"""How well does a fit predict the part of a test that it never saw?

Leaves out, in turn, the heaviest load, the largest camber, the highest pressure, slip angles beyond
5° and slip ratios beyond 8 %. The rest is fitted by default and with `plausible=False`, and both
are scored on what was left out. That is done on invented tires that are not Magic Formula ones, and
on the measured runs where they are at hand. Writes extrapolation.png and extrapolation.csv to
experiments/out/. The optional arguments are the number of invented tires and the first seed.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import invented_tires
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax.fitting.quality.scores import prediction

OUT = Path(__file__).parent / "out"
SHARED = Path(os.environ.get("MFJAX_SHARED") or Path(__file__).resolve().parents[2] / "shared")
FITS = {"data alone": {"plausible": False}, "default": {}}


def parts(data: mfjax.Measurements, channel: str) -> Iterator[tuple[str, np.ndarray]]:
    """The name and the rows of each part to leave out."""
    for name, column in (("load", "fz"), ("camber", "gamma"), ("pressure", "pressure")):
        yield f"greatest {name}", getattr(data, column) > data.levels(column)[-2:].mean()
    if channel == "fy":
        yield "slip angles beyond 5°", np.abs(data.alpha) > np.radians(5)
    else:
        yield "slip ratios beyond 8 %", np.abs(data.kappa) > 0.08


def errors(tests: list[tuple[mfjax.Measurements, np.ndarray]], channel: str) -> pd.DataFrame:
    """Each test comes with the force to score against. The RMSE is in N, and over the load."""
    cases = [(*test, *part) for test in tests for part in parts(test[0], channel)]
    rows = []
    for name, options in FITS.items():
        results = mfjax.fit_many([data[~unseen] for data, _, _, unseen in cases], **options)
        for (data, true, part, unseen), result in zip(cases, results, strict=True):
            miss = prediction(result.tire, data[unseen], "capped")[channel] - true[unseen]
            rmse = np.sqrt(np.mean(miss**2))
            rows.append((channel.capitalize(), part, name, rmse, rmse / data.fz[unseen].mean()))
    return pd.DataFrame(rows, columns=["force", "left out", "fit", "N", "share"])


def invented(seed: int, channel: str) -> tuple[mfjax.Measurements, np.ndarray]:
    """A rig's 45 sweeps. Each has its own error of gain and offset, and noise that wanders."""
    random, lateral = np.random.default_rng([seed, channel == "fy"]), channel == "fy"
    truth = invented_tires.draw(random, lateral, 3000.0, random.uniform(0.8, 1.5))
    levels = np.linspace(1000, 5000, 5), np.radians([0, 2, 4]), np.array([1.7e5, 2e5, 2.3e5])
    fz, gamma, pressure = (x.reshape(-1, 1) for x in np.meshgrid(*levels))
    slip = np.linspace(-1, 1, 80) * (np.radians(12) if lateral else 0.2)
    true = truth.force(fz, slip, gamma, pressure) * (-1 if lateral else 1)
    gain, offset = random.normal(size=(2, len(fz), 1))
    wander = invented_tires.wandering(random, true.shape, 0.9)
    measured = true * (1 + 0.02 * gain) + fz * (0.005 * offset + 0.01 * wander)
    measured += random.normal(0, 20, true.shape)
    columns = {"alpha" if lateral else "kappa": slip, channel: measured}
    sweep = np.arange(len(fz))[:, None]
    data = mfjax.Measurements(fz=fz, gamma=gamma, pressure=pressure, sweep=sweep, **columns)
    return data, true.ravel()


def measured(channel: str) -> tuple[mfjax.Measurements, np.ndarray]:
    name = "cornering" if channel == "fy" else "drivebrake"
    columns = mfjax.read(SHARED / "rig" / "fsae-obscured" / f"{name}.mat").columns()
    wanted = ("fz", "kappa", "alpha", "gamma", "pressure", "sweep", channel)
    return mfjax.Measurements(**{name: columns[name] for name in wanted}), columns[channel]


def main(tires: int = 60, first: int = 0) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    seeds, found = range(first, first + tires), {}
    by_case = {"index": ["force", "left out"], "columns": "fit", "sort": False}
    each = pd.concat(errors([invented(seed, c) for seed in seeds], c) for c in ("fy", "fx"))
    found["invented tires, mean [% of the load]"] = 100 * each.pivot_table("share", **by_case)
    if (SHARED / "rig").is_dir():
        each = pd.concat(errors([measured(c)], c) for c in ("fy", "fx"))
        found["measured runs [N]"] = each.pivot_table("N", **by_case)
    else:
        print(f"The measured runs are not in {SHARED}, so only invented tires are scored.")

    figure = Figure(figsize=(3 + 4.5 * len(found), 4.2), layout="constrained")
    panels = figure.subplots(1, len(found), sharey=True, squeeze=False)[0]
    for axes, (title, own) in zip(panels, found.items(), strict=True):
        own.set_axis([f"{force}: {part}" for force, part in own.index]).iloc[::-1].plot.barh(
            ax=axes
        )
        axes.set(xlabel=f"RMSE on what was left out: {title}")

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "extrapolation.png", dpi=120)
    table = pd.concat(found, axis=1)
    table.set_axis(map(": ".join, table.columns), axis=1).to_csv(OUT / "extrapolation.csv")
    print(pd.concat([table, table.mean().to_frame(("Mean", "")).T]).round(2).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
