"""Do the bands hold the true slope of friction against load, and is any correction needless?

It fits seeded tests of invented tires whose friction follows a curved law, and tests of Magic
Formula tires. Writes load_law.png and load_law.csv to experiments/out/. The optional arguments are
the number of tests of each kind and the first seed.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import invented_tires
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import sensitivity

OUT = Path(__file__).parent / "out"
LAWS = {
    "power": lambda load, fall: load**-fall,
    "logarithmic": lambda load, fall: 1 - fall * np.log(load),
    "exponential": lambda load, fall: 1 + fall * (np.exp(1 - load) - 1),
    "hyperbolic": lambda load, fall: 1 + fall / 2 * (1 / load - load),
    "concave": lambda load, fall: 1 + fall / 2 * (1 - load**2),
    "Magic Formula": None,
}
"""The friction over that at the nominal load, where its elasticity is `-fall`."""
NOMINAL, REACH = 4000.0, 0.3
Truth = Callable[..., np.ndarray]
"""The true Fy from the load, the slip angle and the inclination."""


def draw(seed: int, law: str) -> tuple[mfjax.Measurements, Truth]:
    """A test of three to six loads, and its truth."""
    random = np.random.default_rng(seed)
    truth = _magic_formula(random) if LAWS[law] is None else _invented(random, law)
    loads = np.linspace(random.uniform(0.25, 0.6), random.uniform(1.3, 1.7), random.integers(3, 7))
    leans = [[0], [0, 0], [0, 0.035, 0.07]][random.integers(3)]
    fz, gamma = (x.reshape(-1, 1) for x in np.meshgrid(NOMINAL * loads, leans))
    alpha = np.linspace(-REACH, REACH, random.integers(60, 200))
    gain = 1 + random.choice([0, 0.005]) * random.normal(size=fz.shape)
    fy = truth(fz, alpha, gamma) * gain
    fy += random.uniform(0.003, 0.015) * NOMINAL * random.normal(size=fy.shape)
    sweep = np.arange(len(fz))[:, None]
    return mfjax.Measurements(fz=fz, alpha=alpha, gamma=gamma, fy=fy, sweep=sweep), truth


def _invented(random: np.random.Generator, law: str) -> Truth:
    tire = invented_tires.draw(random, True, NOMINAL, random.uniform(0.8, 1.6))
    tire, fall = replace(tire, grip_power=0.0), random.uniform(0.05, 0.25)

    def fy(fz: np.ndarray, alpha: np.ndarray, gamma: np.ndarray) -> np.ndarray:
        grip = tire.grip * LAWS[law](fz / NOMINAL, fall)
        return -replace(tire, grip=grip).force(fz, alpha, gamma)

    return fy


def _magic_formula(random: np.random.Generator) -> Truth:
    usual = mfjax.example_tire().coefficients("PCY1 PDY1 PDY2 PDY3 PEY1 PKY1 PKY2 PKY3".split())
    tire = mfjax.example_tire().replace(
        **{n: x * random.uniform(0.85, 1.15) for n, x in usual.items()}
    )
    return lambda fz, alpha, gamma: tire.forces(fz, alpha=alpha, gamma=gamma).fy


def judge(result: mfjax.FitResult, data: mfjax.Measurements, truth: Truth) -> dict[str, object]:
    """The grip is taken at positive slip within the tested one, at nine loads from end to end."""
    fz = np.linspace(data.fz.min(), data.fz.max(), 9)

    def grip(fz: np.ndarray) -> np.ndarray:
        return np.max(-truth(fz[:, None], np.linspace(0, REACH, 3001), 0.0), axis=1) / fz

    def figures(tire: mfjax.Tire) -> np.ndarray:
        study = sensitivity.trend(tire, fz, within=REACH)
        return np.array([study.grip, 1e3 * study.d_grip])

    true, band = (
        np.array([grip(fz), 50 * (grip(fz + 10) - grip(fz - 10))]),
        mfjax.band(result, figures),
    )
    held = ((band.low <= true) & (true <= band.high)).mean(axis=1)
    standard = figures(result.tire.standard())
    return {
        "loads": len(data.levels("fz")),
        "sweeps": len(np.unique(data.sweep)),
        "corrected": any(name.startswith("CORR") for name in result.stderr),
        "grip held": held[0],
        "slope held": held[1],
        "half of the slope's band [1/kN]": np.mean(band.high - band.low, axis=1)[1] / 2,
        "slope's error [1/kN]": np.abs(band.median - true)[1].mean(),
        "that of the standard tire [1/kN]": np.abs(standard - true)[1].mean(),
    }


def main(count: int = 100, first: int = 0) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    laws = [*np.resize(list(LAWS)[:-1], count), *["Magic Formula"] * count]
    tests = [draw(first + seed, law) for seed, law in enumerate(laws)]
    results = mfjax.fit_many([data for data, _ in tests], starts=16)
    rows = [judge(result, *test) for result, test in zip(results, tests, strict=True)]
    table = pd.DataFrame(rows, index=pd.Index(laws, name="law"))

    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    for law, own in table.groupby("law"):
        axes.loglog(own.iloc[:, -3], own.iloc[:, -2], ".", label=law)
    axes.axline((0.01, 0.01), (0.1, 0.1), color="k", lw=0.8)
    axes.set(xlabel="Half the width of the slope's 90 % band [1/kN]", ylabel="Its error [1/kN]")
    axes.legend()

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "load_law.png", dpi=120)
    table.to_csv(OUT / "load_law.csv")
    means = table.groupby("law").mean()
    means.loc["all curved laws"] = table.drop("Magic Formula").mean()
    print(means.iloc[:, 2:].T.round(4).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]))
