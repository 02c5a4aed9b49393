"""Finds the rows of a driving log in which a sensor was stuck, or at the end of its range."""

from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.vehicle.logs.motion import DrivingLog, accelerometers, turning, without
from mfjax.vehicle.logs.signals import smoothed

_FEWEST_SECONDS, _STILL = 0.3, 1.5
"""A signal must stand so many seconds at a stop in all, or still at one time.

A stop that noise has blurred needs ten times as long.
"""
_PILE, _ABRUPT = 4.0, 1.6
"""Values are so many times as common at a stop as just below it, and there less than so many times
as common as further down. At the top of a sine, those ratios are 2.7 and 1.7.
"""
_STEERED = 0.05
_BEYOND = 0.08
"""The other signals must say that it went on by this share, and by four times their noise."""


def left_out(log: DrivingLog, moving: np.ndarray, notes: list[str]) -> DrivingLog:
    """The log with a gap wherever a signal stuck, or its yaw rate or an accelerometer clipped.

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
                return left_out(without(log, name), moving, notes)
            notes.append(f"{text} in {own.mean():.1%} of the rows, which are left out")
        clipped |= own
    for name in (name for name in signals if name in measured or name not in ("ax", "ay")):
        if (
            own := _is_stuck(signals[name], log.dt) & moving & ~clipped
        ).sum() * log.dt > _STILL / 2:
            notes.append(f"{name} is stuck for {own.sum() * log.dt:.3g} s, which are left out")
            clipped |= own
    gaps: dict[str, Any] = {name: np.where(clipped, np.nan, x) for name, x in signals.items()}
    return replace(log, **gaps)


def _is_stuck(x: np.ndarray, dt: float) -> np.ndarray:
    """The rows in which a signal keeps one value for long, though elsewhere it has noise."""
    steps = np.diff(x)
    spell = np.append(0, np.cumsum(steps != 0))
    still = np.bincount(spell)[spell] * dt > _STILL
    turns = (steps[1:] * steps[:-1] < 0)[~still[1:-1]]
    return still & (np.count_nonzero(turns) > max(0.3 * len(turns), 20))


def _stop(x: np.ndarray, log: DrivingLog) -> float:
    """Where a flat top begins that is entered at full speed, and is held while the steering moves.

    A true top is approached ever more slowly, and gives infinity.
    """
    ranked, steps = np.sort(x[np.isfinite(x)]), np.diff(x, 2)
    top, height = ranked[-1 - len(ranked) // 200], ranked.std()
    # Rounding flattens a top as noise does, by the step to the next value below.
    rounding = top - ranked[max(np.searchsorted(ranked, top) - 1, 0)]
    on_top = np.abs(steps[np.isfinite(steps) & (x[1:-1] >= top - 0.05 * height)])
    noise = np.median(on_top) / 1.65 if len(on_top) else 0.0
    width = max(4 * noise, 1.5 * rounding, 0.01 * height)
    edges = np.searchsorted(ranked, [*(top + width * np.array([-9, -3, -1, 1])), np.inf], "right")
    below, near, at, above = np.diff(edges) / np.array([6, 2, 1, 0.1])
    fewest = _FEWEST_SECONDS * (10 if noise else 1) / log.dt
    if not top > max(height, 9 * width) or at <= max(_PILE * near, above, fewest):
        return np.inf
    pile, steering = x[x >= top - width], smoothed(log.steer, min(1.0, 0.4 / log.dt), log.dt)
    is_flat = np.median(np.abs(pile - np.median(pile))) <= 0.8 * noise + 1e-3 * height
    quartiles = np.quantile(steering[x >= top - width], [0.25, 0.75])
    is_steered = np.ptp(quartiles) > _STEERED * np.abs(quartiles).max()
    return top - width if is_flat and is_steered and near < _ABRUPT * below else np.inf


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
