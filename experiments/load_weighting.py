"""What does weighting by load do to the error at the lightest load, and at the heaviest?

Fits a standard tire to a known cornering test, with and without `weights="load"`, and measures the
curves against the true ones. Writes load_weighting.png and load_weighting.csv to experiments/out/.
The optional argument is the number of seeds.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax

OUT = Path(__file__).parent / "out"
FZ = np.array([800.0, 2400, 4000, 5600, 7200])[:, None]
TEST = {"fz": FZ, "alpha": np.linspace(-0.25, 0.25, 200)}


def main(seeds: int = 30) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    tire = mfjax.example_tire()
    usual = np.asarray(tire.forces(**TEST).fy)
    # Rubber grips better under a light load than the model's straight line can follow.
    curved = np.asarray(tire.forces(**TEST, mu_scale=(FZ / 4000) ** -0.15).fy)
    cases = {
        "the same noise at every load": (usual, 40.0),
        "noise in proportion to load": (usual, 0.01 * FZ),
        "friction that the model cannot follow": (curved, 40.0),
    }
    random, rows = np.random.default_rng(0), []
    for case, (exact, noise) in cases.items():
        noisy = exact + noise * random.normal(size=(seeds, *exact.shape))
        tests = [mfjax.Measurements(**TEST, fy=fy) for fy in noisy]
        for weights in ("none", "load"):
            results = mfjax.fit_many(tests, weights=weights, corrections=False)
            fits = [result.tire.forces(**TEST).fy for result in results]
            errors = np.sqrt(np.mean((np.array(fits, float) - exact) ** 2, axis=(0, 2)))
            rows.append((case, weights, *errors))
    table = pd.DataFrame(rows, columns=["case", "weights", *(f"{x:.0f} N" for x in FZ[:, 0])])

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    for axes, (case, own) in zip(
        figure.subplots(1, 3), table.groupby("case", sort=False), strict=True
    ):
        axes.plot(FZ[:, 0], own.iloc[:, 2:].T, "o-", label=[f"weights: {w}" for w in own.weights])
        axes.set(title=case.capitalize(), xlabel="Load [N]", ylabel="RMS error [N]", ylim=0)
    axes.legend()

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "load_weighting.png", dpi=120)
    table.to_csv(OUT / "load_weighting.csv", index=False)
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
