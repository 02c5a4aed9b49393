"""Do 90 % intervals hold the truth 90 % of the time?

Repeats a cornering test of a known tire with fresh noise, and counts how often the intervals of
peak friction and cornering stiffness cover the true values. The noise is white, or correlated: it
wanders within each sweep, and each sweep has its own error of gain.
Writes interval_coverage.png and .csv to experiments/out/. The arguments are the numbers of repeats
and of bootstrap samples, which must be at least 19.
"""

import itertools
import sys
import warnings
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.signal import lfilter

import mfjax

OUT = Path(__file__).parent / "out"
TRUTH, NOISE, MEMORY, GAIN_ERROR = mfjax.example_tire(), 50.0, 0.9, 0.01
SWEEPS = itertools.product(np.linspace(1600, 6400, 5), (0, 0.035, 0.07), (190e3, 220e3, 250e3))
FZ, GAMMA, PRESSURE = np.array(list(SWEEPS)).T[..., None]
TEST = {"fz": FZ, "alpha": np.linspace(-0.25, 0.25, 32), "gamma": GAMMA, "pressure": PRESSURE}


def measured(random: np.random.Generator, *, correlated: bool) -> mfjax.Measurements:
    fy = np.asarray(TRUTH.forces(**TEST).fy, float)
    noise = random.normal(0, NOISE, (len(fy), 100 + fy.shape[1]))
    if correlated:
        noise = lfilter([np.sqrt(1 - MEMORY**2)], [1, -MEMORY], noise)
        fy = fy * random.normal(1, GAIN_ERROR, FZ.shape)
    return mfjax.Measurements(**TEST, fy=fy + noise[:, 100:], sweep=np.arange(len(fy))[:, None])


@jax.jit
def figures(tire: mfjax.Tire) -> tuple[jax.Array, jax.Array]:
    at = {"fz": 4000.0, "pressure": 220e3}
    return mfjax.peak(tire, **at).mu, tire.properties(**at).cornering_stiffness


def main(repeats: int = 200, samples: int = 60) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    random, truth, rows = np.random.default_rng(2026), np.array(figures(TRUTH)), []
    for noise in ("white", "correlated"):
        tests = [measured(random, correlated=noise != "white") for _ in range(repeats)]
        for seed, (data, result) in enumerate(
            zip(tests, mfjax.fit_many(tests, starts=8), strict=True)
        ):
            sources = {"standard errors": result}
            if noise == "correlated":
                sources["bootstrap"] = mfjax.bootstrap(result, data, samples=samples, seed=seed)
            for method, source in sources.items():
                band = mfjax.band(source, figures)
                holds = 100.0 * ((band.low <= truth) & (truth <= band.high))
                rows.append((f"{noise} noise, {method}", *holds))
    table = pd.DataFrame(rows, columns=["study", "peak friction [%]", "cornering stiffness [%]"])
    table = table.groupby("study", sort=False).mean()

    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    for column, marker in zip(table, "os", strict=True):
        axes.plot(table[column], table.index, marker, label=column[:-4])
    axes.axvline(90, color="grey", ls="--")
    axes.set(xlabel=f"Coverage in {repeats} repeats [%]", xlim=(70, 101), ylim=(2.5, -0.5))
    axes.legend(loc="upper left")

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "interval_coverage.png", dpi=120)
    table.to_csv(OUT / "interval_coverage.csv")
    print(table.round(1).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
