"""The terms that a model declares, and which of them a set of rows can inform."""

import functools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mfjax.fitting.planning.estimates import CAR_CAMBER, swept_range
from mfjax.fitting.planning.options import Choices
from mfjax.fitting.search.stage import Range
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import Levels
from mfjax.models.backend.maths import Value
from mfjax.models.ranges import is_one_sided

# A basis is a product of these factors, such as "g g df". Each has its name in messages, and the
# least size that bounds are scaled for.
_FACTORS = {
    "df": ("load", 0.2),
    "dp": ("pressure", 0.1),
    "g": ("inclination", 0.035),
    "|g|": ("inclination", 0.035),
    "dv": ("speed", 0.2),
    "dT": ("temperature", 5.0),
    "sa": ("slip-angle sign", 1.0),
    "sk": ("slip-ratio sign", 1.0),
}
_OF_CONDITIONS = {"df": "fz", "g": "gamma", "dp": "pressure", "dv": "vx", "dT": "temperature"}
_NEW_SHARE = 0.02
_UPRIGHT, _LEANING = math.radians(0.1), math.radians(0.8)
_THRUST = "the only inclination tested is not upright, so its shift counts as camber thrust"


class Coverage:
    """The rows snapped to their levels, so that a rig's scatter does not pass for a sweep."""

    def __init__(
        self, data: Measurements, levels: Mapping[str, Levels], values: Mapping[str, float]
    ) -> None:
        """`values` are the tire's coefficients, which hold its nominal conditions."""
        nominals = {
            "fz": values["FNOMIN"] * values.get("LFZO", 1),
            "pressure": values.get("NOMPRES", 0),
            "vx": values["LONGVL"],
            "temperature": values.get("TEMP_REF", 0),
        }
        held = {name: own for name, own in levels.items() if nominals.get(name) != 0}
        self.levels = {
            n: held[n].values if n in held else np.zeros(1) for n in _OF_CONDITIONS.values()
        }
        """The values at which each condition was held, or [0] for one that has no effect."""
        self._group = np.zeros(len(data), int)
        for own in (held[name] for name in _OF_CONDITIONS.values() if name in held):
            self._group = self._group * len(own.values) + own.index
        sides = {"sa": _is_negative(data.alpha), "sk": _is_negative(data.kappa)}
        cell = 4 * self._group + sides["sa"] + 2 * sides["sk"]
        # One row stands for each combination of levels and sides.
        last = np.full(cell.max() + 1, -1)
        last[cell] = np.arange(len(cell))
        distinct = last[last >= 0]
        self._factors = {name: np.where(x[distinct], -1.0, 1.0) for name, x in sides.items()}
        for factor, name in _OF_CONDITIONS.items():
            if len(self.levels[name]) == 1:
                self._factors[factor] = np.zeros(len(distinct))
                continue
            snapped, nominal = self.levels[name][held[name].index[distinct]], nominals.get(name)
            if not nominal:
                self._factors[factor] = snapped * (np.abs(snapped) > _UPRIGHT)
            else:
                self._factors[factor] = (
                    snapped - nominal if factor == "dT" else snapped / nominal - 1
                )
        self._factors["|g|"] = np.abs(self._factors["g"])
        self._ones = np.ones(len(distinct))
        listed = {name: set(x.tolist()) for name, x in self._factors.items()}
        self._constant = {name for name, x in listed.items() if len(x) == 1}
        self._sizes = {name: max(-min(x), *x, _FACTORS[name][1]) for name, x in listed.items()}
        cambers = self.levels["gamma"]
        self.leans = len(cambers) == 1 and abs(cambers[0]) > _LEANING
        """Whether all rows have one inclination, which is not upright."""

    def order(self, slip: np.ndarray, other: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The rows sorted by condition and then by the swept slip. The target breaks ties."""
        within = np.arctan(slip + 1e-3 * other) / 4 + 1e-9 * target / (np.abs(target).max() or 1)
        return np.argsort(self._group + within)

    def sizes(self, basis: str) -> tuple[float, float]:
        """The largest size that a basis has in these rows, and in those within a car's camber."""
        size = bounded = 1.0
        for name in basis.split():
            size *= (own := self._sizes[name])
            bounded *= min(own, CAR_CAMBER) if "g" in name else own
        return size, bounded

    def uninformed(self, group: Iterable[str]) -> Iterator[str | None]:
        """For each basis in turn: None if it adds to those before it, or else the reason.

        The group's members all act on the same factor of the formula, so a term whose basis is
        a mix of earlier ones cannot be told from them.
        """
        seen = self._ones[None] / math.sqrt(len(self._ones))
        for factors in map(str.split, group):
            if factors:
                whole = functools.reduce(np.multiply, map(self._factors.__getitem__, factors))
                rest = whole - seen.dot(whole).dot(seen)
                if (square := rest.dot(rest)) <= _NEW_SHARE**2 * whole.dot(whole):
                    yield self._reason(factors)
                    continue
                seen = np.concatenate([seen, rest[None] / math.sqrt(square)])
            yield None

    def _reason(self, factors: list[str]) -> str:
        for name in factors:
            if name in self._constant:
                return f"the data have only one {_FACTORS[name][0]}"
        if {"g", "|g|"} & set(factors) and len(factors) == 1:
            return "the data have inclinations of only one sign"
        quantities = " and ".join(dict.fromkeys(_FACTORS[name][0] for name in factors))
        return f"the data have too few levels of {quantities}"


def _is_negative(slip: np.ndarray) -> np.ndarray:
    """A test of one side has no second side, however its noise scatters about zero."""
    is_two_sided = slip.min() < 0 < slip.max() and not is_one_sided(*swept_range(slip))
    return (slip < 0) & is_two_sided


_START_SHARE = 0.1


class Term(NamedTuple):
    """One coefficient, as a recipe declares it."""

    name: str
    range: Range
    """Its guess is also its neutral value."""
    basis: str = ""
    """What must vary in the data to inform it, such as "g df". `_FACTORS` lists the factors."""
    per: str = ""
    """The range is that of the term's effect, and is divided by the size of this basis."""
    optional: bool = False
    """Whether it is fitted only if the user asks for it."""


TermGroup = Sequence[Term]
"""Terms that act on the same factor of the formula, the simplest first."""


class Shifts(list[Term]):
    """A group that gives a force or moment at zero slip, which an upright tire hardly has."""


def ordered(one: Value, other: Value) -> tuple[Value, Value]:
    """The smaller and the larger. Terms use this, since `refit` makes them from traced numbers."""
    swap, keep = one > other, one <= other
    return one * keep + other * swap, other * keep + one * swap


def main(
    name: str, low: float, high: float, guess: float, starts: tuple[float, float], basis: str = ""
) -> Term:
    """A term with bounds, a first guess, and the span from which further starts are drawn."""
    return Term(name, Range(low, high, guess, starts), basis)


def effect(name: str, basis: str, limit: float, through: str = "") -> Term:
    """A term that is neutral at zero and may change its factor by `limit` over the data.

    `through` names factors that it needs as well, but that do not scale it.
    """
    spread = _START_SHARE * limit
    return Term(
        name, Range(-limit, limit, 0.0, (-spread, spread)), f"{basis} {through}".strip(), basis
    )


def if_needed(name: str, low: float, high: float, guess: float, basis: str) -> Term:
    """A term that keeps its usual value, `guess`, unless freeing it clearly lowers the error."""
    return Term(name, Range(low, high, guess, (guess, guess), only_if_needed=True), basis)


def optional(name: str, low: float, high: float, guess: float = 1.0, basis: str = "") -> Term:
    """A term, such as a scaling factor, that is fitted only if the user asks for it."""
    starts = guess + 0.8 * max(low - guess, -1), guess + 0.5 * min(high - guess, 1)
    return Term(name, Range(low, high, guess, starts), basis, optional=True)


def resolve(
    groups: Sequence[TermGroup], coverage: Coverage, known: Collection[str], choices: Choices
) -> tuple[dict[str, Range], dict[str, str]]:
    """The range of every term that is `known` to the model, and why some must be frozen."""
    ranges, frozen = {}, dict[str, str]()
    for group in groups:
        terms = [
            term
            for term in group
            if term.name in known and (not term.optional or term.name in choices.asked)
        ]
        if not terms:
            continue
        bases = {t.name: t.basis for t in terms if t.name not in choices.held}
        if coverage.leans and isinstance(group, Shifts) and "g" in bases.values():
            frozen |= {name: _THRUST for name, basis in bases.items() if "g" not in basis}
            bases = {n: x.replace("g", "", 1).strip() for n, x in bases.items() if n not in frozen}
        reasons = dict(zip(bases, coverage.uninformed(bases.values()), strict=True))
        for term in terms:
            reason = reasons.get(term.name)
            span = ranges[term.name] = _range(term, coverage, choices)
            if span.low == span.high and term.name in choices.bounds:
                reason = "fixed by its bounds"
            if reason := choices.held.get(term.name, reason):
                frozen[term.name] = reason
    return ranges, frozen


def surplus(free: Mapping[str, Range], rows: int, kept: Collection[str]) -> dict[str, str]:
    """The terms to freeze so that there is one row more than free terms. Minor terms go first."""
    lesser = [name for name, span in free.items() if span.rank and name not in kept]
    count = max(len(free) + 1 - rows, 0)
    return dict.fromkeys(lesser[::-1][:count], f"the data have only {rows} rows")


def _range(term: Term, coverage: Coverage, choices: Choices) -> Range:
    r, (size, bounded) = term.range, coverage.sizes(term.per)
    low, high, starts = r.low / bounded, r.high / bounded, (r.starts[0] / size, r.starts[1] / size)
    given = choices.values.get(term.name)
    # C, D and the stiffness are never zero in a real tire, so a zero means that `initial` lacks
    # this channel.
    if given is None or (given == 0 and not low <= 0 <= high and term.name not in choices.held):
        given = r.guess
    elif not low <= given <= high:
        room = 0.1 * (max(high, given) - min(low, given))
        low, high = min(low, given - room), max(high, given + room)
    if term.name in choices.bounds:
        # Whoever sets bounds expects the search to cover them.
        low, high = starts = choices.bounds[term.name]
    guess = given if low <= given <= high or term.name in choices.held else (low + high) / 2
    rank = 2 if term.optional or r.only_if_needed else int(r.guess == 0 and r.low == -r.high)
    only_if_needed = r.only_if_needed and term.name not in choices.asked
    return Range(low, high, guess, starts, rank, only_if_needed)
