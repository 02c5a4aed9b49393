"""Second opinions on a fit: is the log explained much better if it is taken in another way?

Some faults show only to a model of the car. The model is fitted under each suspicion, and must then
predict the log clearly better.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.errors import InputError, call, joined, keyword
from mfjax.measurements import units
from mfjax.vehicle.car import Car
from mfjax.vehicle.identification import kernel, unknowns
from mfjax.vehicle.identification.evidence import POOR_FIT
from mfjax.vehicle.identification.problem import Problem, typical
from mfjax.vehicle.logs.advice import through_read_log
from mfjax.vehicle.logs.motion import TREADS, DrivingLog, accelerometers, without

_SUSPECT = 0.04
"""A fit that misses less than this share of the yaw rate needs no second opinion."""
_CLEARLY, _BETTER, _CONFIRMED = 0.6, 0.75, 0.9
"""The RMS error must fall to these shares without vy, in another unit, and with a figure freed."""
_UNITS = through_read_log(joined(" or ", (keyword("units", {"vx": x}) for x in ("mph", "km/h"))))
_WRONG_RATIO = 1.45
"""A stated steering ratio may be wrong by up to this factor."""


def is_vy_faulty(
    problem: Problem, point: np.ndarray, log: DrivingLog, car: Car, horizon: float
) -> bool:
    """Whether the log is explained only without its vy."""
    if log.vy is None:
        return False
    stated, is_poor = problem.yaw_error, problem.misfit > POOR_FIT**2
    if stated < _SUSPECT and not is_poor:
        return False
    error = _tried(without(log, "vy"), car, horizon, problem.free)
    if error >= _CLEARLY * stated and not is_poor:
        return False
    # Without vy, the tires can also make up for a wrong figure of the car.
    freed, _ = replace(problem, free=(*problem.free, "inertia")).refined(point)
    stated, is_poor = freed.yaw_error, freed.misfit > POOR_FIT**2
    return error < _CLEARLY * stated or (is_poor and error < POOR_FIT / 3)


def require_metres_a_second(problem: Problem, log: DrivingLog, car: Car, horizon: float) -> None:
    """Refuse speeds without a unit that fit better as miles an hour. Those in km/h do so too."""
    if not log._is_speed_bare or "ay" in accelerometers(log):
        return
    if (stated := problem.yaw_error) < _SUSPECT:
        return
    speeds = {name: x for name, x in log.signals().items() if name in ("vx", "vy", *TREADS)}
    slower: dict[str, Any] = {name: x * units.factor("vx", "mph") for name, x in speeds.items()}
    other = without(replace(log, **slower), "ax")
    if _tried(without(other, "ay"), car, horizon, problem.free) < _BETTER * stated:
        raise InputError(
            "the log fits better if its speeds are not in m/s; state their unit, as in " + _UNITS
        )


def _tried(log: DrivingLog, car: Car, horizon: float, free: tuple[str, ...]) -> float:
    """The `yaw_error` of a quick fit to another reading of the log."""
    try:
        problem = Problem.of(log, np.zeros(len(log.vx)), car, horizon, free, 1)
    except InputError:
        return np.inf  # Taken so, the log has too little motion to fit.
    fit = problem.solve(unknowns.USUAL, problem.fitted, 8, 1.0)
    return (2 * typical(fit.squares[1, : len(problem.rows)])) ** 0.5


def require_steering_at_fault(gain: float, log: DrivingLog, free: tuple[str, ...]) -> None:
    """Without an accelerometer, a steer_gain also makes up for a speed or a yaw rate off its scale.

    The friction would then be off by that scale.
    """
    if 1 / _WRONG_RATIO < gain < _WRONG_RATIO:
        return
    if "ay" in accelerometers(log):
        if 0.51 < gain < 1.96:
            return
        raise InputError(
            "the car's motion does not follow its steering at half to twice the logged angle; "
            "check that signal and the car's steering_ratio"
        )
    raise InputError(
        f"the car turns as if its steering were {gain:.2f} times the logged one, and without ay "
        "nothing tells whether the steering, the speed or the yaw rate is off. State the unit of "
        "the speeds, as in "
        + _UNITS
        + ". If it is the steering, correct the car's steering_ratio, or let "
        + call("vehicle.identify")
        + " fit it with "
        + keyword("free", [*free, "steer_gain"])
    )


def best_confirmed(problem: Problem, point: np.ndarray, names: list[str]) -> str | None:
    """The figure whose freedom helps most, if each half of the log then predicts the other better.

    One wrong figure makes the others seem wrong too.
    """
    is_odd = np.zeros(len(problem.rows), bool)
    is_odd[np.concatenate(problem.stretches()[::2])] = True
    shares = dict.fromkeys(names, 0.0)
    for seen in (is_odd, ~is_odd):
        if not shares:
            break
        half = replace(problem, weights=2 * seen * problem.weights)
        trials = [half, *(replace(half, free=(*half.free, name)) for name in shares)]
        fits = kernel.solve([own.job(point, own.fitted, 15, 0.1) for own in trials])
        fits = problem.at(*(fit.point for fit in fits))
        held, *freed = (typical(fit.squares.sum(axis=0)[~seen]) for fit in fits)
        pairs = zip(shares.items(), freed, strict=True)
        shares = {name: total + x / held for (name, total), x in pairs if x < _CONFIRMED**2 * held}
    return min(shares, key=shares.__getitem__, default=None)
