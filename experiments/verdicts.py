"""Is a tire that is called good right wherever its verdict says so, and do its bands hold?

It fits the draws of `real_tests.py` with no hint, and compares each tire with its truth over all
that the verdict claims. Writes verdicts.png and verdicts.csv to experiments/out/. The optional
arguments are the number of draws and the first seed.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import real_tests
from invented_tires import PRESSURE
from matplotlib.figure import Figure

import mfjax
from mfjax.fitting.result import record_of

OUT = Path(__file__).parent / "out"
WRONG = 0.1
"""A tire is wrong if its force is off by this share of the true peak anywhere in its claim."""
_UNSTATED = {"gamma": (0.0, 0.0), "pressure": (PRESSURE, PRESSURE)}


def claimed(result: mfjax.FitResult, test: real_tests.Test, data: mfjax.Measurements) -> np.ndarray:
    """(4, points): the load, slip, camber and pressure at which the verdict is to hold.

    That is a dense grid over its ranges. Where it says that some inputs were not tested in every
    combination, it is a grid over the narrower ranges that it names, and the rows that it used.
    """
    trust = record_of(result).trust[test.channel]
    names = ("fz", "alpha" if test.channel == "fy" else "kappa", "gamma", "pressure")
    ends = [(_UNSTATED | trust.combined)[name] for name in names]
    axes = (np.unique(np.linspace(*x, n)) for x, n in zip(ends, (9, 201, 7, 3), strict=True))
    grid = np.reshape(np.meshgrid(*axes), (4, -1))
    if trust.combined.items() <= trust.ranges.items():
        return grid
    used = record_of(result).usable(data).rows
    columns = {"pressure": PRESSURE} | used[np.isfinite(getattr(used, test.channel))].columns()
    rows = np.broadcast_arrays(*(columns[name] for name in names))
    rows, stated = np.array(rows), _UNSTATED | trust.ranges
    low, high = np.array([stated[name] for name in names]).T[..., None]
    return np.hstack([grid, rows[:, np.all((low <= rows) & (rows <= high), axis=0)]])


def judge(test: real_tests.Test) -> dict[str, object]:
    row = {"family": test.truth.family, "design": test.design, "faults": " + ".join(test.faults)}
    row |= {"channel": test.channel, "determines": test.determines}
    try:
        result = mfjax.fit(data := mfjax.read(test.table), model=test.model)
    except mfjax.InputError as error:
        return row | {"grade": "refused", "words": str(error)}

    def fitted(tire: mfjax.Tire, points: np.ndarray) -> np.ndarray:
        fz, slip, gamma, pressure = points
        if test.channel == "fx":
            return tire.forces(fz, kappa=slip, gamma=gamma, pressure=pressure).fx
        return -tire.forces(fz, alpha=slip, gamma=gamma, pressure=pressure).fy

    points, truth = claimed(result, test, data), test.truth
    fz, _, gamma, pressure = points
    slips = np.geomspace(truth.knee, 1, 25)[:, None]
    peak = np.abs(truth.force(fz, slips, gamma, pressure)).max(axis=0)
    error = np.abs(fitted(result.tire, points) - truth.force(*points)) / peak
    row |= {"grade": result.grades[test.channel], "words": result.trust[test.channel]}

    some = points[:, np.random.default_rng(0).integers(len(fz), size=40)]
    step = 1e-3 * truth.knee
    origin = np.array([[np.median(fz), side, 0, np.median(pressure)] for side in (step, -step)]).T

    def figures(values: np.ndarray) -> np.ndarray:
        """The forces at some points, and then the stiffness."""
        return np.append(values[:-2], (values[-2] - values[-1]) / (2 * step))

    both = np.hstack([some, origin])
    band = mfjax.band(result, lambda tire: figures(fitted(tire, both)))
    true = figures(truth.force(*both))
    held = (band.low <= true) & (true <= band.high)
    return row | {"error": error.max(), "force": held[:-1].mean(), "stiffness": float(held[-1])}


def figures_of(table: pd.DataFrame) -> dict[str, float]:
    """The shares that the study is about."""
    is_good, determined = table["grade"] == "good", table[table["determines"]]
    return {
        "Called good, but wrong": (is_good & (table["error"] > WRONG)).mean(),
        "Called good, of those that determine the tire": (determined["grade"] == "good").mean(),
        "90 % bands that hold the force, of those": determined["force"].mean(),
        "90 % bands that hold the stiffness, of those": determined["stiffness"].mean(),
    }


def main(draws: int = 500, first: int = 0) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    seeds = pd.Index(range(first, first + draws), name="seed")
    table = pd.DataFrame([judge(real_tests.draw(seed)) for seed in seeds], index=seeds)

    figure = Figure(figsize=(11, 4), layout="constrained")
    axes, designs = figure.subplots(), sorted(set(table["design"]))
    across = table["design"].map(designs.index) + np.linspace(-0.3, 0.3, len(table))
    for grade, own in table.dropna(subset="error").groupby("grade"):
        axes.semilogy(across[own.index], 100 * own["error"], ".", label=grade)
    axes.axhline(100 * WRONG, color="k", lw=0.8)
    axes.set_xticks(range(len(designs)), [name.replace("_", " ") for name in designs])
    axes.set(ylabel="Largest error in the stated ranges [% of the peak]")
    figure.legend(loc="outside right upper")

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "verdicts.png", dpi=120)
    table.to_csv(OUT / "verdicts.csv")
    print(pd.crosstab(table["design"], table["grade"]).to_string())
    print(f"{table['determines'].sum()} of {len(table)} draws determine the tire")
    for name, share in figures_of(table).items():
        print(f"{name}: {share:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
