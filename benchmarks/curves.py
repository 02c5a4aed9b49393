"""`fit_curves` on noisy curves of many shapes, sizes and both signs."""

from functools import partial

import numpy as np

import mfjax
from benchmarks import report
from benchmarks.peers import scipy_curve

CURVES, POINTS, TIMED_IN_SCIPY = 32768, 64, 2000


def noisy_curves(count: int, *, shifts: bool = False, seed: int = 0) -> tuple[np.ndarray, ...]:
    """With noise of 2 % of the peak."""
    random = np.random.default_rng(seed)
    low, high = (5, 1.1, 500, -2, -0.01, -0.05), (20, 2.0, 9000, 0.8, 0.01, 0.05)
    B, C, D, E, Sh, Sv = random.uniform(low, high, (count, 6)).T[..., None]
    x = np.linspace(-0.35, 0.35, POINTS)
    y = scipy_curve.formula(x + Sh * shifts, B * random.choice([-1, 1], B.shape), C, 1, E)
    return x, D * (y + Sv * shifts + random.normal(0, 0.02, y.shape))


def run() -> list[report.Row]:
    return [_row(False, True), _row(False, False), _row(True, True)]


def _row(shifts: bool, tuned: bool) -> report.Row:
    x, y = noisy_curves(CURVES, shifts=shifts)
    ours = partial(mfjax.fit_curves, x, y, shifts=shifts)
    seconds, compiling, fits = report.compiled(ours, 1)
    theirs, rmse = 0.0, []
    # In turns, since other load on the machine outlasts one of our runs.
    for index, row in enumerate(y[:TIMED_IN_SCIPY]):
        taken, found = report.timed(partial(scipy_curve.fit, x, row, shifts, tuned))
        theirs += taken
        rmse.append(found)
        if index % 200 == 0:
            seconds = min(seconds, report.timed(ours)[0])
    level = np.mean((fits.rmse[:TIMED_IN_SCIPY] / rmse) ** 2 <= 1.01)
    return report.Row(
        f"`fit_curves`, {CURVES:,} curves of {POINTS} points, {'with' if shifts else 'no'} shifts",
        seconds,
        f"SciPy {'tuned' if tuned else 'with its defaults'}, scaled from {TIMED_IN_SCIPY:,} curves",
        theirs * CURVES / TIMED_IN_SCIPY,
        compiling,
        f"{fits.ok.mean():.2%} ok; {level:.2%} within 1 % of SciPy's cost",
    )
