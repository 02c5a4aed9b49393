"""`fit_curves`: many independent B, C, D, E fits in one call.

A chunk of curves goes through rounds on the devices, with ever fewer curves in each.

A block runs until its slowest curve ends. So rounds are short, and the curves that have not settled
are packed into new blocks.

The search runs in float32, from the slope and the peak of the data. Four more starts follow if the
residuals show a pattern. A curve that fits to better than 0.1 % is refined in float64. One that
peaks between two points, well above all of them, is fitted again with D at most 3 % above the data.
"""

import math
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import partial
from typing import Any

import jax
import numpy as np
from numpy.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.curves import kernel
from mfjax.fitting.curves.kernel import BOTH_SIDES, FIRST, OTHERS, End, Settings, bend
from mfjax.fitting.lsq import devices
from mfjax.models.arguments import require_bounds

_ROUNDS = (5, 6, 40, 300)
_TOLERANCE = 1e-4
_CORRELATED = 2.5
_WITHOUT_SHIFTS = 4


@dataclass(frozen=True)
class Search:
    """The bounds of the scaled unknowns, and the sizes of the device program."""

    lower: np.ndarray
    width: np.ndarray
    layout: devices.CurveLayout

    @classmethod
    def of(cls, lower: np.ndarray, upper: np.ndarray, points: int) -> "Search":
        return cls(lower, upper - lower, devices.curve_layout(points))

    def best(self, x: np.ndarray, y: np.ndarray) -> End:
        """Each curve's best fit, among those whose D the data support."""
        end = self._with_or_without_Sv(x, y, np.arange(len(y)))
        if len(rows := np.flatnonzero(self._is_usable(end) & invents_peak(end))):
            width = self.width.copy()
            width[2] = 1 / NEAR_THE_PEAK - self.lower[2]  # that of D
            lowered = replace(self, width=width)._with_or_without_Sv(x, y, rows)
            # The points still miss the peak, however near they are to the lowered one.
            _update(end, rows, lowered._replace(highest=end.highest[rows]))
        return end

    def _with_or_without_Sv(self, x: np.ndarray, y: np.ndarray, rows: np.ndarray) -> End:
        """The best fit of these rows, with Sv held at zero unless the data tell it from D."""
        end = self._from_all_starts(x, y, rows, other_Sv=False)
        if len(self.lower) == _WITHOUT_SHIFTS:
            return end
        confounded = confounds_Sv(end)
        again = confounded | (~end.fits_Sv & _is_doubtful(end))
        if len(own := np.flatnonzero(again & self._is_usable(end))):
            other = self._from_all_starts(x, y, rows[own], other_Sv=True)
            better = (other.rmse < end.rmse[own]) & ~confounds_Sv(other)
            better |= confounded[own]
            _update(end, own[better], End(*(field[better] for field in other)))
        return end

    def _is_usable(self, end: End) -> np.ndarray:
        return end.varies & (end.count >= len(self.lower))

    def _from_all_starts(
        self, x: np.ndarray, y: np.ndarray, rows: np.ndarray, *, other_Sv: bool
    ) -> End:
        """The best fit of these rows. Other starts are tried where the first leaves doubt."""
        first, *rest = ((*kind, other_Sv) for kind in (FIRST, *OTHERS))
        end = self._solve(x, y, rows, np.float32, first)
        usable = self._is_usable(end)
        # To free Sv against the look of the data is a long shot, which gets one start.
        is_long_shot = end.fits_Sv & other_Sv
        if len(own := np.flatnonzero(usable & _is_doubtful(end) & ~is_long_shot)):
            kinds = np.repeat(rest, len(own), axis=0)
            others = self._solve(x, y, np.tile(rows[own], len(rest)), np.float32, kinds)
            for places in np.arange(len(kinds)).reshape(len(rest), -1):
                rmse = others.rmse[places]
                better = np.isfinite(rmse) & ~(rmse >= 0.9999 * end.rmse[own])
                _update(end, own[better], End(*(field[places[better]] for field in others)))
        end = End(*(f.astype(np.float64) if f.dtype == np.float32 else f for f in end))
        if len(own := np.flatnonzero(usable & (end.relative_error < devices.BEYOND_FLOAT32))):
            end.point[own, -2] = 1.0  # the damping
            _update(end, own, self._solve(x, y, rows[own], np.float64, first, end.point[own]))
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
        kinds = np.broadcast_to(kind, (len(rows), len(FIRST) + 1))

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
        columns = (self.layout.points, self.layout.points, len(FIRST) + 1, len(self.lower) + 2)
        return [(size, count) for count in columns]

    def arguments(self, dtype: type, size: int) -> tuple[Any, ...]:
        split = (jax.ShapeDtypeStruct(shape, dtype) for shape in self._shapes(size))
        return self._settings(dtype, 0), *split

    def program(self, dtype: type, size: int) -> Future[Any]:
        """The program for this many curves, on all devices together."""
        key = (dtype, *self._shapes(size))
        return devices.compiled(key, kernel.run_block, *self.arguments(dtype, size))


