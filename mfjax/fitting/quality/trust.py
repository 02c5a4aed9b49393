"""One line for each fitted channel, which says where it rests on data and where it does not."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mfjax.fitting.planning.estimates import is_one_sided, swept_range
from mfjax.fitting.planning.ordinary import shows_sliding
from mfjax.fitting.planning.setup import Scope, Setup
from mfjax.fitting.planning.stages import LEAST_EXPLAINED
from mfjax.fitting.planning.state import State
from mfjax.fitting.quality.scores import Score
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import levels
from mfjax.measurements.reader.run import ASSUMED
from mfjax.measurements.sampling import thinned
from mfjax.measurements.units import from_si
from mfjax.models import evaluation
from mfjax.models.mf import thermal
from mfjax.models.quantities import INPUTS, SLIP_OF, Inputs
from mfjax.models.tire import Tire
from mfjax.units import SIZES

_GOOD = {"f": 0.1, "m": 0.2}
"""For forces and moments: the largest typical error of a good fit, over its data's size."""


@dataclass(frozen=True)
class Rising:
    """The loads [N] at which a force still rises at the last slip, on every side tested."""

    loads: tuple[float, ...]
    everywhere: bool
    shows_sliding: bool
    """Whether the test came near full sliding, so that there is no peak to reach."""


@dataclass(frozen=True)
class Trust:
    """Where one channel rests on data."""

    is_usable: bool
    """False if the fit explains little of its data."""
    covered: str
    """The slips and the conditions of its rows."""
    peak: str = ""
    """What is to be said of a peak that the data do not reach."""
    caveats: tuple[str, ...] = ()
    """What else limits the verdict."""

    def line(self, grade: str) -> str:
        if not self.is_usable:
            return "unusable, as it explains little of its data"
        return "; ".join(filter(None, [f"{grade} {self.covered}", self.peak, *self.caveats]))


@dataclass(frozen=True)
class ChannelFit:
    scope: Scope
    explained: float
    """As in `Solution`."""

    @property
    def error(self) -> float:
        """The typical error, over the size of the data."""
        return math.sqrt(1 - self.explained)

    @property
    def is_good(self) -> bool:
        return self.error <= _GOOD[self.scope.channel[0]]


def channel_fits(tire: Tire, state: State) -> dict[str, ChannelFit]:
    """For each fitted channel: what its rows cover, and how well its curve explains them."""
    fits, first, solutions = {}, state.first(), state.last_solutions()
    for channel in (name for name in tire.channels if name in state.fitted):
        if stage := next((n for n in (channel, f"{channel}_combined") if n in solutions), None):
            fits[channel] = ChannelFit(first[stage].scope, solutions[stage].explained)
    return fits


def rising_loads(tire: Tire, setup: Setup, state: State) -> dict[str, Rising]:
    """By fitted force: where the data do not reach its peak, if anywhere."""
    data, by_force = setup.data, {}
    for channel, chosen in (("fx", setup.sets.driven), ("fy", setup.sets.lateral)):
        if channel not in state.fitted:
            continue
        rows = thinned(np.flatnonzero(chosen))
        slip, loads = getattr(data, SLIP_OF[channel])[rows], levels("fz", data.fz[rows])
        slip = np.clip(slip, *swept_range(slip))
        own = [slip[loads.index == index] for index in range(len(loads.values))]
        edges = np.array([(x.min(initial=0), x.max(initial=0)) for x in own])
        slips = {SLIP_OF[channel]: np.stack([edges, 1.01 * edges])}
        at = Inputs(loads.values[:, None], **slips)
        at_edge, beyond = np.abs(evaluation.pure_on_host(tire, at, channel, "plain"))
        untested = np.abs(edges) <= 0.1 * np.diff(edges)
        rises = np.all((beyond > at_edge) | untested, axis=1)
        if rises.any():
            sliding = shows_sliding(channel, (slip.min(), slip.max()))
            at_loads = tuple(loads.values[rises].tolist())
            by_force[channel] = Rising(at_loads, bool(rises.all()), sliding)
    return by_force


def of(
    tire: Tire,
    recipe: Recipe,
    setup: Setup,
    state: State,
    rising: Mapping[str, Rising],
    scores: Mapping[str, Score],
) -> dict[str, Trust]:
    trust = {}
    for channel, fit in channel_fits(tire, state).items():
        scope, varied = fit.scope, (name for name in recipe.conditions if name in setup.ranges)
        places = [_slips(SLIP_OF[channel], *scope.slips[SLIP_OF[channel]])] * (channel != "my")
        places += [_span(name, *_ends(name, scope, setup)) for name in varied]
        trust[channel] = Trust(
            fit.explained >= LEAST_EXPLAINED,
            "at " * (channel == "my") + ", ".join(places),
            _on_the_peak(channel, scope, rising[channel].loads) if channel in rising else "",
            tuple(_caveats(setup, scope, scores.get(channel))),
        )
    return trust


def _ends(name: str, scope: Scope, setup: Setup) -> Iterable[float]:
    if name != "temperature":
        return scope.levels[name][[0, -1]]
    # It is seldom held at levels, so the range of its terms says more.
    keys = thermal.SPANS["X" if scope.channel == "fx" else "Y"]
    return (setup.values[key] or end for key, end in zip(keys, setup.ranges[name], strict=True))


def _number(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}') + 0:,.10g}"


def _slips(name: str, low: float, high: float) -> str:
    unit, size = " % of slip" if name == "kappa" else "°", SIZES[INPUTS[name].shown_in]
    low, high = low / size, high / size
    if abs(low + high) < 0.05 * (high - low):
        return f"to ±{_number(min(-low, high), 2)}{unit}"
    return f"from {_number(low, 2)} to {_number(high, 2)}{unit}"


def _span(name: str, low: float, high: float) -> str:
    if name == "gamma":
        figures, unit = [f"{round(math.degrees(x), 1) + 0:g}" for x in (low, high)], "° of camber"
    else:
        shown = INPUTS[name].shown_in or INPUTS[name].unit
        figures, unit = [_number(from_si(name, shown, x), 3) for x in (low, high)], f" {shown}"
    return " to ".join(dict.fromkeys(figures)) + unit + " only" * (figures[0] == figures[1])


def _on_the_peak(channel: str, scope: Scope, rising: tuple[float, ...]) -> str:
    if shows_sliding(channel, scope.slips[SLIP_OF[channel]]):
        return "it rises all the way"
    loads = " and ".join(_number(load, 3) for load in rising)
    everywhere = len(rising) >= len(scope.levels["fz"])
    return "its peak is an extrapolation" + ("" if everywhere else f" at {loads} N")


def _caveats(setup: Setup, scope: Scope, score: Score | None) -> Iterator[str]:
    channel, estimate = scope.channel, scope.estimates.get(scope.channel)
    if has_assumed_load(setup.data):
        yield "the load is assumed"
    if score and score.missed_loads:
        loads = " and ".join(_number(load, 3) for load, _ in score.missed_loads)
        yield f"it is off at a load of {loads} N"
    if estimate and not estimate.shows_stiffness:
        yield "its stiffness is an extrapolation"
    if channel != "my" and is_one_sided(np.array(scope.slips[SLIP_OF[channel]])):
        is_mirrored = channel != "mx" and setup.options.initial is None
        yield "the other side is " + ("its mirror image" if is_mirrored else "untested")


def has_assumed_load(data: Measurements) -> bool:
    origins = (record["channels"].get("fz", {}) for record in data.info.get("files", []))
    return any(origin.get("source") == ASSUMED for origin in origins)
