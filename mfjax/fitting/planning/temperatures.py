"""The temperatures of a test, and what else could explain the errors that seem to follow them.

On a rig the tread warms with the slip and lags behind it. So a misfit of the curve's shape, and a
loop from relaxation or hysteresis, both look like effects of temperature.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.fitting.planning.options import Options
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.design.row_sets import RowSets, row_sets
from mfjax.measurements.design.sweeps import stretches
from mfjax.measurements.reader import tread, unit_checks
from mfjax.measurements.sampling import stratified
from mfjax.models.mf import thermal
from mfjax.models.quantities import CORE_CONDITIONS, SLIP_OF
from mfjax.units import ZEROS

_LEAST_CHANGE = 0.5
"""The least standard deviation [K] that a temperature must have of its own to inform a term."""
_SAMPLE = 4000


def reference(column: np.ndarray, options: Options) -> float:
    """TEMP_REF [K]: that of the initial tire, or else the median in whole degrees Celsius."""
    own = options.choices.values.get("TEMP_REF")
    if own:
        thermal.complete({"TEMP_REF": own})
    return own or round(float(np.nanmedian(column)) - ZEROS["°C"]) + ZEROS["°C"]


def completed(data: Measurements, options: Options) -> tuple[np.ndarray, list[str]]:
    """Each row's temperature for a fit that uses it, with NaN in the rows to leave out.

    Where no sweep of one kind has a temperature, those sweeps stand for the reference.
    """
    if data.temperature is None or not np.isfinite(data.temperature).any():
        if own := options.choices.values.get("TEMP_REF"):
            return np.full(len(data), own), []
        raise InputError(
            "the data have no temperature of the tread; name its column, as in "
            + keyword("columns", {"temperature": "NAME"})
        )
    unit_checks.require_si("temperature", data.temperature)
    column, remarks = np.where(tread.is_reading(data.temperature), data.temperature, np.nan), []
    sets, usual = row_sets(data.columns()), reference(column, options)
    for words, rows in (("slip-angle", sets.cornering), ("slip-ratio", sets.driven)):
        if np.isfinite(column[rows]).any():
            column[rows] = _without_spikes(column[rows])
        elif rows.any():
            column[rows] = usual
            remarks.append(f"the {words} sweeps have no temperature, and stand for the reference")
    return column, remarks


def _without_spikes(column: np.ndarray) -> np.ndarray:
    """A few wild readings would stretch the range over which the terms are trusted."""
    low, high = np.nanquantile(column, [0.02, 0.98])
    room = 0.5 * (high - low) + 1
    return np.where((column >= low - room) & (column <= high + room), column, np.nan)


def nominals(data: Measurements, sets: RowSets, options: Options) -> dict[str, float]:
    """The reference, and the range of each axis, which takes in that of an initial tire."""
    column, choices = data.columns()["temperature"], options.choices
    values = {"TEMP_REF": reference(column, options)}
    for force, rows in (("fx", sets.driven), ("fy", sets.lateral)):
        keys = thermal.SPANS[force[1].upper()]
        ends = [choices.values[key] for key in keys if choices.values.get(key)]
        is_free = options.asks_for(force) and set(thermal.terms_of(force)) - choices.held.keys()
        # Terms that are kept as they were must go on levelling off where they did.
        if rows.any() and (not ends or (is_free and not why_uninformative(data[rows]))):
            ends += [float(column[rows].min()), float(column[rows].max())]
        if ends:
            values |= dict(zip(keys, (min(ends), max(ends)), strict=True))
    return values


def why_uninformative(rows: Measurements) -> str | None:
    """Why these rows cannot show an effect of temperature, if they cannot.

    One temperature for each load would lend the load's effect to the temperature.
    """
    rows = rows[stratified(np.arange(len(rows)), _SAMPLE)]
    if rows.temperature is None or np.std(rows.temperature) < _LEAST_CHANGE:
        return "the data have only one temperature"
    held = (
        levels(n, x)
        for n in ("fz", "gamma", "pressure", "vx")
        if (x := getattr(rows, n)) is not None
    )
    design = np.hstack([np.eye(len(own.values))[own.index] for own in held])
    rest = rows.temperature - design @ np.linalg.lstsq(design, rows.temperature)[0]
    if np.std(rest) < max(_LEAST_CHANGE, 0.1 * np.std(rows.temperature)):
        return "the temperature changes only with the load, inclination, pressure or speed"
    return None


FALSE_ALARMS = 1e-3
"""How often data without an effect may pass for data with one."""
SAMPLE = 2000
_SPARE_ROWS, _STEP = 10, 1e-4


def travel(rows: Measurements, slip: str) -> np.ndarray:
    """How fast the slip moves in each row, less its mean at that load, and scaled to at most 1."""
    x, index = getattr(rows, slip), np.arange(len(rows))
    edges = stretches(np.zeros(len(x)) if rows.sweep is None else np.nan_to_num(rows.sweep))
    lengths = np.diff(edges)
    first, last, reach = (
        np.repeat(y, lengths) for y in (edges[:-1], edges[1:] - 1, lengths // 100)
    )
    reach = np.clip(reach, 1, 10)
    before, after = np.maximum(index - reach, first), np.minimum(index + reach, last)
    clock = index if rows.time is None else rows.time
    way = (clock[after] - clock[before]) * (1.0 if rows.vx is None else rows.vx)
    rate = np.divide(x[after] - x[before], way, out=np.zeros(len(x)), where=way > 0)
    size, load = np.quantile(np.abs(rate), 0.95), levels("fz", rows.fz).index
    rate = np.clip(rate / (size or 1.0), -1, 1)
    # Sweeps that all go one way show no loop, and their lag cannot be told from a shift.
    return rate - (np.bincount(load, rate) / np.maximum(np.bincount(load), 1))[load]


@dataclass(frozen=True)
class Residuals:
    """Some rows of one channel, and a fit to them without temperature terms."""

    rows: Measurements
    slip: str
    errors: np.ndarray
    fitted: np.ndarray
    slope: np.ndarray
    """The fitted curve's slope along its slip."""
    travel: np.ndarray

    @classmethod
    def of(
        cls,
        rows: Measurements,
        channel: str,
        curve: Callable[[dict[str, np.ndarray]], np.ndarray],
        travel: np.ndarray,
    ) -> "Residuals":
        """`curve` gives the fitted channel for columns like those of the rows."""
        slip, columns = SLIP_OF[channel], rows.columns()
        fitted, moved = curve(columns), curve(columns | {slip: columns[slip] + _STEP})
        return cls(rows, slip, columns[channel] - fitted, fitted, (moved - fitted) / _STEP, travel)

    def follow_temperature(self) -> bool:
        """Whether they still do once any curve may take the formula's place, by an F test."""
        from scipy.special import fdtri

        rivals = self._near_the_formula() + self._of_any_shape()
        (without, few), (rest, many) = self._rest(rivals), self._rest(rivals + self._terms())
        terms, spare = many - few, len(self.rows) - many
        if spare < _SPARE_ROWS:
            return True
        return (
            terms > 0
            and (without - rest) / terms > fdtri(terms, spare, 1 - FALSE_ALARMS) * rest / spare
        )

    def gain(self) -> float:
        """The share of the RMSE that the terms would remove, from one linear step."""
        others = self._near_the_formula()
        removed = self._rest(others)[0] - self._rest(others + self._terms())[0]
        return 1 - np.sqrt(max(1 - removed / (self.errors @ self.errors or 1), 0))

    def _relative(self, name: str) -> np.ndarray:
        column = self.rows.columns()[name]
        return column / column.mean() - 1

    def _by_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """What a change of the peak does to the curve, and what a change of its stiffness does."""
        return self.fitted, self.slope * getattr(self.rows, self.slip)

    def _terms(self) -> list[np.ndarray]:
        dT, (size, stiffness) = self._relative("temperature"), self._by_scale()
        by_load = stiffness * dT * self._relative("fz")
        return [size * dT, size * dT**2, stiffness * dT, stiffness * dT**2, by_load]

    def _near_the_formula(self) -> list[np.ndarray]:
        """The changes that the other coefficients could make, and a loop."""
        (size, stiffness), load = self._by_scale(), self._relative("fz")
        bend = size * np.abs(getattr(self.rows, self.slip))
        shapes = (size, stiffness, bend, self.rows.fz, np.abs(size), np.abs(stiffness))
        loop = self.slope * self.travel
        return [x * y for x in shapes for y in (1, load, load**2)] + [loop, loop * load]

    def _of_any_shape(self) -> list[np.ndarray]:
        """A polyline along the slip, and a peak and a stiffness for each level of a condition."""
        slip, load = getattr(self.rows, self.slip), self._relative("fz")
        knots = np.unique(np.quantile(slip, np.linspace(0, 1, np.clip(len(slip) // 40, 3, 25))))
        hats = (np.interp(slip, knots, peak) for peak in np.eye(len(knots)))
        columns = [hat * self.rows.fz * x for hat in hats for x in (1, load, load**2)]
        for name in (name for name in CORE_CONDITIONS if name != self.slip):
            if (column := getattr(self.rows, name)) is not None:
                index = levels(name, column).index
                columns += [x * (index == i) for i in range(index.max()) for x in self._by_scale()]
        return columns

    def _rest(self, columns: list[np.ndarray]) -> tuple[float, int]:
        """The sum of squares that these columns leave, and their rank. Wild rows are clipped."""
        limit = 3 * np.quantile(np.abs(self.errors), 0.9)
        errors, design = np.clip(self.errors, -limit, limit), np.array(columns)
        design /= np.linalg.norm(design, axis=1, keepdims=True) + 1e-300
        sizes, axes = np.linalg.eigh(design @ design.T)
        kept = sizes > 1e-10 * sizes[-1]
        explained = np.sum((design @ errors @ axes[:, kept]) ** 2 / sizes[kept])
        return max(float(errors @ errors - explained), 0.0), int(kept.sum())
