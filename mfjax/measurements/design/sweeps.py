"""Finds a test's plan in its data: the levels that were held, and the sweeps between changes."""

import math
from dataclasses import dataclass

import numpy as np

from mfjax.measurements.design.levels import Levels, levels, nearest
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import Columns, random_rows, thinned
from mfjax.models.quantities import CONDITIONS, INPUTS, SLIPS

_PAUSE = 0.5
"""A pause of this many seconds between two samples ends a sweep, if it is ten samples long too."""
# A slip that moves less than this is noise about one level.
_STILL = {"alpha": 0.012, "kappa": 0.02}
_STRAY_SHARE = 1 / 8
_FEWEST_ROWS = 3


@dataclass(frozen=True)
class Matrix:
    """The conditions that a test held."""

    levels: dict[str, Levels]
    """The levels by condition. A row's index is -1 where that slip is swept."""
    condition: np.ndarray
    """A label for each row. Rows that agree in every level share one."""


def matrix(data: Columns) -> Matrix:
    rows = random_rows(len(data["fz"]))
    slip = np.maximum(np.abs(data["alpha"][rows]), np.abs(data["kappa"][rows]))
    # A rig changes its conditions at zero slip, and those rows would blur the levels.
    working = rows[slip >= 0.1 * np.quantile(slip, 0.9)]
    held = {}
    for name in (name for name in CONDITIONS if name not in SLIPS):
        column = data.get(name)
        if column is None or (INPUTS[name].optional and np.isnan(column).any()):
            continue
        if (own := levels(name, column[working])).held:
            held[name] = Levels(own.values, nearest(own.values, column), True)
    held |= _held_slips(data)
    cells = math.prod(len(own.values) + 1 for own in held.values())
    condition: np.ndarray = np.zeros(len(data["fz"]), np.int16 if cells < 2**15 else np.int64)
    for own in held.values():
        condition *= len(own.values) + 1
        condition += own.index + 1
    return Matrix(held, _without_strays(condition))


def labels(data: Columns, condition: np.ndarray) -> np.ndarray:
    """A sweep's number for each row. A sweep ends at a pause or at a change of condition.

    Shuffled rows are grouped by their condition alone.
    """
    if _typical_length(stretches(condition)) < _FEWEST_ROWS:
        return np.unique(condition, return_inverse=True)[1]
    changes = np.append(False, condition[1:] != condition[:-1])
    if time_step(data):
        changes = _with_pauses(changes, follows_pause(data))
    return np.cumsum(changes)


def follows_pause(data: Columns) -> np.ndarray:
    """Whether the time jumps, in either direction, between each row and the one before."""
    whole_seconds = not np.any(thinned(data["time"]) % 1)
    longest = max(_PAUSE, 10 * (time_step(data) or 0.0), float(whole_seconds))
    return np.append(False, np.abs(np.diff(data["time"])) > longest)


def accumulated(kept: np.ndarray, added: np.ndarray, negligible: float = 0.0) -> np.ndarray:
    """y[i] = kept[i] · y[i - 1] + added[i], which overwrites both arrays.

    `kept` is zero in the first row and after each pause. Each round doubles the number of earlier
    rows that a row has taken in, until the rest would have a `negligible` share.
    """
    reach = 1
    while kept.max(initial=0) > negligible:
        added[reach:] += kept[reach:] * added[:-reach]
        kept[reach:] = kept[reach:] * kept[:-reach]
        reach *= 2
    return added


def time_step(data: Columns) -> float | None:
    """The usual step of time [s], or None if the rows are not in the order of time."""
    if "time" not in data:
        return None
    rows = random_rows(len(data["fz"]) - 1)
    steps = data["time"][rows + 1] - data["time"][rows]
    forward = steps[steps > 0]
    if not len(forward) or np.count_nonzero(steps < 0) > 0.1 * len(steps):
        return None
    # A clock that shows only whole seconds stands still for many rows.
    return float(np.median(forward)) * len(forward) / np.count_nonzero(steps >= 0)


def stretches(values: np.ndarray) -> np.ndarray:
    """The edges of the stretches of equal values, from 0 to the length."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])


def _held_slips(data: Columns) -> dict[str, Levels]:
    sets = row_sets(data)
    driven = thinned(np.flatnonzero(sets.driven))
    options = {name: _steps(name, data[name][driven]) for name in _STILL if len(driven)}
    held = {name: values for name, values in options.items() if values is not None}
    # Where both slips go in steps, the one with more of them is the swept one.
    name = min(held, key=lambda name: len(held[name]), default=None)
    slips = {}
    if name == "alpha":
        index = np.where(sets.driven, nearest(held[name], data["alpha"]), -1)
        slips["alpha"] = Levels(held[name], index, True)
    if name == "kappa":
        values = np.union1d(held[name], np.zeros(int(sets.cornering.any())))
        slips["kappa"] = Levels(values, nearest(values, data["kappa"]), True)
    elif sets.cornering.any():
        slips["kappa"] = Levels(np.zeros(1), sets.cornering.astype(np.int16) - 1, True)
    return slips


def _steps(name: str, slip: np.ndarray) -> np.ndarray | None:
    """The values at which a slip was held; None if it was swept."""
    low, middle, high = np.quantile(slip, [0.005, 0.5, 0.995])
    if high - low < _STILL[name]:
        return np.array([middle])
    steps = levels(name, slip)
    between = np.abs(slip - steps.snapped()) > _STILL[name] / 2
    return steps.values if steps.held and between.mean() < 0.1 else None


def _typical_length(edges: np.ndarray) -> int:
    """The length of the stretch that the median row is in. A few long blocks count for less."""
    lengths = np.sort(np.diff(edges))
    lengths = np.minimum(lengths, max(lengths[max(len(lengths) - 3, 0)], lengths[-1] // 50))
    return int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])


def _without_strays(condition: np.ndarray) -> np.ndarray:
    """The labels, with rows that only pass through a level given to the sweep before them."""
    edges = stretches(condition)
    lengths = np.diff(edges)
    steady = lengths >= _STRAY_SHARE * _typical_length(edges)
    # Short sweeps beside long ones are no strays if there are many in a row.
    run_edges = stretches(steady)
    spans = np.repeat(np.diff(edges[run_edges]), np.diff(run_edges))
    steady |= (spans > _typical_length(edges)) & (lengths >= 4 * _FEWEST_ROWS)
    source = np.maximum.accumulate(np.where(steady, np.arange(len(steady)), steady.argmax()))
    return np.repeat(condition[edges[source]], lengths)


def _with_pauses(changes: np.ndarray, pauses: np.ndarray) -> np.ndarray:
    """Add the pauses to the changes, unless a pause would cut off only a few rows."""
    starts = np.flatnonzero(changes | pauses)
    edges = np.concatenate([[0], starts, [len(changes)]])
    scrap = np.diff(edges) < _STRAY_SHARE * _typical_length(edges)
    breaks = changes.copy()
    breaks[starts[~scrap[:-1] & ~scrap[1:]]] = True
    return breaks
