"""How much does dμ/dFz scatter from one noisy test to the next?

Repeats a small cornering test of a known tire with fresh noise, refits every repeat, and compares
the scatter of the load sensitivity with what the fit's derivative by its data predicts.
Writes monte_carlo.png and .csv to experiments/out/. The argument is the number of tests.
"""

import sys
import time
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import sensitivity

OUT = Path(__file__).parent / "out"
TRUTH, NOISE, NOMINAL = mfjax.example_tire(), 60.0, 4000.0
FREE = ["PCY1", "PDY1", "PDY2", "PEY1", "PEY2", "PKY1", "PKY2", "PHY1", "PVY1"]
START = TRUTH.replace(PCY1=1.3, PDY1=1.0, PDY2=0.0, PEY1=-0.5, PEY2=0.0, PKY1=-20.0, PKY2=2.0)
REACHES = (6, 12)
"""The largest slip angles [deg] of two tests. The first stops short of the peak."""


def design(reach: float) -> dict[str, np.ndarray]:
    fz, alpha = np.meshgrid(np.linspace(1600, 6400, 4), np.radians(np.linspace(-reach, reach, 32)))
    return {"fz": fz.T.ravel(), "alpha": alpha.T.ravel()}


def load_sensitivity(fy: jax.Array, test: dict[str, np.ndarray]) -> jax.Array:
    """dμ/dFz [1/kN] of the tire that is fitted to each row of `fy`."""
    return 1e3 * sensitivity.trend(mfjax.refit(START, FREE, fy=fy, **test).tire, NOMINAL).d_mu


def main(tests: int = 100_000) -> None:
    random, true = np.random.default_rng(0), 1e3 * float(sensitivity.trend(TRUTH, NOMINAL).d_mu)
    figure, rows = Figure(figsize=(7, 4), layout="constrained"), []
    axes = figure.subplots()
    for reach in REACHES:
        test = design(reach)
        exact = TRUTH.forces(**test).fy
        noisy = np.asarray(exact) + random.normal(0, NOISE, (tests, len(exact)))
        began = time.perf_counter()
        slopes = np.asarray(load_sensitivity(noisy, test))
        seconds = time.perf_counter() - began
        predicted = NOISE * np.linalg.norm(jax.grad(load_sensitivity)(exact, test))
        low, median, high = np.quantile(slopes, [0.05, 0.5, 0.95])
        rows.append((reach, true, median, low, high, slopes.std(), predicted, seconds))
        edges = true + np.linspace(-0.02, 0.02, 161)
        axes.hist(slopes, edges, density=True, alpha=0.6, label=f"Slip angles to ±{reach}°")
    columns = ["true", "median", "5 %", "95 %", "deviation", "predicted deviation"]
    table = pd.DataFrame(rows, columns=["reach [deg]", *columns, "seconds with compiling"])
    axes.axvline(true, color="k", ls="--", label="The true tire")
    axes.set(xlabel=f"dμ/dFz at {NOMINAL:.0f} N [1/kN]", ylabel="Density")
    axes.set_title(f"{tests:,} synthetic tests of 128 points, with {NOISE:.0f} N of noise")
    axes.legend()

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "monte_carlo.png", dpi=120)
    table.to_csv(OUT / "monte_carlo.csv", index=False)
    print(table.round(5).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
