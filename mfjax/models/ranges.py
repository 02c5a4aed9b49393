"""The nominal conditions and tested ranges that every model has."""

from mfjax.errors import InputError
from mfjax.models.interface import Coefficients
from mfjax.models.quantities import INPUTS, RANGES

NO_LIMIT = 1e12
"""It stands for an absent range. Even its square is finite in float32, as optimisers need."""


def within_limits(given: dict[str, float]) -> dict[str, float]:
    if given.get("FNOMIN", 1.0) <= 0:
        raise InputError(f"FNOMIN must be positive, not {given['FNOMIN']:g}")
    names = {name for pair in RANGES.values() for name in pair} & given.keys()
    return given | {name: min(max(given[name], -NO_LIMIT), NO_LIMIT) for name in names}


def stated(tire: Coefficients, name: str) -> tuple[float, float] | None:
    """One tire's range of an input, if it states one."""
    low, high = (float(getattr(tire, key)) for key in RANGES[name])
    return (low, high) if -NO_LIMIT / 2 < low <= high < NO_LIMIT / 2 else None


def within(tire: Coefficients, name: str, low: float, high: float) -> tuple[float, float]:
    """The part of a span that the tire was tested in, or the tested range if they do not meet."""
    least, most = stated(tire, name) or (low, high)
    return (max(low, least), min(high, most)) if least < high and most > low else (least, most)


def nominal_load(tire: Coefficients) -> float:
    """The scaled nominal load [N]."""
    return float(tire.FNOMIN * getattr(tire, "LFZO", 1.0))


def nominal_pressure(tire: Coefficients) -> float | None:
    """The nominal pressure [Pa], or None if the tire does not depend on pressure."""
    return float(getattr(tire, "NOMPRES", 0.0)) or None


def nominal_inputs(tire: Coefficients) -> dict[str, float]:
    """Every input of one tire that rolls straight at its nominal load and its own defaults."""
    inputs = {
        name: float(getattr(tire, x.default) if isinstance(x.default, str) else x.default)
        for name, x in INPUTS.items()
    }
    pressure = inputs["pressure"] or nominal_pressure(tire) or 0.0
    return inputs | {"fz": nominal_load(tire), "pressure": pressure}
