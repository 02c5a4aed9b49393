"""Finds how far a force lags behind its slip, and tells such a lag from hysteresis.

A lagged slip follows the wheel's as dα'/ds = (α − α')/σ, where s is the distance rolled. Hysteresis
also opens a loop, but by the same width at any rate. Each is tried on the steady curve at each load
and pressure, and a lag counts only where it explains the force clearly better.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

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

    lengths: np.ndarray
    lagged: np.ndarray
    """(lengths, rows)."""
    direction: np.ndarray
    """From -1 to 1: which way the slip last moved."""
    in_loops: np.ndarray
    """(kinds of hysteresis, rows)."""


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
        curve = _curve(tire, data[own], force)
        length = _length(curve, slip[own], measured[own], trials, own, size)
        if length and length > median(record.steps[own]) / 2:
            found.append((load, pressure, median(data.gamma[own]), length))
    if not found:
        return None
    fz, pressures, gamma, lengths = np.array(found).T
    return Lag(force, fz, pressures, gamma, lengths, record.starts, first)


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
    return _Trials(lengths, np.array(lagged), direction, np.array(loops))


def _groups(data: Measurements, rows: np.ndarray) -> Iterator[tuple[np.ndarray, float, float]]:
    """The rows at each level of load and pressure, with those two."""
    numbers = np.flatnonzero(rows)
    loads = levels("fz", data.fz[rows])
    pressures = levels("pressure", 0 * numbers if data.pressure is None else data.pressure[rows])
    cell = loads.index * len(pressures.values) + pressures.index
    for index in np.flatnonzero(np.bincount(cell) >= _FEWEST_ROWS):
        load, pressure = divmod(index, len(pressures.values))
        yield numbers[cell == index], loads.values[load], pressures.values[pressure]


def _length(
    curve: Shape,
    slip: np.ndarray,
    force: np.ndarray,
    trials: _Trials,
    rows: np.ndarray,
    size: float,
) -> float | None:
    """The relaxation length that these rows show, if they show one."""
    direction = trials.direction[rows]

    def errors(slips: np.ndarray, with_loop: bool) -> np.ndarray:
        """What is left of the force, once the curve may also grow, stretch and shift."""
        steady = _force(curve, slips)
        slope = (_force(curve, slips + 1e-3 * size) - steady) * 1e3
        free = [steady, slope * slips / size, slope, curve.D + 0 * steady]
        free += [slope * direction, curve.D * direction + 0 * steady] * with_loop
        design = np.stack(free, axis=-1) / np.abs(curve.D).max()
        normal = design.mT @ design + 1e-6 * np.eye(len(free))
        miss = (force - steady)[..., None]
        return (miss - design @ np.linalg.solve(normal, design.mT @ miss))[..., 0]

    lagged = trials.lagged[:, rows]
    alone = errors(lagged, False)
    cost = np.mean(alone**2, axis=-1)
    best = cost.argmin()
    width = np.abs(slip - lagged[best]).max() / size
    if not 0 < best < len(cost) - 1 or width < _VISIBLE:
        return None

    def refined(with_loop: bool, near: int) -> tuple[float, np.ndarray]:
        """The best length between the neighbours of this one, and its errors."""
        near = min(max(near, 1), len(cost) - 2)
        t, (low, middle, high) = np.linspace(-1, 1, 29)[:, None], lagged[near - 1 : near + 2]
        own = errors(middle + t * (high - low) / 2 + t * t * ((high + low) / 2 - middle), with_loop)
        index = np.mean(own**2, axis=-1).argmin()
        ratio = trials.lengths[1] / trials.lengths[0]
        return float(trials.lengths[near] * ratio ** t[index, 0]), own[index]

    length, left = refined(False, int(best))
    both = refined(True, int(np.mean(errors(lagged, True) ** 2, axis=-1).argmin()))
    if _gain(both[1], left) > _SIGNIFICANT:
        length, left = both
    loops = errors(trials.in_loops[:, rows], True)
    gain = _gain(left, loops[np.mean(loops**2, axis=-1).argmin()])
    is_lag = gain > (-_SIGNIFICANT if width > _BEYOND_HYSTERESIS else _SIGNIFICANT)
    steady = errors(slip[None], False)[0]
    return length if is_lag and _gain(left, steady) > _SIGNIFICANT else None


def _gain(errors: np.ndarray, others: np.ndarray) -> float:
    """The gain in χ² of these errors over the others. Correlated rows count for less."""
    square = errors @ errors + 1e-30
    correlation = np.clip(errors[1:] @ errors[:-1] / square, 0, 1)
    return float(
        (others @ others / square - 1) * (1 + len(errors) * (1 - correlation) / (1 + correlation))
    )
