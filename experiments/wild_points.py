"""What do wild points cost, under each loss?

Replaces 3 % of 20,000 rows of a known tire's cornering test, and measures the fitted curves against
the true ones. Writes wild_points.png and wild_points.csv to experiments/out/. The optional argument
is the number of seeds.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax

OUT = Path(__file__).parent / "out"
SHARE, NOISE = 0.03, 50.0
TEST = {
    "fz": np.linspace(1600, 6400, 5)[:, None, None],
    "gamma": np.linspace(0, 0.07, 4)[:, None],
    "alpha": np.linspace(-0.25, 0.25, 1000),
}


def spoilt(exact: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    random, peak = np.random.default_rng(seed), np.abs(exact).max()
    clean, hit = exact + random.normal(0, NOISE, exact.shape), random.random(exact.shape) < SHARE
    wild = {
        "clean": clean,
        "symmetric": random.uniform(-2 * peak, 2 * peak, exact.shape),
        "one-sided": clean + random.uniform(0.1 * peak, peak, exact.shape),
        "zeros": 0.0,
    }
    return {fault: np.where(hit, values, clean) for fault, values in wild.items()}


def main(seeds: int = 10) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    exact, rows = np.asarray(mfjax.example_tire().forces(**TEST).fy), []
    for loss in ("tukey", "cauchy", "huber", "squared"):
        for seed in range(seeds):
            faults = spoilt(exact, seed)
            tests = [mfjax.Measurements(**TEST, fy=fy) for fy in faults.values()]
            for fault, result in zip(faults, mfjax.fit_many(tests, loss=loss), strict=True):
                error = np.sqrt(np.mean((result.tire.forces(**TEST).fy - exact) ** 2))
                rows.append({"loss": loss, "fault": fault, "error": float(error)})
    errors = pd.DataFrame(rows).pivot_table("error", "loss", "fault", sort=False)
    growth = 100 * (errors.iloc[:, 1:].div(errors["clean"], axis=0) - 1)
    table = errors.add_suffix(" [N]").join(growth.add_suffix(" [% more]"))

    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = errors.plot.bar(ax=figure.subplots(), rot=0, logy=True)
    axes.set(xlabel="Loss", ylabel="RMS error against the true curves [N]")
    axes.set_title(f"{SHARE:.0%} of the rows replaced; Tukey's loss is the default")

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "wild_points.png", dpi=120)
    table.to_csv(OUT / "wild_points.csv")
    print(table.round(1).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
