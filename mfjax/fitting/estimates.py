"""Rough figures read straight from the data, to centre the bounds and give the first start."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mfjax.measurements.levels import levels
from mfjax.models import evaluation
from mfjax.models.interface import Inputs

_LINEAR = 0.03


@dataclass(frozen=True)
class Estimate:
    friction: float
    stiffness: float
    """The size of force over load and slip, near zero slip."""
    linear: bool
    """The data stay so far below the peak that they do not bend."""
    one_sided: bool


def of_force(
    slip: np.ndarray, other_slip: np.ndarray, force: np.ndarray, fz: np.ndarray
) -> Estimate:
    """`force` must rise with `slip`."""
    one_sided = is_one_sided(slip)
    purest = np.abs(other_slip) <= np.quantile(np.abs(other_slip), 0.3) + 0.005
    if purest.sum() >= 30 and np.ptp(slip[purest]) > np.ptp(slip) / 2:
        slip, force, fz = slip[purest], force[purest], fz[purest]
    grip, size = force / fz, np.abs(slip)
    reach = np.quantile(size, 0.99) or size.max()
    friction = max(np.quantile(np.abs(grip), 0.9), np.median(np.abs(grip[size >= 0.9 * reach])))
    moving = np.flatnonzero(size > 1e-3 * reach)
    before_peak = size[moving] <= np.median(size[np.abs(grip) >= friction])
    rising = moving[before_peak & (np.abs(np.abs(grip[moving]) / friction - 0.4) < 0.25)]
    if len(rising) < 3:
        rising = moving[np.argsort(size[moving])[: max(3, len(moving) // 10)]]
    stiffness = max(np.median(grip[rising] / slip[rising]), 0.5 * friction / reach)
    # A slip of 0.1 is far into the bend of any tire's curve on any hard surface.
    linear = reach < 0.1 and _bend(slip / reach, grip, fz) < _LINEAR
    friction = max(1.0, 2 * friction) if linear else friction
    return Estimate(float(friction), float(stiffness), linear, one_sided)


def of_tire(tire: Any, channel: str) -> Estimate:
    p = evaluation.properties_on_host(tire, Inputs(tire.FNOMIN), "capped")
    mu, slope = (p.mu_x, p.slip_stiffness) if channel == "fx" else (p.mu_y, p.cornering_stiffness)
    return Estimate(float(abs(mu)), float(abs(slope) / tire.FNOMIN), False, False)


def _bend(slip: np.ndarray, grip: np.ndarray, fz: np.ndarray) -> float:
    """By what share the force at the largest slip falls short of a straight line."""
    load = fz / fz.mean() - 1
    terms = np.stack([slip, slip**3, slip * load, slip * load**2, load, 1 + 0 * load], axis=1)
    slope, cubic = np.linalg.lstsq(terms, grip, rcond=1e-6)[0][:2]
    return float(-cubic / slope) if slope > 0 else 1.0


def trail(
    alpha: np.ndarray, fy: np.ndarray, mz: np.ndarray, fz: np.ndarray, lateral: Estimate
) -> float:
    """The pneumatic trail [m] on the rising part of Fy's curve; 0 if too few rows lie there.

    It is negative if Mz has the wrong sign. Past the peak a true trail can be negative too.
    """
    rising = np.abs(alpha) <= 0.8 * lateral.friction / lateral.stiffness
    rising &= np.abs(fy / fz) > 0.15 * lateral.friction
    if rising.sum() < max(10, 0.02 * len(alpha)):
        return 0.0
    # The residual torque adds to the lever on one side what it takes from it on the other.
    sides = [side for side in (rising & (fy < 0), rising & (fy > 0)) if side.any()]
    return float(np.mean([np.median(-mz[side] / fy[side]) for side in sides]))


def held_values(name: str, slip: np.ndarray) -> float:
    """How many values a slip was held at; infinite if it was swept."""
    found = levels(name, slip)
    between = np.abs(slip - found.snapped()) > min(0.01, 0.05 * np.ptp(slip))
    return len(found.values) if found.held and between.mean() < 0.02 else np.inf


def is_one_sided(slip: np.ndarray) -> bool:
    """A little noise past zero is no second side."""
    low, high = slip.min(), slip.max()
    return min(-low, high) <= min(0.1 * max(-low, high), 0.03)
