"""The range keys of a fitted tire: where a simulator may use it, which is well beyond its test."""

import math

import numpy as np

from mfjax.models import evaluation, ranges
from mfjax.models.mf.coefficients import VERSIONS
from mfjax.models.quantities import HELD_CONDITIONS, RANGES, SLOPE, TESTED, Inputs
from mfjax.models.tire import Tire

_SLIPS = {"kappa": 1.5, "alpha": 1.57}
_LIGHTEST, _HEAVIEST = 0.02, 2.0
"""Over the nominal load, and at most over the heaviest tested one."""
_MORE_CAMBER = math.radians(8)
_PRESSURES = 0.6, 1.4
_SOUND = 0.6, 1 / 0.6
"""Friction and stiffness stay within these multiples of those at the nearest tested point."""
_STEPS = {"fz": 8, "gamma": 8, "pressure": 4}


def widened(tire: Tire, tested: dict[str, tuple[float, float]]) -> Tire:
    """The tire with these tested ranges, and with ranges of use around them."""
    in_use = _sound_box(tire, tested)
    in_use |= {name: (-reach, reach) for name, reach in _SLIPS.items()}
    keys: dict[str, float] = {}
    for name, (low, high) in in_use.items():
        least, most = tested.get(name, (low, high))
        ends = min(float(f"{low:.3g}"), least), max(float(f"{high:.3g}"), most)
        keys |= dict(zip(RANGES[name], ends, strict=True))
    for name, pair in tested.items():
        keys |= dict(zip(TESTED[name], pair, strict=True))
    return tire.replace(**keys)


def is_fitted(tire: Tire) -> bool:
    """Whether mfjax fitted the tire, so that its tested ranges are those of data."""
    return str(tire.info.get("source", "")).startswith(("fitted by mfjax", "converted by mfjax"))


def are_only_tested(tire: Tire) -> bool:
    """Whether the range keys hold the tested ranges, as in a tire that release 0.1 fitted."""
    return is_fitted(tire) and not ranges.stated(tire, TESTED["fz"])


def within_those_of(source: Tire, tire: Tire) -> Tire:
    """The tire, which claims no more load, camber or pressure than the MF tire it was made from."""
    if source.model not in VERSIONS or are_only_tested(source):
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


def _sound_box(
    tire: Tire, tested: dict[str, tuple[float, float]]
) -> dict[str, tuple[float, float]]:
    """Grow the tested box a step at a time on each side, for as long as all of it is sound."""
    nominal = ranges.nominal_load(tire)
    light, heavy = tested.get("fz", (nominal, nominal))
    lean = max(map(abs, tested.get("gamma", [0.0])))
    # Each axis has the steps below the test, three tested values, and the steps above it.
    spans = {
        "fz": (light, light, heavy, _HEAVIEST * heavy),
        "gamma": (0, 0, lean, lean + _MORE_CAMBER),
    }
    if "pressure" in tested:
        low, high = tested["pressure"]
        spans["pressure"] = (_PRESSURES[0] * low, low, high, _PRESSURES[1] * high)
    axes, box = {}, []
    for name, (bottom, low, high, top) in spans.items():
        steps = np.arange(1, _STEPS[name] + 1) / _STEPS[name]
        below = (low + (bottom - low) * steps[::-1])[: len(steps) * (bottom < low)]
        axes[name] = np.concatenate(
            [below, (low, (low + high) / 2, high), high + (top - high) * steps]
        )
        box.append([len(below), len(below) + 3])
    sound = _is_sound(tire, axes, box)
    growing = [(axis, side) for axis in range(len(box)) for side in (0, 1)]
    while growing:
        for axis, side in growing.copy():
            new, layer = box[axis][side] - 1 + side, [slice(*ends) for ends in box]
            layer[axis] = slice(new, new + 1)
            if 0 <= new < sound.shape[axis] and sound[tuple(layer)].all():
                box[axis][side] = new + side
            else:
                growing.remove((axis, side))
    ends = {
        name: (x[low], x[high - 1])
        for (name, x), (low, high) in zip(axes.items(), box, strict=True)
    }
    lean = ends["gamma"][1]
    return ends | {"fz": (_LIGHTEST * nominal, ends["fz"][1]), "gamma": (-lean, lean)}


def _is_sound(tire: Tire, axes: dict[str, np.ndarray], box: list[list[int]]) -> np.ndarray:
    """For each point of the grid: whether the tire is sound there, at both signs of camber."""
    signs, *columns = np.ix_(np.array([1.0, -1.0]), *axes.values())
    grid = dict(zip(axes, columns, strict=True))
    at, shape = Inputs(**grid | {"gamma": grid["gamma"] * signs}), (2, *map(len, axes.values()))
    nearest = np.ix_(
        np.arange(2),
        *(np.arange(n).clip(a, b - 1) for n, (a, b) in zip(shape[1:], box, strict=True)),
    )
    sound = np.ones(shape, bool)
    with np.errstate(all="ignore"):
        for force in (name for name in SLOPE if name in tire.channels):
            curve = evaluation.shape_on_host(tire, at, force)
            load = np.broadcast_to(at.fz, shape)
            growth = load / load[nearest]
            # A stiffness may grow with the load or stay level.
            for figure, most in ((curve.D / load, 1), (curve.stiffness + 0 * load, growth)):
                share = figure / figure[nearest]
                sound &= (share >= _SOUND[0]) & (share <= _SOUND[1] * most)
    return sound[0] & sound[1]
