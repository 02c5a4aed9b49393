"""Peaks of Fy, and a Sobol study of peak friction, in float64."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace

import jax
import numpy as np

import mfjax
from benchmarks import report
from benchmarks.evaluation import COEFFICIENTS, TIRE, operating_points
from benchmarks.peers import scipy_peak

PEAKS, TIMED_IN_SCIPY, SAMPLES = 100_000, 1000, 8192
NAMES = "PCY1 PDY1 PDY2 PDY3 PEY1 PEY2 PKY1 PKY2 PVY1 PVY3".split()
RANGES = {name: tuple(sorted(COEFFICIENTS[name] * share for share in (0.8, 1.2))) for name in NAMES}
POINT = {"fz": 6000.0, "gamma": 0.04}


def run() -> Iterator[report.Row]:
    with jax.enable_x64(True):
        yield _peaks(combined=False)
        yield _peaks(combined=True)
    if find_spec("SALib"):
        yield _sobol()
    else:
        print("the Sobol study needs SALib, which is not installed", file=sys.stderr)


def _peaks(*, combined: bool) -> report.Row:
    fz, kappa, _, gamma, pressure = operating_points(PEAKS)
    kappa = kappa / 3 if combined else None
    inputs = jax.device_put({"fz": fz, "kappa": kappa, "gamma": gamma, "pressure": pressure})
    ours = partial(mfjax.peak, TIRE, **inputs)
    first, found = report.timed(ours)
    p, some = SimpleNamespace(**COEFFICIENTS), slice(TIMED_IN_SCIPY)
    rows = np.column_stack([fz, gamma, pressure, *[kappa] * combined])[some].tolist()

    def theirs() -> list[float]:
        return [scipy_peak.one(p, *row) for row in rows]

    seconds, loop = report.in_turns([ours, theirs], 5)
    shortfall = np.max(np.array(theirs()) / np.abs(found.force[some]) - 1)
    return report.Row(
        f"{PEAKS:,} peaks of Fy in {'combined' if combined else 'pure'} slip",
        seconds,
        f"`minimize_scalar`, scaled from {TIMED_IN_SCIPY:,}",
        loop * PEAKS / TIMED_IN_SCIPY,
        first - seconds,
        f"at most {max(shortfall, 0):.0e} below SciPy's force",
    )


def _sobol() -> report.Row:
    ours = partial(mfjax.sensitivity.sobol, TIRE, "peak_mu", RANGES, samples=SAMPLES, **POINT)
    theirs = partial(scipy_peak.with_salib, COEFFICIENTS, RANGES, SAMPLES, **POINT)
    first, found = report.timed(ours)
    seconds, baseline = report.in_turns([ours, theirs], 5)
    gap = np.abs(theirs()["ST"] - [found.total[name] for name in NAMES]).max()
    work = f"Sobol indices of peak μ, {len(NAMES)} coefficients, {SAMPLES:,} samples"
    notes = f"total indices within {gap:.0e}"
    return report.Row(work, seconds, "SALib and NumPy", baseline, first - seconds, notes)
