"""Do 90 % bands hold the truth when one to three sweeps are all there is?

Repeats such a test of a known tire under several kinds of noise, and counts how often the bands of
Fy at five slip angles, of peak friction and of cornering stiffness cover the true values. Writes
few_sweeps.png and few_sweeps.csv to experiments/out/. The optional arguments are the numbers of
repeats and of bootstrap samples, which must be 0 or at least 19.
"""

import sys
import warnings
from pathlib import Path

import invented_tires
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs

OUT = Path(__file__).parent / "out"
TRUTH, ALPHA, SIZE = mfjax.example_tire(), np.linspace(-0.25, 0.25, 401), 50.0
LOADS = {1: [4000.0], 2: [4000.0, 6000], 3: [2000.0, 4000, 6000]}
# The correlation from row to row, and the share of the variance that has it.
NOISES = {
    "white": (0.0, 0.0),
    "ρ = 0.8": (0.8, 1.0),
    "ρ = 0.95": (0.95, 1.0),
    "ρ = 0.95, half white": (0.95, 0.5),
    "ρ = 0.98": (0.98, 1.0),
}
RESAMPLED = "ρ = 0.95"
"""The one noise that is also given the bootstrap, which takes most of the time."""


def measured(random: np.random.Generator, sweeps: int, noise: str) -> mfjax.Measurements:
    fz, (rho, share) = np.array(LOADS[sweeps])[:, None], NOISES[noise]
    fy = on_host(TRUTH, Inputs(fz, alpha=ALPHA), "capped").fy
    fy = fy + SIZE * np.sqrt(share) * invented_tires.wandering(random, fy.shape, rho)
    fy = fy + SIZE * np.sqrt(1 - share) * random.normal(size=fy.shape)
    return mfjax.Measurements(fz=fz, alpha=ALPHA, fy=fy, sweep=np.arange(sweeps)[:, None])


def figures(tire: mfjax.Tire) -> np.ndarray:
    fy = on_host(tire, Inputs(4000.0, alpha=ALPHA), "capped").fy
    return np.array([*fy[[40, 160, 200, 230, 320]], fy.min(), fy[201] - fy[199]])


def coverage(sweeps: int, noise: str, repeats: int, samples: int) -> dict[str, np.ndarray]:
    """By source of the band: the share of repeats that hold each of the figures."""
    random, truth = np.random.default_rng(sweeps), figures(TRUTH)
    tests = [measured(random, sweeps, noise) for _ in range(repeats)]
    holds: dict[str, list[np.ndarray]] = {}
    for data, result in zip(tests, mfjax.fit_many(tests, starts=8), strict=True):
        sources = {"standard errors": result}
        if samples:
            sources["bootstrap"] = mfjax.bootstrap(result, data, samples=samples)
        for name, source in sources.items():
            band = mfjax.band(source, figures)
            holds.setdefault(name, []).append((band.low <= truth) & (truth <= band.high))
    return {name: np.mean(own, axis=0) for name, own in holds.items()}


def main(repeats: int = 100, samples: int = 20) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    rows = [
        (noise, sweeps, source, 100 * held.mean(), 100 * held.min())
        for noise in NOISES
        for sweeps in LOADS
        for source, held in coverage(sweeps, noise, repeats, samples * (noise == RESAMPLED)).items()
    ]
    table = pd.DataFrame(rows, columns=["noise", "sweeps", "band", "mean [%]", "worst figure [%]"])

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    for (source, sweeps), own in table.groupby(["band", "sweeps"]):
        marker = "x" if source == "bootstrap" else "o"
        label = f"{source}, {sweeps} sweep{'s' * (sweeps > 1)}"
        axes.plot(own["mean [%]"], own["noise"], marker, color=f"C{sweeps - 1}", label=label)
    axes.axvline(90, color="grey", ls="--")
    axes.set(xlabel=f"Mean coverage of 90 % bands in {repeats} repeats [%]")
    figure.legend(loc="outside right upper")

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "few_sweeps.png", dpi=120)
    table.to_csv(OUT / "few_sweeps.csv", index=False)
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
