"""The temperature terms of MF 6.x, and the law by which the tread heats. The keys are our own.

Each term multiplies one of the `factors` by a polynomial in dT, the kelvins above TEMP_REF.
The idea is that of Harsh and Shyrokau, Applied Sciences 9(24):5328, 2019.
"""

from collections.abc import Mapping

from mfjax.errors import InputError
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Coefficients
from mfjax.models.mf.factors import FACTORS, levelled
from mfjax.models.quantities import TESTED

SECTION, HEATING_SECTION = "MFJAX_TEMPERATURE", "MFJAX_HEATING"
COLDEST, HOTTEST = 200.0, 520.0
"""No tread is outside these [K], so a number that is cannot be its temperature in kelvin."""
_LEVELLING = 0.1
"""Beyond a tested range, dT goes at most this share of the range further."""

TERMS = tuple(name for factor in FACTORS for name in factor.warmth)
SPANS = {axis: (f"TEMP_{axis}_LOW", f"TEMP_{axis}_HIGH") for axis in "XY"}
"""The temperatures [K] between which Fx was tested, and Fy and Mz. Two runs seldom agree."""
NOMINALS = ("TEMP_REF", *SPANS["X"], *SPANS["Y"])
HEATING = ("HEAT_GAIN", "HEAT_LOAD", "HEAT_SURFACE", "HEAT_BULK", "HEAT_COOLING", "HEAT_REST")
FITTED = ("TEMP_REF", *TERMS, *HEATING)
"""What a fit with the temperature finds, unless it is fixed."""


def terms_of(*channels: str) -> list[str]:
    return [name for factor in FACTORS if factor.channel in channels for name in factor.warmth]


def increment(p: Coefficients, temperature: Value, axis: str, xp: Maths) -> Value:
    """dT [K] for the terms of one axis. It is None for None, and zero without a TEMP_REF."""
    if temperature is None:
        return None
    low, high = (getattr(p, key) for key in SPANS[axis])
    now, reference = (
        levelled(T, low, high, _LEVELLING * (high - low), xp)
        for T in (xp.where(p.TEMP_REF == 0, 0.0, temperature), p.TEMP_REF)
    )
    return now - reference


def folded(p: Coefficients, temperature: Value, xp: Maths) -> dict[str, Value]:
    """The plain coefficients that give the same tire at this temperature."""
    dT = {axis: increment(p, temperature, axis, xp) for axis in SPANS}
    return {
        name: factor.warmed(p, getattr(p, name), dT[factor.axis])
        for factor in FACTORS
        for name in factor.scales
    }


def heat_input(p: Coefficients, fz: Value, power: Value, xp: Maths) -> Value:
    """How fast a sliding power [W] would heat the surface [K/s], if that lost no heat."""
    load = xp.maximum(fz / p.FNOMIN, 0.05)
    return p.HEAT_GAIN * power * xp.exp(p.HEAT_LOAD * xp.log(load))


def rates(p: Coefficients, surface: Value, bulk: Value, heat: Value) -> tuple[Value, Value]:
    """The rates [K/s] of the surface's temperature, and of the bulk of rubber that cools it."""
    lead = surface - bulk
    return (
        heat - p.HEAT_SURFACE * lead,
        p.HEAT_BULK * lead - p.HEAT_COOLING * (bulk - p.HEAT_REST),
    )


def without_idle_nominals(values: Mapping[str, float]) -> Mapping[str, float]:
    """The coefficients without the range of an axis that has no term, or a reference for none."""
    if not values.get("TEMP_REF"):
        return values
    axes = _axes(values)
    idle = [key for axis in SPANS.keys() - axes for key in SPANS[axis]] if axes else NOMINALS
    return {**values, **dict.fromkeys(idle, 0.0)}


def _axes(values: Mapping[str, float]) -> set[str]:
    return {factor.axis for factor in FACTORS if any(map(values.get, factor.warmth))}


def complete(given: dict[str, float]) -> dict[str, float]:
    """Checks the given keys, and adds the tested range if that is not stated."""
    axes = _axes(given)
    needed = ["TEMP_REF"] * bool(axes) + [key for axis in sorted(axes) for key in SPANS[axis]]
    needed += ["HEAT_REST"] * bool(given.get("HEAT_GAIN"))
    for key in (*NOMINALS, "HEAT_REST"):
        if (key in needed or given.get(key)) and not COLDEST <= given.get(key, 0) <= HOTTEST:
            raise InputError(
                f"{key} is needed in kelvin, from {COLDEST:g} to {HOTTEST:g}, and is "
                + (f"{given[key]:g}" if given.get(key) else "missing")
            )
    for low, high in (SPANS[axis] for axis in sorted(axes)):
        if given[low] >= given[high]:
            raise InputError(f"{low} must be below {high}")
    for key in ("HEAT_GAIN", "HEAT_SURFACE", "HEAT_BULK", "HEAT_COOLING"):
        if given.get(key, 0) < 0:
            raise InputError(f"{key} cannot be negative")
    own = tested_range(given)
    return (dict(zip(TESTED["temperature"], own, strict=True)) if own else {}) | given


def tested_range(values: Mapping[str, float]) -> tuple[float, float] | None:
    """The temperatures at which both axes were tested, or those of Fy if they share none."""
    spans = [
        (values[low], values[high]) for low, high in map(SPANS.__getitem__, sorted(_axes(values)))
    ]
    if not spans:
        return None
    low, high = max(span[0] for span in spans), min(span[1] for span in spans)
    return (low, high) if low < high else spans[-1]
