"""Where the data of one channel support the fitted tire.

One number decides: how far the prediction may be from the truth, as a share of its peak at those
conditions. It has two parts. One is what the coefficients' covariance leaves open, and the other is
the misfit that the residuals show once their noise is averaged out.

Both are found on a grid over the tested inputs, and add like independent errors. The first part
includes allowances for the formula's shape, for conditions that were never tested together, for
gaps between the measured slips, and for a delay where all sweeps go one way.
"""

import functools
import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mfjax.analysis.bands import LEVEL
from mfjax.fitting.planning.estimates import CAR_CAMBER, swept_range
from mfjax.fitting.planning.rows import numbered
from mfjax.fitting.quality import misfit
from mfjax.fitting.search import covariance
from mfjax.fitting.search.covariance import Covariance
from mfjax.measurements.design.levels import Levels, nearest
from mfjax.measurements.sampling import Columns
from mfjax.models.backend.pointwise import NUDGE
from mfjax.models.evaluation import curve_on_host, on_host
from mfjax.models.interface import AS_FITTED
from mfjax.models.quantities import OTHER_FORCE, SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire

Box = dict[str, tuple[int, int]]
"""The first and the last node along each axis of the grid."""

_SLIPS, _MOST_LEVELS = 17, {"fz": 7, "gamma": 5, "pressure": 3}
_SIGMAS = NormalDist().inv_cdf((1 + LEVEL) / 2)
_FORM = 0.015
"""The formula is taken to miss any tire by this share of its peak, even if no row shows that."""
_INTERACTION = 0.5
"""The allowance at a whole range's distance from the tested conditions, and a quarter at half."""
_SKIPPED = 0.15
"""The allowance between two slips whose forces differ by the whole peak."""
_HIDDEN = 0.025
"""The same where one slip is e times the other. At ten times, a whole peak may lie between."""
_FEWEST_OUTLIERS = 4
_SMALL_MOVE, _LEAST_DAMPING = 0.01, 1e-6
"""A move by a tenth of that width counts like a change of the curves by 1 %, or 0.01 %."""
_DILUTION = 1.2
"""The largest error in a cell is taken to be so many times its mean."""
_LAG_MARGIN = 1.4
"""A delay can be this much larger than the shift that it leaves, as a curve's shape hides some."""
_UPRIGHT, _NEAR_THE_STOP = 0.005, 0.9


