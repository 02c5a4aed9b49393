"""Turns a model's declared terms into free ranges and frozen values for one set of rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mfjax.fitting.planning.coverage import Coverage
from mfjax.fitting.planning.options import Choices
from mfjax.fitting.search.stage import Range
from mfjax.models.backend.maths import Value

_START_SHARE = 0.1
_CAR_CAMBER = 0.12
"""Bounds tighten no further beyond this camber [rad], since a motorcycle's effects keep growing."""


@dataclass(frozen=True)
class Term:
    """One coefficient, as a recipe declares it."""

    name: str
    range: Range
    """Its guess is also its neutral value."""
    basis: str = ""
    """What must vary in the data to inform it, such as "g df". `coverage` lists the factors."""
    per: str = ""
    """The range is that of the term's effect, and is divided by the size of this basis."""
    optional: bool = False
    """Whether it is fitted only if the user asks for it."""


TermGroup = Sequence[Term]
"""Terms that act on the same factor of the formula, the simplest first."""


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
    ranges, frozen = {}, {}
    for group in groups:
        terms = [
            term
            for term in group
            if term.name in known and (not term.optional or term.name in choices.asked)
        ]
        reasons = coverage.uninformed(
            tuple("" if t.name in choices.held else t.basis for t in terms)
        )
        for term, reason in zip(terms, reasons, strict=True):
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
    r, size = term.range, coverage.size(term.per)
    bounded = coverage.size(term.per, _CAR_CAMBER)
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
