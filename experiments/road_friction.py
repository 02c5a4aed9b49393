"""How well can road friction be known, from how much excitation?

Simulates 10 s of slip at 0.5 Hz, sampled at 100 Hz with noise of 0.02 in force over load and 0.002
in slip, on five families of road, and scores each estimator at the end. The families are the
reference curve with peak and stiffness scaled, the same with only its peak scaled, the brush model,
Burckhardt's six roads, and four Magic Formula roads. Further rows are of runs of 60 s, of a slip
with an offset, of side slip with and without Mz, of a sudden change of road, and of gentle driving
with faulty sensors or a wrong tire.
Writes road_friction.png and road_friction.csv to experiments/out/. The optional argument is the
number of runs in a cell.
"""

import itertools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.signal import lfilter

import mfjax

OUT = Path(__file__).parent / "out"
SEED, DT, LOAD, STIFFNESS = 2028, 0.01, 4000.0, 22.0
# Burckhardt (1993): dry and wet asphalt, concrete, dry and wet cobblestone, snow.
BURCKHARDT = np.array(
    [
        (1.2801, 23.99, 0.52),
        (0.857, 33.822, 0.347),
        (1.1973, 25.168, 0.5373),
        (1.3713, 6.4565, 0.6691),
        (0.4004, 33.708, 0.1204),
        (0.1946, 94.129, 0.0646),
    ]
)
# B, C, D and E of dry and wet tarmac, snow and ice.
MAGIC_ROADS = np.array([(10, 1.9, 1, 0.97), (12, 2.3, 0.82, 1), (5, 2, 0.3, 1), (4, 2, 0.1, 1)])
TRUTHS = ("whole curve", "peak only", "brush", "Burckhardt", "MF roads")
FAULTS = ("none", "bias", "drift", "correlated noise", "stiffer tire", "softer tire", "all")
SHAPE = {"Bx": STIFFNESS / 1.65, "Cx": 1.65, "Dx1": 1.0, "Ex": 0.45}
NOMINAL = mfjax.Tire.from_coefficients("simple", SHAPE)

Road = Callable[[np.ndarray], np.ndarray]
"""Force over load against slip, with one run in each row."""


def formula(s: np.ndarray, B: Any, C: Any, D: Any, E: Any) -> np.ndarray:
    return D * np.sin(C * np.arctan(B * s * (1 - E) + E * np.arctan(B * s)))


def roads(truth: str, mu: np.ndarray, k: np.ndarray, kinds: np.ndarray) -> Road:
    c1, c2, c3 = BURCKHARDT[kinds % len(BURCKHARDT)].T[..., None]
    odd = {
        "whole curve": lambda s: formula(s, k / 1.65, 1.65, mu, 0.45),
        "peak only": lambda s: formula(s, k / mu / 1.65, 1.65, mu, 0.45),
        "brush": lambda s: mu * (1 - np.maximum(1 - k * s / (3 * mu), 0) ** 3),
        "Burckhardt": lambda s: c1 * (1 - np.exp(-c2 * s)) - c3 * s,
        "MF roads": lambda s: formula(s, *MAGIC_ROADS[kinds % len(MAGIC_ROADS)].T[..., None]),
    }[truth]
    return lambda s: np.sign(s) * odd(np.abs(s))


def peak_and_slip(road: Road, utilisation: Any) -> tuple[np.ndarray, np.ndarray]:
    slips = np.geomspace(1e-4, 1, 4000)
    y = road(slips)
    return y.max(axis=1), slips[(y >= utilisation * y.max(axis=1, keepdims=True)).argmax(axis=1)]


def wave(random: np.random.Generator, runs: int, seconds: float, hertz: Any = 0.5) -> np.ndarray:
    phase = random.uniform(0, 2 * np.pi, (runs, 1))
    return np.sin(2 * np.pi * hertz * DT * np.arange(round(seconds / DT)) + phase)


def noisy(random: np.random.Generator, **signals: np.ndarray) -> dict[str, np.ndarray]:
    sigma = {"fz": 0, "kappa": 0.002, "alpha": 0.002, "fx": 0.02 * LOAD, "fy": 0.02 * LOAD, "mz": 3}
    return {name: x + random.normal(0, sigma[name], x.shape) for name, x in signals.items()}


@jax.jit
def track(estimator: mfjax.FrictionEstimator, signals: dict[str, Any]) -> mfjax.FrictionEstimate:
    return jax.lax.map(lambda log: estimator.run(**{"fz": LOAD} | log), signals)


def scored(found: mfjax.FrictionEstimate, mu: np.ndarray) -> dict[str, float]:
    estimate, low, high = (np.asarray(x)[:, -1] for x in (found.mu, found.low, found.high))
    return {
        "error [%]": 100 * np.median(np.abs(estimate / mu - 1)),
        "coverage [%]": 100 * np.mean((low <= mu) & (mu <= high)),
        "high/low": np.median(high / low),
        "low holds [%]": 100 * np.mean(low <= mu),
    }


