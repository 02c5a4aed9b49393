"""Finds the rows of a driving log in which a sensor was at the end of its range."""

from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.vehicle.logs.motion import DrivingLog, accelerometers, turning, without
from mfjax.vehicle.signals import smoothed

_FEWEST_SECONDS = 0.3
_PILE, _ABRUPT = 4.0, 1.6
"""Values are so many times as common at a stop as just below it, and there less than so many times
as common as further down. At the top of a sine, those ratios are 2.7 and 1.7.
"""
_STEERED = 0.05
_BEYOND = 0.08
"""The other signals must say that it went on by this share, and by four times their noise."""


def left_out(log: DrivingLog, notes: list[str]) -> DrivingLog:
    """The log with a gap wherever its yaw rate or an accelerometer stood at a stop.

    A clipped vy goes altogether, since its other rows are those in which the car slid least.
    """
    measured = accelerometers(log)
    signals, clipped = log.signals(), np.zeros(len(log.vx), bool)
    for name in filter(signals.__contains__, ("vy", "yaw_rate", *measured)):
        own = np.abs(signals[name]) >= min(_stop(side * signals[name], log) for side in (1, -1))
        if "ay" in measured and name in ("yaw_rate", "ay") and not own.any():
            own = _is_passed(log, name)
        if own.any():
            text = f"{name} is clipped at {np.median(np.abs(signals[name][own])):.3g}"
            if name == "vy":
                notes.append(f"{text}, and is left out")
                return left_out(without(log, name), notes)
            notes.append(f"{text} in {own.mean():.1%} of the rows, which are left out")
        clipped |= own
    gaps: dict[str, Any] = {name: np.where(clipped, np.nan, x) for name, x in signals.items()}
    return replace(log, **gaps)


def _stop(x: np.ndarray, log: DrivingLog) -> float:
    """Where a flat top begins that is entered at full speed, and is held while the steering moves.

    A true top is approached ever more slowly, and gives infinity.
    """
    ranked, steps = np.sort(x[np.isfinite(x)]), np.diff(x, 2)
    top, height = ranked[-1 - len(ranked) // 200], ranked.std()
    # Rounding flattens a top as noise does, by the step to the next value below.
    rounding = top - ranked[max(np.searchsorted(ranked, top) - 1, 0)]
    on_top = np.abs(steps[np.isfinite(steps) & (x[1:-1] >= top - 0.05 * height)])
    width = max(2.4 * np.median(on_top) if len(on_top) else 0, 1.5 * rounding, 0.01 * height)
    edges = np.searchsorted(ranked, [*(top + width * np.array([-9, -3, -1, 1])), np.inf], "right")
    below, near, at, above = np.diff(edges) / np.array([6, 2, 1, 0.1])
    if not top > max(height, 9 * width) or at <= max(_PILE * near, above, _FEWEST_SECONDS / log.dt):
        return np.inf
    is_steered = np.nanstd(log.steer[x >= top - width]) > _STEERED * np.nanstd(log.steer)
    return top - width if is_steered and near < _ABRUPT * below else np.inf


def _is_passed(log: DrivingLog, name: str) -> np.ndarray:
    """The rows in which the yaw rate or ay stays at its top, while the other one goes on.

    This finds a stop that noise or a filter has blurred.
    """
    cutoff = min(2.0, 0.3 / log.dt)
    own, motion, felt = (
        smoothed(x, cutoff, log.dt) for x in (vars(log)[name], turning(log), log.ay)
    )
    short, other = (felt, motion) if name == "ay" else (motion, felt)
    at = np.abs(own) > 0.94 * np.nanquantile(np.abs(own), 0.99)
    rest = ~at & np.isfinite(motion)
    if min(at.sum(), rest.sum()) * log.dt < 10 * _FEWEST_SECONDS or not np.ptp(other[rest]):
        return at & False
    excess = np.sign(own) * (np.polyval(np.polyfit(other[rest], short[rest], 1), other) - short)
    least = max(_BEYOND * np.nanmean(np.abs(short[at])), 4 * excess[rest].std())
    return at & (np.nanquantile(excess[at], 0.75) > least)
