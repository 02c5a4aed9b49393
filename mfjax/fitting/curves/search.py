"""Takes a chunk of curves through rounds on the devices, with ever fewer curves in each.

A block runs until its slowest curve ends. So rounds are short, and the curves that have not settled
are packed into new blocks.
"""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from mfjax.fitting.curves import kernel
from mfjax.fitting.curves.kernel import End, Settings
from mfjax.fitting.curves.starts import FIRST, OTHERS
from mfjax.fitting.lsq import devices, sizes

_ROUNDS = (5, 6, 40, 300)
_TOLERANCE = 1e-4
_CORRELATED = 2.5


@dataclass(frozen=True)
class Search:
    """The bounds of the scaled unknowns, and the sizes of the device program."""

    lower: np.ndarray
    width: np.ndarray
    layout: sizes.CurveLayout

    @classmethod
    def of(cls, lower: np.ndarray, upper: np.ndarray, points: int) -> "Search":
        return cls(lower, upper - lower, sizes.curve_layout(points))

    def best(self, x: np.ndarray, y: np.ndarray) -> End:
        """Each curve's best fit. Other starts are tried where the residuals show a pattern."""
        end = self._solve(x, y, np.arange(len(y)), np.float32, FIRST)
        usable = end.varies & (end.count >= len(self.lower))
        doubtful = ~end.settled | ((end.correlation > _CORRELATED) & (end.relative_error > 1e-6))
        if len(rows := np.flatnonzero(usable & (doubtful | np.isnan(end.rmse)))):
            kinds = np.repeat(OTHERS, len(rows), axis=0)
            others = self._solve(x, y, np.tile(rows, len(OTHERS)), np.float32, kinds)
            for places in np.arange(len(kinds)).reshape(len(OTHERS), -1):
                rmse = others.rmse[places]
                better = np.isfinite(rmse) & ~(rmse >= 0.9999 * end.rmse[rows])
                _update(end, rows[better], End(*(field[places[better]] for field in others)))
        end = End(*(f.astype(np.float64) if f.dtype == np.float32 else f for f in end))
        if len(rows := np.flatnonzero(usable & (end.relative_error < devices.BEYOND_FLOAT32))):
            end.point[rows, -2] = 1.0  # the damping
            _update(end, rows, self._solve(x, y, rows, np.float64, FIRST, end.point[rows]))
        return end

    def _solve(
        self,
        x: np.ndarray,
        y: np.ndarray,
        rows: np.ndarray,
        dtype: type,
        kind: ArrayLike,
        resumed: ArrayLike = np.nan,
    ) -> End:
        kinds = np.broadcast_to(kind, (len(rows), len(FIRST)))

        def round_of(steps: int, going: np.ndarray, points: np.ndarray) -> End:
            size = self.layout.lanes(len(going)) * devices.count()

            def block(chosen: np.ndarray) -> tuple[np.ndarray, ...]:
                parts = (x[rows[chosen]], y[rows[chosen]], kinds[chosen], points[chosen])
                padded: tuple[np.ndarray, ...] = tuple(
                    np.full(shape, np.nan, dtype) for shape in self._shapes(size)
                )
                for whole, part in zip(padded, parts, strict=True):
                    whole[: len(part), : part.shape[1]] = part
                return padded

            blocks = [partial(block, going[i : i + size]) for i in range(0, len(going), size)]
            program = self.program(dtype, size).result()
            ends = devices.run(program, self._settings(dtype, steps), blocks)
            return End(*(np.concatenate(field)[: len(going)] for field in zip(*ends, strict=True)))

        start = np.broadcast_to(resumed, (len(rows), len(self.lower) + 2))
        end = round_of(_ROUNDS[0], np.arange(len(rows)), start)
        for steps in _ROUNDS[1:]:
            if len(going := np.flatnonzero(~end.settled)):
                _update(end, going, round_of(steps, going, end.point))
        return end

    def _settings(self, dtype: type, steps: int) -> Settings:
        return Settings(
            self.lower.astype(dtype),
            self.width.astype(dtype),
            np.array(steps, np.int32),
            np.array(_TOLERANCE, dtype),
        )

    def _shapes(self, size: int) -> list[tuple[int, int]]:
        columns = (self.layout.points, self.layout.points, len(FIRST), len(self.lower) + 2)
        return [(size, count) for count in columns]

    def arguments(self, dtype: type, size: int) -> tuple[Any, ...]:
        split = (jax.ShapeDtypeStruct(shape, dtype) for shape in self._shapes(size))
        return self._settings(dtype, 0), *split

    def program(self, dtype: type, size: int) -> Future[Any]:
        """The program for this many curves, on all devices together."""
        key = (dtype, *self._shapes(size))
        return devices.compiled(key, kernel.run_block, *self.arguments(dtype, size))


def _update(end: End, rows: np.ndarray, part: End) -> None:
    for field, values in zip(end, part, strict=True):
        field[rows] = values
