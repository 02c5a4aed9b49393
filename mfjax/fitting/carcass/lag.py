"""Finds how far a force lags behind its slip, and gives a tire these relaxation lengths.

A lagged slip follows the wheel's as dα'/ds = (α − α')/σ, where s is the distance rolled. Hysteresis
also opens a loop, but by the same width at any rate. Each is tried on the steady curve at each load
and pressure, and a lag counts only where it explains the force clearly better.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mfjax.analysis import typical
from mfjax.fitting.carcass.small_fit import Term, solve
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import sweeps
from mfjax.measurements.design.levels import levels, nearest
from mfjax.measurements.sampling import stratified
from mfjax.models import evaluation
from mfjax.models.backend.maths import NUMPY
from mfjax.models.formula import Shape
from mfjax.models.mf.coefficients import VERSIONS, relaxation_key
from mfjax.models.quantities import OTHER_FORCE, SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire

_LONGEST_GAP = 5.0
"""A gap of this many usual steps of time begins a new record."""


@dataclass(frozen=True)
class Record:
    steps: np.ndarray
    """The distance [m] from the row before. It is infinite where a record begins."""

    @classmethod
    def of(cls, data: Measurements) -> "Record | None":
        """None if the rows have no speed, or are not in the order of time."""
        if data.time is None or data.vx is None or len(data) < 3:
            return None
        if not (usual := sweeps.time_step(data.columns())):
            return None
        dt = np.diff(data.time)
        if np.mean(dt == 0) > 0.1:  # The clock ticks more slowly than the rows come.
            dt = np.where((dt >= 0) & (dt < 1.5 * np.median(dt[dt > 0])), usual, dt)
        joined = (dt > 0) & (dt < _LONGEST_GAP * usual)
        steps = np.where(joined, dt * (data.vx[1:] + data.vx[:-1]) / 2, np.inf)
        return cls(np.append(np.inf, steps)) if joined.mean() > 0.8 else None

    @property
    def starts(self) -> np.ndarray:
        return np.flatnonzero(np.isinf(self.steps))

    def lagged(self, slip: np.ndarray, length: np.ndarray | float, first: np.ndarray) -> np.ndarray:
        """The lagged slip, which is exact if the slip is linear between rows."""
        x = self.steps / length
        decay, mean = np.exp(-x), -np.expm1(-x) / x
        lagged = (1 - mean) * slip + (mean - decay) * np.roll(slip, 1)
        lagged[self.starts] = first
        return sweeps.accumulated(decay, lagged, negligible=1e-4)

    def delayed(
        self, slip: np.ndarray, lagged: np.ndarray, length: np.ndarray, delay: float
    ) -> np.ndarray:
        """The lagged slip if the wheel's jumps between rows: at the later row for a `delay` of 1,
        and at the earlier one for -1. Data do not say when within a step of time a step was made.
        """
        x = np.minimum(self.steps / length, 3.0)
        mean = -np.expm1(-x) / x
        share = (1 - mean if delay > 0 else mean - np.exp(-x)) / mean
        return lagged - np.where(np.isinf(self.steps), 0, delay * share) * (slip - lagged)

    def with_play(self, slip: np.ndarray, play: float) -> np.ndarray:
        """A slip that stays put until the wheel's is more than `play` away from it."""
        room = np.where(np.isinf(self.steps), 0, play)
        low, high, reach = slip - room, slip + room, 1
        while np.any(low < high):
            ends = low[reach:], high[reach:]
            low[reach:], high[reach:] = np.clip(low[:-reach], *ends), np.clip(high[:-reach], *ends)
            reach *= 2
        return low


@dataclass(frozen=True, eq=False)
class Lag:
    """The relaxation lengths [m] of one force, at the conditions that showed them."""

    force: str
    fz: np.ndarray
    pressure: np.ndarray
    gamma: np.ndarray
    lengths: np.ndarray
    delay: float
    """As in `Record.delayed`."""
    is_certain: bool
    """False if an unusually wide hysteresis would explain the data as well."""
    starts: np.ndarray
    first: np.ndarray
    """The rows at which a record begins, and the lagged slip there."""

    def points(self) -> Inputs:
        return Inputs(
            self.fz, gamma=self.gamma, pressure=self.pressure if self.pressure.any() else None
        )

    def applied(self, data: Measurements) -> Measurements:
        """The data with this force's slip lagged, so that they show the steady curves."""
        if not (record := Record.of(data)):
            return data
        slip = getattr(data, SLIP_OF[self.force])
        same = np.array_equal(record.starts, self.starts)
        lengths = self._at(data)
        lagged = record.lagged(slip, lengths, self.first if same else slip[record.starts])
        lagged = record.delayed(slip, lagged, lengths, self.delay)
        return data._with(data.columns() | {SLIP_OF[self.force]: lagged})

    def _at(self, data: Measurements) -> np.ndarray:
        """Each row's length, by its load at the nearest pressure."""
        pressures = np.unique(self.pressure)
        given = np.zeros(len(data)) if data.pressure is None else data.pressure
        index, lengths = nearest(pressures, given), np.empty(len(data))
        for number, pressure in enumerate(pressures):
            own, rows = self.pressure == pressure, index == number
            lengths[rows] = np.interp(data.fz[rows], self.fz[own], self.lengths[own])
        return lengths


