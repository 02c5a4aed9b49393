"""One line for each fitted channel, which says where it rests on data and where it does not."""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from mfjax.fitting.estimates import is_one_sided
from mfjax.fitting.ordinary import Scope, shows_sliding
from mfjax.fitting.plan import LEAST_EXPLAINED, Plan
from mfjax.models.interface import SLIP_OF
from mfjax.models.tire import Tire

_GOOD = {"f": 0.1, "m": 0.2}
"""For forces and moments: the largest typical error of a good fit, over its data's size."""


def lines(
    tire: Tire, plan: Plan, rising: Mapping[str, tuple[float, ...]], note: Callable[[str], None]
) -> dict[str, str]:
    """`rising` has each force's loads at which the data do not reach its peak."""
    found, draft = {}, plan.draft
    solutions = draft.last_solutions()
    for channel in (name for name in tire.channels if name in plan.fitted):
        stage = next((name for name in (channel, f"{channel}_combined") if name in solutions), None)
        if stage is None:
            continue
        scope, share = draft.scopes[stage], solutions[stage].explained
        error = math.sqrt(1 - share)
        if not (is_good := error <= _GOOD[channel[0]]):
            note(
                f"the fit of {channel.capitalize()} is typically off by {error:.0%} of the size of "
                "its data" + "; check that its sign suits that of Fy" * (channel == "mz")
            )
        if share < LEAST_EXPLAINED:
            found[channel] = "unusable, as it explains little of its data"
            continue
        names = ["fz", *["gamma"] * (tire.model != "per-load")]
        names += ["pressure"] * ("pressure" in draft.ranges)
        places = [_slips(channel, *scope.slips[SLIP_OF[channel]])] * (channel != "my")
        places += [_span(name, *scope.levels[name][[0, -1]]) for name in names]
        grade = ("good " if is_good else "rough ") + "at " * (channel == "my")
        doubts = _doubts(channel, scope, rising.get(channel, ()))
        found[channel] = "; ".join([grade + ", ".join(places), *doubts])
    return found


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}') + 0:,.10g}"


def _slips(channel: str, low: float, high: float) -> str:
    unit, factor = (" % of slip", 100) if SLIP_OF[channel] == "kappa" else ("°", 180 / math.pi)
    low, high = factor * low, factor * high
    if abs(low + high) < 0.05 * (high - low):
        return f"to ±{_number(min(-low, high), 2)}{unit}"
    return f"from {_number(low, 2)} to {_number(high, 2)}{unit}"


def _span(name: str, low: float, high: float) -> str:
    if name == "gamma":
        figures = [f"{round(math.degrees(x), 1) + 0:g}" for x in (low, high)]
    else:
        figures = [_number(x if name == "fz" else x / 1e3, 3) for x in (low, high)]
    unit = {"fz": " N", "gamma": "° of camber", "pressure": " kPa"}[name]
    return " to ".join(dict.fromkeys(figures)) + unit + " only" * (figures[0] == figures[1])


def _doubts(channel: str, scope: Scope, rising: tuple[float, ...]) -> Iterator[str]:
    estimate = scope.estimates.get(channel)
    if rising and shows_sliding(channel, scope.slips[SLIP_OF[channel]]):
        yield "it rises all the way"
    elif rising:
        loads = " and ".join(_number(load, 3) for load in rising)
        everywhere = len(rising) >= len(scope.levels["fz"])
        yield "its peak is an extrapolation" + ("" if everywhere else f" at {loads} N")
    if estimate and not estimate.shows_stiffness:
        yield "its stiffness is an extrapolation"
    if channel != "my" and is_one_sided(np.array(scope.slips[SLIP_OF[channel]])):
        yield "the other side is " + ("untested" if channel == "mx" else "its mirror image")
