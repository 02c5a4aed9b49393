"""Rough figures read straight from the data, to centre the bounds and give the first start."""

from dataclasses import dataclass

import numpy as np

from mfjax.measurements.container import Measurements
from mfjax.measurements.design import slopes
from mfjax.measurements.design.levels import levels
from mfjax.measurements.sampling import median, quantile
from mfjax.models import evaluation
from mfjax.models.quantities import SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire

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
    one_sided = is_one_sided(slip)
    purest = np.abs(other_slip) <= quantile(np.abs(other_slip), 0.3) + 0.005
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
    friction = max(1.0, 2 * friction) if linear else friction
    return Estimate(float(friction), float(stiffness), linear, one_sided, straight)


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
    early, late = slip < np.median(slip), slip > np.median(slip)
    if not early.any() or not late.any():
        return None
    rise, run = (np.median(x[late]) - np.median(x[early]) for x in (grip, slip))
    # The curve may already have lost this share of its slope.
    bent = max(np.median(grip) / friction, 0)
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


def is_one_sided(slip: np.ndarray) -> bool:
    """Whether the slip has one sign only, apart from a little noise past zero."""
    low, high = slip.min(), slip.max()
    return min(-low, high) <= min(0.1 * max(-low, high), 0.03)


def swept_range(slip: np.ndarray) -> tuple[float, float]:
    """The least and the greatest slip, without one or two rows that lie far beyond all others."""
    ends = np.array([slip.min(), slip.max()])
    if len(slip) >= 30:
        third = np.partition(slip, [2, -3])[[2, -3]]
        ends = np.where(np.abs(ends - third) > third[1] - third[0], third, ends)
    return float(ends[0]), float(ends[1])
