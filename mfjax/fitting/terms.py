"""Turns a model's declared terms into free ranges and frozen values for one set of rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from mfjax.fitting.conditions import Conditions
from mfjax.fitting.stage import Range

Bounds = Mapping[str, tuple[float, float]]

_START_SHARE = 0.1
_CAR_CAMBER = 0.12
"""Camber's effects keep growing up to a motorcycle's lean, so bounds tighten no further [rad]."""


@dataclass(frozen=True)
class Term:
    name: str
    range: Range
    """Its guess is also its neutral value."""
    basis: str = ""
    """What must vary in the data to inform it; see `Conditions`."""
    per: str = ""
    """The range is that of the term's effect, and is divided by the size of this basis."""


Family = Sequence[Term]
"""Terms that act on the same factor of the formula, the simplest first."""


def main(
    name: str, low: float, high: float, guess: float, starts: tuple[float, float], basis: str = ""
) -> Term:
    return Term(name, Range(low, high, guess, starts), basis)


def effect(name: str, basis: str, limit: float, through: str = "") -> Term:
    """A term that is neutral at zero and may change its factor by `limit` over the data.

    `through` names factors that it needs as well, but that do not scale it.
    """
    spread = _START_SHARE * limit
    return Term(
        name, Range(-limit, limit, 0.0, (-spread, spread)), f"{basis} {through}".strip(), basis
    )


def resolve(
    families: Sequence[Family], conditions: Conditions, known: Collection[str], bounds: Bounds
) -> tuple[dict[str, Range], dict[str, str]]:
    """The range of every term that is `known` to the model, and why some must be frozen."""
    ranges, frozen = {}, {}
    for family in families:
        terms = [term for term in family if term.name in known]
        reasons = conditions.uninformed(term.basis for term in terms)
        for term, reason in zip(terms, reasons, strict=True):
            r, size = term.range, conditions.size(term.per)
            bounded = conditions.size(term.per, _CAR_CAMBER)
            low, high = bounds.get(term.name, (r.low / bounded, r.high / bounded))
            # Whoever sets bounds expects the search to cover them.
            stated = term.name in bounds
            starts = (low, high) if stated else (r.starts[0] / size, r.starts[1] / size)
            guess = r.guess if low <= r.guess <= high else (low + high) / 2
            ranges[term.name] = Range(low, high, guess, starts)
            if reason or low == high:
                frozen[term.name] = "fixed by its bounds" if low == high else str(reason)
    return ranges, frozen
