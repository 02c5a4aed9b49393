"""Checks of a tire's curves at its working loads, out to a locked wheel and to combined slip."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from mfjax.analysis.checks.survey import working_loads
from mfjax.analysis.findings import Finding, Topic, error, warning
from mfjax.analysis.peaks import EDGES, peak
from mfjax.errors import call, keyword
from mfjax.measurements.units import shown
from mfjax.models import evaluation, formula, ranges
from mfjax.models.backend.maths import NUMPY, Value
from mfjax.models.combining import OWN
from mfjax.models.interface import AS_FITTED, Forces
from mfjax.models.mf.forces import assumed_weights
from mfjax.models.quantities import INPUTS, SLIP_OF, SLOPE, Inputs
from mfjax.models.tire import Tire
from mfjax.units import SIZES

# For each figure: the span of ordinary tires, and the wider one outside which there is no tire.
_FRICTION = (0.5, 2.5), (0.03, 5.0)
_STIFFNESS_OVER_LOAD = (4.0, 70.0), (1.0, 250.0)
_PEAK_SLIP = {
    "fx": ((0.03, 0.5), (0.008, math.inf)),
    "fy": ((math.radians(2), math.radians(30)), (math.radians(0.5), math.inf)),
}
_OFFSET = (0.0, 0.12), (0.0, 0.35)
_ASYMMETRY = (0.0, 0.25), (0.0, 0.6)
_FALL = (0.0, 0.05), (0.0, 0.2)
"""Shares of the peak: the force at zero slip, and the difference between the two sides. The last
is the share by which the peak force or the stiffness falls as the load rises."""
_UNITS = {"fx": "percent against a ratio", "fy": "degrees against radians"}
_LOCKED_SHARE, _LOCKED_STEERING = 0.98, 0.2
"""A locked wheel keeps at most these shares of the peak of Fx, and at 2° of the peak of Fy."""
_RADIUS, _SQUARE_RADIUS = 1.15, 1.35
"""Combined slip bulges, or is square, from these multiples of the ellipse of the two peaks."""
_LOPSIDED = 0.12
"""The shares of a force that braking leaves at opposite slip angles may differ by this much."""
_NEAR_SLIDING = 0.75
_SIDES = np.array([1.0, -1.0])

LARGEST_E = 1 + 1e-9
ABOVE_LARGEST_E = (
    "above 1, so the uncapped curve turns back through zero at large slip. The fit did not keep "
    "E ≤ 1; the default mode caps it, which changes the curve"
)

Spans = tuple[tuple[float, float], tuple[float, float]]


class Curves:
    """One force's pure-slip curves. Their arrays are by load and by side, positive slip first.

    With E capped, the angle in the formula's sine only grows with the slip. Its values at zero
    slip and at the end of a curve therefore give the highest and the lowest point between them.
    """

    def __init__(self, tire: Tire, channel: str) -> None:
        self.tire, self.channel, self.name = tire, channel, channel.capitalize()
        self.slip_name, self.loads = SLIP_OF[channel], working_loads(tire)
        self.middle = len(self.loads) // 2
        slips = np.multiply.outer([0, _PEAK_SLIP[channel][1][0], EDGES[channel]], _SIDES)
        at = _inputs(tire, self.loads[:, None], **{self.slip_name: slips[:, None]})
        shape = evaluation.shape_on_host(tire, at, channel, AS_FITTED)
        zeros = np.zeros((len(slips), len(self.loads), len(_SIDES)))
        self.E = (shape.E + zeros)[-1].max(axis=1)
        stiffness = (shape.stiffness + zeros)[0]
        self.stiffness = stiffness[:, 0] * SLOPE[channel]
        """The size of the slip stiffness, which is negative if it has the wrong sign."""
        angles = formula.angle(shape.B, shape.C, np.minimum(shape.E, 1), shape.u, NUMPY) + zeros
        self.offset = (shape.D * np.sin(angles) + shape.SV)[0, :, 0]
        # These signs make the angle and the force positive on both sides.
        first, early, last = angles * (np.sign(shape.B * shape.C) * _SIDES)
        top, bottom = np.maximum(first, np.pi / 2), 1.5 * np.pi
        heights = np.sin([np.minimum(top, last), np.minimum(bottom, last), last])
        heights = np.abs(shape.D) * heights + np.sign(stiffness) * _SIDES * shape.SV
        self.peak, self.lowest, self.end = heights
        """The force at the peak, at the lowest point past that, and at the end of the curve."""
        self.peaks_too_early = bool((early[self.middle] > np.pi / 2).any())

    def load(self, index: int) -> str:
        return _newtons(self.loads[index])

    def slip(self, value: float) -> str:
        size = value / SIZES[INPUTS[self.slip_name].shown_in]
        return f"{size:.3g}{' %' if self.channel == 'fx' else '°'}"

    def warning(self, message: str, topic: Topic = "tire") -> Finding:
        return warning(topic, self.channel, message)

    def error(self, message: str, topic: Topic = "tire") -> Finding:
        return error(topic, self.channel, message)

    def judged(
        self, values: np.ndarray, spans: Spans
    ) -> list[tuple[Callable[[str], Finding], int]]:
        """If any value is not ordinary: what makes its finding, and the index of the worst."""
        listed = values.tolist()
        least, most = min(listed), max(listed)
        for finding, (low, high) in ((self.error, spans[1]), (self.warning, spans[0])):
            if least < low or most > high:
                return [(finding, listed.index(least if low - least > most - high else most))]
        return []


def _inputs(tire: Tire, fz: Value, **others: Value) -> Inputs:
    return Inputs(fz, pressure=ranges.nominal_pressure(tire), **others)


def _newtons(force: float) -> str:
    return shown("fz", force if abs(force) >= 1000 else float(f"{force:.3g}"))


def of_force(s: Curves) -> Iterator[Finding]:
    """Findings on the slope, size, symmetry and shape of one force, with all of its errors."""
    if not np.isfinite(s.peak).all():
        text = f"{s.name} is not finite at working loads. A coefficient is far too large"
        yield s.error(text)
        return
    if s.stiffness[at := int(s.stiffness.argmin())] < 0:
        yield s.error(
            f"{s.name} has the wrong slope for ISO axes: {s.stiffness[at] * SLOPE[s.channel]:+.4g} "
            f"N per unit slip at {s.load(at)}. The set is probably in other axes, or its load in "
            "other units",
            "sign",
        )
    peaks, stiffness = np.abs(s.peak).sum(axis=1) / 2, np.abs(s.stiffness)
    yield from _sizes(s, peaks, stiffness)
    yield from _load_trend(s, "peak", peaks)
    yield from _load_trend(s, "stiffness", stiffness)
    if s.peaks_too_early:
        yield s.error(_odd_peak(s, _peak_slips(s)))
    if s.lowest.min() < 0 < s.peak.min():
        at = int((s.lowest / s.peak).min(axis=1).argmin())
        yield s.error(
            f"{s.name} changes sign past its peak at {s.load(at)}, and falls to "
            f"{_newtons(s.lowest[at].min())}. C is above 2",
        )
    if s.E[at := int(s.E.argmax())] > LARGEST_E:
        yield s.error(f"E of {s.name} is {s.E[at]:.3g} at {s.load(at)}, {ABOVE_LARGEST_E}")


def _sizes(s: Curves, peaks: np.ndarray, stiffness: np.ndarray) -> Iterator[Finding]:
    for finding, at in s.judged(mu := peaks / s.loads, _FRICTION):
        yield finding(
            f"the peak friction of {s.name} is {mu[at]:.3g} at {s.load(at)}; road tires "
            "have 0.8 to 1.2 and slicks about 2. Check the units of D and of the load"
        )
    for finding, at in s.judged(ratio := stiffness / s.loads, _STIFFNESS_OVER_LOAD):
        yield finding(
            f"the stiffness of {s.name} is {stiffness[at] / 1e3:.3g} kN per unit slip at "
            f"{s.load(at)}, or {ratio[at]:.3g} times the load; a car tire has 12 to 30 "
            f"times. B may be in the wrong unit: {_UNITS[s.channel]}"
        )
    for finding, at in s.judged(share := np.abs(s.offset) / peaks, _OFFSET):
        yield finding(
            f"{s.name} is {_newtons(s.offset[at])} at zero slip and {s.load(at)}, which is "
            f"{share[at]:.0%} of its peak. A shift is too large or in the wrong unit"
        )
    for finding, at in s.judged(np.abs(s.peak[:, 0] - s.peak[:, 1]) / peaks, _ASYMMETRY):
        yield finding(
            f"the two peaks of {s.name} are {' and '.join(map(_newtons, s.peak[at]))} at "
            f"{s.load(at)} without camber. A vertical shift is too large, or one side was "
            "not tested"
        )


def _load_trend(s: Curves, figure: str, values: np.ndarray) -> Iterator[Finding]:
    highest = np.maximum.accumulate(values)
    for finding, at in s.judged(1 - values / highest, _FALL):
        top, cause = int(values[:at].argmax()), "the coefficients belong to another formula"
        if s.channel == "fy" and is_table_of_1987(s.tire):
            cause = "this is the table of 1987 in the places of '89, whose a4 and a5 differ"
        yield finding(
            f"the {figure} of {s.name} falls with load, from {_newtons(values[top])} at "
            f"{s.load(top)} to {_newtons(values[at])} at {s.load(at)}. The load may be "
            f"in N against kN, or {cause}"
        )
    if values.min() > 0.99 * highest[-1] and s.loads[0] < 0.8 * s.loads[-1]:
        yield s.warning(
            f"the {figure} of {s.name} stays at {_newtons(values[0])} from {s.load(0)} to "
            f"{s.load(-1)}, though it should rise. This curve holds for one load only"
        )


def is_table_of_1987(tire: Tire) -> bool:
    """Whether a Pacejka '89 set holds the lateral coefficients of the older formula."""
    return bool(tire.model == "pac89" and abs(tire.a4) < 3 and tire.a5 > 0.1)


