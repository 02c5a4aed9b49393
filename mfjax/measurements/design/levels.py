"""Finds the levels at which a test held a condition, without a table of expected ones."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from mfjax.measurements.quantiles import median, quantile
from mfjax.models.quantities import SLIPS

_QUANTILES = 128
_BINS, _MOST_LEVELS = 5, 16
_OFF_LEVEL = 3.0, 10.0
"""A row is off its level if it is further than so many least gaps plus median distances."""

# The least gap between two levels, and the widest that a level can be.
_ABSOLUTE = {"gamma": (math.radians(0.15), math.radians(0.8)), "temperature": (2.5, 4.0)}
_OF_LARGEST = {"fz": (0.03, 0.3), "pressure": (0.02, 0.1), "vx": (0.05, 0.15)}
_OF_SPAN = (0.05, 0.15)
# A level answers to a value within this share of it, or within the distance below.
_SHARE = 0.1
_DISTANCE = {"alpha": math.radians(0.3), "gamma": math.radians(0.3), "kappa": 0.005}
_KELVINS = 3.0
_FEWEST_TO_TELL = 10
_FEW_LEVELS, _MANY_ROWS = 8, 2000
"""Comparing many rows with each of a few levels is faster than a search."""


@dataclass(frozen=True)
class Levels:
    """The levels of one condition."""

    values: np.ndarray
    """The SI value of each level, in rising order."""
    index: np.ndarray
    """The level of each row."""
    held: bool
    """False if the condition varies continuously, so that the levels are only bins."""

    def snapped(self) -> np.ndarray:
        """The value of each row's level."""
        return self.values[self.index]


def levels(name: str, column: np.ndarray) -> Levels:
    """The levels of the condition `name`, whose values must be finite."""
    ordered = np.sort(column)
    # Thinning to quantiles hides the few rows that pass from one level to the next.
    count = min(_QUANTILES, len(ordered))
    points = ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(int)]
    gap, width = _resolution(name, points)
    edges = [0, *(np.flatnonzero(points[1:] - points[:-1] > gap) + 1).tolist(), count]
    groups = [points[first:last] for first, last in itertools.pairwise(edges)]
    if count == _QUANTILES:
        groups = [group for group in groups if len(group) > 1] or groups
    middles, held = set[float](), True
    for group in groups:
        bins = min(_BINS, len(group)) if group[-1] - group[0] > width else 1
        size, longer = divmod(len(group), bins)
        starts = [i * size + min(i, longer) for i in range(bins + 1)]
        middles |= {group[(first + last) // 2] for first, last in itertools.pairwise(starts)}
        held &= bins == 1
    values = np.array(sorted(middles))
    return Levels(values, nearest(values, column), held)


def all_levels(name: str, column: np.ndarray) -> Levels:
    """Levels that leave no row far from its own: those that were held, and more for the others.

    So a condition that only a few rows have is a level, and a sweep has levels out to its ends.
    """
    held = levels(name, column)
    if name == "temperature":
        return held  # It follows the slip, so its rare extremes are no conditions of the test.
    (gap, width), values, others = _resolution(name, held.values), [], column
    if held.held and len(held.values) <= _MOST_LEVELS:
        off = np.abs(column - held.snapped())
        if off.max() <= _OFF_LEVEL[0] * gap:
            return held
        values, others = (
            [held.values],
            column[off > _OFF_LEVEL[1] * median(off) + _OFF_LEVEL[0] * gap],
        )
    others, gap = np.sort(others), max(gap, np.ptp(column) / _MOST_LEVELS)
    for group in filter(len, np.split(others, np.flatnonzero(np.diff(others) > gap) + 1)):
        count = min(int((group[-1] - group[0]) / max(width / 2, gap)), _BINS)
        # The rows of a sweep may be piled up anywhere, as at the camber of the slip's own sweeps.
        some = len(group) // 8
        densest = np.argmin(group[2 * some :] - group[: len(group) - 2 * some]) + some
        values += [np.linspace(group[0], group[-1], count + 1 if count else 0), group[[densest]]]
    found = np.unique(np.concatenate(values))
    return Levels(found, nearest(found, column), False)


def without_lone_rows(name: str, column: np.ndarray) -> tuple[float, float]:
    """The least and the greatest value, apart from a few rows that lie alone beyond an end.

    No other row can confirm those. A gap is wide beside the span and the steps of the others.
    """
    ordered = np.sort(column)
    if len(ordered) < _FEWEST_TO_TELL:
        return float(ordered[0]), float(ordered[-1])
    # Three rows at another load are a level, but a slip's sensor may have more spikes than that.
    count = max(2, len(ordered) // 200) if name in SLIPS else 2
    inner = ordered[count:-count]
    least = max((inner[-1] - inner[0]) / 4, _resolution(name, inner[[0, -1]])[1])
    if max(inner[0] - ordered[0], ordered[-1] - inner[-1]) <= least:
        return float(ordered[0]), float(ordered[-1])
    gaps = np.diff(ordered)
    wide = np.flatnonzero(gaps > max(4 * quantile(np.diff(inner), 0.9), least))
    first = wide[wide < count].max(initial=-1) + 1
    return float(ordered[first]), float(
        ordered[wide[wide >= len(gaps) - count].min(initial=len(gaps))]
    )


def nearest(values: np.ndarray, column: np.ndarray) -> np.ndarray:
    """For each row, the index of the nearest of some rising values."""
    middles = (values[1:] + values[:-1]) / 2
    if len(middles) > _FEW_LEVELS or len(column) < _MANY_ROWS:
        return np.searchsorted(middles, column).astype(np.int16)
    index = np.zeros(len(column), np.int8)
    for middle in middles:
        index += (column > middle).view(np.int8)
    return index.astype(np.int16)


def is_near(name: str, level: float, value: float) -> bool:
    """Whether someone who names this value may mean this level."""
    if name == "temperature":
        return abs(level - value) <= _KELVINS
    return abs(level - value) <= max(_SHARE * abs(value), _DISTANCE.get(name, 0.0))


def _resolution(name: str, points: np.ndarray) -> tuple[float, float]:
    if name in _ABSOLUTE:
        return _ABSOLUTE[name]
    scale = np.abs(points).max() if name in _OF_LARGEST else points[-1] - points[0]
    gap, width = _OF_LARGEST.get(name, _OF_SPAN)
    return gap * scale, width * scale
