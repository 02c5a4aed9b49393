"""The nominal conditions, the ranges of use and the tested ranges that every model has.

Simulators clamp their inputs to the range keys, so those say where a tire may be used. A tire that
states no tested range beside them is taken to have been tested throughout.
"""

from collections.abc import Iterator

import numpy as np

from mfjax.errors import InputError
from mfjax.models import estimated
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Coefficients
from mfjax.models.quantities import ALL_RANGES, INPUTS, RANGES, TESTED

NO_LIMIT = 1e12
"""It stands for an absent range. Even its square is finite in float32, as optimisers need."""
_FAR = 10.0
"""Two conditions of one tire that differ by this factor are in different units."""
_SIDE_SHARE, _SIDE_SLIP = 0.25, 0.05
_HEAVIEST = TESTED["fz"][1]


def within_limits(given: dict[str, float]) -> dict[str, float]:
    if given.get("FNOMIN", 1.0) <= 0:
        raise InputError(f"FNOMIN must be positive, not {given['FNOMIN']:g}")
    names = {name for pair in ALL_RANGES for name in pair} & given.keys()
    return given | {name: min(max(given[name], -NO_LIMIT), NO_LIMIT) for name in names}


def conflicts(tire: Coefficients) -> Iterator[str]:
    """Where the conditions that a tire states cannot be in one unit. It takes a batch too."""
    own, nominal = (np.asarray(getattr(tire, key, 0.0)) for key in ("INFLPRES", "NOMPRES"))
    if ((own * nominal != 0) & ((own > _FAR * nominal) | (nominal > _FAR * own))).any():
        yield f"INFLPRES = {own} and NOMPRES = {nominal} cannot both be in pascals"
    if np.any(tire.FZMIN > _FAR * tire.FNOMIN):
        yield f"FNOMIN = {tire.FNOMIN} and FZMIN = {tire.FZMIN} cannot both be in newtons"


def require_one_unit(tire: Coefficients) -> None:
    for conflict in conflicts(tire):
        raise InputError(conflict)


def stated(tire: Coefficients, keys: tuple[str, str]) -> tuple[float, float] | None:
    """The range that two keys of one tire hold, if they hold one."""
    low, high = (float(getattr(tire, key)) for key in keys)
    return (low, high) if -NO_LIMIT / 2 < low <= high < NO_LIMIT / 2 else None


def tested(tire: Coefficients, name: str) -> tuple[float, float] | None:
    """The range of an input in which one tire was tested, if it states one."""
    if name == "fz" and has_assumed_load(tire):
        return None
    own = stated(tire, TESTED[name])
    if own or name not in RANGES or estimated.has(tire, RANGES[name][1]):
        return own
    return stated(tire, RANGES[name])


def has_assumed_load(tire: Coefficients) -> bool:
    """Whether one tire was fitted to friction without a load, so that no load counts as tested."""
    return estimated.has(tire, _HEAVIEST)


def ends_at_its_test(tire: Coefficients) -> bool:
    """Whether the range keys only repeat the tested loads, and so state no range of use."""
    own = stated(tire, TESTED["fz"])
    return own is not None and own == stated(tire, RANGES["fz"])


def tested_ends(p: Coefficients, name: str, xp: Maths) -> tuple[Value, Value]:
    """The ends of the tested range, which may be `NO_LIMIT`. It takes batches and tracers."""
    has_own = getattr(p, TESTED[name][1]) < NO_LIMIT / 2
    low, high = (
        xp.where(has_own, getattr(p, own), getattr(p, other))
        for own, other in zip(TESTED[name], RANGES.get(name, TESTED[name]), strict=True)
    )
    return low, high


def is_tested(p: Coefficients, name: str, value: Value, xp: Maths) -> Value:
    """Whether a value lies in the tested range. It takes batches and traced numbers."""
    low, high = tested_ends(p, name, xp)
    inside = (low <= value) & (value <= high)
    return inside & ~estimated.is_estimate(p, _HEAVIEST) if name == "fz" else inside


def reaches_side(own: Value, other: Value) -> Value:
    """Whether slips that go this far to one side, and so far to the `other`, test that side.

    Noise, or the overshoot of a rig, takes a test of one side a little past zero.
    """
    return (own > _SIDE_SHARE * other) | (own > _SIDE_SLIP)


def is_one_sided(low: float, high: float) -> bool:
    """Whether a range of slips tests one side only."""
    return not reaches_side(min(-low, high), max(-low, high))


def within(tire: Coefficients, name: str, low: float, high: float) -> tuple[float, float]:
    """The part of a span that the tire was tested in, or the tested range if they do not meet."""
    least, most = tested(tire, name) or (low, high)
    return (max(low, least), min(high, most)) if least < high and most > low else (least, most)


def nominal_load(tire: Coefficients) -> float:
    """The scaled nominal load [N]."""
    return float(tire.FNOMIN * getattr(tire, "LFZO", 1.0))


def nominal_pressure(tire: Coefficients) -> float | None:
    """The nominal pressure [Pa], or None if the tire does not depend on pressure."""
    return None if estimated.has(tire, "NOMPRES") else float(getattr(tire, "NOMPRES", 0)) or None


def nominal_temperature(tire: Coefficients) -> float | None:
    """The reference temperature [K], or None if the tire does not depend on temperature."""
    return float(getattr(tire, "TEMP_REF", 0)) or None


def nominal_inputs(tire: Coefficients) -> dict[str, float]:
    """The inputs of one tire that rolls straight at its nominal load and its own defaults.

    An optional input is among them only if the tire has terms for it.
    """
    inputs = {
        name: float(getattr(tire, x.default, 0) if isinstance(x.default, str) else x.default)
        for name, x in INPUTS.items()
    }
    pressure = inputs["pressure"] or nominal_pressure(tire) or 0.0
    inputs |= {"fz": nominal_load(tire), "pressure": pressure}
    return {name: x for name, x in inputs.items() if x or not INPUTS[name].optional}
