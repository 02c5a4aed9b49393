"""The "per-load" model: one curve for each measured load, and a smooth blend between them."""

import functools
import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.classic.family import CURVES, SCALING_OF_FACTORS, Factors, Family
from mfjax.models.classic.model import model_type
from mfjax.models.interface import Changes, Coefficient, Coefficients, Expanded

STEMS = ("Fz", "B", "C", "D", "E", "Sh", "Sv")
MOST_LOADS = 16
_NAME = re.compile(rf"({'|'.join(STEMS)})([xyz]?)(\d{{0,3}})", re.IGNORECASE)


def family(counts: tuple[int, ...]) -> Family:
    """The model with these numbers of curves for Fx, Fy and Mz."""
    counts = counts or (0, 0, 0)
    count = dict(zip(CURVES, counts, strict=True))
    names = [
        f"{stem}{axis}{number}"
        for channel, axis in CURVES.items()
        for number in range(1, count[channel] + 1)
        for stem in STEMS
    ]
    return Family(
        {name: Coefficient("", is_nominal=name.startswith("Fz")) for name in names},
        functools.partial(_law, count),
        lambda p, channel: True,
        "give lists such as Fz, By, Cy, Dy and Ey, with one value for each load",
        odd=tuple(name for name in names if re.match("S[hv][yz]", name)),
        curves=tuple(channel for channel in CURVES if count[channel]),
        has_trail=True,
        complete=functools.partial(_complete, counts),
        scaling=SCALING_OF_FACTORS,
        bent=functools.partial(_bent, count),
    )


def _law(
    count: dict[str, int], p: Coefficients, channel: str, Fz: Value, gamma: Value, xp: Maths
) -> Factors:
    numbers = range(1, count[channel] + 1)
    loads, B, C, D, E, Sh, Sv = (
        [getattr(p, f"{stem}{CURVES[channel]}{n}") for n in numbers] for stem in STEMS
    )
    blend = _Blend(loads, Fz, xp)
    # Peak and slope are what a test fixes. B alone trades against C from one load to the next.
    peak = blend.in_ratio([d / load for d, load in zip(D, loads, strict=True)])
    slope = blend.in_ratio([b * c * d / load for b, c, d, load in zip(B, C, D, loads, strict=True)])
    shift = blend([v / load for v, load in zip(Sv, loads, strict=True)])
    shape = blend(C)
    # Beyond the ends, E must not pass 1 where no curve has it there.
    curvature = xp.cap(blend(E), functools.reduce(xp.maximum, E, 1.0))
    return Factors(
        slope / xp.nonzero(shape * peak), shape, peak * Fz, curvature, blend(Sh), shift * Fz
    )


def _bent(
    count: dict[str, int], p: Coefficients, channel: str, fz: Value, by: Changes, xp: Maths
) -> dict[str, Value]:
    new: dict[str, Value] = {}
    for curve in (f"{CURVES[channel]}{n + 1}" for n in range(count[channel])):
        load, B, _, D, E = (getattr(p, stem + curve) for stem in STEMS[:5])
        factor = xp.exp(by.tilt * (load / fz - 1))
        new |= {f"B{curve}": B / factor, f"D{curve}": D * factor, f"E{curve}": E + by.curvature}
    return new


