"""How much the expectations of an ordinary tire count against one stage's data."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from mfjax.fitting.search.expectations import FREE_ROLLING, PRIORS, STATED_SLIDING, Penalties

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
    """The root of that unit, from `noise.level_error`."""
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