def _is_doubtful(end: End) -> np.ndarray:
    """Whether the search failed, or the residuals show a pattern."""
    has_pattern = (end.correlation > _CORRELATED) & (end.relative_error > EXACT)
    return ~end.settled | has_pattern | np.isnan(end.rmse)


def _update(end: End, rows: np.ndarray, part: End) -> None:
    for field, values in zip(end, part, strict=True):
        field[rows] = values


EXACT = 1e-6
"""Data that are fitted to this share of their size are the formula itself."""
_CHANCE = 1e-3
"""The highest probability with which noise may pass for a curve."""
_OF_A_PATTERN = 8
"""A pattern in the residuals has this many degrees of freedom, however finely it is sampled."""
NEAR_THE_PEAK = 0.97
"""Some point must lie where the curve has this share of its peak."""
_CLEAR = 3.0
"""A rise or a fall is shown if it is this many standard errors."""


def confounds_Sv(end: End) -> np.ndarray:
    """Whether Sv was fitted to data that cannot tell it from D.

    One side of a curve shows only their sum. The split then follows from details of the shape,
    which only exact data share with the formula.
    """
    low, high = np.sin(np.clip(end.phases, -np.pi / 2, np.pi / 2)).T
    has_both_sides = np.minimum(-low, high) >= BOTH_SIDES * np.maximum(-low, high)
    return end.fits_Sv & ~(has_both_sides & end.crosses_an_axis) & ~(end.relative_error < EXACT)


def invents_peak(end: End) -> np.ndarray:
    """Whether the curve peaks between two points, well above all of them."""
    passes = np.abs(end.phases).max(axis=1) > np.pi / 2
    return passes & (end.highest < NEAR_THE_PEAK) & (end.relative_error > EXACT)


def is_explained(end: End, unknowns: np.ndarray) -> np.ndarray:
    """Fisher's F test of the fitted curve against a constant.

    The curve counts as four degrees of freedom more, for which the tail has a closed form. The
    test's level falls as the points grow in number, since they offer a steep curve more places.
    """
    freedom, left = _degrees_of_freedom(end, unknowns), np.minimum(end.unexplained, 1)
    chance = left ** (freedom / 2) * (1 + freedom / 2 * (1 - left))
    return chance < np.minimum(_CHANCE, freedom**-4)


def shows_peak(end: End, unknowns: np.ndarray) -> np.ndarray:
    """Whether on one side the data rise to the peak, come near it, and fall again."""
    first, last = end.phases.T
    # The rows are the positive side and the mirrored negative one.
    higher_end = np.maximum([first, -last], [np.pi - last, np.pi + first])
    drop = end.coefficients[:, 2] * (1 - np.sin(np.clip(higher_end, 0, np.pi / 2)))
    error = end.rmse * np.sqrt(unknowns / _degrees_of_freedom(end, unknowns))
    # The formula overshoots a plateau, so the points themselves must show much of the drop.
    is_shown = (drop > _CLEAR * error) & (drop / 2 < end.dips.T)
    return is_shown.any(axis=0) & (end.highest >= NEAR_THE_PEAK)


def _degrees_of_freedom(end: End, unknowns: np.ndarray) -> np.ndarray:
    """Those of the residuals. The share that neighbours have in common counts as a pattern."""
    spare = np.maximum(end.count - unknowns, 1e-9)
    common = np.clip(np.nan_to_num(end.correlation / np.sqrt(end.count)), 0, 1)
    return np.minimum(spare, 1 / ((1 - common) / spare + common / _OF_A_PATTERN))


