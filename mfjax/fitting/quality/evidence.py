"""Where the data of one channel support the fitted tire.

One number decides: how far the prediction may be from the truth, as a share of its peak at those
conditions. It has two parts. One is what the coefficients' covariance leaves open, and the other is
the misfit that the residuals show once their noise is averaged out.
"""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mfjax.analysis.bands import LEVEL
from mfjax.fitting.planning.estimates import swept_range
from mfjax.fitting.search import covariance
from mfjax.fitting.search.covariance import Covariance
from mfjax.measurements.design.levels import all_levels, nearest
from mfjax.measurements.sampling import Columns
from mfjax.models.backend.maths import NUMPY
from mfjax.models.evaluation import named
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.models.registry import definition
from mfjax.models.tire import Tire

Box = dict[str, tuple[int, int]]
"""The first and the last node along each axis of the grid."""

_SLIPS, _MOST_LEVELS = 17, {"fz": 7, "gamma": 5, "pressure": 3}
_SIGMAS = NormalDist().inv_cdf((1 + LEVEL) / 2)
_BY_CHANCE = 2.5
"""Among many cells, noise moves some mean by this many standard errors."""
_MOST_OUTLIERS, _FEWEST_OUTLIERS = 1 / 3, 5
"""Where this share of a condition's rows were rejected, and this many, they count as misfit."""
_NUDGE = 1e-4
"""The step of a finite difference, in standard errors."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """A grid over the tested inputs, whose first axis is the slip. Errors are over the peak."""

    nodes: dict[str, np.ndarray]
    """The values along each axis, in rising order."""
    places: dict[str, np.ndarray]
    """The nearest node of each row along each axis, or -1 for an outlier."""
    rows: np.ndarray
    """The number of rows at each node."""
    misfit: np.ndarray
    spread: np.ndarray
    """Half the width of the confidence band."""

    @functools.cached_property
    def uncertainty(self) -> np.ndarray:
        return self.misfit + self.spread

    def whole(self) -> Box:
        return {name: (0, len(x) - 1) for name, x in self.nodes.items()}

    def values(self, box: Box) -> dict[str, tuple[float, float]]:
        return {n: (float(x[box[n][0]]), float(x[box[n][1]])) for n, x in self.nodes.items()}

    def supported(self, limit: float) -> tuple[Box, Box] | None:
        """The box in which the uncertainty is below the limit, and the ranges that may be stated.

        The ranges go further along one condition at a time, as far as its own rows are certain. A
        sweep of camber at zero slip thus counts, though it says nothing of the peak. None means
        that the result would leave out more than a quarter of the rows.
        """
        is_small = self.uncertainty <= limit
        if is_small.all():
            return self.whole(), self.whole()
        if (core := self._largest_box(is_small)) is None:
            return None
        stated, held = dict(core), self.rows[_slices(core)].sum()
        for name in list(self.nodes)[1:]:
            for side, step in enumerate((-1, 1)):
                while 0 <= (node := stated[name][side] + step) < len(self.nodes[name]):
                    layer = _slices(core | {name: (node, node)})
                    rows = self.rows[layer]
                    if not rows.any() or rows[~is_small[layer]].any():
                        break
                    stated[name], held = _extended(stated[name], node), held + rows.sum()
        return (core, stated) if held >= 0.75 * self.rows.sum() else None

    def _largest_box(self, is_small: np.ndarray) -> Box | None:
        """It begins with the longest run of certain slips, and then grows a layer at a time."""
        runs = np.zeros(is_small.shape, int)
        for node, own in enumerate(is_small):
            runs[node] = own * (runs[node - 1] + 1)
        if not runs.any():
            return None
        ties = self.rows.sum(axis=0) / (self.rows.sum() + 1)
        last, *start = np.unravel_index(np.argmax(runs + ties), runs.shape)
        ends = [(last - runs[last, *start] + 1, last), *((x, x) for x in start)]
        box = dict(zip(self.nodes, ends, strict=True))
        for name in list(self.nodes)[1:]:
            for side, step in enumerate((-1, 1)):
                while 0 <= (node := box[name][side] + step) < len(self.nodes[name]):
                    if not is_small[_slices(box | {name: (node, node)})].all():
                        break
                    box[name] = _extended(box[name], node)
        return box


def _slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(first, last + 1) for first, last in box.values())


def _extended(ends: tuple[int, int], node: int) -> tuple[int, int]:
    return min(ends[0], node), max(ends[1], node)


def of(
    tire: Tire,
    channel: str,
    rows: Columns,
    errors: np.ndarray,
    *,
    conditions: Collection[str],
    saturation_slip: float,
    outlier_threshold: float,
    blocks: tuple[Sequence[Covariance], Sequence[Covariance]],
) -> Evidence:
    """The evidence of these rows, in which the tire has these errors.

    Args:
        conditions: Those that the model has terms for. The errors are told apart by the others too,
            and the worst of them counts, since the tire claims to hold whatever they are.
        blocks: The stages' covariances, as `State.covariances` gives them.
    """
    slip = SLIP_OF[channel]
    # The nodes are closest where the curve is steep.
    ends = np.arcsinh(2 * np.array(swept_range(rows[slip])) / saturation_slip)
    nodes = {slip: np.unique(np.sinh(np.linspace(*ends, _SLIPS)) * saturation_slip / 2)}
    nodes |= {name: _levels(name, rows[name]) for name in _MOST_LEVELS if name in rows}
    places = {name: nearest(x, rows[name]) for name, x in nodes.items()}
    shape = tuple(map(len, nodes.values()))
    value, spread = _predicted(tire, channel, nodes, blocks)
    # A moment is tiny at a light load, so it is measured against its largest size anywhere.
    peak = np.abs(value).max(axis=0 if channel in SLOPE else None) + np.full(shape, 1e-300)
    cell = np.ravel_multi_index(tuple(places.values()), shape)

    is_outlier, condition = np.abs(errors) > outlier_threshold, cell % peak[0].size
    rejected = np.bincount(condition, is_outlier)
    is_missed = (rejected > _MOST_OUTLIERS * np.bincount(condition)) & (
        rejected >= _FEWEST_OUTLIERS
    )
    counted = ~is_outlier | is_missed[condition]
    cell, shares = cell[counted], errors[counted] / peak.flat[cell[counted]]
    count, *sums = (
        np.bincount(cell, x, peak.size).reshape(shape) for x in (None, shares, shares**2)
    )
    misfit = _local_misfit(count, *sums)
    if "sweep" in rows:
        fitted = (rows[channel] + errors)[counted] / peak.flat[cell]
        np.maximum.at(misfit.ravel(), cell, _sweep_misfit(rows["sweep"][counted], shares, fitted))

    kept = [name for name in nodes if name == slip or name in conditions]
    others = tuple(axis for axis, name in enumerate(nodes) if name not in kept)
    return Evidence(
        {name: nodes[name] for name in kept},
        {name: np.where(is_outlier, -1, places[name]) for name in kept},
        count.sum(axis=others),
        misfit.max(axis=others),
        np.nan_to_num(_SIGMAS * spread / peak, nan=np.inf).max(axis=others),
    )


def _levels(name: str, column: np.ndarray) -> np.ndarray:
    """The two outer levels, and those between them that have the most rows."""
    own = all_levels(name, column)
    rows = np.bincount(own.index, minlength=len(own.values))
    rows[[0, -1]] = len(column)
    return np.sort(own.values[np.argsort(-rows, kind="stable")[: _MOST_LEVELS[name]]])


def _predicted(
    tire: Tire,
    channel: str,
    nodes: Mapping[str, np.ndarray],
    blocks: tuple[Sequence[Covariance], Sequence[Covariance]],
) -> tuple[np.ndarray, np.ndarray]:
    """The channel on the grid without the other slip, and its standard error."""
    sizes: dict[str, float] = {}
    for block in (*blocks[0], *blocks[1]):
        sizes = block.errors() | sizes
    steps, place = _NUDGE * np.array(list(sizes.values())), {n: i for i, n in enumerate(sizes)}
    p, model = named(tire._values, tire._structure), definition(tire._structure)
    nudges = np.eye(len(steps), len(steps) + 1, 1) * steps[:, None]
    for name, nudge in zip(sizes, nudges, strict=True):
        setattr(p, name, (getattr(p, name) + nudge).reshape(-1, *[1] * len(nodes)))
    at = Inputs(**dict(zip(nodes, np.ix_(*nodes.values()), strict=True)))
    with np.errstate(all="ignore"):
        if channel in SLOPE:
            values = model.shape(p, at, "plain", channel, NUMPY).force(NUMPY)
        else:
            values = getattr(model.forces(p, at, "plain", NUMPY), channel)
    values = np.broadcast_to(values, (len(steps) + 1, *map(len, nodes.values())))
    slopes = (values[1:] - values[0]).reshape(len(steps), values[0].size) / (
        steps[:, None] + 1e-300
    )

    def variance(names: tuple[str, ...], matrix: np.ndarray) -> np.ndarray:
        own = slopes[[place[name] for name in names]]
        return np.einsum("ij,ij->j", matrix @ own, own)

    total = np.maximum(covariance.total(*blocks, variance), np.zeros(values[0].size))
    return values[0], np.sqrt(total).reshape(values[0].shape)


def _local_misfit(count: np.ndarray, sums: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """The mean error in each cell, as far as noise cannot explain it. The second axis is the load.

    Scattered rows leave few in a cell, so cells are also pooled over all conditions but one.
    """
    axes = tuple(range(1, count.ndim))
    within = squares - sums**2 / np.maximum(count, 1)
    by_load = (0, *axes[1:])
    noise = (within.sum(by_load, keepdims=True) + squares.sum() / count.sum()) / (
        np.maximum(count - 1, 0).sum(by_load, keepdims=True) + 1
    )
    # A cell with few rows takes its noise from the others at its load.
    variance = (np.maximum(within, 0) + 4 * noise) / (np.maximum(count - 1, 0) + 4)
    misfit = np.zeros(count.shape)
    for pooled in {(), *(axes[:i] + axes[i + 1 :] for i in range(len(axes)))}:
        rows, total, scatter = (
            x.sum(pooled, keepdims=True) for x in (count, sums, count * variance)
        )
        misfit = np.maximum(misfit, (abs(total) - _BY_CHANCE * scatter**0.5) / np.maximum(rows, 1))
    return misfit


def _sweep_misfit(sweep: np.ndarray, errors: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """For each row: the part of its error that is an error in the gain of its whole sweep."""
    index = np.unique(np.nan_to_num(sweep), return_inverse=True)[1]
    size = np.bincount(index, fitted**2) + 1e-300
    doubt = _BY_CHANCE * np.sqrt(np.bincount(index, errors**2) / np.bincount(index) / size)
    gain = np.abs(np.bincount(index, errors * fitted)) / size - doubt
    return np.maximum(gain, 0)[index] * np.abs(fitted)
