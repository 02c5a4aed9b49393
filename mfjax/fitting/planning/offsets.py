"""What rows on one side of zero slip show of a force or moment at zero slip."""

import numpy as np

from mfjax.fitting.planning.estimates import is_one_sided
from mfjax.measurements.container import Measurements
from mfjax.models.quantities import SLIP_OF

# These three are slips, as shares of the saturation slip.
_AT_ZERO, _FURTHEST_START, _WINDOW = 0.05, 0.5, 0.7
_STRAIGHT_SHARE = 0.6
"""A curve without a shift is at least this share of its tangent at the furthest start."""
_FEWEST_SLIPS, _NEAR_PEAK = 4, 0.85
_CUBIC = 0.2
"""The cubic term of an ordinary curve, in those units and over its peak."""


def is_bracketed(channel: str, rows: Measurements, peak: float) -> bool:
    """Whether rows on the rising part lie on both sides of zero slip, which fixes the offset."""
    slip = getattr(rows, SLIP_OF[channel])
    if is_one_sided(slip):
        return False
    innermost = np.abs(slip) <= np.quantile(np.abs(slip), 0.02)
    grip = np.abs(getattr(rows, channel) / rows.fz)[innermost]
    return bool(np.median(grip) < _NEAR_PEAK * peak)


def shown(
    channel: str, rows: Measurements, saturation_slip: float, peak: float
) -> tuple[float, float]:
    """The span in which the value at zero slip lies, over the load. It always includes zero.

    `peak` is the curve's largest size over the load.
    """
    slip, other = getattr(rows, SLIP_OF[channel]), rows.alpha if channel == "fx" else rows.kappa
    x, lean = np.abs(slip) / saturation_slip, np.abs(rows.gamma)
    pure = (lean <= lean.min() + 0.005) & (np.abs(other) <= np.abs(other).min() + 0.01)
    first = np.unique(x[pure])[:_FEWEST_SLIPS]
    near = pure & (x <= max(first.min(initial=np.inf) + _WINDOW, first.max(initial=0)))
    x, fz = x[near], rows.fz[near]
    y, values = getattr(rows, channel)[near] / fz, [0.0]
    if np.any(x <= _AT_ZERO):
        slope = np.sign(np.median(y[x >= np.median(x)]) - np.median(y[x <= _AT_ZERO])) * peak
        values += np.quantile((y - slope * x)[x <= _AT_ZERO], [0.25, 0.75]).tolist()
    elif len(first) == _FEWEST_SLIPS:
        start = min(x.min(), abs(np.median(y[x <= first[0]])) / peak / _STRAIGHT_SHARE)
        if start <= _FURTHEST_START:
            values += _extrapolated(x, y, fz / fz.mean() - 1, peak)
    return min(values), max(values)


def _extrapolated(x: np.ndarray, y: np.ndarray, load: np.ndarray, peak: float) -> list[float]:
    """The span of a parabola's value at zero, unless zero is within it."""
    terms = np.stack([x**0, x, x * x, x * load, x * x * load], axis=1)
    inverse = np.linalg.pinv(terms, rcond=1e-6)
    coefficients = inverse @ y
    spare = max(len(y) - np.linalg.matrix_rank(terms), 1)
    noise = np.linalg.norm(y - terms @ coefficients) / np.sqrt(spare)
    error = 3 * noise * np.linalg.norm(inverse[0]) + _CUBIC * peak * abs(inverse[0] @ x**3)
    return [coefficients[0] - error, coefficients[0] + error] * bool(abs(coefficients[0]) > error)
