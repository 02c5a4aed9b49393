"""The terms of '89, '94 and the simple model: bounds, first guesses and what informs them.

Their coefficients have dimensions, so each range is that of a term's effect at the test's load.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from mfjax.fitting.terms import Family, Term, main
from mfjax.models.pacejka import DEGREES, PERCENT

_SHAPES = {"fx": (1.0, 2.0, 1.6), "fy": (1.0, 2.0, 1.3), "mz": (1.2, 3.0, 2.4)}
_START_SHARE = 0.05

HELD = {
    "pac89": {"b11": "not in the published model", "b12": "not in the published model"},
    "simple": {
        name.format(axis): "another load law; give it bounds to fit it"
        for axis in "xyz"
        for name in ("B{}p", "D{}", "E{}2", "Sv{}")
    },
}
"""Terms that stay at zero unless they have bounds."""


@dataclass(frozen=True)
class Scale:
    """The size of one curve in the model's own axes, from the data."""

    load: float
    """The middle one [N]."""
    peak: float
    """Over the load. It is negative for Mz where that falls with slip angle."""
    reach: float
    """The slip at which the tangent would reach the peak, negative if Fy falls with it."""
    camber: float
    """The largest [rad]."""


def _around(name: str, value: float, basis: str = "", low: float = -4.0, high: float = 6.0) -> Term:
    """A leading term. Others of its sum may outweigh it, so it can have the other sign."""
    ends, starts = sorted((low * value, high * value)), sorted((0.75 * value, 1.4 * value))
    return main(name, ends[0], ends[1], value, (starts[0], starts[1]), basis)


def _effect(name: str, basis: str, limit: float) -> Term:
    spread = _START_SHARE * abs(limit)
    return main(name, -abs(limit), abs(limit), 0.0, (-spread, spread), basis)


def _shape(name: str, channel: str) -> Term:
    low, high, guess = _SHAPES[channel]
    return main(name, low, high, guess, (low + 0.05, high - 0.1))


def _curvature(name: str, channel: str) -> Term:
    return main(name, -30.0, 10.0, -1.0 if channel == "mz" else -0.3, (-3.0, 0.6))


def pacejka(channel: str, s: Scale, *, v94: bool) -> list[Family]:
    Z, G = s.load / 1e3, s.camber * DEGREES
    D, reach = s.peak * 1e3, s.reach * (PERCENT if channel == "fx" else DEGREES)
    S = D / reach
    letter = {"fx": "b", "fy": "a", "mz": "c"}[channel]
    peak = [_around(f"{letter}2", D), _effect(f"{letter}1", "df", 4 * D / Z)]
    stiffness = [
        _around(f"{letter}4", S),
        _effect(f"{letter}3", "df", 20 * S / Z),
        _effect(f"{letter}5", "df df", 3 / Z),
    ]
    if channel == "fx":
        bend = [
            _curvature("b8", channel),
            _effect("b7", "df", 30 / Z),
            _effect("b6", "df df", 15 / Z**2),
        ]
        shift = [_effect("b10", "", reach), _effect("b9", "df", reach / Z)]
        lift = [_effect("b11", "", 0.3 * D), _effect("b12", "df", 0.3 * D * Z)]
        return [
            [_shape("b0", channel)],
            peak,
            stiffness,
            [*bend, _effect("b13", "sk", 2)],
            shift,
            lift,
        ]
    if channel == "fy":
        # With a4 = 2·Z, the stiffness at this load is 0.8·a3.
        stiffness = [
            _around("a3", 1.25 * S * Z, low=0.2),
            main("a4", 0.3 * Z, 12 * Z, 2 * Z, (Z, 3.5 * Z), "df"),
            _effect("a5", "|g|", 0.8 / G),
        ]
        bend = [_curvature("a7", channel), _effect("a6", "df", 15 / Z)]
        shifts, lifts = ("a9 a8 a10", "a11 a12 a14 a13") if v94 else ("a10 a9 a8", "a12 a13 a11 -")
        late = ("a15", "a17", "a16")
    else:
        stiffness.append(_effect("c6", "|g|", 0.8 / G))
        bend = [
            _curvature("c9", channel),
            _effect("c8", "df", 40 / Z),
            _effect("c7", "df df", 20 / Z**2),
            main("c10", -2 / G, 0.8 / G, 0.0, (-0.05 / G, 0.05 / G), "|g|"),
        ]
        shifts, lifts = (
            ("c12 c11 c13", "c14 c15 c17 c16") if v94 else ("c13 c12 c11", "c16 c17 c15 c14")
        )
        late = ("c18", "c20", "c19")
    if v94:
        peak.append(_effect(late[0], "g g", 0.6 / G**2))
        bend += [_effect(late[1], "sa", 2), _effect(late[2], "g sa", 3 / G)]
    size = D * (1.0 if channel == "mz" else 0.4)
    shift = list(map(_effect, shifts.split(), ("", "df", "g"), (reach, reach / Z, reach / G)))
    limits = (size, size * Z, 1.5 * size / G, 1.5 * size / (G * Z))
    lift = list(map(_effect, lifts.split(), ("", "df", "g", "g df"), limits))
    return [
        [_shape(f"{letter}0", channel)],
        peak,
        stiffness,
        bend,
        shift,
        [t for t in lift if t.name != "-"],
    ]


