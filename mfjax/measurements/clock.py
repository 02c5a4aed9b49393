"""The time between a log's rows, and the rows' places on an even clock."""

from numbers import Real

import numpy as np

from mfjax.errors import InputError, keyword

_TOLERANCE = 0.02
_LONGEST_STEP = 1.0
_LONGEST_LULL = 0.125
"""Bursts of rows come at least this often [s]. A longer step is a pause."""


def time_step(time: np.ndarray | None, dt: float | None) -> float:
    """The seconds per row, from a time column [s] or from `dt` [s]. The two must agree."""
    if dt is not None and not (isinstance(dt, Real) and 1e-5 <= dt <= _LONGEST_STEP):
        raise InputError(f"dt must be the seconds between samples, from 1e-5 to 1, not {dt!r}")
    if time is None:
        if dt is None:
            raise InputError(
                "the log has no time column; name it with "
                + keyword("columns", {"time": "NAME"})
                + ", or state the seconds per row with "
                + keyword("dt")
            )
        return float(dt)
    ignore = "to go by " + keyword("dt") + " alone, add " + keyword("columns", {"time": "none"})
    steps = np.diff(time[np.isfinite(time)])
    forward = steps[steps > 0]
    if not len(forward) or np.count_nonzero(steps < 0) > 0.1 * len(steps):
        raise InputError("the log's time does not rise; " + ignore)
    step = _usual(steps[steps >= 0])
    if step > _LONGEST_STEP or (dt is not None and abs(step / dt - 1) > _TOLERANCE):
        against = "" if dt is None else f", but dt is {dt:g} s"
        unit = "ms" if step < 500 else "us" if step < 5e5 else "ns"
        raise InputError(
            f"the time column puts the rows {step:.4g} s apart{against}; state its unit, as in "
            + keyword("units", {"time": unit})
            + ", or, "
            + ignore
        )
    return float(dt or f"{step:.6g}")


def _usual(steps: np.ndarray) -> float:
    """The mean step without the pauses, or the time between bursts if the rows come in bursts.

    Jitter averages out, and a coarse clock stands still for several rows.
    """
    is_short = steps < 1.75 * np.quantile(steps[steps > 0], 0.75)
    short, lulls = steps[is_short], steps[~is_short & (steps < _LONGEST_LULL)]
    # A bus sends its messages one straight after the other, and each makes a row of its own.
    if lulls.sum() > 3 * short.sum():
        return float((lulls.sum() + short.sum()) / len(lulls))
    return float(short.mean())
