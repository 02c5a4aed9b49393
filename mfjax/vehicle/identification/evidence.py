"""What a log shows of each axle's peak friction and stiffness, and when it cannot tell."""

from typing import NamedTuple

import numpy as np

from mfjax.vehicle.car import GRAVITY
from mfjax.vehicle.identification import profile, unknowns
from mfjax.vehicle.identification.problem import Fit, Problem
from mfjax.vehicle.identification.result import Identification, wheels
from mfjax.vehicle.identification.unknowns import AXLES, NAMES
from mfjax.vehicle.logs.reading import DrivingLog, is_moving
from mfjax.vehicle.signals import smoothed

Spans = dict[str, tuple[float, float]]
"""The 90 % interval of each axle's "mu" and of its "stiffness" over load, by the unknown's name."""

_APPROACHED = 0.7
"""A peak is known only if the driving used this share of it. Below, the formula's shape decides."""
_SENSOR_SLIP = np.radians(0.5)
"""A sensor's drift can bend a curve by this slip angle, so a peak needs a larger bend."""
_PROVEN, _FAR = 0.92, 1.1
"""The friction that an axle used is a lower bound by itself, but for the errors of the sensors.

Without a peak in sight, the bound is never far above it.
"""
_MODEL_ERROR = {"mu": 0.03, "stiffness": 0.11}
"""No misfit shows the sensors' gains, the aligning moment, or a curve that bends from its start."""
_UNSEEN = np.array([0.7, 1.0])
"""The part of a peak that was not used may be less, or more, by these shares of itself."""


class Driven(NamedTuple):
    """How far the driving took one axle."""

    friction: float
    """The side force over the static load that it kept up for about half a second."""
    alpha: tuple[float, float]
    kappa: tuple[float, float]


def driven(found: Identification, log: DrivingLog) -> list[Driven]:
    brisk = is_moving(log, found.car, 0.5)
    rows = brisk if brisk.any() else is_moving(log, found.car)

    def reach(values: np.ndarray | None) -> tuple[float, float]:
        low, high = (0, 0) if values is None else np.nanquantile(values[rows], [0.005, 0.995])
        return min(float(low), 0.0), max(float(high), 0.0)

    # In a turn that lasts, both axles bear the same share, whatever the inertia and the drive.
    sustained = np.abs(smoothed(log.ay, min(1.0, 0.4 / log.dt), log.dt)[rows]) / GRAVITY
    used = float(np.quantile(sustained, 0.99))
    return [Driven(used, reach(own.alpha), reach(own.kappa)) for own in wheels(found, log, 1.0)]


def spans(
    problem: Problem, best: Fit, free: np.ndarray, rows: np.ndarray, reaches: list[Driven]
) -> Spans:
    """The intervals about the best fit. `rows` has each window's place in the log."""
    allowances, found = profile.allowances(problem, best, free, rows), {}
    errors = profile.half_widths(best, free, allowances) * unknowns.slopes_at(best.point)
    for axle, (used, alpha, _) in zip(AXLES, reaches, strict=True):
        mu, stiffness = f"{axle} mu", f"{axle} stiffness"
        index, slope = NAMES.index(mu), unknowns.figure(best.point, stiffness)
        bend = max(-alpha[0], alpha[1]) - used / slope
        is_near = used > _APPROACHED * unknowns.figure(best.point, mu) and bend > _SENSOR_SLIP
        sides = (-1, 1) if is_near else (-1,)
        ends = [profile.end(problem, best, free, index, side, allowances[index]) for side in sides]
        peaks = [unknowns.figure(point, mu) for point in (best.point, *ends)]
        below, above = np.hypot(_UNSEEN * max(peaks[0] - used, 0), _MODEL_ERROR["mu"] * peaks[0])
        low = max(min(*peaks, peaks[0] - below), _PROVEN * used)
        if is_near and used > _APPROACHED**2 * max(peaks):
            found[mu] = low, max(*peaks, peaks[0] + above, used / _PROVEN)
        else:
            found[mu] = min(low, _FAR * used), np.inf

        # A log measures the slip, and so one over the stiffness. That may be as good as zero.
        error = np.hypot(errors[NAMES.index(stiffness)] / slope, _MODEL_ERROR["stiffness"])
        slopes = [unknowns.figure(point, stiffness) for point in ends]
        slopes += [slope * np.exp(-error), slope / (1 - error) if error < 1 else np.inf]
        found[stiffness] = min(slopes), max(slopes)
    return found


def with_interval(point: np.ndarray, name: str, found: Spans) -> tuple[float, float, float]:
    """A figure of the fit with the car as stated, and its interval, which also holds that fit."""
    value, (low, high) = unknowns.figure(point, name), found[name]
    share = 1 - _MODEL_ERROR[name.split()[-1]]
    return value, min(low, value * share), max(high, value / share)
