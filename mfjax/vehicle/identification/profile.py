"""Intervals of single unknowns, as the values at which some fit is still as good as the best.

That is the profile likelihood. It follows a valley to its end where a standard error would not,
and the valley of a peak that was never approached has no end.
"""

import numpy as np

from mfjax.fitting.lsq import algebra
from mfjax.vehicle.identification.kernel import Fit
from mfjax.vehicle.identification.problem import Problem

_LEVEL, _CHI_SQUARE = 0.95, 2.706
"""Each end of a 90 % interval is a quantile of 95 %, and adds this much to χ²."""
_MOST_TRIALS, _CLOSE = 7, 0.1


def allowances(problem: Problem, best: Fit, free: np.ndarray) -> np.ndarray:
    """For each unknown, the rise in χ² at the ends of its interval.

    It adds the scatter between the log's stretches to the doubt about the model.
    """
    from scipy.special import stdtrit

    (there,) = problem.at(best.point)
    gradients = free[:, None] * (there.gradients - there.gradients.mean(axis=1, keepdims=True))
    by_stretch = np.array([gradients[:, own].sum(axis=1) for own in problem.stretches()])
    count, covariance = len(by_stretch), _covariance(best, free)
    scatter = np.diag(algebra.sandwich(by_stretch, covariance))
    return _CHI_SQUARE + stdtrit(count - 1, _LEVEL) ** 2 * scatter / np.diag(covariance)


def half_widths(best: Fit, free: np.ndarray, allowances: np.ndarray) -> np.ndarray:
    """Each unknown's distance to the ends of its interval, if the cost were a parabola."""
    return np.sqrt(allowances * np.diag(_covariance(best, free)))


def end(
    problem: Problem, best: Fit, free: np.ndarray, index: int, side: int, allowance: float
) -> np.ndarray:
    """The point at one end of an unknown's interval. The unknown is 0 or 1 if there is no end."""
    covariance, others = _covariance(best, free), free & (np.arange(len(free)) != index)
    room = 1 - best.point[index] if side > 0 else best.point[index]
    # Each entry has a distance, the root of the share of the allowance used there, and the point.
    inner, outer = (0.0, 0.0, best.point), None
    distance = min(np.sqrt(allowance * covariance[index, index]), 0.1)
    heading = side * covariance[index] / covariance[index, index]
    for _ in range(_MOST_TRIALS):
        distance = min(distance, room)
        start = np.clip(inner[2] + heading * (distance - inner[0]), 0, 1)
        start[index] = best.point[index] + side * distance
        fit = problem.solve(start, others, 8, 0.04 * allowance)
        used = np.sqrt(min(max(fit.cost - best.cost, 0) / allowance, 100))
        if abs(used - 1) < _CLOSE or (used < 1 and distance == room):
            return fit.point
        heading = (fit.point - inner[2]) / (distance - inner[0])
        if used < 1:
            inner = distance, used, fit.point
        else:
            outer = distance, used, fit.point
        if outer is None:
            distance *= np.clip(1.05 / max(used, 1e-3), 1.3, 3)
        else:
            share = np.clip((1 - inner[1]) / (outer[1] - inner[1]), 0.15, 0.85)
            distance = inner[0] + share * (outer[0] - inner[0])
    return outer[2] if outer else np.where(others | ~free, inner[2], side > 0)


def _covariance(best: Fit, free: np.ndarray) -> np.ndarray:
    return np.linalg.inv(best.gram + np.diag(~free))
