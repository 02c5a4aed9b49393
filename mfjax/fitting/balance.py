"""How much the expectations of an ordinary tire count against one stage's data."""

from collections.abc import Callable, Mapping

import numpy as np

from mfjax.fitting import ordinary
from mfjax.fitting.expectations import Pairs

_FIRM_WEIGHT = 0.01
_PRIOR_KNEE = 0.3
"""In widths. Further from its mean, a prior pulls no harder."""
_CHI_SQUARE, _MOST_SHARE = 30.0, 0.4
"""What an ordinary tire may add to the data's χ², and at most to their cost as a share of it."""
_MOST_MISFIT = 5.0
"""χ² overrates what a misfit in shape tells, so up to this many times more is allowed then."""
_STATED_MISFIT = 0.02
"""The share of the peak that a sliding ratio which the user states may add to the RMSE."""
_RELAXING = 1e-3
_BROKEN = 5.0
"""A limit that is missed by this many widths is broken."""


class Balance:
    """An expectation that is missed by its width costs as much as one unit of the data's χ²."""

    def __init__(self, expected: Pairs) -> None:
        self.expected = expected
        self.level_error = 0.0
        """The root of that unit; see `noise.level_error`."""
        self.shares: dict[str, float] = {}
        """By topic: the share of its weight that it has. It is empty until `begin`."""

    def begin(self, relaxed: Mapping[str, float]) -> None:
        topics = (ordinary.PRIORS, ordinary.STATED_SLIDING, *ordinary.DEPARTURES)
        self.shares = dict.fromkeys(topics, 1.0) | dict(relaxed)

    def give_up(self) -> None:
        self.shares = dict.fromkeys(self.shares, 0.0)

    def observe(self, level_error: float) -> None:
        # The misfit that expectations cause must not add to their weight.
        self.level_error = min(self.level_error, level_error) if self.shares else level_error

    def weight(self, topic: str) -> float:
        unit = _FIRM_WEIGHT if topic == ordinary.STATED_SLIDING else self.level_error
        return unit * self.shares.get(topic, 0.0) ** 0.5

    def pairs(self, stiffness: float = 1.0) -> Pairs:
        """In the units of the stage's cost. `stiffness` scales the limits that can be relaxed."""
        weights = {topic: stiffness * self.weight(topic) for topic in self.shares}
        weights[ordinary.PRIORS] = self.weight(ordinary.PRIORS)
        return self.expected.weighted(weights | {ordinary.FREE_ROLLING: _FIRM_WEIGHT})

    def knee(self) -> float:
        return _PRIOR_KNEE * self.weight(ordinary.PRIORS) or 1.0

    def allowance(self, cost: float, rows: int) -> float:
        """What may be added to this cost, which this many rows reach alone."""
        stated = ordinary.STATED_SLIDING
        is_stated = stated in self.expected.topic and self.shares[stated] == 1
        unit = self.level_error**2
        misfit = np.clip(unit * rows / (cost or 1), 1, _MOST_MISFIT)
        usual = min(_CHI_SQUARE * misfit * unit, _MOST_SHARE * cost)
        return usual + is_stated * _STATED_MISFIT**2

    def relax(
        self, before: Callable[[Pairs], np.ndarray], now: Callable[[Pairs], np.ndarray]
    ) -> None:
        """Weaken the topic that did the most work against the data between two points.

        Each point is given as the function that finds its misses.
        """
        pairs = self.pairs()
        misses = now(pairs)
        pull = np.where(pairs.limit, misses, np.clip(misses, -self.knee(), self.knee()))
        work = pull * (before(pairs) - misses)
        hardest = max(self.shares, key=lambda topic: work[pairs.topic == topic].sum())
        # A statement that the data contradict is wrong, and deserves no compromise.
        self.shares[hardest] *= 0.0 if hardest == ordinary.STATED_SLIDING else _RELAXING

    def broken(self, misses: np.ndarray) -> tuple[str, ...]:
        """The topics whose limits these misses of `expected` break."""
        topics = self.expected.topic[misses > _BROKEN]
        return tuple(topic for topic in self.shares if topic in topics and topic != ordinary.PRIORS)
