"""Priors and limits on a tire's curves, the rows that carry them, and their weight against data."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mfjax.fitting.search.equation import code
from mfjax.models.quantities import TESTED

Points = dict[str, Any]
"""Operating points in SI, by the name of each input. The values broadcast."""

PRIORS, FREE_ROLLING, STATED_SLIDING = "priors", "free rolling", "stated sliding"
"""The topics that the search treats specially. All others are limits that can be relaxed."""


class Expectation(NamedTuple):
    """low ≤ figure(at) - share · figure(against) ≤ high, give or take `width`.

    With one number for both ends it is a normal prior, and otherwise it is a pair of limits. All
    the numbers broadcast with the points.
    """

    topic: str
    """Where the data contradict an expectation, all those of its topic are relaxed together."""
    figure: str
    at: Points
    low: Any
    high: Any
    width: Any
    against: Points | None = None
    share: Any = 1.0
    relative: bool = False
    """Whether the width is a share of the figure's size at `against`."""


@dataclass(frozen=True)
class Penalties:
    """n expectations, as n pairs of rows. Each row adds gain · (figure - target) to its pair."""

    table: np.ndarray
    """(columns + 1, 2n): the equation's columns, and then the target."""
    figure: np.ndarray
    gain: np.ndarray
    topic: np.ndarray
    """(n,)"""
    is_limit: np.ndarray
    """(n,): whether the pair counts only while it is positive. Those pairs come first."""

    @classmethod
    def none(cls, columns: int) -> "Penalties":
        empty = np.zeros(0)
        return cls(np.zeros((columns + 1, 0)), empty, empty, empty.astype(str), empty.astype(bool))

    def only(self, kept: np.ndarray) -> "Penalties":
        rows = kept.repeat(2)
        table, figure, gain = self.table.compress(rows, 1), self.figure[rows], self.gain[rows]
        return Penalties(table, figure, gain, self.topic[kept], self.is_limit[kept])

    def weighted(self, weights: Mapping[str, float]) -> "Penalties":
        """Multiply each topic by its weight, and leave out the topics that have none."""
        weight = np.zeros(len(self.topic))
        for topic, own in weights.items():
            if own:
                weight[self.topic == topic] = own
        scaled = replace(self, gain=self.gain * weight.repeat(2))
        return scaled if weight.all() else scaled.only(weight > 0)

    def perturbed(self, random: np.random.Generator) -> "Penalties":
        """Draw each prior's mean from that prior, so that resampled fits show its spread."""
        table = self.table.copy()
        table[-1, ::2] += ~self.is_limit * random.normal(size=len(self.is_limit)) / self.gain[::2]
        return replace(self, table=table)


def pair_residuals(excess: Any, gain: Any, is_limit: Any) -> Any:
    """Each pair's residual, from its rows' figures less their targets. It runs in JAX too."""
    total = (gain * excess).reshape(-1, 2).sum(axis=1)
    return total * (~is_limit | (total > 0))