def steady(
    estimator: mfjax.FrictionEstimator,
    truth: str,
    utilisation: float,
    runs: int,
    seconds: float = 10,
    offset: float = 0.0,
) -> dict[str, float]:
    random = np.random.default_rng([SEED, TRUTHS.index(truth), round(100 * utilisation)])
    mu = np.exp(random.uniform(np.log(0.2), np.log(1.1), (runs, 1)))
    road = roads(truth, mu, STIFFNESS * random.lognormal(0, 0.15, (runs, 1)), np.arange(runs))
    peak, amplitude = peak_and_slip(road, utilisation)
    slip = amplitude[:, None] * wave(random, runs, seconds)
    return scored(track(estimator, noisy(random, kappa=slip + offset, fx=LOAD * road(slip))), peak)


def jump(
    estimator: mfjax.FrictionEstimator, truth: str, runs: int, *, down: bool
) -> tuple[dict[str, float], mfjax.FrictionEstimate]:
    """Between 0.8 and 0.2 at 5 s, with the slip that uses 90 % of the grippier road."""
    random = np.random.default_rng([SEED, TRUTHS.index(truth), down])
    k, ones = STIFFNESS * random.lognormal(0, 0.15, (runs, 1)), np.ones(runs, int)
    dry, snow = roads(truth, 0.8, k, ones), roads(truth, 0.2, k, 5 * ones)
    slip = peak_and_slip(dry, 0.9)[1][:, None] * wave(random, runs, 10)
    before, after = (dry, snow) if down else (snow, dry)
    y = np.hstack([before(slip[:, :500]), after(slip[:, 500:])])
    found = track(estimator, noisy(random, kappa=slip, fx=LOAD * y))
    near = np.abs(found.mu[:, 499:] - peak_and_slip(after, 1)[0][:, None]) < (0.05 if down else 0.1)
    stays = np.lib.stride_tricks.sliding_window_view(near, 100, axis=1).all(axis=-1)
    delay = np.where(stays.any(axis=1), stays.argmax(axis=1) * DT, 4.0)
    return {"delay [s]": np.median(delay), "delay, 90 % [s]": np.quantile(delay, 0.9)}, found


def with_a_tire(
    estimator: mfjax.FrictionEstimator,
    truth: mfjax.Tire,
    channels: str,
    utilisation: float,
    runs: int,
    swing: float = 0.0,
) -> dict[str, float]:
    """A whole tire as the truth, half of the runs under each road law, with the load swinging."""
    random = np.random.default_rng([SEED, round(100 * utilisation), round(100 * swing)])
    mu = np.exp(random.uniform(np.log(0.2), np.log(1.1), (runs, 1)))
    law = np.where(np.arange(runs)[:, None] % 2, mu, 1.0) * random.lognormal(0, 0.15, (runs, 1))
    fz = truth.FNOMIN * (1 + swing * wave(random, runs, 10, 0.3))
    along, across = (
        ("fx" in channels) * wave(random, runs, 10),
        wave(random, runs, 10, 0.5 - 0.13 * ("fx" in channels)),
    )
    peaks = [
        mfjax.peak(truth, fz[..., None], c, np.array([1, -1])).mu.mean(-1) * mu
        for c in ("fx", "fy")
    ]
    low, high = np.full((2, runs, 1), [[[1e-4]], [[0.5]]])
    for _ in range(12):  # the amplitude that gives this utilisation
        size = np.sqrt(low * high)
        f = truth.forces(fz, size * along, size * across, mu_scale=mu, stiffness_scale=law)
        used = np.hypot(f.fx / peaks[0], f.fy / peaks[1]) / fz
        enough = used.max(axis=1, keepdims=True) > utilisation
        low, high = np.where(enough, low, size), np.where(enough, size, high)
    signals = {"fz": fz, "kappa": size * along, "alpha": size * across}
    signals |= {name: np.asarray(getattr(f, name)) for name in channels.split()}
    return scored(
        track(estimator, noisy(random, **signals)), np.asarray(peaks["fx" not in channels][:, -1])
    )


def wander(random: np.random.Generator, shape: tuple[int, ...], seconds: float) -> np.ndarray:
    """Noise of unit variance that is correlated over this time, along the last axis."""
    kept, first = np.exp(-DT / seconds), random.normal(size=(shape[0], 1))
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], random.normal(size=shape), zi=kept * first)[
        0
    ]