class _Blend:
    """A cubic Hermite spline in the load that never overshoots the values on either side.

    Beyond either end it leaves at the slope of the last step, and levels off within half of it.
    """

    def __init__(self, loads: Sequence[Value], Fz: Value, xp: Maths) -> None:
        # One interval owns each knot. Clipping would leave the slope there to rounding errors.
        below = [Fz < load for load in loads]
        # In units of the first load, so that products of slopes stay within float32.
        self.xp, loads, Fz = xp, [load / loads[0] for load in loads], Fz / loads[0]
        self.steps = [high - low for low, high in itertools.pairwise(loads)]
        self.places = [
            xp.where(below[i], 0.0, xp.where(below[i + 1], (Fz - loads[i]) / h, 1.0))
            for i, h in enumerate(self.steps)
        ]
        self.beyond = []
        if self.steps:
            past = xp.where(below[0], Fz - loads[0], 0.0), xp.where(below[-1], 0.0, Fz - loads[-1])
            ends = self.steps[0], self.steps[-1]
            self.beyond = [x * xp.cos_atan(2 * x / h) for x, h in zip(past, ends, strict=True)]

    def _between(self, before: Value, after: Value, h0: Value, h1: Value) -> Value:
        """Fritsch and Butland's weighted harmonic mean of two chords, and 0 at a turn."""
        steady = before * after > 0
        under = self.xp.where(steady, (2 * h1 + h0) * after + (h1 + 2 * h0) * before, 1.0)
        return self.xp.where(steady, 3 * (h0 + h1) * before * after / under, 0.0)

    def in_ratio(self, values: Sequence[Value]) -> Value:
        """Blend the logarithms of the values, so that their sign holds at any load."""
        xp = self.xp
        logs = [xp.log(xp.maximum(xp.abs(value), 1e-30)) for value in values]
        return xp.sign(values[0]) * xp.exp(self(logs))

    def __call__(self, values: Sequence[Value]) -> Value:
        h = self.steps
        if not h:
            return values[0]
        chords = [
            (b - a) / step for (a, b), step in zip(itertools.pairwise(values), h, strict=True)
        ]
        inner = [self._between(*chords[i : i + 2], *h[i : i + 2]) for i in range(len(h) - 1)]
        slopes = [chords[0], *inner, chords[-1]]
        total = values[0] + slopes[0] * self.beyond[0] + slopes[-1] * self.beyond[1]
        # Intervals below the load add their whole step, and those above it nothing.
        for i, t in enumerate(self.places):
            bend = (slopes[i] - chords[i]) * (1 - t) - (slopes[i + 1] - chords[i]) * t
            total = total + h[i] * t * (chords[i] + (1 - t) * bend)
        return total


def _expand(given: Mapping[str, Any]) -> Expanded:
    """Spells out lists such as By = [...], and counts each channel's loads."""
    pairs, lists = [], {}
    counts = dict.fromkeys(CURVES.values(), 0)
    for name, value in given.items():
        match = _NAME.fullmatch(name)
        if match and not match[3] and (match[2] or match[1].lower() == "fz"):
            items: np.ndarray = np.ma.asarray(value, object).filled(np.nan).ravel()
            lists[match[1].capitalize(), match[2].lower()] = items
            continue
        pairs.append((name, value))
        if match and match[2]:
            counts[match[2].lower()] = max(counts[match[2].lower()], int(match[3]))
    for axis in {axis for _, axis in lists} - {""}:
        loads = lists.setdefault(("Fz", axis), lists.get(("Fz", ""), np.zeros(0)))
        counts[axis] = max(counts[axis], len(loads))
        for stem, values in ((stem, x) for (stem, own), x in lists.items() if own == axis):
            if len(values) not in (1, len(loads)) or not len(loads):
                raise InputError(
                    f"{stem}{axis} has {len(values)} values, but Fz lists {len(loads)} loads"
                )
            pairs += [
                (f"{stem}{axis}{n}", x) for n, x in enumerate(np.resize(values, len(loads)), 1)
            ]
    if max(counts.values()) > MOST_LOADS:
        raise InputError(f"a per-load tire holds at most {MOST_LOADS} loads for each channel")
    return pairs, tuple(counts.values())


def _complete(counts: tuple[int, ...], given: dict[str, float]) -> dict[str, float]:
    """Require whole curves at rising loads, and take the nominal load and range from them."""
    for axis, count in zip(CURVES.values(), counts, strict=True):
        needed = [f"{stem}{axis}{n}" for n in range(1, count + 1) for stem in STEMS[:4]]
        if lacking := [name for name in needed if not given.get(name)]:
            raise InputError(f"{', '.join(lacking[:8])} must be given, and not be zero")
        loads = [given[name] for name in needed[::4]]
        if np.any(np.diff([0, *loads]) <= 0):
            raise InputError(f"the loads Fz{axis} must be positive and rising, not {loads}")
        for stem, place in (("B", 1), ("D", 3)):
            if len({given[name] > 0 for name in needed[place::4]}) > 1:
                raise InputError(f"{stem}{axis} must have the same sign at every load")
    loads = [value for name, value in given.items() if name.startswith("Fz")]
    implied = {"FNOMIN": float(np.median(loads))} if loads else {}
    if len(set(loads)) > 1:
        implied |= {"FZMIN": min(loads), "FZMAX": max(loads)}
    return implied | given


TYPE = model_type("per-load", family, expand=_expand, takes_units=True)
