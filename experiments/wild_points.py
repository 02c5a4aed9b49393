"""How many dropouts can a cornering test hold before the fitted tire suffers?

Fits a known tire's simulated sweeps, with a growing share of Fy samples replaced by zero.
Writes wild_points.png and wild_points.csv to experiments/out/.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import mfjax

OUT = Path(__file__).parent / "out"
SHARES = (0.0, 0.01, 0.03, 0.1, 0.2, 0.3)
NOISE = 50.0


def main() -> None:
    truth, random = mfjax.example_tire(), np.random.default_rng(0)
    fz, alpha = np.array([[2000.0], [4000.0], [6000.0]]), np.radians(np.linspace(-14, 14, 400))
    exact = np.asarray(truth.forces(fz, alpha=alpha).fy)
    noisy, luck = exact + random.normal(0, NOISE, exact.shape), random.random(exact.shape)
    errors = []
    for share in SHARES:
        measured = np.where(luck < share, 0.0, noisy)
        tire = mfjax.fit(mfjax.Measurements(fz=fz, alpha=alpha, fy=measured)).tire
        fitted = np.asarray(tire.forces(fz, alpha=alpha).fy)
        errors.append(np.sqrt(np.mean((fitted - exact) ** 2)))
    table = pd.DataFrame({"dropouts [%]": 100 * np.array(SHARES), "RMS error [N]": errors})

    figure = Figure(figsize=(10, 4), layout="constrained")
    curves, trend = figure.subplots(1, 2)
    for load, points, line in zip(fz[:, 0], measured, fitted, strict=True):
        (drawn,) = curves.plot(np.degrees(alpha), line, label=f"fit at {load:.0f} N")
        curves.plot(np.degrees(alpha), points, ".", color=drawn.get_color(), ms=2, alpha=0.4)
    curves.set(xlabel="Slip angle [deg]", ylabel="Fy [N]")
    curves.set_title(f"Synthetic sweeps with {SHARES[-1]:.0%} dropouts")
    curves.legend()
    trend.plot(table["dropouts [%]"], errors, "o-", label="fit against the true tire")
    trend.axhline(NOISE, color="grey", ls="--", label="noise of one sample")
    trend.set(xlabel="Dropouts [%]", ylabel="RMS error [N]", ylim=0)
    trend.legend()

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "wild_points.png", dpi=120)
    table.to_csv(OUT / "wild_points.csv", index=False)
    print(table.round(1).to_string(index=False))


if __name__ == "__main__":
    main()