def _peak_slips(s: Curves) -> np.ndarray:
    """The sizes of the slips at the two peaks, at the middle load."""
    pressure = ranges.nominal_pressure(s.tire)
    force: Literal["fx", "fy"] = "fx" if s.channel == "fx" else "fy"
    return np.abs(peak(s.tire, s.loads[s.middle], force, _SIDES, pressure=pressure).slip)


def _odd_peak(s: Curves, slips: np.ndarray) -> str:
    usual = "8 to 20 %" if s.channel == "fx" else "a few to 15°"
    return (
        f"{s.name} peaks at {' and -'.join(map(s.slip, slips))} at {s.load(s.middle)}, where tires "
        f"do at {usual}. Check the unit of slip: {_UNITS[s.channel]}"
    )


def of_peak(s: Curves) -> Iterator[Finding]:
    """Warnings on the slip at which a force peaks."""
    slips, edge = _peak_slips(s), EDGES[s.channel]
    if s.peaks_too_early or (s.channel == "fx" and slips[1] >= edge):
        return  # `of_force` and `of_locking` tell of these.
    tested = max(map(abs, ranges.tested(s.tire, s.slip_name) or [edge]))
    if slips.max() >= edge:
        yield s.warning(
            f"{s.name} has no peak up to {s.slip(edge)} at {s.load(s.middle)}. C is near 1 or E "
            "near 1, as when the test never reached the peak, or B is too small",
        )
    elif s.judged(slips, _PEAK_SLIP[s.channel]):
        yield s.warning(_odd_peak(s, slips))
    elif slips.min() > tested:
        yield s.warning(
            f"{s.name} peaks at {s.slip(slips.min())}, beyond the tested {s.slip(tested)}, so its "
            "peak is an extrapolation",
            "peak",
        )


