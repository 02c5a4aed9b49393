"""The rows that a stage takes, and whether they can inform it."""

import functools
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from mfjax.errors import InputError, keyword
from mfjax.fitting.lsq import devices
from mfjax.fitting.planning import estimates
from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.planning.terms import TermGroup
from mfjax.measurements import units
from mfjax.measurements.container import Measurements
from mfjax.measurements.design import slopes, sweeps
from mfjax.measurements.design.levels import all_levels, nearest
from mfjax.measurements.design.row_sets import row_sets
from mfjax.measurements.sampling import Columns, loaded_sample, stratified
from mfjax.models.quantities import INPUTS, SLIP_OF, SLOPE

SLIP_WORDS = {force: INPUTS[SLIP_OF[force]].title.lower() for force in SLOPE}
_FEWEST_SLIPS, _LEAST_SPAN = 4, 1.5


class CannotFit(Exception):
    """The data cannot inform one part of the tire. The message says why, and the fit goes on."""


def measuring(setup: Setup, channel: str, chosen: np.ndarray) -> Measurements:
    """The `chosen` rows that measure the channel, thinned if they exceed the memory budget."""
    data = setup.data
    measured = getattr(data, channel)
    if measured is None:
        raise CannotFit(f"{channel.capitalize()} was not measured")
    chosen = chosen & np.isfinite(measured)
    if chosen.sum() < 2:
        raise CannotFit(f"too few rows ({chosen.sum()})")
    if not measured[chosen].any():
        raise CannotFit("it is zero throughout")
    if chosen.sum() > (most := devices.most_rows()):
        return data[stratified(np.flatnonzero(chosen), most)]
    return data if chosen.all() else data[chosen]


def runs_of(data: Measurements) -> Iterator[tuple[str, np.ndarray]]:
    """The name and the rows of each file. Its two kinds of sweep count as two runs."""
    files, sets = data._reading.runs, row_sets(data.columns())
    kinds = {"the slip-angle sweeps": sets.cornering, "the slip-ratio sweeps": sets.driven}
    index = np.zeros(len(data), int)
    if files and data.sweep is not None:
        index = np.maximum(np.searchsorted(list(files), data.sweep, "right") - 1, 0)
    names = [*files.values()] if len(files) > 1 else ["all rows"]
    for number, name in enumerate(names):
        if names.count(name) > 1:
            name = f"table {number + 1} ({name})"
        own = {kind: x for kind, rows in kinds.items() if (x := rows & (index == number)).any()}
        for kind, rows in own.items():
            yield name if len(own) == 1 else kind + f" of {name}" * (len(files) > 1), rows


def sweeps_of(rows: Columns, levels: Mapping[str, np.ndarray]) -> np.ndarray:
    """A number from 0 up for each row's sweep. One whose conditions change counts as several."""
    condition = np.zeros(len(rows["fz"]), int)
    for name in (name for name in ("fz", "gamma", "pressure") if name in rows):
        condition = condition * len(levels[name]) + nearest(levels[name], rows[name])
    label = rows["sweep"] if "sweep" in rows else sweeps.labels({}, condition)
    return numbered(label, condition)


def numbered(*keys: np.ndarray) -> np.ndarray:
    """A number from 0 up for each row, in the order of its keys. It is quick for long runs."""
    is_first = np.ones(len(keys[0]), bool)
    is_first[1:] = functools.reduce(np.logical_or, [x[1:] != x[:-1] for x in keys])
    runs = np.array([x[is_first] for x in keys])
    order, numbers = np.lexsort(runs[::-1]), np.zeros(runs.shape[1], int)
    numbers[order[1:]] = (runs[:, order[1:]] != runs[:, order[:-1]]).any(axis=0).cumsum()
    return numbers[is_first.cumsum() - 1]


def has_pure_fx(setup: Setup) -> bool:
    """Whether enough of the slip-ratio sweeps are free of slip angle to fit Fx on them alone."""
    return bool(setup.sets.straight.sum() >= 0.15 * setup.sets.driven.sum())


def of_pure_curve(setup: Setup, channel: str) -> np.ndarray:
    """A mask of the rows that inform a channel without the other slip."""
    sets = setup.sets
    if channel == "fx":
        return sets.straight if has_pure_fx(setup) else sets.driven
    return np.ones(len(setup.data), bool) if channel == "my" else sets.lateral


