"""Finds how far a force lags behind its slip, and tells such a lag from hysteresis.

A lagged slip follows the wheel's as dα'/ds = (α − α')/σ, where s is the distance rolled. Hysteresis
also opens a loop, but by the same width at any rate. Each is tried on the steady curve at each load
and pressure, and a lag counts only where it explains the force clearly better.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mfjax.fitting.carcass.rolling import Lag, Record
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.sampling import median, quantile, stratified
from mfjax.models import evaluation
from mfjax.models.backend.maths import NUMPY
from mfjax.models.formula import Shape
from mfjax.models.quantities import OTHER_FORCE, SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire

_LENGTHS = np.geomspace(0.08, 12, 19)
"""The relaxation lengths that are tried, over the radius."""
_WIDTHS = np.geomspace(0.01, 1, 10)
"""The half widths of hysteresis that are tried, over the size of the slip."""
_DELAYS = -1.0, -0.5, 0.5, 1.0
_VISIBLE, _BEYOND_HYSTERESIS = 0.1, 0.2
"""How far the slip must lag, over its size: to count at all, and to count by its width alone."""
_SIGNIFICANT = 25.0
"""The gain in χ² by which one explanation is better than another."""
_PURE = 0.3
"""The most of the other slip in a row that is used, over its saturation slip."""
_FEWEST_ROWS, _MOST_ROWS, _ALL_ROWS = 20, 2000, 9000


@dataclass(frozen=True)
class _Trials:
    """The slips that the force might follow, for all rows."""

    record: Record
    slip: np.ndarray
    size: float
    """The slip's reach, or the saturation slip if that is less."""
    lengths: np.ndarray
    lagged: np.ndarray
    """(lengths, rows)."""
    direction: np.ndarray
    """From -1 to 1: which way the slip last moved."""
    in_loops: np.ndarray
    """(kinds of hysteresis, rows)."""


class _Candidate(NamedTuple):
    nearest: int
    """The index of the nearest of the tried lengths."""
    length: float
    delay: float
    with_loop: bool
    """Whether hysteresis adds to the lag."""
    errors: np.ndarray


def find(tire: Tire, data: Measurements, radius: float) -> tuple[Lag, ...]:
    """The lag of each force that shows one. `tire` gives the steady curves."""
    if not (record := Record.of(data)):
        return ()
    forces = (force for force in SLOPE if force in tire.channels and force in data.channels)
    return tuple(filter(None, (_of_force(tire, data, record, force, radius) for force in forces)))


