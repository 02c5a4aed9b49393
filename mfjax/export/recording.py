"""One tire's equations as a graph, and the inputs that every export shares."""

from collections.abc import Collection
from dataclasses import dataclass
from types import SimpleNamespace

import jax
import numpy as np

from mfjax.errors import InputError
from mfjax.export.graph import Graph
from mfjax.models import ranges
from mfjax.models.elementwise import Maths, Value
from mfjax.models.interface import Inputs, Mode, require_mode
from mfjax.models.registry import definition
from mfjax.models.tire import Tire, require_single

INPUTS = {
    "fz": ("N", "Load; at or below zero every output is zero"),
    "kappa": ("1", "Slip ratio, positive when driving"),
    "alpha": ("rad", "Slip angle; positive gives negative fy"),
    "gamma": ("rad", "Inclination, positive when the top leans to the right"),
    "pressure": ("Pa", "Inflation pressure"),
    "vx": ("m/s", "Forward speed"),
    "mu_scale": ("1", "Scales the peak forces and keeps the slip stiffnesses"),
    "stiffness_scale": ("1", "Scales the slip stiffnesses and keeps the peaks"),
}
OUTPUTS = {
    "fx": ("N", "Longitudinal force, forward"),
    "fy": ("N", "Lateral force, to the left"),
    "mz": ("N.m", "Aligning moment, about the upward axis"),
    "mx": ("N.m", "Overturning moment, about the forward axis"),
    "my": ("N.m", "Rolling resistance moment, about the leftward axis"),
}
"""Each with its unit and meaning."""


def require_exportable(tire: Tire, mode: Mode) -> None:
    require_single(tire, "an export")
    require_mode(mode)
    if isinstance(tire._values, jax.core.Tracer) or not np.isfinite(tire._values).all():
        raise InputError("an export needs finite coefficients, outside jit, vmap and grad")


def nominal_inputs(tire: Tire) -> dict[str, float]:
    """Rolling straight at the nominal load, with the defaults of `Tire.forces`."""
    pressure = float(tire.INFLPRES) or ranges.nominal_pressure(tire) or 0.0
    stated = {"fz": ranges.nominal_load(tire), "pressure": pressure, "vx": float(tire.LONGVL)}
    return {name: stated.get(name, float(name.endswith("_scale"))) for name in INPUTS}


class Recording:
    """Coefficients are constants, except for the `variable` ones, which become further inputs."""

    def __init__(
        self, tire: Tire, mode: Mode, *, variable: Collection[str] = (), smoothing: float = 0.0
    ) -> None:
        require_exportable(tire, mode)
        self.graph = graph = Graph()
        self.inputs = {name: graph.input(name) for name in INPUTS}
        values = {name: graph.lift(x) for name, x in tire.coefficients().items()}
        p = SimpleNamespace(**values | {name: graph.input(name) for name in variable})
        xp = _Rounded(**graph.functions, width=smoothing) if smoothing else Maths(**graph.functions)
        self._given, self._model = (p, Inputs(**self.inputs), mode, xp), definition(tire._structure)
        self.forces: dict[str, Value] = vars(self._model.forces(*self._given))

    def properties(self) -> dict[str, Value]:
        return vars(self._model.properties(*self._given))


@dataclass(frozen=True)
class _Rounded(Maths):
    """With two continuous derivatives at each kink, and exact from `width` away."""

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