_LENGTHS = np.geomspace(0.08, 12, 19)
"""The relaxation lengths that are tried, over the radius."""
_WIDTHS = np.geomspace(0.01, 1, 10)
"""The half widths of hysteresis that are tried, over the size of the slip."""
_DELAYS = -1.0, -0.5, 0.5, 1.0
_VISIBLE, _BEYOND_HYSTERESIS = 0.04, 0.15
"""How far the slip must lag, over its size: to count at all, and to count by its width alone."""
_LONGEST_USUAL = 2.5
"""A length beyond this many radii never counts by its width alone."""
_LAG, _WIDE = "better than hysteresis", "as good, and wider than hysteresis usually is"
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

    @cached_property
    def _play(self) -> float:
        return max(3 * np.median(np.abs(np.diff(self.slip, 2))) / 1.65, _WIDTHS[0] * self.size / 2)

    @cached_property
    def direction(self) -> np.ndarray:
        """From -1 to 1: which way the slip last moved, beyond its noise."""
        return (self.slip - self.record.with_play(self.slip, self._play)) / self._play

    @cached_property
    def in_loops(self) -> np.ndarray:
        """(kinds, widths, rows). At a reversal, hysteresis may jump, stick, or yield smoothly."""
        widths, starts = _WIDTHS * self.size, self.record.starts
        travel = np.abs(np.diff(self.slip - self._play * self.direction, prepend=0))
        # Dahl's is a lag over the slip's own travel, in place of the distance.
        travel = Record(np.where(np.isinf(self.record.steps), np.inf, travel + 1e-3 * self._play))
        return np.array(
            [
                [self.slip - width * self.direction for width in widths],
                [self.record.with_play(self.slip, width) for width in widths],
                [travel.lagged(self.slip, width, self.slip[starts]) for width in widths],
            ]
        )


class _Candidate(NamedTuple):
    nearest: int
    """The index of the nearest of the tried lengths."""
    length: float
    delay: float
    with_loop: bool
    """Whether hysteresis adds to the lag."""
    errors: np.ndarray


class _Level(NamedTuple):
    conditions: tuple[float, float, float]
    """The load, the pressure and the inclination."""
    pace: float
    """How far the slip would lag at a usual length."""
    lag: _Candidate | None
    """The lag, unless hysteresis explains the force better."""
    verdict: str


def find(tire: Tire, data: Measurements, radius: float) -> tuple[Lag, ...]:
    """The lag of each force that shows one. `tire` gives the steady curves."""
    if not (record := Record.of(data)):
        return ()
    forces = (force for force in SLOPE if force in tire.channels and force in data.channels)
    return tuple(filter(None, (_of_force(tire, data, record, force, radius) for force in forces)))


def _of_force(
    tire: Tire, data: Measurements, record: Record, force: str, radius: float
) -> Lag | None:
    # A sweep of the other slip passes through zero too, but shows nothing there.
    labels = np.cumsum(np.isinf(record.steps)) if data.sweep is None else np.nan_to_num(data.sweep)
    sweep, is_pure = np.unique(labels, return_inverse=True)[1], _is_pure(tire, data, force)
    is_pure &= (np.bincount(sweep, is_pure) > 0.5 * np.bincount(sweep))[sweep]
    pure = data[is_pure & np.isfinite(getattr(data, force))]
    tested = list(_by_level(tire, pure, force, radius)) if len(pure) >= _FEWEST_ROWS else []
    if not (proven := [level for level in tested if level.verdict in (_LAG, _WIDE)]):
        return None
    # A tire that lags does so at every level that is tested as fast.
    fast = sum(level.pace >= 0.7 * min(x.pace for x in proven) for level in tested)
    if 2 * len(proven) <= fast:
        return None
    rows = [(*x.conditions, x.lag.length, x.lag.delay) for x in tested if x.lag]
    fz, pressures, gamma, lengths, delays = np.array(rows).T
    first = _first_slips(tire, data[record.starts], force)
    is_certain = 2 * sum(level.verdict == _LAG for level in proven) > len(proven)
    return Lag(
        force, fz, pressures, gamma, lengths, delays.mean(), is_certain, record.starts, first
    )