MOST_POINTS = 2**20

# These bounds hold for curves that are scaled to unit size.
_BOX = {
    "log slope": (math.log(0.02), math.log(1e4)),
    "C": (1.0, 3.0),
    "D": (0.1, 10.0),
    "E": (-10.0, 1.0),
    "Sh": (-1.0, 1.0),
    "Sv": (-2.0, 2.0),
}
_LARGEST = 1e30


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, kw_only=True)
class CurveFits:
    """The result of `fit_curves`, in the units of the data.

    Each field has the shape of `y` without its last axis. `mfjax.curve` takes the six coefficients.

    Attributes:
        B: The stiffness factor, per unit of `x`. It has the sign of the slope.
        C: The shape factor [-].
        D: The peak value, in the unit of `y`. It is positive.
        E: The curvature factor [-].
        Sh: The horizontal shift, in the unit of `x`.
        Sv: The vertical shift, in the unit of `y`.
        rmse: The root mean square error, in the unit of `y`.
        ok: Whether the fit converged, and explains the data.
        status: How the fit ended, as the number of a `CurveFits.Status`. It is `CONVERGED` (0) for
            a good fit. The coefficients are the best that were found with `STEP_LIMIT` (1), and
            with `UNEXPLAINED` (5), where they follow the data no better than chance would. They are
            NaN with `TOO_FEW_POINTS` (2), with `CONSTANT` (3) where x or y does not vary, and with
            `NOT_FINITE` (4) where a value is infinite or beyond 1e30.
        reached: Whether the data rise to the peak and fall again, by more than their scatter. If
            not, D is an extrapolation.
    """

    class Status(IntEnum):
        """How the fit of one curve ended."""

        CONVERGED = 0
        STEP_LIMIT = 1
        """The coefficients are the best that were found."""
        TOO_FEW_POINTS = 2
        CONSTANT = 3
        """x or y does not vary."""
        NOT_FINITE = 4
        """A value is infinite, or beyond 1e30."""
        UNEXPLAINED = 5
        """The formula follows the data no better than chance would."""

    B: np.ndarray
    C: np.ndarray
    D: np.ndarray
    E: np.ndarray
    Sh: np.ndarray
    Sv: np.ndarray
    rmse: np.ndarray
    ok: np.ndarray
    status: np.ndarray
    reached: np.ndarray


def fit_curves(
    x: ArrayLike,
    y: ArrayLike,
    *,
    shifts: bool = True,
    bounds: Mapping[str, tuple[float, float]] | None = None,
    progress: bool | None = None,
) -> CurveFits:
    """Fit `mfjax.curve` by least squares to each row of `y`. No starting values are needed.

    The function batches and compiles by itself, so call it outside `jit`.

    Args:
        x: The slips, in any unit and order. Their shape is (m,) for all curves, or that of `y`.
        y: The measured values of n curves, in any unit. Their shape is (n, m), or any other that
            ends in m. NaN here or in `x` marks a missing point. m is at most 1,048,576.
        shifts: Whether Sh and Sv are fitted too. Otherwise they are zero. Sv is also zero for a
            curve whose data show only one side, since they cannot tell it from D. Sh is at most
            the largest size of `x`.
        bounds: (low, high) for "C" and "E", in place of (1, 3) and (-10, 1). Equal ends fix the
            coefficient.
        progress: Whether to show a progress bar on stderr. By default a long run shows one on a
            terminal or in a notebook.

    Returns:
        The `CurveFits`, with the coefficients, the error and the status of each curve.

    Examples:
        >>> x = np.linspace(-12, 12, 64)
        >>> y = mfjax.curve(x, B=np.array([[0.2], [0.3]]), C=1.4, D=3500, E=-0.5)
        >>> mfjax.fit_curves(x, y).D.round()
        array([3500., 3500.])
    """
    x, y, shape = _tables(x, y)
    lower, upper = _box(bounds or {})[:, : 6 if shifts else 4]
    count, points = y.shape
    search = Search.of(lower, upper, points)
    chunk = search.layout.chunk
    values, status = np.empty((7, count)), np.empty(count, np.int8)
    reached = np.empty(count, bool)
    with progress_bar.bar(progress) as report:
        advance = progress_bar.of(count, report, "curves")
        for first in range(0, count, chunk):
            rows = slice(first, first + chunk)
            values[:, rows], status[rows], reached[rows] = _fit(search, x[rows], y[rows])
            advance(len(status[rows]))
    names = ("B", "C", "D", "E", "Sh", "Sv", "rmse", "ok", "status", "reached")
    fields = zip(names, (*values, status == 0, status, reached), strict=True)
    return CurveFits(**{name: field.reshape(shape)[()] for name, field in fields})


