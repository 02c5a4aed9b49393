"""A timed test as a distance rolled, and its slips as the tread sees them."""

from dataclasses import dataclass

import numpy as np

from mfjax.measurements.container import Measurements
from mfjax.measurements.design import sweeps
from mfjax.measurements.design.levels import nearest
from mfjax.models.quantities import SLIP_OF, Inputs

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
        reach = 1
        # Each round doubles the number of earlier rows that a row has taken in.
        while decay.max() > 1e-4:
            lagged[reach:] += decay[reach:] * lagged[:-reach]
            decay[reach:] = decay[reach:] * decay[:-reach]
            reach *= 2
        return lagged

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
        return Measurements._of(data.columns() | {SLIP_OF[self.force]: lagged}, data.info)

    def _at(self, data: Measurements) -> np.ndarray:
        """Each row's length, by its load at the nearest pressure."""
        pressures = np.unique(self.pressure)
        given = np.zeros(len(data)) if data.pressure is None else data.pressure
        index, lengths = nearest(pressures, given), np.empty(len(data))
        for number, pressure in enumerate(pressures):
            own, rows = self.pressure == pressure, index == number
            lengths[rows] = np.interp(data.fz[rows], self.fz[own], self.lengths[own])
        return lengths
