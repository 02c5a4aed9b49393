"""What a log shows of each axle's peak friction and stiffness, and when it cannot tell.

An interval is that of the profile likelihood, in which the car's stated figures may move by their
doubts in `unknowns.py`. It is widened for the model's form, and for the part of the curve that was
not driven.
"""

from typing import NamedTuple

import numpy as np

from mfjax.vehicle.car import GRAVITY
from mfjax.vehicle.identification import profile, rollouts, unknowns
from mfjax.vehicle.identification.kernel import Fit
from mfjax.vehicle.identification.problem import Problem
from mfjax.vehicle.identification.result import Identification, wheels
from mfjax.vehicle.identification.unknowns import AXLES, NAMES
from mfjax.vehicle.logs import banking
from mfjax.vehicle.logs.motion import DrivingLog, is_moving, turning
from mfjax.vehicle.logs.signals import smoothed

Spans = dict[str, tuple[float, float]]
"""The 90 % interval of each axle's "mu" and of its "stiffness" over load, by the unknown's name."""

_APPROACHED = 0.7
"""A peak is known only if the driving used this share of it. Below, the formula's shape decides."""
_SENSOR_SLIP = np.radians(0.6)
"""A sensor's drift can bend a curve by this slip angle, so a peak needs a larger bend."""
_PROVEN, _FAR = 0.92, 1.1
"""The friction that an axle used is a lower bound by itself, but for the errors of the sensors.

Without a peak in sight, the bound is never far above it.
"""
_MODEL_ERROR = {"mu": 0.03, "stiffness": 0.11}
"""No misfit shows the sensors' gains, the aligning moment, or a curve that bends from its start."""
_UNSEEN = np.array([0.75, 1.0])
"""The part of a peak that was not used may be less, or more, by these shares of itself."""
POOR_FIT = 0.4
"""The model does not suit a log if its RMS error is this share of the motion."""
_LEVELS = np.geomspace(0.2, 2.5, 11)
"""Each stretch of a log is tried at these multiples of the friction that the whole log used."""
_BETTER_BY, _BETTER_TO = 0.5, 0.6
"""Another grip must lower a stretch's error by this many typical ones, and to this share."""
_ROUGH, _SOFTENED = 0.2, 1.7
"""A fit to two roads errs by this share or more, and its tires may be too soft by this factor."""


class Driven(NamedTuple):
    """How far the driving took one axle."""

    friction: float
    """The side force over the load that it kept up for about half a second."""
    alpha: tuple[float, float]
    kappa: tuple[float, float]
    load: float
    """The load that banked turns usually put on it, over the static one."""


def driven(found: Identification, log: DrivingLog, bank: np.ndarray) -> list[Driven]:
    brisk = is_moving(log, found.car, 0.5)
    rows = brisk if brisk.any() else is_moving(log, found.car)

    def reach(values: np.ndarray | None) -> tuple[float, float]:
        low, high = (0, 0) if values is None else np.nanquantile(values[rows], [0.005, 0.995])
        return min(float(low), 0.0), max(float(high), 0.0)

    # In a turn that lasts, both axles bear the same share, whatever the inertia and the drive.
    # An accelerometer and the speeds must both show it, as either may stick or glitch.
    both = [
        np.abs(smoothed(x, min(1.0, 0.4 / log.dt), log.dt)[rows]) for x in (log.ay, turning(log))
    ]
    sustained, car, reaches = np.fmin(*both), found.car, []
    weight = GRAVITY * banking.pressed(log, bank)[rows]
    axles = zip(wheels(found, log, 1.0), rollouts.downforces(car), (car.lr, car.lf), strict=True)
    for own, air, lever in axles:
        pressed = weight + air * log.vx[rows] ** 2 * (car.lf + car.lr) / lever
        used = float(np.nanquantile(sustained / pressed, 0.99))
        load = float(np.average(weight, weights=np.nan_to_num(sustained) + 1e-9)) / GRAVITY
        reaches.append(Driven(used, reach(own.alpha), reach(own.kappa), load))
    return reaches


def spans(problem: Problem, best: Fit, reaches: list[Driven]) -> Spans:
    """The intervals about the best fit, in which all that is possible was free."""
    free, found = problem.possible, {}
    allowances = profile.allowances(problem, best, free)
    errors = profile.half_widths(best, free, allowances) * unknowns.slopes_at(best.point)
    for axle, (used, alpha, _, load) in zip(AXLES, reaches, strict=True):
        mu, stiffness = f"{axle} mu", f"{axle} stiffness"
        index, slope = NAMES.index(mu), unknowns.figure(best.point, stiffness)
        bend = max(-alpha[0], alpha[1]) - used / slope
        is_near = used > _APPROACHED * unknowns.figure(best.point, mu) and bend > _SENSOR_SLIP
        ends = []
        for side in (-1, 1) if is_near else (-1,):
            ends.append(profile.end(problem, best, free, index, side, allowances[index]))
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
        # On a banked road the fit's stiffness rises with the load, and a real tire's may not.
        found[stiffness] = min(slopes), max(slopes) * max(load, 1)
    return found


def other_grips(problem: Problem, best: Fit, used: float) -> np.ndarray:
    """For each window, the weaker axle's peak friction in its stretch of the log.

    It is NaN unless that stretch clearly differs from the fit.
    """
    values = unknowns.values_at(best.point)
    weaker = min(unknowns.figure(best.point, f"{axle} mu") for axle in AXLES)
    levels = np.append(weaker, used * _LEVELS)
    scales = np.where(unknowns.among("mu"), levels[:, None] / weaker, 1.0)
    if problem.misfit > _ROUGH**2:
        stiffer = np.where(unknowns.among("stiffness"), _SOFTENED, scales)
        levels, scales = np.tile(levels, 2), np.vstack([scales, stiffer])
    fits = problem.at(*(unknowns.point_of(values * x) for x in scales))
    squares = np.array([fit.squares.sum(axis=0) for fit in fits])
    errors = 8 * np.log1p(np.nan_to_num(squares, nan=np.inf) / (8 * problem.misfit))
    found = np.full(len(problem.rows), np.nan)
    for own in filter(len, problem.stretches()):
        error = errors[:, own].mean(axis=1)
        is_other = (
            abs(np.log(levels[error.argmin()] / weaker)) > np.log(_LEVELS[1] / _LEVELS[0]) / 2
        )
        if is_other and error.min() < min(error[0] - _BETTER_BY, _BETTER_TO * error[0]):
            found[own] = levels[error.argmin()]
    return found


def holding(found: Spans, grips: list[float]) -> Spans:
    """The intervals, widened to hold other grips. The fit may then lie between two roads."""
    if not grips:
        return found
    step, widened = _LEVELS[2] / _LEVELS[0], dict(found)
    for name in (f"{axle} mu" for axle in AXLES):
        low, high = found[name]
        widened[name] = min(low, *grips) / step, max(high, *grips) * step
    return widened


def of_a_poor_fit(used: float) -> Spans:
    """The intervals of a model that does not suit the log. Only the friction used is known."""
    least = {"mu": _PROVEN * used, "stiffness": 0.0}
    return {f"{axle} {name}": (x, np.inf) for axle in AXLES for name, x in least.items()}


def with_interval(point: np.ndarray, name: str, found: Spans) -> tuple[float, float, float]:
    """A figure of the fit with the car as stated, and its interval, which also holds that fit."""
    value, (low, high) = unknowns.figure(point, name), found[name]
    share = 1 - _MODEL_ERROR[name.split()[-1]]
    return value, min(low, value * share), max(high, value / share)