class Misfit(NamedTuple):
    """What the formula cannot follow, as covariances of the fitted coefficients."""

    names: list[str]
    of_shape: np.ndarray
    softness: float
    """What `misfit.of_stiffness` gives."""
    of_stiffness: np.ndarray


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
    moves: Misfit

    @functools.cached_property
    def uncertainty(self) -> np.ndarray:
        return np.hypot(_DILUTION * self.misfit, self.spread)

    def whole(self) -> Box:
        return {name: (0, len(x) - 1) for name, x in self.nodes.items()}

    def values(self, box: Box) -> dict[str, tuple[float, float]]:
        return {n: (float(x[box[n][0]]), float(x[box[n][1]])) for n, x in self.nodes.items()}

    def moving_together(self) -> tuple[str, str] | None:
        """Two inputs of which one was never varied at a fixed value of the other, if there are any.

        The formula may seem to tell their effects apart, but then only by its own shape.
        """
        for pair in () if self.rows.all() else itertools.combinations(range(self.rows.ndim), 2):
            square = self.rows.sum(tuple(set(range(self.rows.ndim)) - set(pair))) > 0
            if square.all():
                continue
            square = square[square.any(axis=1)][:, square.any(axis=0)]
            by_chance = 1 - np.exp(-self.rows.sum() / square.size)
            fullest = max(square.mean(axis=0).max(), square.mean(axis=1).max())
            if square.mean() < 0.6 * by_chance and fullest < 0.7:
                first, second = (list(self.nodes)[axis] for axis in pair)
                return first, second
        return None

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
                    is_known = rows.any() and np.isfinite(self.spread[layer]).all()
                    if not is_known or rows[~is_small[layer]].any():
                        break
                    stated[name], held = _extended(stated[name], node), held + rows.sum()
        # Conditions at which the sensor is clipped are lost through no fault of the others.
        rows = self.rows[:, np.isfinite(self.spread).all(axis=0)].sum() or self.rows.sum()
        return (core, stated) if held >= 0.75 * rows else None

    def _largest_box(self, is_small: np.ndarray) -> Box | None:
        """It begins with the longest run of certain slips, and then grows a layer at a time."""
        runs = np.zeros(is_small.shape, int)
        for node, own in enumerate(is_small):
            runs[node] = own * (runs[node - 1] + 1)
        if not runs.any():
            return None
        ties = self.rows.sum(axis=0) / (self.rows.sum() + 1)
        last, *start = map(int, np.unravel_index(np.argmax(runs + ties), runs.shape))
        ends = [(last - int(runs[last, *start]) + 1, last), *((x, x) for x in start)]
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
    levels: Mapping[str, Levels],
    conditions: Collection[str],
    saturation_slip: float,
    outlier_threshold: float,
    stop: float,
    blocks: tuple[Sequence[Covariance], Sequence[Covariance]],
) -> Evidence:
    """The evidence of these rows, in which the tire has these errors.

    Args:
        conditions: Those that the model has terms for. The errors are told apart by the others too,
            and the worst of them counts, since the tire claims to hold whatever they are.
        stop: The size at which the sensor is clipped. Nothing is known of forces near it.
        blocks: The stages' covariances, as `State.covariances` gives them.
    """
    slip = SLIP_OF[channel]
    nodes = {slip: _slips(rows[slip], saturation_slip)}
    nodes |= {
        name: _fullest(levels[name], most) for name, most in _MOST_LEVELS.items() if name in rows
    }
    places = {name: nearest(x, rows[name]) for name, x in nodes.items()}
    shape = tuple(map(len, nodes.values()))
    curves = _Curves(tire, channel, nodes, blocks)
    cell, peak = np.ravel_multi_index(tuple(places.values()), shape), curves.peak

    is_outlier, condition = np.abs(errors) > outlier_threshold, cell % peak[0].size
    counted = ~is_outlier
    if is_outlier.any():
        counted |= _is_missed(cell, is_outlier, shape).flat[cell]
    cell, shares = cell[counted], errors[counted] / peak.flat[cell[counted]]
    fitted = rows[channel][counted] / peak.flat[cell] + shares
    sweep = numbered(rows.get("sweep", condition)[counted])
    count, *sums = (
        np.bincount(cell, x, peak.size).reshape(shape) for x in (None, shares, shares**2)
    )
    local = misfit.by_cell(count, *sums)
    np.maximum.at(local.ravel(), cell, misfit.by_sweep(shares, fitted, sweep))

    # Where no rows are, the curve rests on the formula, whose shape is never quite a tire's.
    place = places[slip][counted].astype(int)
    if (
        channel in SLOPE
        and np.ptp(other := rows[SLIP_OF[OTHER_FORCE[channel]]][counted]) > saturation_slip
    ):
        place = place + _SLIPS * np.minimum(np.abs(other) / saturation_slip, 4).astype(int)
    shared = misfit.shared(shares, place, sweep)
    gram = curves.gram(count > 0)
    variance = curves.variance() + curves.variance_of(curves.moved_by(max(shared, _FORM), gram))
    moves = curves.moved_by(shared, gram) if shared else np.zeros_like(gram)
    softness, bending = 0.0, np.zeros_like(moves)
    if channel in SLOPE:
        slips, _, cambers = np.ix_(*nodes.values())[:3]
        is_rising = (np.abs(slips) < 2 * saturation_slip) & (np.abs(cambers) < CAR_CAMBER)
        bend = curves.beyond_the_formula(misfit.bend(curves.value / peak) * is_rising, count)
        softness = misfit.of_stiffness(shares, bend.flat[cell], peak.flat[cell] ** 2, sweep)
        bending += curves.stiffened_by(softness, gram)
        if _is_one_way(x := rows[slip] / saturation_slip):
            upright = ((np.abs(rows["gamma"]) < _UPRIGHT) & (np.gradient(x) != 0))[counted]
            toe = misfit.toe(x[counted][upright], SLOPE[channel] * (fitted - shares)[upright])
            lag = _lag(nodes, curves.value / peak, toe) / (1 + (slips / saturation_slip) ** 2)
            variance += (_LAG_MARGIN * lag / _SIGMAS) ** 2

    variance += (_interaction(nodes, count) / _SIGMAS) ** 2
    variance += (_skipped(curves.value / peak, count, nodes[slip] / saturation_slip) / _SIGMAS) ** 2
    variance[np.abs(curves.value) > _NEAR_THE_STOP * stop] = np.inf
    kept = [name for name in nodes if name == slip or name in conditions]
    others = tuple(axis for axis, name in enumerate(nodes) if name not in kept)
    return Evidence(
        {name: nodes[name] for name in kept},
        {name: np.where(is_outlier, -1, places[name]) for name in kept},
        count.sum(axis=others),
        local.max(axis=others),
        (_SIGMAS * np.sqrt(np.fmin(variance, np.inf))).max(axis=others),
        Misfit(curves.fitted, moves, softness, bending),
    )


