"""One stage of a fit: what the search is asked, and what it answers."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mfjax.fitting.search.covariance import Covariance, Noise
from mfjax.fitting.search.equation import LEAST_MARGIN, MARGIN, MEASURED, Equation
from mfjax.fitting.search.expectations import STATED_SLIDING, Penalties, pair_residuals


class Range(NamedTuple):
    """The bounds of a coefficient, its first guess, and the span from which starts are drawn."""

    low: float
    high: float
    guess: float
    starts: tuple[float, float]
    rank: int = 0
    """Of two coefficients that the data cannot tell apart, the one of higher rank is frozen."""
    only_if_needed: bool = False
    """Whether it is frozen at its guess, unless that raises the error by more than chance would."""


class Vectors(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    guess: np.ndarray


@dataclass(frozen=True, eq=False)
class Stage:
    """Some coefficients, one equation, and the rows that inform them.

    A table has the equation's columns along its first axis, and then the target.
    """

    name: str
    equation: Equation
    free: Mapping[str, Range]
    values: Mapping[str, float]
    """The coefficients so far. Unknowns that are not free keep these values."""
    settled: frozenset[str]
    """The coefficients that were fitted before. Every start begins at their values."""
    table: np.ndarray
    """The measured rows."""
    weight: np.ndarray
    sweep: np.ndarray
    order: np.ndarray
    """The rows sorted by condition and slip, whatever order the files had."""
    slip: np.ndarray
    """The swept slip, over that at which the curve's tangent would reach its peak."""
    load: np.ndarray
    probes: np.ndarray
    """A coarse table over the measured ranges, on which implausible tires are penalised."""
    checks: np.ndarray
    """A fine table, on which the result must be plausible."""
    expected: Penalties
    """What an ordinary tire does."""
    weight_factors: Mapping[str, float]
    """For each topic of `expected` that can be relaxed: the first factor on its weight."""
    linear: bool = False
    """Whether the equation is linear in the free coefficients, so that one start will do."""
    warm: bool = False
    """Whether the values are near the optimum. They are then only polished."""
    undetermined: Mapping[str, Range] = field(default_factory=dict)
    """The coefficients that are frozen only because the rows cannot determine them."""
    emphasis: np.ndarray | None = None
    """Further factors on the weights, for a formula that proves unable to follow all rows."""
    emphasised: float = 0.0
    """The power of `emphasis`, from 0 to 1, that `weight` includes."""
    stress: np.ndarray | None = None
    """The factor by which that has changed each row's share. It says nothing of the row's noise."""

    def with_emphasis(self, power: float) -> "Stage":
        """The stage with its weights settled."""
        if self.emphasis is None:
            return self
        weight = self.weight * self.emphasis**power
        stress = self.emphasis**power * self.weight.sum() / weight.sum()
        return replace(self, weight=weight, emphasis=None, emphasised=power, stress=stress)

    @property
    def target(self) -> np.ndarray:
        return self.table[-1]

    @functools.cached_property
    def steepness(self) -> np.ndarray:
        """For each row, a number in proportion to the force that an error in its slip causes."""
        return self.load / (1 + self.slip**2)

    @functools.cached_property
    def is_unweighted(self) -> bool:
        return not np.ptp(self.weight)

    @functools.cached_property
    def constants(self) -> list[float]:
        return [self.values[name] for name in self.equation.constants]

    @functools.cached_property
    def vectors(self) -> Vectors:
        """For each unknown. One that is not free has its value in all three."""
        spans = [
            (span.low, span.high, span.guess)
            if (span := self.free.get(n))
            else [self.values[n]] * 3
            for n in self.equation.unknowns
        ]
        return Vectors(*np.array(spans).T)

    def errors(self, unknowns: np.ndarray, table: np.ndarray) -> np.ndarray:
        return self._predicted(unknowns, table, MEASURED) - table[-1]

    def figures(self, unknowns: np.ndarray, table: np.ndarray, asked: np.ndarray) -> np.ndarray:
        figures = self._predicted(unknowns, table, asked)
        return figures if np.isfinite(figures).all() else np.nan_to_num(figures)

    def _predicted(self, unknowns: np.ndarray, table: np.ndarray, asked: Any) -> np.ndarray:
        return self.equation.on_host(unknowns, self.constants, table[:-1], asked)

    def violations(self, unknowns: np.ndarray, penalties: Penalties) -> np.ndarray:
        """By how many widths each expectation is missed."""
        excess = self.figures(unknowns, penalties.table, penalties.figure) - penalties.table[-1]
        return pair_residuals(excess, penalties.gain, penalties.is_limit)

    def least_margin(self, unknowns: np.ndarray, table: np.ndarray) -> np.ndarray:
        return self._predicted(unknowns, table, LEAST_MARGIN)

    def without_broken_limits(self) -> "Stage":
        """Drop the priors, and every limit that the first guess already breaks.

        This is for a tire that is kept in part, whose faults the free coefficients may not reach.
        """
        guess, expected = self.vectors.guess, self.expected
        probes, checks = (
            table[:, self.least_margin(guess, table) > MARGIN]
            for table in (self.probes, self.checks)
        )
        met = expected.is_limit & (self.violations(guess, expected) == 0)
        expected = expected.only(met | (expected.topic == STATED_SLIDING))
        return replace(self, probes=probes, checks=checks, expected=expected)


