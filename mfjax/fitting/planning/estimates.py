"""Rough figures read straight from the data, to centre the bounds and give the first start."""

from dataclasses import dataclass

import numpy as np

from mfjax.fitting.lsq.losses import robust_sigma
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import slopes
from mfjax.measurements.design.levels import levels, without_lone_rows
from mfjax.measurements.quantiles import median, quantile
from mfjax.models import evaluation
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.models.ranges import is_one_sided
from mfjax.models.tire import Tire

CAR_CAMBER = 0.12
"""The most camber [rad] of a car. The effects of a motorcycle's do not grow in proportion."""
_LINEAR = 0.03
"""A curve counts as straight if it falls short of its tangent by less than this share."""


@dataclass(frozen=True)
class Estimate:
    """The rough figures of one force."""

    friction: float
    stiffness: float
    """The size of the slope at zero slip, over the load."""
    linear: bool
    """Whether the data stay so far below the peak that they do not bend."""
    one_sided: bool
    shows_stiffness: bool = True
    """Whether some rows lie on the straight part of the curve."""

    @property
    def saturation_slip(self) -> float:
        """The slip at which the tangent at zero slip would reach the peak."""
        return self.friction / self.stiffness


def response(channel: str, rows: Measurements) -> slopes.Response:
    """Whether, and which way, Fx or Fy follows its slip."""
    slip, lean = getattr(rows, SLIP_OF[channel]), rows.gamma if channel == "fy" else None
    return slopes.response(slip, getattr(rows, channel), rows.fz, lean)


def of_force(channel: str, rows: Measurements) -> Estimate:
    """The figures of Fx or Fy in these rows. Its sign must be that of ISO axes."""
    slip, other_slip = (rows.kappa, rows.alpha)[:: SLOPE[channel]]
    force, fz = SLOPE[channel] * getattr(rows, channel), rows.fz
    one_sided = is_one_sided(*swept_range(slip))
    purest = np.abs(other_slip) <= quantile(np.abs(other_slip), 0.3) + 0.005
    purest &= np.abs(rows.gamma) <= np.abs(rows.gamma).min() + CAR_CAMBER
    if purest.sum() >= 30 and np.ptp(slip[purest]) > np.ptp(slip) / 2:
        slip, force, fz = slip[purest], force[purest], fz[purest]
    grip, size = force / fz, np.abs(slip)
    reach = quantile(size, 0.99) or size.max()
    friction = max(quantile(np.abs(grip), 0.9), median(np.abs(grip[size >= 0.9 * reach])))
    moving = np.flatnonzero(size > 1e-3 * reach)
    before_peak = size[moving] <= median(size[np.abs(grip) >= friction])
    rising = moving[before_peak & (np.abs(np.abs(grip[moving]) / friction - 0.4) < 0.25)]
    straight = len(rising) > 0
    if len(rising) >= 3:
        slope = median(grip[rising] / slip[rising])
    else:
        # Almost no row shows the stiffness, so the first rows with a force give a lower bound.
        bearing = moving[np.abs(grip[moving]) > 0.15 * friction]
        first = bearing[np.argsort(size[bearing])[:3]]
        slope = np.max(grip[first] / slip[first], initial=0)
    stiffness = max(slope, 0.5 * friction / reach)
    if one_sided and (chord := _chord(slip[moving], grip[moving], friction)):
        stiffness, straight = chord, True
    # A slip of 0.1 is far into the bend of any tire's curve on any hard surface.
    linear = reach < 0.1 and _bend(slip / reach, grip, fz) < _LINEAR
    guess = max(1.0, 2 * float(friction)) if linear else float(friction)
    return Estimate(guess, float(stiffness), bool(linear), one_sided, straight)


def of_tire(tire: Tire, channel: str) -> Estimate:
    """The figures of a tire's Fx or Fy at its nominal load."""
    p = evaluation.properties_on_host(tire, Inputs(tire.FNOMIN), "capped")
    mu, slope = (p.mu_x, p.slip_stiffness) if channel == "fx" else (p.mu_y, p.cornering_stiffness)
    return Estimate(float(abs(mu)), float(abs(slope) / tire.FNOMIN), False, False)


def _chord(slip: np.ndarray, grip: np.ndarray, friction: float) -> float | None:
    """The slope at zero slip from one side's rising part, free of any shift, or None."""
    slip, grip = np.abs(slip), grip * np.sign(slip)
    high = grip >= 0.7 * friction
    rising = ~high & (slip < (quantile(slip[high], 0.05) if high.any() else np.inf))
    if not rising.any():
        return None
    slip, grip = slip[rising], grip[rising]
    early, late = slip < median(slip), slip > median(slip)
    if not early.any() or not late.any():
        return None
    rise, run = (median(x[late]) - median(x[early]) for x in (grip, slip))
    # The curve may already have lost this share of its slope.
    bent = max(median(grip) / friction, 0)
    return rise / run / (1 - bent) if rise > 0.15 * friction else None


def _bend(slip: np.ndarray, grip: np.ndarray, fz: np.ndarray) -> float:
    """By what share the force at the largest slip falls short of a straight line."""
    load = fz / fz.mean() - 1
    terms = np.stack([slip, slip**3, slip * load, slip * load**2, load, 1 + 0 * load], axis=1)
    slope, cubic = np.linalg.lstsq(terms, grip, rcond=1e-6)[0][:2]
    return float(-cubic / slope) if slope > 0 else 1.0


def held_values(name: str, slip: np.ndarray) -> float:
    """How many values a slip was held at; infinite if it was swept."""
    held = levels(name, slip)
    between = np.abs(slip - held.snapped()) > min(0.01, 0.05 * np.ptp(slip))
    # Rows on the way from one level to the next are few, and a lone level has none.
    passing = between.mean() < 0.02 and (len(held.values) > 1 or between.sum() < 10)
    return len(held.values) if held.held and passing else np.inf


def swept_range(slip: np.ndarray) -> tuple[float, float]:
    """The least and the greatest slip, without the few rows that lie far beyond all others."""
    return without_lone_rows("alpha", slip)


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
    if is_one_sided(*swept_range(slip)):
        return False
    innermost = np.abs(slip) <= quantile(np.abs(slip), 0.02)
    grip = np.abs(getattr(rows, channel) / rows.fz)[innermost]
    return bool(median(grip) < _NEAR_PEAK * peak)


def offset_shown(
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
    flat = (getattr(rows, channel) / rows.fz)[x >= median(x)]
    noise = robust_sigma(np.diff(flat, 2)) / 6**0.5 if len(flat) > 2 else 0.0
    x, fz = x[near], rows.fz[near]
    y, values = getattr(rows, channel)[near] / fz, [0.0]
    if np.any(x <= _AT_ZERO):
        slope = np.sign(median(y[x >= median(x)]) - median(y[x <= _AT_ZERO])) * peak
        # Noise or lag in the slip brings rows of larger slips here, but none of smaller ones.
        side = np.sign(slope) or 1.0
        least, low, high = np.quantile(side * (y - slope * x)[x <= _AT_ZERO], [0.03, 0.25, 0.75])
        values += [side * min(quartile, max(least + 2 * noise, 0)) for quartile in (low, high)]
    elif len(first) == _FEWEST_SLIPS:
        start = min(x.min(), abs(median(y[x <= first[0]])) / peak / _STRAIGHT_SHARE)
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
