"""`fit_curves`: many independent B, C, D, E fits in one call."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

import jax
import numpy as np
from numpy.typing import ArrayLike

from mfjax.errors import InputError
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import require_bounds
from mfjax.fitting.curves.kernel import bend
from mfjax.fitting.curves.search import Search, is_explained, shows_peak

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
            ends in m. NaN here or in `x` marks a missing point.
        shifts: Whether Sh and Sv are fitted too. Otherwise they are zero. Sv is also zero for a
            curve whose data show only one side, since they cannot tell it from D.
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