def as_penalties(
    expectations: Sequence[Expectation],
    table_at: Callable[[Points], np.ndarray],
    guessed: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Penalties:
    """The rows for these expectations.

    Args:
        table_at: Gives the equation's table at some points.
        guessed: Gives the figures that some codes ask for in such a table, at the first guess.
    """
    blocks, names = [], [name for name in TESTED if name in expectations[0].at]
    for e in expectations:
        points = [side[name] for side in (e.at, e.against or e.at) for name in names]
        fields = (*points, e.low, e.high, e.width, 0.0 if e.against is None else -e.share)
        block = np.empty((len(fields) + 2, *np.broadcast(*fields).shape))
        for row, values in enumerate((*fields, code(e.figure), e.relative)):
            block[row] = values
        blocks.append(block.reshape(len(block), -1))
    topic = np.repeat([e.topic for e in expectations], [block.shape[1] for block in blocks])
    at, against, numbers = np.split(np.hstack(blocks), [len(names), 2 * len(names)])
    low, high = numbers[:2]
    # Upper limits come first, then lower limits, and then priors.
    kinds = [np.flatnonzero(x) for x in (*((low < high) & np.isfinite([high, low])), low == high)]
    chosen, counts = np.concatenate(kinds), [len(kind) for kind in kinds]
    direction, is_limit = np.repeat([1, -1, 1], counts), np.repeat([True, True, False], counts)
    low, high, width, share, figure, relative = numbers[:, chosen]
    table = table_at(dict(zip(names, _interleaved(at[:, chosen], against[:, chosen]), strict=True)))
    table[-1, ::2] = np.where(direction > 0, high, low)
    size = np.abs(guessed(table[:, 1::2], figure))
    gain = direction / (width * np.where((relative > 0) & (size > 0), size, 1.0))
    gains = _interleaved(gain, gain * share)
    return Penalties(table, np.repeat(figure, 2), gains, topic[chosen], is_limit)


def _interleaved(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.stack([first, second], axis=-1).reshape(*first.shape[:-1], -1)


_FIRM_WEIGHT = 0.01
_PRIOR_HUBER_THRESHOLD = 0.3
"""Beyond this many widths from its mean, a prior's cost grows only linearly."""
_CHI_SQUARE, _MOST_SHARE = 30.0, 0.4
"""Expectations may add this much to the data's χ², but no more than this share to their cost."""
_MOST_MISFIT = 5.0
"""χ² overrates a misfit in shape, so up to this many times more is allowed where there is one."""
_STATED_MISFIT = 0.02
"""The share of the peak that a sliding ratio which the user states may add to the RMSE."""
_RELAXING = 1e-3
_BROKEN = 5.0
"""A limit that is missed by this many widths counts as broken."""


@dataclass(frozen=True)
class Weighting:
    """An expectation that is missed by its width costs as much as one unit of the data's χ²."""

    expected: Penalties
    level_error: float = 0.0
    """The root of that unit, from `covariance.level_error`."""
    weight_factors: Mapping[str, float] = field(default_factory=dict)
    """By topic: a factor from 0 to 1 on its weight. While it is empty, the data count alone."""

    def observing(self, level_error: float) -> "Weighting":
        # The misfit that expectations cause must not add to their weight.
        least = min(self.level_error, level_error) if self.weight_factors else level_error
        return replace(self, level_error=least)

    def weight(self, topic: str) -> float:
        unit = _FIRM_WEIGHT if topic == STATED_SLIDING else self.level_error
        return unit * self.weight_factors.get(topic, 0.0) ** 0.5

    def penalties(self, stiffness: float = 1.0) -> Penalties:
        """The expectations in the units of the cost. `stiffness` scales the limits among them."""
        return self._firm if stiffness == 1 else self._weighted(stiffness)

    @functools.cached_property
    def _firm(self) -> Penalties:
        return self._weighted(1.0)

    def _weighted(self, stiffness: float) -> Penalties:
        weights = {topic: stiffness * self.weight(topic) for topic in self.weight_factors}
        # Free rolling is never relaxed, since its limits already allow for what the data show.
        fixed = {PRIORS: self.weight(PRIORS), FREE_ROLLING: _FIRM_WEIGHT}
        return self.expected.weighted(weights | fixed)

    def huber_threshold(self) -> float:
        return _PRIOR_HUBER_THRESHOLD * self.weight(PRIORS) or 1.0

    def allowance(self, cost: float, rows: int) -> float:
        """How much the expectations may add to the cost that this many rows reach alone."""
        is_stated = (
            STATED_SLIDING in self.expected.topic and self.weight_factors[STATED_SLIDING] == 1
        )
        unit = self.level_error**2
        misfit = np.clip(unit * rows / (cost or 1), 1, _MOST_MISFIT)
        usual = min(_CHI_SQUARE * misfit * unit, _MOST_SHARE * cost)
        return usual + is_stated * _STATED_MISFIT**2

    def relaxed(self, before: np.ndarray, after: np.ndarray) -> "Weighting":
        """Weaken the topic that did the most to move the fit away from the data.

        `before` and `after` are the violations of `penalties()` without and with them in the cost.
        """
        penalties, threshold = self.penalties(), self.huber_threshold()
        gradient = np.where(penalties.is_limit, after, np.clip(after, -threshold, threshold))
        work = gradient * (before - after)
        hardest = max(self.weight_factors, key=lambda topic: work[penalties.topic == topic].sum())
        # A stated ratio that the data contradict is wrong, so it is dropped altogether.
        factor = self.weight_factors[hardest] * (0.0 if hardest == STATED_SLIDING else _RELAXING)
        return replace(self, weight_factors={**self.weight_factors, hardest: factor})

    def broken(self, violations: np.ndarray) -> tuple[str, ...]:
        """The topics whose limits are broken, given the violations of `expected`."""
        topics = self.expected.topic[violations > _BROKEN]
        return tuple(topic for topic in self.weight_factors if topic in topics and topic != PRIORS)