def _slopes(tire: Tire, name: str, step: float) -> tuple[float, float, float]:
    """The middle working load, and the slopes of Fy and Mz there against one input at zero."""
    load = working_loads(tire)[4]
    forces = evaluation.on_host(tire, _inputs(tire, load, **{name: step * _SIDES}), "capped")
    fy, mz = (np.sum(x * _SIDES) / (2 * step) for x in (forces.fy, forces.mz))
    return load, fy, mz


def of_trail(tire: Tire) -> Iterator[Finding]:
    load, fy, mz = _slopes(tire, "alpha", 0.01)
    if fy and not 0 < (trail := -mz / fy) < 0.25:
        cause = "Mz is in other axes than Fy" if trail <= 0 else "Check the unit of Mz"
        yield (error if trail < -1e-3 or trail > 1 else warning)(
            "sign" if trail <= 0 else "tire",
            "mz",
            f"the trail is {1e3 * trail:.3g} mm at {_newtons(load)}; a car tire has 15 to 50. "
            + cause,
        )


def of_free_rolling(tire: Tire) -> Iterator[Finding]:
    """Warnings on the camber thrust and the rolling resistance."""
    load, fy, _ = _slopes(tire, "gamma", 0.02)
    if (thrust := fy / load) > 0.3:
        yield warning(
            "sign",
            "fy",
            f"Fy rises with inclination, by {thrust:.2g} times the load per radian, though in ISO "
            "axes it falls. The tire was probably fitted to SAE data as if they were ISO",
        )
    if "my" in tire.channels:
        my = evaluation.on_host(tire, _inputs(tire, load), "capped").my
        if not 0 <= (drag := -my / load / tire.UNLOADED_RADIUS) < 0.1:
            yield warning(
                "tire",
                "my",
                f"the rolling resistance is {drag:.3g} of the load; tires have about 0.01. "
                "The QSY coefficients were probably never fitted",
            )