def _of_force(
    tire: Tire, data: Measurements, record: Record, force: str, radius: float
) -> Lag | None:
    slip, measured = getattr(data, SLIP_OF[force]), _without_spikes(getattr(data, force))
    other, rows = OTHER_FORCE[force], np.isfinite(measured)
    rows &= np.abs(getattr(data, SLIP_OF[other])) <= _PURE * _saturation_slip(tire, other)
    if rows.sum() < _FEWEST_ROWS:
        return None
    size = min(_saturation_slip(tire, force), quantile(np.abs(slip[rows]), 0.99))
    if size < 0.02 * _saturation_slip(tire, force):
        return None
    first = _first_slips(
        _curve(tire, data[record.starts], force), slip[record.starts], measured[record.starts]
    )
    trials = _trials(record, slip, first, radius * _LENGTHS, size)
    groups = list(_groups(data, rows))
    count = min(_MOST_ROWS, max(_ALL_ROWS // max(len(groups), 1), 10 * _FEWEST_ROWS))
    found = []
    for own, load, pressure in groups:
        # The few rows after a step say the most.
        behind = np.abs(slip[own] - trials.lagged[len(_LENGTHS) // 2, own])
        moving = own[behind >= 0.1 * behind.max()]
        own = np.union1d(stratified(moving, 2 * count // 3), stratified(own, count // 3))
        if lag := _Comparison(_curve(tire, data[own], force), measured[own], trials, own).lag():
            found.append((load, pressure, median(data.gamma[own]), lag.length, lag.delay))
    if not found:
        return None
    fz, pressures, gamma, lengths, delays = np.array(found).T
    return Lag(force, fz, pressures, gamma, lengths, delays.mean(), record.starts, first)


def _saturation_slip(tire: Tire, force: str) -> float:
    curve = evaluation.shape_on_host(tire, Inputs(tire.FNOMIN), force)
    return float(1 / abs(curve.B * curve.C)) if force in tire.channels else 0.05


def _without_spikes(force: np.ndarray) -> np.ndarray:
    return np.concatenate(
        [force[:1], np.median([force[:-2], force[1:-1], force[2:]], axis=0), force[-1:]]
    )


def _curve(tire: Tire, rows: Measurements, force: str) -> Shape:
    slip = {SLIP_OF[force]: getattr(rows, SLIP_OF[force])}
    at = Inputs(rows.fz, gamma=rows.gamma, pressure=rows.pressure, **slip)
    return evaluation.shape_on_host(tire, at, force)


def _force(curve: Shape, slip: np.ndarray) -> np.ndarray:
    return replace(curve, u=slip + curve.SH).force(NUMPY)


def _first_slips(curve: Shape, slip: np.ndarray, force: np.ndarray) -> np.ndarray:
    """The lagged slip at the start of each record. The force shows it, unless it is saturated."""
    lagged = np.zeros(len(slip))
    for _ in range(15):
        lagged += (force - _force(curve, lagged)) / np.where(curve.stiffness, curve.stiffness, 1)
    return np.where(np.abs(force) < 0.7 * np.abs(curve.D), lagged, slip)


def _trials(
    record: Record, slip: np.ndarray, first: np.ndarray, lengths: np.ndarray, size: float
) -> _Trials:
    noise = median(np.abs(np.diff(slip, 2))) / 1.65
    play = max(3 * noise, _WIDTHS[0] * size / 2)
    direction = (slip - record.with_play(slip, play)) / play
    loops = [record.with_play(slip, width) for width in _WIDTHS * size]
    loops += [slip - width * direction for width in (0, *_WIDTHS * size)]
    lagged = [record.lagged(slip, length, first) for length in lengths]
    return _Trials(record, slip, size, lengths, np.array(lagged), direction, np.array(loops))


def _groups(data: Measurements, rows: np.ndarray) -> Iterator[tuple[np.ndarray, float, float]]:
    """The rows at each level of load and pressure, with those two."""
    numbers = np.flatnonzero(rows)
    loads = levels("fz", data.fz[rows])
    pressures = levels("pressure", 0 * numbers if data.pressure is None else data.pressure[rows])
    cell = loads.index * len(pressures.values) + pressures.index
    for index in np.flatnonzero(np.bincount(cell) >= _FEWEST_ROWS):
        load, pressure = divmod(index, len(pressures.values))
        yield numbers[cell == index], loads.values[load], pressures.values[pressure]


class _Comparison:
    """The explanations of one force in the rows at one load and pressure."""

    def __init__(self, curve: Shape, force: np.ndarray, trials: _Trials, rows: np.ndarray) -> None:
        self.curve, self.force, self.trials, self.rows = curve, force, trials, rows
        self.slip, self.record = trials.slip[rows], Record(trials.record.steps[rows])

    def lag(self) -> _Candidate | None:
        """The lag that these rows show, if they show one."""
        trials, rows = self.trials, self.rows
        best = self._best()
        width = np.abs(self.slip - trials.lagged[best.nearest, rows]).max() / trials.size
        if not 0 < best.nearest < len(trials.lengths) - 1 or width < _VISIBLE:
            return None
        best = self._refined(best)
        # The plainest explanation stands unless another is clearly better.
        others = [self._best(with_loop=True), *(self._best(delay=x) for x in _DELAYS)]
        other = min(map(self._refined, others), key=lambda x: x.errors @ x.errors)
        if _gain(other.errors, best.errors) > _SIGNIFICANT:
            best = other
        loops = self._errors(trials.in_loops[:, rows], with_loop=True)
        gain = _gain(best.errors, loops[_least(loops)])
        is_lag = gain > (-_SIGNIFICANT if width > _BEYOND_HYSTERESIS else _SIGNIFICANT)
        is_seen = _gain(best.errors, self._errors(self.slip[None], False)[0]) > _SIGNIFICANT
        is_resolved = best.length > median(self.record.steps) / 2
        return best if is_lag and is_seen and is_resolved else None

    def _best(self, *, with_loop: bool = False, delay: float = 0.0) -> _Candidate:
        """The best of the tried lengths."""
        lengths, lagged = self.trials.lengths, self.trials.lagged[:, self.rows]
        errors = self._errors(
            self.record.delayed(self.slip, lagged, lengths[:, None], delay), with_loop
        )
        index = _least(errors)
        return _Candidate(index, lengths[index], delay, with_loop, errors[index])

    def _refined(self, near: _Candidate) -> _Candidate:
        """The best length between the neighbours of this one."""
        tried, index = self.trials.lengths, min(max(near.nearest, 1), len(_LENGTHS) - 2)
        t = np.linspace(-1, 1, 29)[:, None]
        low, middle, high = self.trials.lagged[index - 1 : index + 2, self.rows]
        lagged = middle + t * (high - low) / 2 + t * t * ((high + low) / 2 - middle)
        lengths = tried[index] * (tried[1] / tried[0]) ** t
        errors = self._errors(
            self.record.delayed(self.slip, lagged, lengths, near.delay), near.with_loop
        )
        best = _least(errors)
        return near._replace(length=float(lengths[best, 0]), errors=errors[best])

    def _errors(self, slips: np.ndarray, with_loop: bool) -> np.ndarray:
        """What each row of slips leaves of the force, if the curve may grow, stretch and shift."""
        curve, size, direction = self.curve, self.trials.size, self.trials.direction[self.rows]
        steady = _force(curve, slips)
        slope = (_force(curve, slips + 1e-3 * size) - steady) * 1e3
        free = [steady, slope * slips / size, slope, curve.D + 0 * steady]
        free += [slope * direction, curve.D * direction + 0 * steady] * with_loop
        design = np.stack(free, axis=-1) / np.abs(curve.D).max()
        normal = design.mT @ design + 1e-6 * np.eye(len(free))
        miss = (self.force - steady)[..., None]
        return (miss - design @ np.linalg.solve(normal, design.mT @ miss))[..., 0]


def _least(errors: np.ndarray) -> int:
    return int(np.sum(errors**2, axis=-1).argmin())


def _gain(errors: np.ndarray, others: np.ndarray) -> float:
    """The gain in χ² of these errors over the others.

    Correlated rows count for less, and no few rows can decide it.
    """
    square = errors @ errors + 1e-30
    correlation = np.clip(errors[1:] @ errors[:-1] / square, 0, 1)
    own, other = (np.minimum(x**2 * len(x) / square, 6).mean() for x in (errors, others))
    return float((other - own) * (1 + len(errors) * (1 - correlation) / (1 + correlation)))
