"""The figures of several tires side by side."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mfjax.analysis import figures
from mfjax.analysis.checks.survey import working_loads
from mfjax.models import ranges
from mfjax.models.quantities import INPUTS
from mfjax.models.tire import Tire
from mfjax.units import rounded
from mfjax.views import key_figures, labels
from mfjax.views.key_figures import Entry

AT_AN_END = "+"
_BEST = {"gamma": "camber into the turn", "pressure": "pressure"}


@dataclass(frozen=True)
class Block:
    """The figures of one force at one load."""

    channel: str
    fz: float
    rows: dict[str, dict[str, Entry]]
    """By the figure's name, and then by the name of each tire that has the force."""
    at_an_end: frozenset[tuple[str, str]]
    """The figures and tires whose best value lies at an end of the tested range."""


def usual_loads(tires: Sequence[Tire]) -> list[float]:
    """Three round loads that all tires work at, or else each tire's own."""
    spans = np.array([working_loads(tire)[[0, -1]] for tire in tires])
    low, high = spans[:, 0].max(), spans[:, 1].min()
    if low > high:
        return sorted({rounded(ranges.nominal_load(tire), 3) for tire in tires})
    if high - low < 0.2 * high:
        return [rounded((low + high) / 2, 3)]
    step = 10.0 ** (math.floor(math.log10(high)) - 1)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return sorted({step * x for x in (first, (first + last) // 2, last)})


def common_slips(tires: Sequence[Tire]) -> dict[str, float]:
    """By force that any tire has: the largest slip that all of those were tested to."""
    reaches = {
        channel: [figures.tested_reach(t, channel) for t in tires if channel in t.channels]
        for channel in ("fy", "fx")
    }
    return {channel: min(sizes) for channel, sizes in reaches.items() if sizes}


def held_for(tire: Tire, stated: Mapping[str, float]) -> dict[str, float]:
    """The conditions besides the load: as stated, or else the tire's nominal ones."""
    own = figures.nominal_conditions(tire)
    return {name: value for name, value in (own | dict(stated)).items() if name != "fz"}


def block(
    tires: Mapping[str, Tire], channel: str, fz: float, stated: Mapping[str, float], within: float
) -> Block:
    rows: dict[str, dict[str, Entry]] = {}
    at_an_end = set()
    for title, tire in tires.items():
        if channel not in tire.channels:
            continue
        at = held_for(tire, stated) | {"fz": fz}
        entries = list(key_figures.of_force(tire, channel, at, within))
        for name in (name for name in _BEST if channel == "fy" or name != "gamma"):
            best = figures.best(tire, channel, name, at, within)
            entries += _of_the_best(name, best)
            if best and best.at_an_end:
                at_an_end.add((entries[-2].name, title))
        # A tire has no say on a condition that it neither follows nor was tested at.
        ignored = not all(_follows(tire, name) or ranges.tested(tire, name) for name in stated)
        for entry in entries:
            rows.setdefault(entry.name, {})[title] = entry.as_untested() if ignored else entry
    rows = {name: row for name, row in rows.items() if any(x.number for x in row.values())}
    return Block(channel, fz, rows, frozenset(at_an_end))


def _follows(tire: Tire, name: str) -> bool:
    nominal = {"pressure": ranges.nominal_pressure, "temperature": ranges.nominal_temperature}
    return name not in nominal or bool(nominal[name](tire))


def _of_the_best(name: str, best: figures.Best | None) -> Iterator[Entry]:
    value, gain = (labels.customary(name, best.value), best.gain) if best else (math.nan, math.nan)
    tested = not best or best.tested
    yield Entry(f"Best {_BEST[name]}", round(float(value), 1), INPUTS[name].shown_in, tested, 1)
    yield Entry(f"Grip gained by that {_BEST[name].split()[0]}", 100 * gain, "%", tested, 1)
