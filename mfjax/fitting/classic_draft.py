"""A classic tire while it is being fitted, and each stage's share of its equations."""

import functools
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting import classic_terms
from mfjax.fitting.draft import Draft
from mfjax.fitting.options import Options
from mfjax.fitting.stage import Equation
from mfjax.measurements.container import Measurements
from mfjax.models import classic, combining, registry
from mfjax.models.elementwise import NUMPY, Maths, Value
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients, Structure

_POINT = ("Fz", "k", "a", "g")
_TYPICAL_TRAIL = 0.01


def _structure(model: str) -> Structure:
    """A per-load fit begins as a simple one."""
    return registry.structure_of("simple" if model == "per-load" else model)


def defaults(model: str) -> dict[str, float]:
    table = registry.definition(_structure(model)).coefficients
    return {name: coefficient.default for name, coefficient in table.items()}


def shape(model: str, channel: str, p: Coefficients, row: Any, xp: Maths) -> Shape:
    """Rows are in ISO axes, and the curve in the model's."""
    structure = _structure(model)
    slip, lean, _ = classic.SIGNS[structure.axes]
    factors = registry.family(structure).law(p, channel, row.Fz, lean * row.g, xp)
    return factors.at(row.k if channel == "fx" else slip * row.a, xp)


def signs(model: str, channel: str) -> tuple[int, int]:
    """The sign that takes the model's channel to ISO, and that of its slope in the model's axes."""
    slip, _, force = classic.SIGNS[_structure(model).axes]
    return (1, 1) if channel == "fx" else (force, slip * force * (-1 if channel == "fy" else 1))


def outcome(
    model: str, channel: str, curve: Shape, row: Any, xp: Maths
) -> tuple[Value, list[Value]]:
    """The prediction, and the margins of a plausible curve."""
    to_iso, slope = signs(model, channel)
    size = row.Fz * (_TYPICAL_TRAIL if channel == "mz" else 1.0)
    peak = curve.D * (slope if channel == "mz" else 1) / size
    margins = [1 - curve.E, peak, 0.1 * slope * curve.stiffness / size]
    return to_iso * combining.stretched(curve, curve.B**2 * row.added, xp), margins


def _trail(p: Coefficients, row: Any, xp: Maths) -> tuple[Value, list[Value]]:
    length = classic.trail(p, row.Fz, row.a * row.a + row.added, p.Et, xp)
    return -length * row.fy, [(p.Dt + p.Dt1 * row.Fz) / _TYPICAL_TRAIL]


@functools.cache
def equation(model: str, part: str) -> Equation:
    """`added` is the square of the slip by which the other slip moves a row along its curve."""

    def curve(p: Coefficients, row: Any, xp: Maths) -> tuple[Value, list[Value]]:
        return outcome(model, part, shape(model, part, p, row, xp), row, xp)

    if model == "per-load":
        return equation("simple", part)
    return Equation(
        evaluate=_trail if part == "trail" else curve,
        unknowns=classic_terms.names(model, part),
        constants=("FNOMIN",),
        columns=(*_POINT, "added", *["fy"] * (part == "trail")),
        defaults=defaults(model),
    )


class ClassicDraft(Draft):
    def __init__(self, data: Measurements, options: Options) -> None:
        super().__init__(data, options, defaults(options.model), inflatable=False)

    def columns(self, rows: Measurements, wanted: Iterable[str]) -> dict[str, np.ndarray]:
        return self._points(rows.fz, rows.kappa, rows.alpha, rows.gamma, None)

    def curve(self, channel: str, rows: dict[str, Any]) -> Shape:
        """As fitted so far."""
        p, row = SimpleNamespace(**self.values), SimpleNamespace(**rows)
        return shape(self.options.model, channel, p, row, NUMPY)

    def _points(self, fz: Any, kappa: Any, alpha: Any, gamma: Any, pressure: Any) -> dict[str, Any]:
        return dict(zip(_POINT, (fz, kappa, alpha, gamma), strict=True))
