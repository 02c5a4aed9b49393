"""One step of a fit: some coefficients, one equation, and the rows that inform them."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting import losses
from mfjax.fitting.kernel import Arrays, Residual
from mfjax.fitting.uncertainty import Covariance
from mfjax.models.elementwise import JAX, NUMPY, Maths, Value
from mfjax.models.interface import Coefficients

Columns = Mapping[str, np.ndarray]

MARGIN = 0.01
"""How far inside the plausible region the penalty starts."""


def shortfall(margins: list[Value], xp: Maths) -> Value:
    return sum(xp.maximum(MARGIN - margin, 0.0) for margin in margins)


@dataclass(frozen=True, eq=False)
class Equation:
    evaluate: Callable[[Coefficients, Any, Maths], tuple[Value, list[Value]]]
    """From coefficients and a row to the prediction, and margins that must all be positive."""
    unknowns: tuple[str, ...]
    constants: tuple[str, ...]
    """Coefficients that differ between tires. Those not named at all have their defaults."""
    columns: tuple[str, ...]
    defaults: Mapping[str, float]

    def at(
        self, unknowns: Any, constants: Any, columns: Any, xp: Maths
    ) -> tuple[Value, list[Value]]:
        names = self.unknowns + self.constants
        given = dict(zip(names, [*unknowns, *constants], strict=True))
        row = SimpleNamespace(**dict(zip(self.columns, columns, strict=True)))
        return self.evaluate(SimpleNamespace(**{**self.defaults, **given}), row, xp)

    def residual(self, loss: losses.Loss) -> Residual:
        return _residual(self, losses.cauchy if loss.name == "cauchy" else losses.softened)


@functools.cache
def _residual(equation: Equation, soften: Callable[..., Value]) -> Residual:
    def misfit(unknowns: Arrays, constants: Arrays, columns: Arrays) -> Value:
        """The residual of a measured row, or how implausible the tire is at a probe row."""
        *constants, per_unit, threshold, kind = constants
        *columns, target, is_probe = columns
        prediction, margins = equation.at(unknowns, constants, columns, JAX)
        error = soften((prediction - target) * per_unit, threshold, kind, JAX)
        return JAX.where(is_probe > 0, shortfall(margins, JAX), error)

    sizes = len(equation.unknowns), len(equation.constants) + 3, len(equation.columns) + 2
    return Residual(misfit, *sizes)


@dataclass(frozen=True)
class Range:
    """Where a coefficient may lie, the best guess, and where starts are drawn."""

    low: float
    high: float
    guess: float
    starts: tuple[float, float]
    rank: int = 0
    """Of two that the data cannot tell apart, the one of higher rank is frozen."""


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
    linear: bool = False
    refit: bool = False
    """The values are already near the optimum, and no standard errors are wanted."""

    def excusing_its_guess(self) -> "Stage":
        """Without the probes that the guess fails, which held coefficients may never mend."""

        def passed(points: Columns) -> Columns:
            kept = self.least_margin(self.vector("guess"), self.grid(points)) > MARGIN
            return {name: column[kept] for name, column in points.items()}

        return replace(self, probes=passed(self.probes), checks=passed(self.checks))

    def vector(self, field: str) -> np.ndarray:
        return np.array(
            [
                getattr(self.free[name], field) if name in self.free else self.values[name]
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
        zeros = np.zeros_like(points["Fz"])
        return np.stack([*(points.get(name, zeros) for name in self.equation.columns), zeros])

    def errors(self, unknowns: np.ndarray, table: np.ndarray) -> np.ndarray:
        return self.equation.at(unknowns, self.constants, table[:-1], NUMPY)[0] - table[-1]

    def least_margin(self, unknowns: np.ndarray, grid: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            margins = self.equation.at(unknowns, self.constants, grid[:-1], NUMPY)[1]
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
