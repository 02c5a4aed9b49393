"""One tire's equations as a graph, and the inputs that every export shares."""

from collections.abc import Collection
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


def signature(tire: Tire) -> dict[str, Any]:
    """What the templates list: each name with its meaning, and its unit as FMI spells it."""
    nominal = nominal_inputs(tire)
    return {
        "inputs": {name: (INPUTS[name].unit, INPUTS[name].meaning) for name in nominal},
        "outputs": {name: (x.unit.replace("·", "."), x.meaning) for name, x in OUTPUTS.items()},
        "nominal": nominal,
    }


def require_exportable(tire: Tire, mode: Mode) -> None:
    require_single(tire, "an export")
    require_mode(mode)
    if isinstance(tire._values, jax.core.Tracer) or not np.isfinite(tire._values).all():
        raise InputError("an export needs finite coefficients, outside jit, vmap and grad")


class Recording:
    """The recorded equations. Coefficients are constants, but the `variable` ones are inputs."""

    def __init__(
        self, tire: Tire, mode: Mode, *, variable: Collection[str] = (), smoothing: float = 0.0
    ) -> None:
        require_exportable(tire, mode)
        self.graph = graph = Graph()
        self.inputs = {name: graph.input(name) for name in nominal_inputs(tire)}
        values = {name: graph.lift(x) for name, x in tire.coefficients().items()}
        p = SimpleNamespace(**values | {name: graph.input(name) for name in variable})
        xp = _Rounded(**graph.functions, width=smoothing) if smoothing else Maths(**graph.functions)
        self._given, self._model = (p, Inputs(**self.inputs), mode, xp), definition(tire._structure)
        self.forces: dict[str, Value] = vars(self._model.forces(*self._given))

    def properties(self) -> dict[str, Value]:
        return vars(self._model.properties(*self._given))


@dataclass(frozen=True)
class _Rounded(Maths):
    """Functions whose kinks have two continuous derivatives. They are exact from `width` away."""

    width: float = 0.0

    def step(self, x: Value) -> Value:
        if x.constant is not None:
            return self.sign(x)
        t = self.clip(x * (1 / self.width), -1.0, 1.0)
        return t * (15 + t * t * (3 * t * t - 10)) / 8

    def sgp(self, x: Value) -> Value:
        return super().sgp(x) if x.constant is not None else self.step(x)

    def cap(self, x: Value, limit: Value) -> Value:
        if (x - limit).constant is not None:
            return self.minimum(x, limit)
        # The integral of the step, which stays below the limit.
        t = self.clip((x - limit) * (1 / self.width), -1.0, 1.0)
        gap = (3 + t * t * (6 - t * t)) / 8 * self.width
        return self.where(t * t < 1, 0.5 * (x + limit - gap), self.minimum(x, limit))