def gentle(
    estimator: mfjax.FrictionEstimator, fault: str, runs: int, *, own_noise: bool = False
) -> dict[str, float]:
    """A minute of winding road at 10 to 40 % of the grip, with faulty sensors or a wrong tire.

    A third of the runs turn one way only. The scores are shares of all samples.
    """
    random, time = np.random.default_rng([SEED, FAULTS.index(fault)]), DT * np.arange(6000)
    mu, kinds = np.exp(random.uniform(np.log(0.3), np.log(1.1), (runs, 1))), np.arange(runs)
    k = STIFFNESS * random.lognormal(0, 0.15, (runs, 1))
    k *= 2.0 ** (
        ("stiffer" in fault)
        - ("softer" in fault)
        + (fault == "all") * random.choice([-1, 1], k.shape)
    )
    laws = [roads(truth, mu, k, kinds) for truth in TRUTHS[:3]]

    def road(slip: np.ndarray) -> np.ndarray:
        return np.choose(kinds[:, None] // 3 % 3, [law(slip) for law in laws])

    turns = sum(wave(random, runs, 60, random.uniform(0.02, 0.4, (runs, 1))) for _ in range(3))
    turns = np.where(kinds[:, None] % 3, turns, np.maximum(turns + 1, 0))
    peak, reach = peak_and_slip(road, random.uniform(0.1, 0.4, (runs, 1)))
    slip = reach[:, None] * turns / np.abs(turns).max(axis=1, keepdims=True)
    force, bias = LOAD * road(slip), np.radians(0.6) * random.choice([-1, -0.5, 0.5, 1], (runs, 1))
    if fault in ("bias", "all"):
        slip = slip + bias
    if fault in ("drift", "all"):
        slip = slip - bias * time / 60 + 0.002 * wander(random, slip.shape, 30)
    if fault in ("correlated noise", "all"):
        slip = slip + 0.002 * wander(random, slip.shape, 0.5)
        force = force + 0.02 * LOAD * wander(random, slip.shape, 0.5)
    signals = noisy(random, kappa=slip, fx=force)
    if own_noise:
        logs = [{"fz": LOAD, "kappa": s, "fx": f} for s, f in zip(*signals.values(), strict=True)]
        tracks = [estimator.with_noise_of(**log).run(**log) for log in logs]
        found = jax.tree.map(lambda *x: np.stack(x), *tracks)
    else:
        found = track(estimator, signals)
    return {
        "low too high [%]": 100 * np.mean(found.low > peak[:, None]),
        "high too low [%]": 100 * np.mean(found.high < peak[:, None]),
        "excited [%]": 100 * np.mean(found.excited),
    }


def main(runs: int = 240) -> None:
    estimators = {m: mfjax.FrictionEstimator(NOMINAL, DT, method=m) for m in ("grid", "ekf", "rls")}
    rows = []

    def add(study: str, method: str, truth: str, use: float, scores: dict[str, float]) -> None:
        rows.append({"study": study, "method": method, "truth": truth, "use": use, **scores})

    for (method, estimator), truth in itertools.product(estimators.items(), TRUTHS):
        for use in (0.3, 0.5, 0.7, 0.9):
            add("steady", method, truth, use, steady(estimator, truth, use, runs))
        if truth in ("whole curve", "peak only", "Burckhardt"):
            for name in ("fall", "rise"):
                add(name, method, truth, 0.9, jump(estimator, truth, runs, down=name == "fall")[0])
    grid, tire = estimators["grid"], mfjax.example_tire()
    for truth, use in itertools.product(TRUTHS, (0.7, 0.9)):
        add("after 60 s", "grid", truth, use, steady(grid, truth, use, -(-runs // 2), 60))
    for truth in TRUTHS[:2]:
        add("slip offset", "grid", truth, 0.7, steady(grid, truth, 0.7, runs, offset=0.002))
    for channels, use in itertools.product(("fy", "fy mz"), (0.3, 0.5, 0.7, 0.9)):
        scores = with_a_tire(mfjax.FrictionEstimator(tire, DT), tire, channels, use, runs)
        add("lateral", "grid", channels, use, scores)
    for fault, own in itertools.product(FAULTS, (False, True)):
        scores = gentle(grid, fault, -(-runs // 4), own_noise=own)
        add("gentle, noise from the log" if own else "gentle", "grid", fault, 0.4, scores)
    table = pd.DataFrame(rows)

    figure = Figure(figsize=(13, 4), layout="constrained")
    errors, coverage, history = figure.subplots(1, 3)
    for colour, (method, own) in enumerate(table[table.study == "steady"].groupby("method")):
        for axes, column in ((errors, "error [%]"), (coverage, "coverage [%]")):
            spread = own.groupby("use")[column].agg(["min", "median", "max"])
            axes.plot(100 * spread.index, spread["median"], "o-", color=f"C{colour}", label=method)
            axes.fill_between(
                100 * spread.index, spread["min"], spread["max"], color=f"C{colour}", alpha=0.12
            )
            axes.set(xlabel="Utilisation [%]", ylabel=column.capitalize())
    errors.set(yscale="log", title="Median and range over five kinds of road")
    coverage.set_title("How often the 90 % interval holds")
    errors.legend()
    found, time = jump(grid, "peak only", runs, down=True)[1], DT * np.arange(1000)
    history.fill_between(time, found.low[0], found.high[0], color="C1", alpha=0.25)
    history.plot(time, found.mu[0], "C1", time, np.where(time < 5, 0.8, 0.2), "k--")
    history.set(
        xlabel="Time [s]", ylabel="Peak friction μ", ylim=(0, 1.3), title="A simulated fall"
    )

    OUT.mkdir(exist_ok=True)
    figure.savefig(OUT / "road_friction.png", dpi=120)
    table.to_csv(OUT / "road_friction.csv", index=False)
    print(table.round(2).to_string(index=False, na_rep=""))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