@dataclass(frozen=True)
class Solution:
    """The best coefficients of a stage, and what the search learnt of them and of the data."""

    values: Mapping[str, float]
    plausible: bool = True
    covariance: Covariance = field(default_factory=Covariance.none)
    left_open: Covariance = field(default_factory=Covariance.none)
    """What the undetermined coefficients add to it, with the moves of others that hide them."""
    frozen: Mapping[str, str] = field(default_factory=dict)
    """The free coefficients that proved undetermined, with the reason."""
    on_bound: frozenset[str] = frozenset()
    start_costs: np.ndarray = field(default_factory=lambda: np.zeros(0))
    outlier_threshold: float = np.inf
    """The error beyond which a row had little or no influence."""
    explained: float = 1.0
    """The share of the square of the measured values that the fit explains, without outliers."""
    weight_factors: Mapping[str, float] = field(default_factory=dict)
    """The stage's `weight_factors` after any were relaxed."""
    departures: tuple[str, ...] = ()
    """The topics whose limits the data overruled."""
    noise: Noise | None = None
    """It is estimated only where there are too few sweeps to compare with each other."""
    emphasised: float = 0.0
    """As in `Stage`."""

    def renamed(self, names: Mapping[str, str]) -> "Solution":
        return replace(
            self,
            values={names[name]: x for name, x in self.values.items()},
            covariance=self.covariance.renamed(names),
            left_open=self.left_open.renamed(names),
            frozen={names[name]: reason for name, reason in self.frozen.items()},
            on_bound=frozenset(names[name] for name in self.on_bound),
        )


def starting_points(stage: Stage, count: int, seed: int) -> np.ndarray:
    """(count, unknowns): the first guess, and then a Latin hypercube around it."""
    names = stage.equation.unknowns
    spans = [stage.free[n].starts if n in stage.free else [stage.values[n]] * 2 for n in names]
    low, high = np.array(spans).T
    spread = low + (high - low) * latin_hypercube(count - 1, len(names), seed)
    points = np.vstack([stage.vectors.guess, spread])
    for column, name in enumerate(names):
        if name in stage.settled:
            points[:, column] = stage.values[name]
    return points


@functools.lru_cache(maxsize=32)
def latin_hypercube(count: int, dimensions: int, seed: int) -> np.ndarray:
    """Points in the unit cube, with one in each of `count` equal slices along every axis."""
    random = np.random.default_rng(seed)
    slices = random.permuted(np.tile(np.arange(count), (dimensions, 1)), axis=1).T
    return (slices + random.random(slices.shape)) / max(count, 1)
