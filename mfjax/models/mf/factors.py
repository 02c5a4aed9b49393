"""Our own factors on the friction, stiffness and trail of an MF tire, all in one table.

Each is 1 plus a sum of terms. The temperature terms follow dT, which `thermal` gives. The
corrections follow the load and the inclination, and mend what the formula's own laws cannot. Every
variable levels off beyond its tested range.
"""

import operator
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Coefficients

SECTION = "MFJAX_CORRECTIONS"
_LEVELLING = 0.15
"""Beyond a tested range, the inclination and the load's logarithm go about this share further."""


class Place(NamedTuple):
    """Where a load and an inclination lie in the ranges of one axis's corrections."""

    slope: Value
    """It is linear in the load, from -1 at the lightest to 1 at the heaviest."""
    bend: Value
    """How far the load's logarithm lies above that line: 0 at both ends, and about 1 between."""
    twist: Value
    """The bend, with the opposite sign at light loads."""
    lean: Value
    """The size of the inclination, over the largest one."""


class Factor(NamedTuple):
    """A factor of the formula. Each polynomial lists its coefficients from the first power up."""

    channel: str
    scales: tuple[str, ...]
    """The standard coefficients that it is proportional to."""
    warmth: tuple[str, ...]
    """The polynomial in dT [K]."""
    level: str = ""
    load: tuple[str, ...] = ()
    lean: tuple[str, ...] = ()
    """The correction's constant, and its terms in the load and the lean of a `Place`."""

    @property
    def axis(self) -> str:
        return "X" if self.channel == "fx" else "Y"

    @property
    def corrections(self) -> tuple[str, ...]:
        return (self.level, *self.load, *self.lean) if self.level else ()

    def warmed(self, p: Coefficients, plain: Value, dT: Value) -> Value:
        """The factor at dT. At None it is the plain one, at no cost."""
        return plain if dT is None else plain * (1 + _polynomial(p, self.warmth, dT))

    def correction(self, p: Coefficients, place: Place) -> Value:
        """What the corrections multiply the factor by."""
        by_load = sum(getattr(p, name) * x for name, x in zip(self.load, place, strict=False))
        return 1 + getattr(p, self.level) + by_load + _polynomial(p, self.lean, place.lean)


def _polynomial(p: Coefficients, names: tuple[str, ...], x: Value) -> Value:
    total = getattr(p, names[-1]) * x
    for name in names[-2::-1]:
        total = (getattr(p, name) + total) * x
    return total


def _factor(
    channel: str, stem: str, scales: str, *, dT: int, load: int = 0, lean: int = 0
) -> Factor:
    """A factor with this many terms of each kind. Its keys are like TEMP_MUY1 and CORR_MUY_G2."""

    def keys(start: str, degree: int) -> tuple[str, ...]:
        return tuple(f"{start}{power + 1}" for power in range(degree))

    return Factor(
        channel,
        tuple(scales.split()),
        keys(f"TEMP_{stem}", dT),
        f"CORR_{stem}" if load else "",
        keys(f"CORR_{stem}_FZ", load),
        keys(f"CORR_{stem}_G", lean),
    )


MU_X = _factor("fx", "MUX", "PDX1 PDX2", dT=2, load=3, lean=2)
STIFFNESS_X = _factor("fx", "KX", "PKX1 PKX2", dT=2, load=2, lean=1)
MU_Y = _factor("fy", "MUY", "PDY1 PDY2", dT=2, load=3, lean=2)
STIFFNESS_Y = _factor("fy", "KY", "PKY1", dT=1, load=2, lean=2)
STIFFEST_LOAD = _factor("fy", "FZY", "PKY2 PKY5", dT=1)
TRAIL = _factor("mz", "TRAIL", "QDZ1 QDZ2", dT=2)
FACTORS = (MU_X, STIFFNESS_X, MU_Y, STIFFNESS_Y, STIFFEST_LOAD, TRAIL)

OF_A_CURVE = {"X": (MU_X, STIFFNESS_X), "Y": (MU_Y, STIFFNESS_Y)}
"""By axis: the factors on a force's friction and on its stiffness."""
TERMS = {axis: tuple(n for x in FACTORS if x.axis == axis for n in x.corrections) for axis in "XY"}
ALL_TERMS = frozenset(TERMS["X"] + TERMS["Y"])
SPANS = {axis: tuple(f"CORR_{axis}_{end}" for end in ("LOW", "HIGH", "LEAN")) for axis in "XY"}
"""The least and the greatest tested load over the nominal one, and the largest inclination."""
NEUTRAL = {
    axis: dict(zip(SPANS[axis], (0.5, 1.5, 0.1), strict=True)) | dict.fromkeys(TERMS[axis], 0.0)
    for axis in "XY"
}
WITHOUT_CORRECTIONS = NEUTRAL["X"] | NEUTRAL["Y"]
_TERMS_OF = {axis: operator.attrgetter(*names) for axis, names in TERMS.items()}
_FLOATS = frozenset([float, np.float64])


def levelled(x: Value, low: Value, high: Value, reach: Value, xp: Maths) -> Value:
    """x inside the range. Beyond, it levels off within `reach`, with two continuous derivatives."""
    inside = xp.clip(x, low, high)
    return inside + (x - inside) * xp.cos_atan((x - inside) * (1 / xp.nonzero(reach)))


def place(p: Coefficients, axis: str, df: Value, gamma: Value, xp: Maths) -> Place | None:
    """`in_spans`, or None if the axis is seen to have no correction."""
    terms = _TERMS_OF[axis](p)
    is_idle = _FLOATS.issuperset(map(type, terms)) and not any(terms)
    return None if is_idle else in_spans(p, axis, df, gamma, xp)


def in_spans(p: Coefficients, axis: str, df: Value, gamma: Value, xp: Maths) -> Place:
    """The place of a load increment and an inclination."""
    low, high, widest = (getattr(p, key) for key in SPANS[axis])
    span = xp.nonzero(xp.log(high / low))
    reach = xp.where(1 + df < low, low, high) * (1 - xp.exp(-_LEVELLING * span))
    load = levelled(1 + df, low, high, reach, xp)
    slope = xp.stored((load - low) * (2 / xp.nonzero(high - low)) - 1)
    logarithm = xp.stored(xp.log(load * (1 / low)) * (2 / span) - 1)
    bend, lean = (logarithm - slope) * (4 / span), xp.abs(gamma) * (1 / xp.nonzero(widest))
    return Place(slope, bend, bend * logarithm, xp.stored(levelled(lean, 0.0, 1.0, _LEVELLING, xp)))


def idle(values: Mapping[str, float]) -> dict[str, float]:
    """The neutral values of all the keys of each axis that has no correction."""
    unused = (axis for axis, names in TERMS.items() if not any(map(values.get, names)))
    return {name: x for axis in unused for name, x in NEUTRAL[axis].items()}


def require_spans(given: Mapping[str, float]) -> None:
    for axis, (low, high, widest) in SPANS.items():
        if any(map(given.get, TERMS[axis])):
            if lacking := [key for key in SPANS[axis] if key not in given]:
                raise InputError(f"{lacking[0]} is missing, and the corrections need it")
            if not 0 < given[low] <= given[high] or given[widest] < 0:
                raise InputError(
                    f"{low} must be above zero and at most {high}, and {widest} not negative"
                )