def _is_missed(cell: np.ndarray, is_outlier: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The nodes whose rejected rows are no accidents, but a part of the curve that the fit missed.

    They are many of a condition's rows, or most of those out to an end of its slips.
    """
    rows, rejected = (
        np.bincount(cell, x, np.prod(shape)).reshape(shape) for x in (None, is_outlier)
    )
    is_missed = rejected.sum(axis=0) >= np.maximum(rows.sum(axis=0) / 4, _FEWEST_OUTLIERS)
    for way in (1, -1):
        outer, lost = (x[::way].cumsum(axis=0)[::way] for x in (rows, rejected))
        is_missed = is_missed | ((lost > outer / 2) & (lost >= _FEWEST_OUTLIERS))
    return is_missed


def _interaction(nodes: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray | float:
    """What two conditions may do together, at a corner that no test of either has come near."""
    tested = rows.any(axis=0)
    if tested.all():
        return 0.0
    axes = (x / (np.ptp(x) or 1) for x in list(nodes.values())[1:])
    places = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    distance = np.abs(places[..., None, :] - places[tested]).max(axis=-1).min(axis=-1)
    return _INTERACTION * distance**2


def _skipped(share: np.ndarray, rows: np.ndarray, slips: np.ndarray) -> np.ndarray:
    """What the curve may do at slips that a level of some condition has no rows for.

    It grows with the height and the width of that gap. `slips` are over the saturation slip.
    """
    allowance, axes = np.zeros(rows.shape), set(range(1, rows.ndim))
    node, last = np.arange(len(rows)).reshape(-1, *[1] * len(axes)), len(rows) - 1
    for axis in axes:
        if (tested := rows.any(axis=tuple(axes - {axis}), keepdims=True)).all():
            continue
        before = np.maximum.accumulate(np.where(tested, node, -1))
        after = np.minimum.accumulate(np.where(tested, node, last + 1)[::-1])[::-1]
        ends = [np.where((before < 0) | (after > last), node, x) for x in (before, after)]
        # A gap across zero slip is two gaps, as the curve passes near the origin.
        height, width = (
            np.minimum(np.abs(one - other), np.maximum(np.abs(one), np.abs(other)))
            for one, other in (
                [np.take_along_axis(share, x, 0) for x in ends],
                np.arcsinh(2 * slips)[ends,],
            )
        )
        allowance = np.maximum(allowance, np.maximum(_SKIPPED * height**3, _HIDDEN * width**2))
    return allowance


def _slips(slip: np.ndarray, saturation_slip: float) -> np.ndarray:
    """The nodes are closest where the curve is steep. Each inner one lies amid its own rows."""
    low, high = np.arcsinh(2 * np.array(swept_range(slip)) / saturation_slip)
    nodes, ordered = np.sinh(np.linspace(low, high, _SLIPS)) * saturation_slip / 2, np.sort(slip)
    edges = np.searchsorted(ordered, (nodes[1:] + nodes[:-1]) / 2)
    middles = ordered[np.minimum((edges[1:] + edges[:-1]) // 2, len(slip) - 1)]
    nodes[1:-1] = np.where(np.diff(edges) > 0, middles, nodes[1:-1])
    return np.unique(nodes)


def _fullest(own: Levels, count: int) -> np.ndarray:
    """The two outer levels, and those between them that have the most rows."""
    rows = np.bincount(own.index, minlength=len(own.values))
    rows[[0, -1]] = len(own.index)
    return np.sort(own.values[np.argsort(-rows, kind="stable")[:count]])


def _is_one_way(slip: np.ndarray) -> bool:
    """Whether the sweeps pass the rising part in one direction. The slip is over its saturation."""
    # Steps over several rows outweigh the slip's noise.
    steps = (slip[4:] - slip[:-4])[np.abs(slip[2:-2]) < 1]
    return bool(abs(np.sign(steps).sum()) > 0.4 * np.count_nonzero(steps))


def _lag(nodes: Mapping[str, np.ndarray], share: np.ndarray, toe: float) -> np.ndarray | float:
    """What a delay may have added to the force, where all sweeps go one way. It looks like a shift.

    That is the upright force at zero slip, or on one side the `misfit.toe` that the rows show.
    """
    slips, _, cambers = list(nodes.values())[:3]
    if not slips[0] < 0 < slips[-1] or not cambers[0] - _UPRIGHT < 0 < cambers[-1] + _UPRIGHT:
        return toe
    steps = (np.arange(len(x)) - np.interp(0, x, range(len(x))) for x in (slips, cambers))
    along, across = (np.maximum(1 - np.abs(x), 0) for x in steps)
    offset = np.abs(np.einsum("i,k,ijk...->j...", along, across, share))
    return np.maximum(offset, toe)[None, :, None]


class _Curves:
    """A channel on the grid without the other slip, and how the coefficients move it.

    Attributes:
        peak: The largest size along the slip, at each node.
        fitted: The names of the fitted coefficients.
    """

    def __init__(
        self,
        tire: Tire,
        channel: str,
        nodes: Mapping[str, np.ndarray],
        blocks: tuple[Sequence[Covariance], Sequence[Covariance]],
    ) -> None:
        widths = covariance.widths((*blocks[0], *blocks[1]))
        self._blocks, self._places = blocks, {name: i for i, name in enumerate(widths)}
        self._width, count = np.array(list(widths.values())), len(widths)
        self.fitted = list(widths)[: sum(len(block.names) for block in blocks[0])]
        at = Inputs(**dict(zip(nodes, np.ix_(*nodes.values()), strict=True)))
        if channel in SLOPE:
            values, self._stiffness = curve_on_host(tire, at, channel, AS_FITTED, widths)
        else:
            values = getattr(on_host(tire, at, AS_FITTED, widths), channel)
        values = np.broadcast_to(values, (*map(len, nodes.values()), count + 1))
        self.value = values[..., 0].copy()
        # A moment is tiny at a light load, so it is measured against its largest size anywhere.
        largest = np.abs(self.value).max(axis=0 if channel in SLOPE else None)
        self.peak = largest + np.full(self.value.shape, 1e-300)
        changes = values.reshape(self.value.size, -1).T[1:] - self.value.ravel()
        self._slopes = np.divide(changes, NUDGE * self.peak.ravel(), order="C")

    def variance(self) -> np.ndarray:
        """What the stages' covariances give, over the square of the peak."""
        total = covariance.total(*self._blocks, lambda names, x: self.variance_of(x, names))
        return np.maximum(total, np.zeros(self.value.shape))

    def variance_of(self, matrix: np.ndarray, names: Sequence[str] | None = None) -> np.ndarray:
        """By default the matrix is that of the `fitted` coefficients."""
        own = np.array([self._places[n] for n in (self.fitted if names is None else names)], int)
        slopes, width = self._slopes.take(own, axis=0), self._width[own]
        moved = matrix / width / width[:, None] @ slopes
        return np.einsum("ij,ij->j", moved, slopes).reshape(self.value.shape)

    def moved_by(self, share: float, gram: np.ndarray) -> np.ndarray:
        """A covariance that moves the curves by this share of their peak, at the tested nodes.

        It is that of noise in as few rows as there are coefficients, which nothing averages out.
        """
        width = self._width[: len(self.fitted)]
        each = share**2 / max(len(gram), 1)
        damped = covariance.damped_inverse(gram, each / covariance.PRIOR_WIDTH**2)
        return each * damped @ gram @ damped * np.outer(width, width)

    def stiffened_by(self, share: float, gram: np.ndarray) -> np.ndarray | float:
        """A covariance that moves every stiffness by this share, and the forces the least."""
        if not share or not self.fitted:
            return 0.0
        count = len(self.fitted)
        changes = self._stiffness[0, ..., 1 : count + 1] / self._stiffness[0, ..., :1] - 1
        slopes = changes.reshape(-1, count).T / NUDGE
        gram, mean = gram + slopes @ slopes.T / slopes.shape[1], slopes.mean(axis=1)
        move = covariance.damped_inverse(gram, _SMALL_MOVE) @ mean
        move *= self._width[:count] * share / (move @ mean or np.inf)
        return np.outer(move, move)

    def beyond_the_formula(self, pattern: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """What is left of a pattern once the coefficients have followed it in these rows."""
        slopes, weight = self._slopes[: len(self.fitted)], (rows * self.peak**2).ravel()
        weighted = slopes * (weight / weight.sum())
        inverse = covariance.damped_inverse(weighted @ slopes.T, _LEAST_DAMPING)
        return pattern - (inverse @ weighted @ pattern.ravel() @ slopes).reshape(pattern.shape)

    def gram(self, tested: np.ndarray) -> np.ndarray:
        """The mean of JᵀJ over the tested nodes, for the `fitted` coefficients."""
        slopes = self._slopes[: len(self.fitted)].compress(tested.ravel(), axis=1)
        return slopes @ slopes.T / tested.sum()
