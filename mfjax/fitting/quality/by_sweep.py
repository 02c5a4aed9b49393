"""How well a tire follows the two figures that engineers read from each sweep of a force.

The grip is compared near the slip of the largest force on each side, and the stiffness in the rows
below a third of the peak. The tire and the measurement always take the same rows.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mfjax.fitting.planning.rows import sweeps_of
from mfjax.fitting.planning.setup import Scope
from mfjax.measurements.design.levels import nearest
from mfjax.measurements.sampling import Columns
from mfjax.models.quantities import SLIP_OF

LIMITS = {"grip": 0.05, "stiffness": 0.15}
ONE_SWEEP = 1.5
"""The share by which a good tire may miss each figure at a load, and the factor for one sweep."""
_BY_CHANCE, _FEWEST_ROWS = 3.0, 4
"""A miss counts only from this many standard errors, and a figure only from this many rows."""
_NEAR_THE_TOP, _LINEAR = 0.25, 1 / 3


class AtLoad(NamedTuple):
    """The errors of one figure in the sweeps at one load [N]."""

    load: float
    mean: float
    worst: float
    is_missed: bool


@dataclass(frozen=True, eq=False)
class SweepErrors:
    """Columns of shape (sweeps,). An error is the tire's figure over the measured one, less 1."""

    loads: tuple[float, ...]
    """The levels of the load [N]."""
    conditions: Mapping[str, np.ndarray]
    errors: Mapping[str, np.ndarray]
    """By figure. It is NaN where a sweep does not show the figure."""
    stderr: Mapping[str, np.ndarray]

    def at_loads(self, figure: str) -> Iterator[AtLoad]:
        """The loads whose sweeps show a figure."""
        level, limit = nearest(np.array(self.loads), self.conditions["fz"]), LIMITS[figure]
        by_level, columns = defaultdict(list), (level, self.errors[figure], self.stderr[figure])
        for index, error, doubt in zip(*(x.tolist() for x in columns), strict=True):
            if math.isfinite(error):
                by_level[index].append((error, doubt))
        for index, sweeps in sorted(by_level.items()):
            own, stderr = zip(*sweeps, strict=True)
            is_missed = abs(sum(own)) - _BY_CHANCE * math.hypot(*stderr) > limit * len(own)
            is_missed |= any(abs(x) - _BY_CHANCE * doubt > ONE_SWEEP * limit for x, doubt in sweeps)
            yield AtLoad(self.loads[index], sum(own) / len(own), max(own, key=abs), is_missed)


def of(scope: Scope, rows: Columns, fitted: np.ndarray, outlier_threshold: float) -> SweepErrors:
    """The errors of the `fitted` forces in these rows."""
    channel, force, levels = scope.channel, scope.estimates[scope.channel], scope.levels
    sweep, measured = sweeps_of(rows, levels), rows[channel]
    share, slip = np.abs(fitted) / rows["fz"], rows[SLIP_OF[channel]] / force.saturation_slip
    side, top = 2 * sweep + (slip > 0), np.zeros(2 * sweep.max() + 2)
    np.maximum.at(top, side, share)

    def means(chosen: np.ndarray, *columns: np.ndarray) -> list[np.ndarray]:
        own = sweep[chosen]
        count = np.bincount(own, None, len(top) // 2)
        return [np.bincount(own, x[chosen], len(count)) / count for x in columns]

    def gain(x: np.ndarray, y: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The error that makes y a multiple of x, and its standard error."""
        count, (size, both) = np.bincount(sweep, chosen), means(chosen, x * x, x * y)
        factor = np.where(count >= _FEWEST_ROWS, both / size, np.nan)
        noise = means(chosen, (y - factor[sweep] * x) ** 2)[0] / (count - 2)
        factor = np.maximum(factor, 0.1)
        return 1 / factor - 1, np.sqrt(noise / size) / factor**2

    is_outlier = np.abs(fitted - measured) > outlier_threshold
    # The rows are chosen by their slip. By their force, those of a passing light load would win.
    place, is_top = np.zeros(len(top)), share == top[side]
    place[side[is_top]] = slip[is_top]
    high = (np.abs(slip - place[side]) < _NEAR_THE_TOP * np.abs(slip)) & (np.abs(slip) > 1)
    low = (share < _LINEAR * force.friction) & (np.abs(slip) < 1)
    with np.errstate(all="ignore"):
        # Where most rows are outliers, they are no accidents but what the tire has missed.
        for own in (high, low) if is_outlier.any() else ():
            own &= ~is_outlier | (means(own, is_outlier)[0] > 0.5)[sweep]
        # A sweep of camber or of load has rows in the linear range too, but no slope there.
        square, middle = means(low, slip**2, slip)
        low &= (square - middle**2 > (_LINEAR / 8) ** 2)[sweep]
        x, y = (z - means(low, z)[0][sweep] for z in (fitted, measured))
        figures = {"grip": gain(fitted, measured, high), "stiffness": gain(x, y, low)}
    held, count = (n for n in ("fz", "gamma", "pressure") if n in rows), np.bincount(sweep)
    return SweepErrors(
        tuple(levels["fz"].tolist()),
        {name: np.bincount(sweep, rows[name]) / count for name in held},
        *({name: pair[index] for name, pair in figures.items()} for index in range(2)),
    )
