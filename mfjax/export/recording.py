"""One tire's equations as a graph, and the inputs that every export shares."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np

from mfjax.errors import InputError
from mfjax.export.graph import Graph
from mfjax.models.backend.maths import Maths, Value
from mfjax.models.interface import Mode, require_mode
from mfjax.models.quantities import INPUTS, OUTPUTS, Inputs
from mfjax.models.ranges import nominal_inputs
from mfjax.models.registry import definition
from mfjax.models.tire import Tire, require_single


def require_exportable(tire: Tire, mode: Mode) -> None:
    require_single(tire, "an export")
    require_mode(mode)
    if isinstance(tire._values, jax.core.Tracer) or not np.isfinite(tire._values).all():
        raise InputError("an export needs finite coefficients, outside jit, vmap and grad")


def coefficients_named(tire: Tire, names: str | Iterable[str]) -> dict[str, float]:
    """The present value of each coefficient that is to be left as a run-time parameter."""
    return {name: float(x) for name, x in tire.coefficients(as_names(names)).items()}


def as_names(names: str | Iterable[str]) -> list[str]:
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError("name the coefficients in a list, as in ['PDY1', 'PKY1']")
    return listed


def maths_of(graph: Graph, smoothing: float) -> Maths:
    return _Rounded(**graph.functions, width=smoothing) if smoothing else Maths(**graph.functions)


def recorded_coefficients(graph: Graph, tire: Tire, variable: Mapping[str, str]) -> Any:
    """The coefficients as constants, but the `variable` ones as the inputs that they map to."""
    values = {name: graph.lift(x) for name, x in tire.coefficients().items()}
    return SimpleNamespace(**values | {name: graph.input(own) for name, own in variable.items()})


class Recording:
    """The recorded equations. Coefficients are constants, but the `variable` ones are inputs.

    The `nominal` inputs are constants too, at their nominal values.
    """

    def __init__(
        self,
        tire: Tire,
        mode: Mode,
        *,
        variable: str | Iterable[str] = (),
        nominal: Collection[str] = (),
        smoothing: float = 0.0,
    ) -> None:
        require_exportable(tire, mode)
        self.graph = graph = Graph()
        point, self.parameters = nominal_inputs(tire), coefficients_named(tire, variable)
        self.defaults = {n: x for n, x in point.items() if n not in nominal} | self.parameters
        self.inputs = {name: graph.input(name) for name in self.defaults}
        x = Inputs(**{name: self.inputs.get(name, graph.lift(x)) for name, x in point.items()})
        p = recorded_coefficients(graph, tire, {name: name for name in self.parameters})
        self._given = p, x, mode, maths_of(graph, smoothing)
        self._model = definition(tire._structure)
        self.forces: dict[str, Value] = vars(self._model.forces(*self._given))

    def properties(self) -> dict[str, Value]:
        return vars(self._model.properties(*self._given))

    def signature(self) -> dict[str, Any]:
        """What the templates list: each name with its meaning, and its unit as FMI spells it."""
        meanings = {name: (x.unit, x.meaning) for name, x in INPUTS.items()}
        meanings |= dict.fromkeys(self.parameters, ("as in the model", "A coefficient"))
        return {
            "inputs": {name: meanings[name] for name in self.inputs},
            "outputs": {name: (x.unit.replace("·", "."), x.meaning) for name, x in OUTPUTS.items()},
            "nominal": self.defaults,
        }


@dataclass(frozen=True)
class _Rounded(Maths):
    """Functions whose kinks have two continuous derivatives. They are exact from `width` away."""

    width: float = 0.0

    def step(self, x: Value) -> Value:
        if _is_constant(x):
            return self.sign(x)
        t = self.clip(x * (1 / self.width), -1.0, 1.0)
        return t * (15 + t * t * (3 * t * t - 10)) / 8

    def sgp(self, x: Value) -> Value:
        return super().sgp(x) if _is_constant(x) else self.step(x)

    def cap(self, x: Value, limit: Value) -> Value:
        if _is_constant(x - limit):
            return self.minimum(x, limit)
        # The integral of the step, which stays below the limit.
        t = self.clip((x - limit) * (1 / self.width), -1.0, 1.0)
        gap = (3 + t * t * (6 - t * t)) / 8 * self.width
        return self.where(t * t < 1, 0.5 * (x + limit - gap), self.minimum(x, limit))


def _is_constant(x: Value) -> bool:
    return getattr(x, "constant", x) is not None