def _fit(search: Search, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    distinct = x[:1] if x.strides[0] == 0 else x
    huge = _has_huge(distinct) | _has_huge(y)
    if huge.any():
        x, y = (np.where(huge[:, None], np.nan, values) for values in (x, y))
    # A poor fit shows in the residuals of neighbours, so neighbours must be adjacent.
    if np.any(distinct[:, 1:] < distinct[:, :-1]):
        order = np.argsort(distinct, axis=1)
        x, y = (np.take_along_axis(values, order, axis=1) for values in (x, y))
    end = search.best(x, y)
    values = np.vstack([end.coefficients.T, end.rmse])
    unknowns = np.count_nonzero(search.width[:5]) + end.fits_Sv
    with np.errstate(all="ignore"):
        explained = is_explained(end, unknowns)
        reached = shows_peak(end, unknowns)
    Status = CurveFits.Status
    faults = {
        Status.NOT_FINITE: huge,
        Status.TOO_FEW_POINTS: end.count < len(search.lower),
        Status.CONSTANT: ~end.varies | ~np.isfinite(values).all(axis=0),
        Status.UNEXPLAINED: ~explained,
        Status.STEP_LIMIT: ~end.settled,
    }
    status = np.select(list(faults.values()), list(faults), Status.CONVERGED)
    fitted = np.isin(status, (Status.CONVERGED, Status.STEP_LIMIT, Status.UNEXPLAINED))
    return np.where(fitted, values, np.nan), status, reached & explained & fitted


def _has_huge(table: np.ndarray) -> np.ndarray:
    low, high = (f.reduce(table, axis=None, initial=0) for f in (np.fmin, np.fmax))
    if max(-float(low), float(high)) <= _LARGEST:
        return np.zeros(len(table), bool)
    return np.any(np.abs(table.astype(float)) > _LARGEST, axis=1)


def _tables(x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
    """`x` and `y` as (curves, points), and the shape of the results.

    Large arrays are not copied.
    """
    x, y = _numbers("x", x), _numbers("y", y)
    try:
        shape = np.broadcast_shapes(x.shape, y.shape)
    except ValueError:
        shape = ()
    if shape != y.shape or not x.ndim or x.shape[-1] != y.shape[-1]:
        raise InputError(
            f"x has shape {x.shape} and y has {y.shape}; give y one row for each curve, and x "
            "either one row or as many as y"
        )
    if shape[-1] > MOST_POINTS:
        raise InputError(f"a curve may have {MOST_POINTS:,} points, not {shape[-1]:,}")
    flat = (math.prod(shape[:-1]), shape[-1])
    return np.broadcast_to(x, shape).reshape(flat), y.reshape(flat), shape[:-1]


def _numbers(name: str, given: ArrayLike) -> np.ndarray:
    try:
        array = np.asanyarray(given)
        if np.ma.isMaskedArray(array):
            return np.ma.filled(array.astype(float), np.nan)
        return np.asarray(array, None if array.dtype.kind in "iuf" else float)
    except jax.errors.TracerArrayConversionError:
        raise InputError("fit_curves batches and compiles by itself; call it outside jit") from None
    except (TypeError, ValueError):
        raise InputError(
            f"{name} must be a table of numbers; pad shorter curves with NaN"
        ) from None


def _box(bounds: Mapping[str, tuple[float, float]]) -> np.ndarray:
    for name, pair in bounds.items():
        if name not in ("C", "E"):
            raise InputError(f"only C and E take bounds, not {name!r}")
        require_bounds(name, pair)
        if name == "C" and pair[0] <= 0:
            raise InputError(f"the bounds of C must be positive, not {pair}")
    box = np.array(list((_BOX | dict(bounds)).values()), float).T
    box[:, 3] = bend(box[:, 3], np)
    return box
