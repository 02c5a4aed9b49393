"""The kinds of terms that the recipes of the classic models are made of.

Classic coefficients have dimensions, so each range is that of a term's effect at the test's load.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mfjax.fitting.planning.terms import Term, TermGroup, main, ordered

SHAPES = {"fx": (1.0, 2.0, 1.6), "fy": (1.0, 2.0, 1.3), "mz": (1.2, 3.0, 2.4)}
"""The least, the greatest and the usual C of each curve."""
_START_SHARE = 0.05


@dataclass(frozen=True)
class Scale:
    """The size of one curve in the model's own axes, from the data."""

    load: float
    """The middle load [N]."""
    peak: float
    """The peak over the load. It is negative for Mz where that falls with slip angle."""
    slip: float
    """The slip at which the tangent would reach the peak. It is negative if Fy falls with slip."""
    camber: float
    """The largest inclination [rad]."""


class CurveTerms(NamedTuple):
    """The terms of one curve, by the factor of the formula that they act on."""

    shape: TermGroup
    peak: TermGroup
    stiffness: TermGroup
    curvature: TermGroup
    horizontal_shift: TermGroup = ()
    vertical_shift: TermGroup = ()
    others: Sequence[TermGroup] = ()

    def groups(self) -> list[TermGroup]:
        *factors, others = self
        return [*factors, *others]  # type: ignore[list-item]

    def beyond_stiffness(self) -> list[str]:
        """The terms that data in the linear range say nothing about."""
        return names([self.shape, self.peak, self.curvature[1:], self.vertical_shift])


def names(groups: Iterable[TermGroup]) -> list[str]:
    return [term.name for group in groups for term in group]


def leading(name: str, value: float, low: float = -4.0, high: float = 6.0) -> Term:
    """The first term of a sum, between `low` and `high` times its estimated `value`.

    The other terms of the sum may outweigh it, so by default it can have the other sign.
    """
    starts = ordered(0.75 * value, 1.4 * value)
    return main(name, *ordered(low * value, high * value), value, starts)


def minor(name: str, basis: str, limit: float) -> Term:
    """A term that is neutral at zero, and at most `limit` in size. `basis` is as in `Term`."""
    spread = _START_SHARE * abs(limit)
    return main(name, -abs(limit), abs(limit), 0.0, (-spread, spread), basis)


def shape(name: str, channel: str) -> Term:
    low, high, guess = SHAPES[channel]
    return main(name, low, high, guess, (low + 0.05, high - 0.1))


def curvature(name: str, channel: str) -> Term:
    return main(name, -30.0, 10.0, -1.0 if channel == "mz" else -0.3, (-3.0, 0.6))


def trail(length: float, fy: Scale) -> list[TermGroup]:
    """The terms of a pneumatic trail that is about this long [m]."""
    B = 0.75 / fy.slip
    return [
        [main("Bt", 0.1 * B, 4 * B, B, (0.5 * B, 1.5 * B))],
        [main("Ct", 1.0, 2.0, 1.2, (1.05, 1.8))],
        [leading("Dt", length), minor("Dt1", "df", 4 * length / fy.load)],
        [main("Et", -20.0, 1.0, -1.0, (-5.0, 0.5))],
    ]