def _by_level(tire: Tire, data: Measurements, force: str, radius: float) -> Iterator[_Level]:
    slip, measured = getattr(data, SLIP_OF[force]), _without_spikes(getattr(data, force))
    size = min(_saturation_slip(tire, force), np.quantile(np.abs(slip), 0.99))
    if size < 0.02 * _saturation_slip(tire, force) or not (record := Record.of(data)):
        return
    first, lengths = _first_slips(tire, data[record.starts], force), radius * _LENGTHS
    lagged = np.array([record.lagged(slip, length, first) for length in lengths])
    trials, groups = _Trials(record, slip, size, lengths, lagged), list(_groups(data))
    count = min(_MOST_ROWS, max(_ALL_ROWS // max(len(groups), 1), 10 * _FEWEST_ROWS))
    for rows, load, pressure in groups:
        # The few rows after a step say the most.
        behind = np.abs(slip[rows] - lagged[len(lengths) // 2, rows])
        moving = rows[behind >= 0.1 * behind.max()]
        rows = np.union1d(stratified(moving, 2 * count // 3), stratified(rows, count // 3))
        comparison = _Comparison(_curve(tire, data[rows], force), measured[rows], trials, rows)
        yield _Level((load, pressure, np.median(data.gamma[rows])), behind.max(), *comparison.lag())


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


def _first_slips(tire: Tire, rows: Measurements, force: str) -> np.ndarray:
    """The lagged slip in the first row of each record. The force shows it, unless saturated."""
    curve, measured, lagged = _curve(tire, rows, force), getattr(rows, force), np.zeros(len(rows))
    for _ in range(15):
        lagged += (measured - _force(curve, lagged)) / np.where(curve.stiffness, curve.stiffness, 1)
    shown = (np.abs(measured) < 0.7 * np.abs(curve.D)) & _is_pure(tire, rows, force)
    return np.where(shown, lagged, getattr(rows, SLIP_OF[force]))


def _is_pure(tire: Tire, rows: Measurements, force: str) -> np.ndarray:
    other = OTHER_FORCE[force]
    return np.abs(getattr(rows, SLIP_OF[other])) <= _PURE * _saturation_slip(tire, other)


def _groups(data: Measurements) -> Iterator[tuple[np.ndarray, float, float]]:
    """The rows at each level of load and pressure, with those two."""
    loads = levels("fz", data.fz)
    pressures = levels("pressure", 0 * data.fz if data.pressure is None else data.pressure)
    cell = loads.index * len(pressures.values) + pressures.index
    for index in np.flatnonzero(np.bincount(cell) >= _FEWEST_ROWS):
        load, pressure = divmod(index, len(pressures.values))
        yield np.flatnonzero(cell == index), loads.values[load], pressures.values[pressure]


class _Comparison:
    """The explanations of one force in the rows at one load and pressure."""

    def __init__(self, curve: Shape, force: np.ndarray, trials: _Trials, rows: np.ndarray) -> None:
        self.curve, self.force, self.trials, self.rows = curve, force, trials, rows
        self.slip, self.record = trials.slip[rows], Record(trials.record.steps[rows])

    def lag(self) -> tuple[_Candidate | None, str]:
        """The lag that suits these rows, if any does, and whether they prove it."""
        if not self._is_visible(best := self._best()):
            return None, ""
        best = self._refined(best)
        behind = np.abs(self.slip - self.trials.lagged[best.nearest, self.rows]).max()
        has_steps = np.abs(np.gradient(np.gradient(self.trials.slip))[self.rows]).max() > behind / 8
        others = [self._refined(self._best(delay=delay)) for delay in _DELAYS * has_steps.item()]
        # Hysteresis can only take over a part of the lag.
        if (both := self._refined(self._best(with_loop=True))).length < best.length:
            others.append(both)
        # The plainest explanation stands unless another is clearly better.
        other = min(others, key=lambda x: x.errors @ x.errors, default=best)
        if _gain(other.errors, best.errors) > _SIGNIFICANT:
            best = other
        gain = _gain(best.errors, self._hysteresis())
        is_seen = _gain(best.errors, self._errors(self.slip[None], False)[0]) > _SIGNIFICANT
        is_resolved = best.length > np.median(self.record.steps) / 2
        if not (is_seen and is_resolved and self._is_visible(best) and gain > -_SIGNIFICANT):
            return None, ""
        is_usual = best.length < _LONGEST_USUAL * self.trials.lengths[0] / _LENGTHS[0]
        is_wide = is_usual and self._width(best) > _BEYOND_HYSTERESIS
        return best, _LAG if gain > _SIGNIFICANT else _WIDE if is_wide else ""

    def _hysteresis(self) -> np.ndarray:
        """The errors of the best hysteresis of any kind."""
        slips = self.trials.in_loops[..., self.rows]
        errors = self._errors(slips.reshape(-1, len(self.rows)), with_loop=True)
        kind, width = divmod(_least(errors), len(_WIDTHS))
        errors = self._errors(_between(slips[kind], width)[1], with_loop=True)
        return errors[_least(errors)]

    def _width(self, lag: _Candidate) -> float:
        """How far the slip lags at most, over its size."""
        saturation = np.median(1 / np.abs(self.curve.B * self.curve.C))
        size = max(min(saturation, np.abs(self.slip).max()), self.trials.size / 2)
        return np.abs(self.slip - self.trials.lagged[lag.nearest, self.rows]).max() / size

    def _is_visible(self, lag: _Candidate) -> bool:
        return 0 < lag.nearest < len(_LENGTHS) - 1 and self._width(lag) >= _VISIBLE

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
        places, lagged = _between(self.trials.lagged[:, self.rows], near.nearest)
        tried = self.trials.lengths
        lengths = tried[0] * (tried[1] / tried[0]) ** places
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


def _between(slips: np.ndarray, index: int) -> tuple[np.ndarray, np.ndarray]:
    """Fine steps from the neighbour below this trial to the one above: their places and slips."""
    index, t = min(max(index, 1), len(slips) - 2), np.linspace(-1, 1, 29)[:, None]
    low, middle, high = slips[index - 1 : index + 2]
    return index + t, middle + t * (high - low) / 2 + t * t * ((high + low) / 2 - middle)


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


_LEAST_FACTOR = 0.25
"""The carcass keeps this share of its stiffness up to twice the heaviest load."""


def relaxation_lengths(tire: Tire, force: str, at: Inputs) -> np.ndarray:
    with np.errstate(all="ignore"):
        return getattr(evaluation.properties_on_host(tire, at, "capped"), f"relaxation_{force[1]}")


def with_relaxation_lengths(tire: Tire, force: str, at: Inputs, wanted: np.ndarray) -> Tire:
    """The tire that comes closest to the `wanted` lengths [m] at these points."""
    if tire.model == "mf52" and not tire.UNLOADED_RADIUS:
        # Its lengths are multiples of the radius.
        radius = typical.completed(tire).coefficients(["UNLOADED_RADIUS"])
        tire = tire.replace(**radius)._marked(radius)
    return tire.replace(**_relaxation_terms(tire, force, at, wanted))


def _relaxation_terms(tire: Tire, force: str, at: Inputs, wanted: np.ndarray) -> dict[str, float]:
    """A term of load or pressure is fitted only if that varies."""
    axis, loads = force[1].upper(), len(np.unique(at.fz))
    main, others = relaxation_key(tire.model, force), dict[str, Term]()
    fixed: dict[str, float] = {}
    if tire.model == "mf52":
        fixed = {"PTX2": 0.0, "PTX3": 0.0} if force == "fx" else {"PTY2": 2.0}
        if loads > 1:
            others = {"PTX3": Term(0, 1, -2, 2)} if force == "fx" else {"PTY2": Term(2, 2, 0.3, 20)}
        if loads > 2 and force == "fx":
            others["PTX2"] = Term(0.0, 0.3)
    elif tire.model in VERSIONS:
        fixed = {f"PCF{axis}{n}": 0.0 for n in (1, 2, 3)}
        others = {f"PCF{axis}{n}": Term(0.0, 0.5 / n) for n in (1, 2) if loads > n}
        if at.pressure is not None and tire.NOMPRES and len(np.unique(at.pressure)) > 1:
            others[f"PCF{axis}3"] = Term(0.0, 0.5, -1.0, 1.0)
    df = np.linspace(0.1 * np.min(at.fz), 2 * np.max(at.fz), 5) / tire.FNOMIN - 1
    least = _LEAST_FACTOR * np.minimum(df + 1, 1)

    def named(x: dict[str, float]) -> dict[str, float]:
        """The main term is fitted by its logarithm, and PTX2 as a share of it."""
        size = float(np.exp(x[main]))
        return fixed | x | {main: size} | ({"PTX2": x["PTX2"] * size} if "PTX2" in x else {})

    def errors(x: dict[str, float]) -> np.ndarray:
        misses = np.log(np.abs(relaxation_lengths(tire.replace(**named(x)), force, at)) / wanted)
        linear, square = x.get(f"PCF{axis}1", x.get("PTX2", 0)), x.get(f"PCF{axis}2", 0)
        lack = np.maximum(least - (1 + (linear + square * df) * df), 0).max()
        return np.hypot(misses, 3 * lack) * np.where(misses < 0, -1, 1)

    miss = np.mean(errors({main: 0.0}))
    start = -miss if tire.model == "mf52" else miss
    return named(solve(errors, {main: Term(start, 10.0)} | others, 0.04))
