"""Checks of a tire at the slips that few tests reach: a locked wheel, and both slips at once."""

from collections.abc import Iterator

import numpy as np

from mfjax.analysis.checks.survey import Survey, at_nominal_pressure
from mfjax.analysis.findings import Finding
from mfjax.errors import call, keyword
from mfjax.models import evaluation, ranges
from mfjax.models.combining import OWN
from mfjax.models.interface import Forces
from mfjax.models.mf.forces import assumed_weights
from mfjax.models.tire import Tire

_LOCKED_SHARE, _LOCKED_STEERING = 0.98, 0.2
_RADIUS, _SQUARE_RADIUS = 1.15, 1.35
_LOPSIDED = 0.12
_NEAR_SLIDING = 0.75
_SIDES = np.array([1.0, -1.0])


def reaches_sliding(tested: tuple[float, float], far_slip: float) -> bool:
    """Whether this range of slips comes near enough to `far_slip` to show the force there."""
    return max(-tested[0], tested[1]) >= _NEAR_SLIDING * far_slip


def of_locking(along: Survey) -> Iterator[Finding]:
    share = along.height[:, 1, -1] / along.peak[:, 1]
    if share.max() > _LOCKED_SHARE:
        at = int(share.argmax())
        tested = ranges.tested(along.tire, "kappa")
        cause = "That is right only on a loose surface such as gravel"
        if tested and not reaches_sliding(tested, 1.0):
            cause = f"The test ended at {max(map(abs, tested)):.0%} of slip, so this is a guess"
        yield Finding(
            "warning",
            f"a locked wheel grips best, so anti-lock brakes gain nothing: Fx has "
            f"{'no peak' if share[at] == 1 else 'next to no peak'} up to 100 % at "
            f"{along.loads[at]:.0f} N, where road tires lose 10 to 35 % of it. {cause}",
        )


def of_lacking_terms(tire: Tire) -> Iterator[Finding]:
    if tire.combining == OWN and assumed_weights(tire):
        yield Finding(
            "warning",
            "terms for combined slip are missing, so the default mode takes an ordinary tire's. In "
            "other programs the friction ellipse is square, unless the file is written with a "
            + keyword("target"),
        )


def of_combined_slip(along: Survey, across: Survey) -> Iterator[Finding]:
    middle = len(along.loads) // 2
    load, peak_x, peak_y = along.loads[middle], along.peak[middle].max(), across.peak[middle].max()

    def forces(**slips: np.ndarray | float) -> Forces:
        inputs = at_nominal_pressure(along.tire, load, **slips)
        return evaluation.on_host(along.tire, inputs, "capped")

    slips = (np.geomspace(0.005, 0.5, 30) * _SIDES[:, None]).ravel()
    both = forces(kappa=slips[:, None], alpha=slips)
    if (radius := np.hypot(both.fx / peak_x, both.fy / peak_y).max()) > _RADIUS:
        shape = "is square" if radius > _SQUARE_RADIUS else "bulges towards a square"
        yield Finding(
            "warning",
            f"the friction ellipse {shape}: combined slip gives {radius:.2f} times the peak. "
            "Its terms for combined slip are weak; add a rule with "
            + call("tire.with_combining", "ellipse"),
        )
    alpha = 0.085 * _SIDES
    braked = forces(kappa=-0.15, alpha=alpha)
    for name, left in (
        ("Fy", braked.fy / forces(alpha=alpha).fy),
        ("Fx", braked.fx / forces(kappa=-0.15).fx),
    ):
        if np.ptp(left) > _LOPSIDED:
            yield Finding(
                "warning",
                f"the friction ellipse is lopsided: braking at 15 % leaves {left[0]:.0%} of pure "
                f"{name} at a slip angle of 4.9°, and {left[1]:.0%} at -4.9°. Combined slip was "
                "probably tested on one side only",
            )
    steering = np.abs(forces(kappa=-1.0, alpha=0.035 * _SIDES).fy).max() / peak_y
    if steering > _LOCKED_STEERING and radius <= _SQUARE_RADIUS:
        yield Finding(
            "warning",
            f"a locked wheel still steers, with {steering:.0%} of the peak of Fy at 2°, where "
            "tires have under 15 %. Its combined terms were probably fitted at small slip ratios",
        )
