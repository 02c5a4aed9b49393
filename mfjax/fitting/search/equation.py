"""The share of a model's equations that one stage fits, and the residual that the solver sees."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from mfjax.fitting.lsq.kernel import Arrays, Residual
from mfjax.fitting.lsq.losses import Loss
from mfjax.models.backend import pointwise
from mfjax.models.backend.maths import JAX, Maths, Value
from mfjax.models.interface import Coefficients

MARGIN = 0.01
"""How far inside the plausible region the penalty starts."""

LEAST_MARGIN, MEASURED, IMPLAUSIBILITY = -1, 0, 1
FIGURES = ("value", "friction", "stiffness", "angle", "shape", "curvature", "weight")
"""What an equation can report at any point, whatever the model.

They are the predicted value, the sizes of D and of B·C·D over the load, the size of the argument
of the formula's sine, C, E, and the share that the other slip leaves of a pure force.
"""


def code(figure: str) -> int:
    """The number by which a row asks for a figure. It follows MEASURED and IMPLAUSIBILITY."""
    return 2 + FIGURES.index(figure)


class Prediction(NamedTuple):
    """What an equation gives for each row."""

    value: Value
    margins: list[Value]
    """All of these are positive in a plausible tire."""
    figures: Mapping[str, Value] = {}
    """Any of `FIGURES`."""

    def select(self, asked: Value, xp: Maths) -> Value:
        """For each row, what its code asks for: the value, a figure, or the margins' shortfall."""
        shortfall = sum(xp.maximum(MARGIN - margin, 0.0) for margin in self.margins)
        selected = xp.where(asked == IMPLAUSIBILITY, shortfall, self.value)
        for name, value in self.figures.items():
            selected = xp.where(asked == code(name), value, selected)
        return selected


@dataclass(frozen=True, eq=False)
class Equation:
    """Each instance is compiled once, so whoever makes one must keep it."""

    evaluate: Callable[[Coefficients, Any, Maths], Prediction]
    """Takes the coefficients and a row, which has the `columns` as attributes."""
    unknowns: tuple[str, ...]
    constants: tuple[str, ...]
    """The other coefficients that differ between tires. All the rest have their `defaults`."""
    columns: tuple[str, ...]
    defaults: Mapping[str, float]
    has_figures: bool = True
    """An equation without figures takes no expectations, and compiles sooner."""
    renames: "Equation | None" = None
    """An equation that is the same but for the names of its unknowns, and lends its programs."""

    def at(self, unknowns: Any, constants: Any, columns: Any, xp: Maths) -> Prediction:
        if self.renames:
            return self.renames.at(unknowns, constants, columns, xp)
        p = self._with_defaults()
        vars(p).update(zip(self.unknowns + self.constants, [*unknowns, *constants], strict=True))
        return self.evaluate(
            p, SimpleNamespace(**dict(zip(self.columns, columns, strict=True))), xp
        )

    def on_host(self, unknowns: Any, constants: Sequence[float], columns: Any, asked: Any) -> Any:
        """What the codes ask for in each row, for planning and judging."""
        numbers = np.concatenate([unknowns, constants])
        return pointwise.evaluate(_at, (self.renames or self,), numbers, [*columns, asked])

    @functools.cached_property
    def _with_defaults(self) -> type:
        """A class that has the defaults as attributes, so that no evaluation copies them."""
        return type("Coefficients", (), dict(self.defaults))

    def residual(self, loss: Loss) -> Residual:
        return _residual(self.renames or self, loss.soften())


def _at(equation: Equation, numbers: Any, columns: Any, xp: Maths) -> Value:
    count, (*columns, asked) = len(equation.unknowns), columns
    found = equation.at(numbers[:count], numbers[count:], columns, xp)
    if isinstance(asked, int) and asked == MEASURED:
        return found.value
    least = functools.reduce(xp.minimum, found.margins, 1.0)
    return xp.where(asked == LEAST_MARGIN, least, found.select(asked, xp))


@functools.cache
def _residual(equation: Equation, soften: Callable[..., Value]) -> Residual:
    def misfit(unknowns: Arrays, constants: Arrays, columns: Arrays) -> Value:
        """The robust error of a measured row, or the plain error of any other row."""
        *constants, per_unit, kind = constants
        *columns, target, threshold, asked = columns
        error = equation.at(unknowns, constants, columns, JAX).select(asked, JAX) - target
        return JAX.where(asked == MEASURED, soften(error * per_unit, threshold, kind, JAX), error)

    sizes = len(equation.unknowns), len(equation.constants) + 2, len(equation.columns) + 3
    return Residual(misfit, *sizes, has_pairs=equation.has_figures)
