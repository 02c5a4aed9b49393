"""Second opinions on a fit: is the log explained much better without vy, or with a figure freed?

Some faults show only to a model of the car. The model is fitted under each suspicion, and must then
predict the log clearly better.
"""

from dataclasses import replace

import numpy as np

from mfjax.errors import InputError, call, joined, keyword
from mfjax.vehicle.car import Car
from mfjax.vehicle.identification import unknowns
from mfjax.vehicle.identification.evidence import POOR_FIT
from mfjax.vehicle.identification.kernel import Steps
from mfjax.vehicle.identification.problem import Problem, typical
from mfjax.vehicle.logs.advice import through_read_log
from mfjax.vehicle.logs.motion import DrivingLog, accelerometers, without

_SUSPECT = 0.04
"""A fit that misses less than this share of the yaw rate needs no second opinion."""
_CLEARLY, _CONFIRMED = 0.6, 0.9
"""Leaving vy out must lower the RMS error to the first share, and a freed figure to the second."""
_WRONG_RATIO = 1.45
"""A stated steering ratio may be wrong by up to this factor."""


def is_vy_faulty(
    problem: Problem, point: np.ndarray, log: DrivingLog, car: Car, horizon: float
) -> Steps[bool]:
    """Whether the log is explained only without its vy."""
    if log.vy is None:
        return False
    stated, is_poor = (yield from _yaw_error(problem, point)), problem.misfit > POOR_FIT**2
    if stated < _SUSPECT and not is_poor:
        return False
    try:
        other = Problem.of(without(log, "vy"), np.zeros(len(log.vx)), car, horizon, problem.free, 1)
    except InputError:
        return False  # The log has no room for the run-in that this takes.
    fit = yield from other.solve(unknowns.USUAL, other.fitted, 12, 1.0)
    error = yield from _yaw_error(other, fit.point)
    return error < _CLEARLY * stated or (is_poor and error < POOR_FIT / 3)


def require_steering_at_fault(gain: float, log: DrivingLog, free: tuple[str, ...]) -> None:
    """Without an accelerometer, a steer_gain also makes up for a speed or a yaw rate off its scale.

    The friction would then be off by that scale.
    """
    if "ay" in accelerometers(log) or 1 / _WRONG_RATIO < gain < _WRONG_RATIO:
        return
    remedies = (keyword("units", {"vx": unit}) for unit in ("mph", "km/h"))
    raise InputError(
        f"the car turns as if its steering were {gain:.2f} times the logged one, and without ay "
        "nothing tells whether the steering, the speed or the yaw rate is off. State the unit of "
        "the speeds, as in "
        + through_read_log(joined(" or ", remedies))
        + ". If it is the steering, correct the car's steering_ratio, or let "
        + call("vehicle.identify")
        + " fit it with "
        + keyword("free", [*free, "steer_gain"])
    )


def _yaw_error(problem: Problem, point: np.ndarray) -> Steps[float]:
    """The RMS error of the yaw rate, over its spread."""
    (fit,) = yield from problem.at(point)
    return (2 * typical(fit.squares[1])) ** 0.5


def is_confirmed(problem: Problem, point: np.ndarray, name: str) -> Steps[bool]:
    """Whether each half of the log is predicted better if the other half may move this figure."""
    is_odd = np.zeros(len(problem.rows), bool)
    is_odd[np.concatenate(problem.stretches()[::2])] = True
    for seen in (is_odd, ~is_odd):
        half, ends = replace(problem, weights=2 * seen * problem.weights), []
        for own in (half, replace(half, free=(*half.free, name))):
            ends.append((yield from own.solve(point, own.fitted, 15, 0.1)).point)
        held, freed = (
            typical(x.squares.sum(axis=0)[~seen]) for x in (yield from problem.at(*ends))
        )
        if not freed < _CONFIRMED**2 * held:
            return False
    return True
