"""How well does a noisy test fix peak friction against load, and what drives its slope?

Fits a known tire's simulated sweeps, refits resamples of whole sweeps for a band, and ranks the
coefficients. Writes load_sensitivity.png and load_sensitivity.csv to experiments/out/.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax
from mfjax import sensitivity

OUT = Path(__file__).parent / "out"
RESAMPLES, REPEATS, NOMINAL = 60, 6, 4000.0


def measure(truth: mfjax.Tire, random: np.random.Generator) -> list[dict[str, np.ndarray]]:
    """Sweeps with 60 N of noise, whose grip also differs by 1.5 % from one to the next."""
    fz = np.repeat([1500.0, 3000.0, 4500.0, 6000.0], REPEATS)[:, None]
    alpha = np.radians(np.linspace(-14, 14, 100))
    fy = truth.forces(fz, alpha=alpha, mu_scale=random.normal(1, 0.015, fz.shape)).fy
    fy = np.asarray(fy) + random.normal(0, 60, fy.shape)
    return [
        {"fz": load + 0 * alpha, "alpha": alpha, "fy": row}
        for load, row in zip(fz, fy, strict=True)
    ]


def joined(sweeps: list[dict[str, np.ndarray]]) -> mfjax.Measurements:
    columns = {name: np.array([sweep[name] for sweep in sweeps]) for name in sweeps[0]}
    return mfjax.Measurements(**columns, sweep=np.arange(len(sweeps))[:, None])


def main() -> None:
    truth, random = mfjax.example_tire(), np.random.default_rng(0)
    sweeps = measure(truth, random)
    # Each load keeps its number of sweeps.
    firsts = np.arange(len(sweeps)) // REPEATS * REPEATS
    picks = firsts + random.integers(REPEATS, size=(RESAMPLES, len(sweeps)))
    resamples = [joined([sweeps[index] for index in pick]) for pick in picks]
    best, *results = mfjax.fit_many([joined(sweeps), *resamples], starts=8)
    others = [result.tire for result in results]

    fz = np.linspace(1500, 6000, 10)
    band = sensitivity.trend(mfjax.stack(others), fz).band()
    true = sensitivity.trend(truth, fz)
    table = pd.DataFrame({"fz [N]": fz, "true mu": true.mu, "true slope [1/kN]": 1e3 * true.d_mu})
    for name, end in vars(band).items():
        table[f"mu {name}"], table[f"slope {name} [1/kN]"] = end.mu, 1e3 * end.d_mu
    # What each coefficient's spread over the resamples does to the slope.
    slope = sensitivity.local(best.tire, "mu_slope", names=best.stderr, fz=NOMINAL)
    effects = {
        n: 1e3 * abs(d) * getattr(mfjax.stack(others), n).std()
        for n, d in list(slope.derivative.items())[:4]
    }

    figure = Figure(figsize=(13, 4), layout="constrained")
    friction, slopes, drivers = figure.subplots(1, 3)
    for axes, field, factor in ((friction, "mu", 1), (slopes, "d_mu", 1e3)):
        low, median, high = (factor * getattr(end, field) for end in vars(band).values())
        axes.fill_between(fz, low, high, alpha=0.25, label="90 % of resamples")
        axes.plot(fz, median, label="their median")
        axes.plot(fz, factor * getattr(true, field), "k--", label="the true tire")
    friction.set(xlabel="Load [N]", ylabel="Peak friction μ", title="From synthetic, noisy sweeps")
    slopes.set(xlabel="Load [N]", ylabel="dμ/dFz [1/kN]", title="Load sensitivity")
    friction.legend()
    places = np.arange(len(effects))
    shares = [1e3 * abs(slope.derivative[name] * getattr(best.tire, name)) for name in effects]
    drivers.barh(places - 0.2, shares, 0.4, label="from its value")
    drivers.barh(places + 0.2, list(effects.values()), 0.4, label="from its standard deviation")
    drivers.set_yticks(places, list(effects))
    drivers.set(xlabel="Size of its part in dμ/dFz [1/kN]", title="What drives the slope")
    drivers.invert_yaxis()
    drivers.legend(loc="lower right")

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "load_sensitivity.png", dpi=120)
    table.to_csv(OUT / "load_sensitivity.csv", index=False)
    print(table.round(4).to_string(index=False))


if __name__ == "__main__":
    main()
