"""Does any test, however awkward, end in a tire that is wrong without a word?

Each draw picks a truth (brush, TMeasy-like, Burckhardt or Magic Formula), its grip and size, and a
test of it: the force, the axes, one side or both, the slips, the number of points, noise, lag and
wild rows. The table is read and fitted with no hint. Writes awkward_tests.png and awkward_tests.csv
to experiments/out/. The optional arguments are the number of draws and the first seed.
"""

import sys
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import invented_tires
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax.models.evaluation import on_host
from mfjax.models.quantities import Inputs

OUT = Path(__file__).parent / "out"
MODELS = ("mf61", "mf61", "simple", "pac89")
MISFIT = 0.05
"""The error allowed, as a share of the greatest force, before the noise adds to it."""
ROLLING = 0.02
"""Likewise the force allowed at zero slip, as a share of the peak."""


@dataclass(frozen=True)
class MagicFormula(invented_tires.Tire):
    def _share(self, slip: np.ndarray, knee: np.ndarray) -> np.ndarray:
        C = 2 - 2 / np.pi * np.arcsin(self.sliding)
        return np.sin(C * np.arctan(slip / knee / C))


@dataclass(frozen=True)
class Draw:
    truth: invented_tires.Tire
    channel: str
    model: str
    fz: np.ndarray
    slip: np.ndarray
    table: pd.DataFrame
    about: dict[str, object]


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def draw(seed: int) -> Draw:
    random = np.random.default_rng(seed)
    lateral = random.random() < 0.5
    truth = invented_tires.draw(
        random, lateral, _between(random, 5, 2e5), _between(random, 0.05, 2)
    )
    if random.random() < 0.25:
        truth = MagicFormula(**vars(replace(truth, family="Magic Formula")))
    sides = str(random.choice(["both", "from zero", "from further out"], p=[0.4, 0.4, 0.2]))
    start = _between(random, 0.15, 2) * truth.knee if sides == "from further out" else 0.0
    end = _between(random, max(1.5 * truth.knee, 3 * start, 0.02), 0.6 if lateral else 1.0)
    loads = truth.load * np.array([[1.0]] if random.random() < 0.4 else [[0.5], [1], [1.5]])
    points = round(_between(random, 8, 80_000 / len(loads) if random.random() < 0.1 else 400))
    slip = np.linspace(-end if sides == "both" else start, end, points) * random.choice([-1, 1])
    slip = slip if lateral or sides == "both" else -np.abs(slip)
    lag = random.uniform(0, 0.15) * truth.knee * (random.random() < 0.4)
    behind = lag * np.repeat([1, -1], points) if lag else 0.0
    fz, slip = (
        x.ravel() for x in np.broadcast_arrays(loads, np.append(slip, slip[::-1] if lag else []))
    )
    force = truth.force(fz.reshape(len(loads), -1), slip.reshape(len(loads), -1) - behind).ravel()
    noise = _between(random, 0.001, 0.03)
    force += noise * np.abs(force).max() * random.normal(size=len(force))
    wild = len(force) >= 100 and random.random() < 0.3
    if wild:
        rows = random.choice(len(force), len(force) * 3 // 100, replace=False)
        force[rows] = random.choice([0, 3]) * np.abs(force).max() * random.uniform(-1, 1, len(rows))
    axes = str(random.choice(["iso", "adapted-sae", "sae"])) if lateral else "iso"
    columns = {"Fz [N]": -fz if axes == "sae" else fz}
    if lateral:
        turned = -1 if axes == "sae" else 1
        columns |= {
            "alpha [deg]": turned * np.degrees(slip),
            "Fy [N]": force * (-1) ** (axes == "iso"),
        }
    else:
        columns |= {"kappa [%]": 100 * slip, "Fx [N]": force}
    about = {"family": truth.family, "grip": truth.grip, "load": truth.load, "sides": sides}
    about |= {"end": end, "rows": len(fz), "noise": noise, "lag": lag, "wild": wild, "axes": axes}
    model = str(random.choice(MODELS))
    return Draw(truth, "fy" if lateral else "fx", model, fz, slip, pd.DataFrame(columns), about)


def judge(test: Draw) -> dict[str, object]:
    """The outcome is "fitted", "refused", "too far off" or "wrong sign"."""
    row = {"channel": test.channel, "model": test.model, **test.about}
    try:
        tire = mfjax.fit(mfjax.read(test.table), model=test.model).tire
    except mfjax.InputError as error:
        return row | {"outcome": "refused", "message": str(error)}

    def fitted(fz: np.ndarray, slip: np.ndarray) -> np.ndarray:
        if test.channel == "fx":
            return on_host(tire, Inputs(fz, kappa=slip), "capped").fx
        return -on_host(tire, Inputs(fz, alpha=slip), "capped").fy

    true = test.truth.force(test.fz, test.slip)
    error = np.sqrt(np.mean((fitted(test.fz, test.slip) - true) ** 2)) / np.abs(true).max()
    allowed = MISFIT + test.about["noise"] * min(1, 6 / np.sqrt(len(true)))
    # On both sides and out to full sliding, whatever was tested.
    far = np.geomspace(max(test.truth.knee, 0.02), 1, 30) * np.array([[-1], [1]])
    signs = fitted(np.unique(test.fz)[:, None, None], far) * far
    loads = np.unique(test.fz)
    peaks = np.abs(test.truth.force(loads[:, None], np.geomspace(1e-3, 1, 200))).max(axis=1)
    rolling = np.abs(fitted(loads, 0 * loads) / peaks)[len(loads) // 2]
    # Rows at zero slip show their noise and their lag as a force.
    shown = 3 * test.about["noise"] + test.about["lag"] / test.truth.knee
    is_near = error <= allowed and rolling <= ROLLING + shown
    outcome = "wrong sign" if signs.min() <= 0 else "fitted" if is_near else "too far off"
    return row | {"outcome": outcome, "error": error, "allowed": allowed, "rolling": rolling}


def main(draws: int = 500, first: int = 0) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    seeds = range(first, first + draws)
    table = pd.DataFrame([judge(draw(seed)) for seed in seeds], index=pd.Index(seeds, name="seed"))

    figure = Figure(figsize=(11, 3.8), layout="constrained")
    for axes, column in zip(figure.subplots(1, 2, sharey=True), ("rows", "grip"), strict=True):
        for family, own in table.groupby("family"):
            axes.loglog(own[column], 100 * own["error"], ".", label=family)
        axes.axhline(100 * MISFIT, color="k", lw=0.8, label="allowed without noise")
        axes.set(xlabel=column.capitalize(), ylabel="RMS error [% of the greatest force]")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "awkward_tests.png", dpi=120)
    table.to_csv(OUT / "awkward_tests.csv")
    print(table["outcome"].value_counts().to_string())
    print(f"Error: median {table['error'].median():.2%}, largest {table['error'].max():.2%}")
    if len(others := table[table["outcome"] != "fitted"]):
        print(others.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
