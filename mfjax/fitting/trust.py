"""One line for each fitted channel, which says where it rests on data and where it does not."""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from mfjax.fitting import scores
from mfjax.fitting.estimates import is_one_sided
from mfjax.fitting.plan import LEAST_EXPLAINED, Plan
from mfjax.measurements.levels import levels
from mfjax.measurements.slopes import thinned
from mfjax.models import ranges
from mfjax.models.interface import SLIP_OF
from mfjax.models.tire import Tire

_GOOD = 0.9
"""The share of its data's square that a good fit explains."""


def lines(
    tire: Tire, plan: Plan, rising: Mapping[str, tuple[float, ...]], note: Callable[[str], None]
) -> dict[str, str]:
    """`rising` has each force's loads at which the data do not reach its peak."""
    found = {}
    for channel in (name for name in tire.channels if name in plan.fitted):
        chosen = next(scores.scored_rows(channel, plan.sets))[2]
        rows = np.flatnonzero(chosen & np.isfinite(getattr(plan.data, channel)))
        slip = getattr(plan.data, SLIP_OF[channel])[rows]
        names = ["fz", *["gamma"] * (tire.model != "per-load")]
        names += ["pressure"] * bool(
            ranges.nominal_pressure(tire) and plan.data.pressure is not None
        )
        held = {n: levels(n, getattr(plan.data, n)[thinned(rows)]) for n in names}
        # A condition that varied freely counts nearly to its ends.
        ends = {
            n: x.values[[0, -1]]
            if x.held
            else np.quantile(getattr(plan.data, n)[rows], [0.01, 0.99])
            for n, x in held.items()
        }
        explained = plan.draft.explained
        share = explained.get(f"{channel}_combined" if channel == "fx" else channel)
        share = explained.get(channel, 1.0) if share is None else share
        if share < _GOOD:
            note(f"the fit of {channel.capitalize()} explains only {max(share, 0):.0%} of its data")
        if share < LEAST_EXPLAINED:
            found[channel] = "unusable, as it explains little of its data"
            continue
        places = [_slips(channel, slip)] * (channel != "my" or bool(np.ptp(slip) > 0.02))
        places += [_span(name, *pair) for name, pair in ends.items()]
        doubts = _doubts(channel, plan, slip, rising.get(channel, ()), len(held["fz"].values))
        grade = "good" if share >= _GOOD else "rough"
        found[channel] = "; ".join([f"{grade} {', '.join(places)}", *doubts])
    return found


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}') + 0:,.10g}"


def _slips(channel: str, slip: np.ndarray) -> str:
    unit, factor = (" % of slip", 100) if SLIP_OF[channel] == "kappa" else ("°", 180 / math.pi)
    low, high = factor * slip.min(), factor * slip.max()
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


def _doubts(
    channel: str, plan: Plan, slip: np.ndarray, rising: tuple[float, ...], loads: int
) -> Iterator[str]:
    estimate = plan.draft.estimates.get(channel)
    if rising:
        where = f" from {_number(rising[0], 3)} N" * (len(rising) < loads)
        yield f"its peak is an extrapolation{where}"
    if estimate and not estimate.shows_stiffness:
        yield "its stiffness is an extrapolation"
    if channel != "my" and is_one_sided(slip):
        yield "the other side is its mirror image"
