"""The range keys of a fitted tire: where a simulator may use it, which is well beyond its test."""

import numpy as np

from mfjax.analysis.checks.survey import Span, Survey
from mfjax.models import ranges
from mfjax.models.mf.coefficients import VERSIONS
from mfjax.models.quantities import HELD_CONDITIONS, RANGES, TESTED
from mfjax.models.tire import Tire

_SLIPS = {"kappa": 1.5, "alpha": 1.57}


def widened(tire: Tire, tested: dict[str, Span]) -> Tire:
    """The tire with these tested ranges, and with ranges of use as far as it is sound."""
    nominal = ranges.nominal_load(tire)
    # Simulators know no temperature, so the ranges hold for the tire's own.
    held = {name: span for name, span in tested.items() if name in RANGES}
    with np.errstate(all="ignore"):
        in_use = Survey(tire, {"fz": (nominal, nominal), "gamma": (0, 0)} | held).sound_ranges()
    for name, reach in _SLIPS.items():
        low, high = tested.get(name, (0, 0))
        in_use[name] = min(low, -reach), max(high, reach)
    keys: dict[str, float] = {}
    for names, spans in ((RANGES, in_use), (TESTED, tested)):
        for name, span in spans.items():
            keys |= dict(zip(names[name], span, strict=True))
    return tire.replace(**keys)


def within_those_of(source: Tire, tire: Tire) -> Tire:
    """The tire, which claims no more load, camber or pressure than the MF tire it was made from."""
    if source.model not in VERSIONS:
        return tire
    keys: dict[str, float] = {}
    for name in filter(RANGES.__contains__, HELD_CONDITIONS):
        limit, own = (ranges.stated(x, RANGES[name]) for x in (source, tire))
        if limit and own and limit[0] < limit[1]:
            reach = max(map(abs, limit))
            low = {"fz": 0.0, "gamma": -reach}.get(name, limit[0])
            keys |= dict(zip(RANGES[name], np.clip(own, low, reach), strict=True))
    return tire.replace(**keys)


def renewed(tire: Tire) -> Tire:
    """The tire with ranges of use around the tested ranges that it states."""
    return widened(tire, {name: own for name in RANGES if (own := ranges.tested(tire, name))})