def simple(channel: str, s: Scale) -> list[Family]:
    axis, F, D = channel[1], s.load, s.peak
    B = 1 / (_SHAPES[channel][2] * s.reach)
    lift = D * (1.0 if channel == "mz" else 0.3)
    thrust = [_effect(f"Sv{axis}g", "g", 2 * lift / s.camber)] * (channel != "fx")
    return [
        [_shape(f"C{axis}", channel)],
        [_around(f"D{axis}1", D), _effect(f"D{axis}2", "df", 4 * D / F)],
        [
            _around(f"B{axis}", B, low=0.0),
            _effect(f"B{axis}1", "df", 6 * B / F),
            _effect(f"B{axis}2", "df df", 3 * B / F**2),
        ],
        [_curvature(f"E{axis}", channel), _effect(f"E{axis}1", "df", 15 / F)],
        [_effect(f"Sh{axis}", "", 0.5 * s.reach)],
        [_effect(f"Sv{axis}1", "", lift), *thrust],
        *([_effect(name, "", 0.0)] for name in HELD["simple"] if axis in name[1:3]),
    ]


def trail(length: float, s: Scale) -> list[Family]:
    """`s` is that of Fy."""
    B = 0.75 / s.reach
    return [
        [main("Bt", 0.1 * B, 4 * B, B, (0.5 * B, 1.5 * B))],
        [main("Ct", 1.0, 2.0, 1.2, (1.05, 1.8))],
        [_around("Dt", length), _effect("Dt1", "df", 4 * length / s.load)],
        [main("Et", -20.0, 1.0, -1.0, (-5.0, 0.5))],
    ]


def families(model: str, channel: str, s: Scale) -> list[Family]:
    if model in ("simple", "per-load"):
        return simple(channel, s)
    found = pacejka(channel, s, v94=model == "pac94")
    return [[term for term in family if model == "pac94" or term.name != "b13"] for family in found]


def _names(found: list[Family]) -> Iterator[str]:
    return (term.name for family in found for term in family)


_ANY = Scale(1.0, 1.0, 1.0, 1.0)


@functools.cache
def names(model: str, part: str) -> tuple[str, ...]:
    """The coefficients of a channel, or of the trail."""
    return tuple(_names(trail(1.0, _ANY) if part == "trail" else families(model, part, _ANY)))


def vertical_shifts(model: str, channel: str) -> list[str]:
    return list(_names([families(model, channel, _ANY)[5]]))


def beyond_stiffness(model: str, channel: str) -> list[str]:
    """Terms that data in the linear range say nothing about."""
    shape, peak, _, bend, _, lift, *_ = families(model, channel, _ANY)
    return list(_names([shape, peak, bend[1:], lift]))


def fitted_coefficients(model: str) -> set[str]:
    parts = ["fx", "fy", "mz", *["trail"] * (model in ("simple", "per-load"))]
    found = {name for part in parts for name in names(model, part)}
    # A single load has no laws, so only a curve's shape takes bounds.
    return (
        {n for n in found if (n[0] in "CE" and len(n) == 2) or "t" in n}
        if model == "per-load"
        else found
    )