def of_force(setup: Setup, channel: str) -> Measurements:
    """The rows for the pure curve of Fx or Fy."""
    if channel == "fx" and setup.data.fx is not None and not setup.sets.driven.any():
        raise CannotFit("not excited, as the slip ratio is not swept")
    return measuring(setup, channel, of_pure_curve(setup, channel))


def is_known(setup: Setup, state: State, channel: str) -> bool:
    """Whether the channel has been fitted, or the initial tire has it."""
    initial = setup.options.initial
    return channel in state.fitted or (initial is not None and channel in initial.channels)


def require_known(setup: Setup, state: State, *channels: str) -> None:
    for channel in channels:
        if not is_known(setup, state, channel):
            raise CannotFit(f"it needs {channel.capitalize()}, which was not fitted")


def checked_estimate(setup: Setup, channel: str, rows: Measurements) -> Estimate:
    """The rough figures of Fx or Fy, if the rows show a curve with the sign of ISO axes."""
    if (warm := setup.task.warm_start) and channel in warm.estimates:
        return warm.estimates[channel]
    slip, words = getattr(rows, SLIP_OF[channel]), SLIP_WORDS[channel]
    least, most = np.abs(slip).min(), np.abs(slip).max()
    if least > 0.01 and most < _LEAST_SPAN * least:
        ends = units.shown(SLIP_OF[channel], least, most).replace(", ", " to ")
        raise CannotFit(f"too few rows at other slips: a {words} of {ends} shows no curve")
    response = estimates.response(channel, rows)
    if not response.sign:
        raise CannotFit(f"not excited, as it does not follow the {words}")
    if response.sign != SLOPE[channel]:
        trend = f"{'rises' if response.sign > 0 else 'falls'} with {words}"
        remedy: str = "check the signs, or have them converted as they are read, with " + keyword(
            "axes"
        )
        if channel == "fx":
            names = " or ".join(slopes.likely_reversed(slip))
            remedy = f"both are negative in braking, so reverse the sign of {names}"
        if not response.clear:
            raise CannotFit(f"it {trend}, unlike in ISO axes, but too weakly to show a curve")
        raise InputError(f"{channel.capitalize()} {trend}, the opposite of ISO axes; " + remedy)
    count = estimates.held_values(SLIP_OF[channel], slip)
    # A table with fewer rows than this may have one slip for each. Its stage counts its rows.
    if count < min(_FEWEST_SLIPS, len(slip)):
        raise CannotFit(f"the {words} takes only {count} values")
    return estimates.of_force(channel, rows)


def beyond_the_slips(
    setup: Setup,
    channel: str,
    estimate: Estimate,
    groups: Iterable[TermGroup],
    vertical_shifts: Iterable[str],
    of_the_peak: Iterable[str],
) -> dict[str, str]:
    """Those of the named terms that the tested slips cannot inform, with the reason."""
    held: dict[str, str] = {}
    if estimate.one_sided:
        reason = f"the {SLIP_WORDS[channel]} has only one sign, so the other side mirrors it"
        known = _shifts_by_camber(setup, groups)
        held |= {name: reason for name in vertical_shifts if name not in known}
    if estimate.linear:
        reason = "peak friction is not determined: the data stay in the linear range"
        held |= dict.fromkeys(of_the_peak, reason)
    return held


def _shifts_by_camber(setup: Setup, groups: Iterable[TermGroup]) -> set[str]:
    """The terms that one sign of slip can tell from the peak, as they change sign with camber.

    The peak changes with the square of camber, so it takes three inclinations to tell them apart.
    """
    if len(all_levels("gamma", setup.data.gamma).values) < 3:
        return set()
    return {term.name for group in groups for term in group if term.basis.split().count("g") == 1}


def checked_trail(setup: Setup, rows: Measurements, fy: np.ndarray, typical: float) -> float:
    """A first guess of the trail [m], from the fitted `fy` and a typical size of Mz over Fy."""
    if (warm := setup.task.warm_start) and warm.trail:
        return warm.trail
    trail = slopes.trail(loaded_sample(rows.columns() | {"fy": fy}))
    if trail.sign < 0 and setup.sets.cornering.any():
        raise CannotFit(
            "it turns the wheel into the slide, so its sign contradicts that of Fy; reverse it"
        )
    return float(np.clip(1.2 * trail.size, typical, 6 * typical))
