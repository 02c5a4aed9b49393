"""One step of a fit: some coefficients, one equation, and the rows that inform them."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting import losses
from mfjax.fitting.kernel import Arrays, Residual
from mfjax.models.elementwise import JAX, NUMPY, Maths, Value
from mfjax.models.interface import Coefficients

Columns = Mapping[str, np.ndarray]

MARGIN = 0.01
"""How far inside the plausible region the penalty starts."""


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

    def misfit(self, unknowns: Any, constants: Any, columns: Any, xp: Maths) -> Value:
        """The residual of a measured row, or how implausible the tire is at a probe row."""
        *constants, per_unit, threshold, kind = constants
        *columns, target, is_probe = columns
        prediction, margins = self.at(unknowns, constants, columns, xp)
        shortfall = sum(xp.maximum(MARGIN - margin, 0.0) for margin in margins)
        error = losses.softened((prediction - target) * per_unit, threshold, kind, xp)
        return xp.where(is_probe > 0, shortfall, error)

    @functools.cached_property
    def residual(self) -> Residual:
        def function(unknowns: Arrays, constants: Arrays, columns: Arrays) -> Value:
            return self.misfit(unknowns, constants, columns, JAX)

        sizes = len(self.unknowns), len(self.constants) + 3, len(self.columns) + 2
        return Residual(function, *sizes)


@dataclass(frozen=True)
class Range:
    """Where a coefficient may lie, the best guess, and where starts are drawn."""

    low: float
    high: float
    guess: float
    starts: tuple[float, float]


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
    robust: bool = True
    """False for plain least squares."""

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
    stderr: dict[str, float]
    start_costs: np.ndarray
    plausible: bool
