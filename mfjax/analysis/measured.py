"""The grip and the stiffness of each measured sweep, read from its rows without any tire model.

The force over the load is averaged in bins of slip. The grip is the top of a parabola through the
highest bins, and the stiffness is the slope of an odd cubic through the low ones. On tires that are
not Magic Formula ones, the grip is within 1.5 % of the truth. Their curves bend from the very
start, so the stiffness is 10 to 16 % below the slope at zero slip.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from mfjax.measurements.container import Measurements
from mfjax.measurements.design import sweeps
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import evenly
from mfjax.models.quantities import CORE_CONDITIONS, HELD_CONDITIONS, SLIP_OF, SLOPE

_MOST_SWEEPS, _BINS = 2000, 120
_AROUND_THE_TOP = 1.7
"""The top of a curve is smoothed over the slips within this factor of its own."""
_NEARLY = 0.93
"""A sweep that still rises must come this near to the stated slip to show the grip there."""
_LINEAR, _NEAR_ZERO = 0.7, 0.3
"""Shares of the largest force: the stiffness is fitted below one, and needs a row below two."""


@dataclass(frozen=True)
class SweepFigures:
    """Columns of shape (sweeps,). A figure is NaN where a sweep does not show it."""

    conditions: Measurements
    """One row for each sweep, with its median conditions."""
    grip: np.ndarray
    """The largest force over the load within the stated slip, as a mean over the sides."""
    stiffness: np.ndarray
    """The size of the slope at zero force [N or N/rad]."""


def pure_rows(data: Measurements, channel: str) -> np.ndarray:
    """A mask of the rows that measure a channel along its own slip, without the other slip."""
    sets = row_sets(data.columns())
    if SLIP_OF[channel] == "kappa":
        return sets.straight
    return sets.cornering | (np.abs(data.kappa) < 0.005) & ~sets.cornering.any()


def of_sweeps(
    data: Measurements, channel: str, within: float, sides: Sequence[int]
) -> SweepFigures:
    """The figures of the pure-slip sweeps of Fx or Fy."""
    names = [name for name in HELD_CONDITIONS if getattr(data, name) is not None]
    table = []
    for rows in _sweeps(data, channel):
        at = {name: np.median(getattr(data, name)[rows]) for name in names}
        slip, friction = _binned(
            getattr(data, SLIP_OF[channel])[rows],
            SLOPE[channel] * getattr(data, channel)[rows] / data.fz[rows],
        )
        grip = np.mean([_grip(side * slip, side * friction, within) for side in sides])
        table.append([*at.values(), grip, at["fz"] * _slope(slip, friction)])
    *conditions, grips, slopes = np.reshape(table, (-1, len(names) + 2)).T
    return SweepFigures(Measurements(**dict(zip(names, conditions, strict=True))), grips, slopes)


def _sweeps(data: Measurements, channel: str) -> Iterator[np.ndarray]:
    """The rows of each sweep. Rows whose conditions were not held at levels form none."""
    if channel not in data.channels:
        return
    known = [x for name, x in data.columns().items() if name in (*CORE_CONDITIONS, channel)]
    numbers = np.flatnonzero(np.isfinite(known).all(axis=0) & (data.fz > 0))
    if not len(numbers):
        return
    part = data[numbers]
    plan = sweeps.matrix(part.columns())
    if "fz" not in plan.levels:
        return
    label = sweeps.labels(part.columns(), plan.condition) if part.sweep is None else part.sweep
    rows = np.flatnonzero(pure_rows(part, channel))
    rows = rows[np.lexsort((plan.condition[rows], label[rows]))]
    changes = (np.diff(label[rows]) != 0) | (np.diff(plan.condition[rows]) != 0)
    groups = [x for x in np.split(numbers[rows], np.flatnonzero(changes) + 1) if len(x) >= 3]
    yield from (groups[index] for index in evenly(len(groups), _MOST_SWEEPS))


def _binned(slip: np.ndarray, friction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means of the middle halves in bins of slip. They hide wild rows and close a loop."""
    # The bins are narrow near zero, so that a sweep to a locked wheel keeps its linear range.
    place = np.sign(slip) * np.sqrt(np.abs(slip) / (np.abs(slip).max() or 1.0))
    bins = np.round(place * _BINS / 2)
    order = np.lexsort((friction, bins))
    _, first, index, count = np.unique(
        bins[order], return_index=True, return_inverse=True, return_counts=True
    )
    rank = np.arange(len(order)) - first[index]
    middle = np.minimum(rank, count[index] - 1 - rank) >= (count[index] + 1) // 4
    kept = np.bincount(index, middle)
    x, y = (np.bincount(index, middle * column[order]) / kept for column in (slip, friction))
    return x, y


def _grip(slip: np.ndarray, friction: np.ndarray, within: float) -> float:
    """The highest point at positive slip. Against the slip's logarithm, the top is a parabola."""
    order = np.argsort(slip)[np.sort(slip) > 0]
    slip, friction = slip[order], friction[order]
    if len(slip) < 2 or slip[0] > within:
        return np.nan
    last = min(within, slip[-1])
    grid = np.append(slip[slip < last], last)
    heights = np.interp(grid, slip, friction)
    top = grid[heights.argmax()]
    for _ in range(2):
        near = np.abs(np.log(slip / top)) <= np.log(_AROUND_THE_TOP)
        if near.sum() >= 4:
            parabola = polynomial.polyfit(np.log(slip[near] / top), friction[near], 2)
            grid = np.geomspace(slip[near][0], min(slip[near][-1], last), 50)
            heights = polynomial.polyval(np.log(grid / top), parabola)
            top = grid[heights.argmax()]
    stops_short = top >= _NEARLY * last and last < _NEARLY * within
    return np.nan if stops_short else float(heights.max())


def _slope(slip: np.ndarray, friction: np.ndarray) -> float:
    """The slope of an odd cubic through the rows that lie well below the peak."""
    share = np.abs(friction) / (np.abs(friction).max() or 1.0)
    zero = slip[share.argmin()]
    # Rows past the peak may fall below the limit again, and do not count.
    high = slip[share > _LINEAR]
    near = (slip > high[high < zero].max(initial=-np.inf)) & (
        slip < high[high > zero].min(initial=np.inf)
    )
    if near.sum() < 3 or share.min() > _NEAR_ZERO:
        return np.nan
    x, y = slip[near], friction[near]
    offset, secant = polynomial.polyfit(x, y, 1)
    centre = -offset / secant if secant > 0 and _is_two_sided(y) else 0.0
    return float(polynomial.polyfit(x - centre, y, [0, 1, 3])[1])


def _is_two_sided(values: np.ndarray) -> bool:
    return min(-values.min(), values.max()) > 0.25 * np.abs(values).max()
