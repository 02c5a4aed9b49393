"""One step of a fit: some coefficients, one equation, and the rows that inform them."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mfjax.fitting import losses
from mfjax.fitting.expectations import IMPLAUSIBILITY, MEASURED, Pairs, code, missed
from mfjax.fitting.kernel import Arrays, Residual
from mfjax.fitting.noise import Noise
from mfjax.fitting.ordinary import STATED_SLIDING
from mfjax.fitting.uncertainty import Covariance
from mfjax.models.elementwise import JAX, NUMPY, Maths, Value
from mfjax.models.interface import Coefficients

Columns = Mapping[str, np.ndarray]

MARGIN = 0.01
"""How far inside the plausible region the penalty starts."""


class Outcome(NamedTuple):
    value: Value
    """The prediction."""
    margins: list[Value]
    """All of these are positive in a plausible tire."""
    figures: Mapping[str, Value] = {}
    """Any of `expectations.FIGURES`."""

    def asked(self, figure: Value, xp: Maths) -> Value:
        """What each row asks for: the prediction, a figure, or how implausible the tire is."""
        shortfall = sum(xp.maximum(MARGIN - margin, 0.0) for margin in self.margins)
        found = xp.where(figure == IMPLAUSIBILITY, shortfall, self.value)
        for name, value in self.figures.items():
            found = xp.where(figure == code(name), value, found)
        return found


@dataclass(frozen=True, eq=False)
class Equation:
    evaluate: Callable[[Coefficients, Any, Maths], Outcome]
    """From coefficients and a row."""
    unknowns: tuple[str, ...]
    constants: tuple[str, ...]
    """Coefficients that differ between tires. Those not named at all have their defaults."""
    columns: tuple[str, ...]
    defaults: Mapping[str, float]
    has_figures: bool = True
    """Without them, nothing can be expected of it."""

    def at(self, unknowns: Any, constants: Any, columns: Any, xp: Maths) -> Outcome:
        names = self.unknowns + self.constants
        given = dict(zip(names, [*unknowns, *constants], strict=True))
        row = SimpleNamespace(**dict(zip(self.columns, columns, strict=True)))
        return self.evaluate(SimpleNamespace(**{**self.defaults, **given}), row, xp)

    def residual(self, loss: losses.Loss) -> Residual:
        return _residual(self, loss.soften())


@functools.cache
def _residual(equation: Equation, soften: Callable[..., Value]) -> Residual:
    def misfit(unknowns: Arrays, constants: Arrays, columns: Arrays) -> Value:
        """The softened error of a measured row, or the miss of any other row's figure."""
        *constants, per_unit, kind = constants
        *columns, target, threshold, figure = columns
        miss = equation.at(unknowns, constants, columns, JAX).asked(figure, JAX) - target
        return JAX.where(figure == MEASURED, soften(miss * per_unit, threshold, kind, JAX), miss)

    sizes = len(equation.unknowns), len(equation.constants) + 2, len(equation.columns) + 3
    return Residual(misfit, *sizes, has_pairs=equation.has_figures)


@dataclass(frozen=True)
class Range:
    """Where a coefficient may lie, the best guess, and where starts are drawn."""

    low: float
    high: float
    guess: float
    starts: tuple[float, float]
    rank: int = 0
    """Of two that the data cannot tell apart, the one of higher rank is frozen."""
    customary: bool = False
    """It is frozen at its guess unless that raises the error by more than chance would."""


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    equation: Equation
    free: Mapping[str, Range]
    values: Mapping[str, float]
    """The tire so far. Unknowns that are not free keep these values."""
    settled: frozenset[str]
    """Free coefficients that an earlier stage fitted; every start begins from their values."""
    rows: Columns
    target: np.ndarray
    weight: np.ndarray
    sweep: np.ndarray
    order: np.ndarray
    """The rows by condition and slip, whatever order the files had."""
    probes: Columns
    """A coarse grid over the measured ranges, where implausible tires are penalised."""
    checks: Columns
    """A fine grid, on which the winner must be plausible."""
    steepness: np.ndarray
    """Of each row, to scale: how much an error in its slip would move it."""
    expected: Pairs
    """What an ordinary tire does."""
    relaxed: Mapping[str, float] = field(default_factory=dict)
    """By topic: the share of its weight that it begins with, if not all."""
    linear: bool = False
    refit: bool = False
    """The values are already near the optimum, and no standard errors are wanted."""

    def excusing_its_guess(self) -> "Stage":
        """For a tire that is kept in part: it is its own prior, and its faults may have to stay."""
        guess = self.vector("guess")

        def passed(points: Columns) -> Columns:
            kept = self.least_margin(guess, self.grid(points)) > MARGIN
            return {name: column[kept] for name, column in points.items()}

        met = self.expected.limit & (self.misses(guess, self.expected) == 0)
        expected = self.expected.only(met | (self.expected.topic == STATED_SLIDING))
        probes, checks = passed(self.probes), passed(self.checks)
        return replace(self, probes=probes, checks=checks, expected=expected)

    def vector(self, part: str) -> np.ndarray:
        return np.array(
            [
                getattr(self.free[name], part) if name in self.free else self.values[name]
                for name in self.equation.unknowns
            ]
        )

    @functools.cached_property
    def constants(self) -> list[float]:
        return [self.values[name] for name in self.equation.constants]

    @functools.cached_property
    def table(self) -> np.ndarray:
        """The equation's columns, then the target."""
        return np.stack([*(self.rows[name] for name in self.equation.columns), self.target])

    def grid(self, points: Columns) -> np.ndarray:
        """Probe points in the layout of `table`. Columns that they lack do not affect margins."""
        zeros = np.zeros_like(next(iter(points.values())))
        return np.stack([*(points.get(name, zeros) for name in self.equation.columns), zeros])

    def errors(self, unknowns: np.ndarray, table: np.ndarray) -> np.ndarray:
        return self.equation.at(unknowns, self.constants, table[:-1], NUMPY).value - table[-1]

    def figures(self, unknowns: np.ndarray, table: np.ndarray, figure: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            outcome = self.equation.at(unknowns, self.constants, table[:-1], NUMPY)
            return np.nan_to_num(outcome.asked(figure, NUMPY))

    def misses(self, unknowns: np.ndarray, pairs: Pairs) -> np.ndarray:
        excess = self.figures(unknowns, pairs.table, pairs.figure) - pairs.table[-1]
        return missed(excess, pairs.gain, pairs.limit)

    def least_margin(self, unknowns: np.ndarray, grid: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            margins = self.equation.at(unknowns, self.constants, grid[:-1], NUMPY).margins
        return functools.reduce(np.minimum, margins, np.ones(grid.shape[1]))


@dataclass(frozen=True)
class Solution:
    values: dict[str, float]
    covariance: Covariance
    frozen: dict[str, str]
    """Free coefficients that proved undetermined, with the reason."""
    start_costs: np.ndarray
    wild_from: float
    """The error beyond which a row had little or no say."""
    plausible: bool
    explained: float = 1.0
    """The share of the square of the measured values that the fit accounts for, wild ones apart."""
    relaxed: Mapping[str, float] = field(default_factory=dict)
    """As in `Stage`."""
    departures: tuple[str, ...] = ()
    """The topics whose limits the data overruled."""
    noise: Noise | None = None
    """Known only where there are too few sweeps to compare with each other."""