def reaches_sliding(tested: tuple[float, float], far_slip: float) -> bool:
    """Whether this range of slips comes near enough to `far_slip` to show the force there."""
    return max(-tested[0], tested[1]) >= _NEAR_SLIDING * far_slip


def of_locking(along: Curves) -> Iterator[Finding]:
    share = along.end[:, 1] / along.peak[:, 1]
    if share.max() > _LOCKED_SHARE:
        at = int(share.argmax())
        tested = ranges.tested(along.tire, "kappa")
        cause = "That is right only on a loose surface such as gravel"
        if tested and not reaches_sliding(tested, 1.0):
            cause = f"The test ended at {max(map(abs, tested)):.0%} of slip, so this is a guess"
        yield along.warning(
            f"a locked wheel grips best, so anti-lock brakes gain nothing: Fx has "
            f"{'no peak' if share[at] == 1 else 'next to no peak'} up to 100 % at "
            f"{along.load(at)}, where road tires lose 10 to 35 % of it. {cause}",
        )


def of_lacking_terms(tire: Tire) -> Iterator[Finding]:
    if tire.combining == OWN and assumed_weights(tire):
        yield warning(
            "tire",
            None,
            "terms for combined slip are missing, so the default mode takes an ordinary tire's. In "
            "other programs the friction ellipse is square, unless the file is written with a "
            + keyword("target"),
        )


def of_combined_slip(along: Curves, across: Curves) -> Iterator[Finding]:
    middle = along.middle
    load, peak_x, peak_y = along.loads[middle], along.peak[middle].max(), across.peak[middle].max()

    def forces(**slips: np.ndarray | float) -> Forces:
        return evaluation.on_host(along.tire, _inputs(along.tire, load, **slips), "capped")

    slips = (np.geomspace(0.005, 0.5, 30) * _SIDES[:, None]).ravel()
    both = forces(kappa=slips[:, None], alpha=slips)
    if (radius := np.hypot(both.fx / peak_x, both.fy / peak_y).max()) > _RADIUS:
        shape = "is square" if radius > _SQUARE_RADIUS else "bulges towards a square"
        yield warning(
            "tire",
            None,
            f"the friction ellipse {shape}: combined slip gives {radius:.2f} times the peak. "
            "Its terms for combined slip are weak; add a rule with "
            + call("tire.with_combining", "ellipse"),
        )
    alpha = 0.085 * _SIDES
    braked = forces(kappa=-0.15, alpha=alpha)
    for curves, left in (
        (across, braked.fy / forces(alpha=alpha).fy),
        (along, braked.fx / forces(kappa=-0.15).fx),
    ):
        if np.ptp(left) > _LOPSIDED:
            yield curves.warning(
                f"the friction ellipse is lopsided: braking at 15 % leaves {left[0]:.0%} of pure "
                f"{curves.name} at a slip angle of 4.9°, and {left[1]:.0%} at -4.9°. Combined slip "
                "was probably tested on one side only",
            )
    steering = np.abs(forces(kappa=-1.0, alpha=0.035 * _SIDES).fy).max() / peak_y
    if steering > _LOCKED_STEERING and radius <= _SQUARE_RADIUS:
        yield across.warning(
            f"a locked wheel still steers, with {steering:.0%} of the peak of Fy at 2°, where "
            "tires have under 15 %. Its combined terms were probably fitted at small slip ratios",
        )
