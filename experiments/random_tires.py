"""Does the default fit find any tire, and where do many starts matter?

Fits pure-slip tests of invented tires, from a kart's loads to a truck's, with 1 % noise. A fit
succeeds if its RMSE is within 5 % of the noise's own. SciPy gets one textbook start, exact
Jacobians, bounds on the shape factors, and the same terms. Writes random_tires.png and .csv to
experiments/out/. The optional argument is the number of tires.
"""

import sys
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import least_squares

import mfjax
from mfjax.models.example import random_tire

OUT = Path(__file__).parent / "out"
RAMP = np.linspace(-0.25, 0.25, 60)
LOADS, CAMBERS = (
    np.linspace(0.4, 1.6, 5)[:, None, None, None],
    np.linspace(0, 0.07, 3)[:, None, None],
)
SLIPS = {"alpha": np.array([RAMP, 0 * RAMP]), "kappa": np.array([0 * RAMP, RAMP])}
ROWS = {"fy": slice(0, 1), "fx": slice(1, 2), "mz": slice(0, 1)}
# fmt: off
TEXTBOOK = dict(PCY1=1.3, PDY1=1, PEY1=-1, PKY1=-20, PKY2=1.5, PCX1=1.65, PDX1=1, PKX1=20,
                QBZ1=10, QCZ1=1.2, QDZ1=0.1, QEZ1=-1, QBZ9=10)
TERMS = {
    "fy": "PCY1 PDY1 PDY2 PDY3 PEY1 PEY2 PEY3 PEY4 PEY5 PKY1 PKY2 PKY3 PKY5 PKY6 PKY7 PHY1 PHY2 "
          "PVY1 PVY2 PVY3 PVY4",
    "fx": "PCX1 PDX1 PDX2 PDX3 PEX1 PEX2 PEX3 PEX4 PKX1 PKX2 PKX3 PHX1 PHX2 PVX1 PVX2",
    "mz": "QCZ1 QBZ1 QBZ2 QBZ3 QBZ5 QBZ9 QDZ1 QDZ2 QDZ3 QDZ4 QDZ6 QDZ7 QDZ8 QDZ9 QDZ10 QDZ11 QEZ1 "
          "QEZ2 QEZ3 QEZ4 QEZ5 QHZ1 QHZ2 QHZ3 QHZ4",
}
# fmt: on


@partial(jax.jit, static_argnums=2)
def curves(values: Any, tire: mfjax.Tire, channel: str) -> jax.Array:
    """On the channel's own sweeps. `values` replace its terms, unless they are None."""
    if values is not None:
        tire = tire.replace(**dict(zip(TERMS[channel].split(), values, strict=True)))
    slips = {name: x[ROWS[channel]] for name, x in SLIPS.items()}
    found = tire.forces(LOADS * tire.FNOMIN, gamma=CAMBERS, **slips, mode="plain")
    return getattr(found, channel).ravel()


slopes = jax.jit(jax.jacfwd(curves), static_argnums=2)


def with_scipy(truth: mfjax.Tire, measured: dict[str, np.ndarray]) -> dict[str, float]:
    known = truth.coefficients(["FNOMIN", "UNLOADED_RADIUS"])
    tire, rmse = mfjax.Tire.from_coefficients("mf61", TEXTBOOK | known), {}
    for channel, target in measured.items():
        names, rest = TERMS[channel].split(), [np.inf] * TERMS[channel].count(" ")
        end = least_squares(
            lambda x, tire, channel, target=target: np.asarray(curves(x, tire, channel)) - target,
            list(tire.coefficients(names).values()),
            lambda *arguments: np.asarray(slopes(*arguments)),
            bounds=([1, *np.negative(rest)], [2, *rest]),
            x_scale="jac",
            ftol=1e-6,
            max_nfev=100,
            args=(tire, channel),
        )
        tire = tire.replace(**dict(zip(names, end.x, strict=True)))
        rmse[channel] = np.sqrt(np.mean(end.fun**2))
    return rmse


def main(count: int = 100) -> None:
    warnings.simplefilter("ignore", mfjax.Remark)
    random, truths = np.random.default_rng(2026), [random_tire(2026 + n) for n in range(count)]
    tests, floors, found = [], [], {"SciPy, 1 start": []}
    for truth in truths:
        exact = truth.forces(LOADS * truth.FNOMIN, gamma=CAMBERS, **SLIPS, mode="plain")
        exact = {channel: np.asarray(getattr(exact, channel)) for channel in ROWS}
        noise = {c: random.normal(0, 0.01 * np.abs(x).max(), x.shape) for c, x in exact.items()}
        noisy, sweep = {c: exact[c] + noise[c] for c in ROWS}, np.arange(30).reshape(5, 3, 2, 1)
        fz = LOADS * truth.FNOMIN
        tests.append(mfjax.Measurements(fz=fz, gamma=CAMBERS, **SLIPS, **noisy, sweep=sweep))
        floors.append({c: np.sqrt(np.mean(x[:, :, ROWS[c]] ** 2)) for c, x in noise.items()})
        own = {c: x[:, :, ROWS[c]].ravel() for c, x in noisy.items()}
        found["SciPy, 1 start"].append(with_scipy(truth, own))
    for name, starts in (("mfjax, 1 start", 1), ("mfjax, defaults", 64)):
        results = mfjax.fit_many(tests, radius=[t.UNLOADED_RADIUS for t in truths], starts=starts)
        found[name] = [{c: result.rmse.get(c, np.inf) for c in ROWS} for result in results]
    ratios = {name: pd.DataFrame(rmse) / pd.DataFrame(floors) for name, rmse in found.items()}
    table = pd.DataFrame(
        {
            name: {
                **(x <= 1.05).sum(),
                "all three": (x <= 1.05).all(axis=1).sum(),
                "worst": x.max(axis=None),
            }
            for name, x in ratios.items()
        }
    ).T

    figure = Figure(figsize=(12, 3.6), layout="constrained")
    for axes, channel in zip(figure.subplots(1, 3), ROWS, strict=True):
        for name, ratio in ratios.items():
            axes.plot(np.sort(ratio[channel]), ".-", label=name)
        axes.axhline(1.05, color="grey", ls="--")
        axes.set(title=channel.capitalize(), xlabel="Tires, sorted", ylabel="RMSE over the noise")
    axes.legend()

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "random_tires.png", dpi=120)
    table.to_csv(OUT / "random_tires.csv")
    print(f"Successes among {count} tires, and the worst RMSE over the noise")
    print(table.round(2).to_string())


if __name__ == "__main__":
    with jax.enable_x64(True):
        main(*map(int, sys.argv[1:2]))
