"""What is expected of a tire apart from its data, and the rows that carry it into the solver."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

MEASURED, IMPLAUSIBILITY = 0, 1
FIGURES = ("value", "friction", "stiffness", "angle", "shape", "curvature", "weight")
"""What an equation can tell of itself at any point, whatever the model.

They are the prediction, the sizes of D and of B·C·D over the load, the size of the argument of the
formula's sine, C, E, and the share that the other slip leaves of a pure force.
"""


def code(figure: str) -> int:
    """Each row of a problem names what is asked of it by such a number."""
    return 2 + FIGURES.index(figure)


class Place(NamedTuple):
    """Operating points in SI. The fields broadcast."""

    fz: Any
    kappa: Any
    alpha: Any
    gamma: Any
    pressure: Any


@dataclass(frozen=True)
class Expectation:
    """low ≤ figure(at) - share · figure(against) ≤ high, give or take `width`.

    With one number for both ends it is a normal prior, and otherwise a pair of limits. All the
    numbers broadcast with the places.
    """

    topic: str
    """Where the data contradict an expectation, all those of its topic are relaxed together."""
    figure: str
    at: Place
    low: Any
    high: Any
    width: Any
    against: Place | None = None
    share: Any = 1.0
    relative: bool = False
    """The width is a share of the figure's size at `against`."""


@dataclass(frozen=True)
class Pairs:
    """Expectations as pairs of rows, each of which adds gain · (figure - target) to its pair."""

    table: np.ndarray
    """(columns + 1, 2n): the equation's columns, then the target."""
    figure: np.ndarray
    gain: np.ndarray
    topic: np.ndarray
    """(n,)"""
    limit: np.ndarray
    """(n,): whether the pair counts only while it is positive. Those pairs come first."""

    @classmethod
    def none(cls, columns: int) -> "Pairs":
        empty = np.zeros(0)
        return cls(np.zeros((columns + 1, 0)), empty, empty, empty.astype(str), empty.astype(bool))

    def only(self, kept: np.ndarray) -> "Pairs":
        rows = np.repeat(kept, 2)
        table, figure, gain = self.table[:, rows], self.figure[rows], self.gain[rows]
        return Pairs(table, figure, gain, self.topic[kept], self.limit[kept])

    def weighted(self, weights: Mapping[str, float]) -> "Pairs":
        """By topic. Those of no weight are left out."""
        weight = np.zeros(len(self.topic))
        for topic, own in weights.items():
            weight[self.topic == topic] = own
        return replace(self, gain=self.gain * np.repeat(weight, 2)).only(weight > 0)

    def perturbed(self, random: np.random.Generator) -> "Pairs":
        """With each prior's mean drawn from the prior, so that resampled fits show its spread."""
        table = self.table.copy()
        table[-1, ::2] += ~self.limit * random.normal(size=len(self.limit)) / self.gain[::2]
        return replace(self, table=table)


def missed(excess: Any, gain: Any, limit: Any) -> Any:
    """Each pair's residual, from its rows' figures less their targets, in NumPy or JAX."""
    total = (gain * excess).reshape(-1, 2).sum(axis=1)
    return total * (~limit | (total > 0))


def in_pairs(
    expectations: Sequence[Expectation],
    columns: Callable[[Place], np.ndarray],
    guessed: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Pairs:
    """`columns` gives the equation's table at places, and `guessed` its figures at the guess."""
    blocks = []
    for e in expectations:
        sign = 0.0 if e.against is None else -1.0
        fields = (*e.at, *(e.against or e.at), e.low, e.high, e.width, sign * e.share)
        block = np.empty((len(fields) + 2, *np.broadcast(*fields).shape))
        for row, field in enumerate((*fields, code(e.figure), e.relative)):
            block[row] = field
        blocks.append(block.reshape(len(block), -1))
    topic = np.repeat([e.topic for e in expectations], [block.shape[1] for block in blocks])
    whole = np.hstack(blocks)
    low, high = whole[10:12]
    sides = [np.flatnonzero(x) for x in ((low < high) & np.isfinite([high, low]))]
    sides.append(np.flatnonzero(low == high))
    chosen, counts = np.concatenate(sides), [len(side) for side in sides]
    direction, limit = np.repeat([1, -1, 1], counts), np.repeat([True, True, False], counts)
    whole = whole[:, chosen]
    low, high, width, share, figure, relative = whole[10:]

    def interleaved(first: Any, second: Any) -> np.ndarray:
        return np.stack([first, second], axis=-1).reshape(*first.shape[:-1], -1)

    table = columns(Place(*interleaved(whole[:5], whole[5:10])))
    table[-1, ::2] = np.where(direction > 0, high, low)
    size = np.abs(guessed(table[:, 1::2], figure))
    gain = direction / (width * np.where((relative > 0) & (size > 0), size, 1.0))
    return Pairs(table, np.repeat(figure, 2), interleaved(gain, gain * share), topic[chosen], limit)
