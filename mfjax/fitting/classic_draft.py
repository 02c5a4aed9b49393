"""A classic tire while it is being fitted, and each stage's share of its equations."""

import functools
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting import classic_terms
from mfjax.fitting.draft import Draft
from mfjax.fitting.options import Options
from mfjax.fitting.stage import Equation, Outcome
from mfjax.measurements.container import Measurements
from mfjax.models import classic, combining, registry
from mfjax.models.elementwise import NUMPY, Maths
from mfjax.models.formula import Shape, angle
from mfjax.models.interface import Coefficients, Structure

_POINT = ("Fz", "k", "a", "g")
_TYPICAL_TRAIL = 0.01


def _defaults(structure: Structure) -> dict[str, float]:
    table = registry.definition(structure).coefficients
    return {name: coefficient.default for name, coefficient in table.items()}


def shape(structure: Structure, channel: str, p: Coefficients, row: Any, xp: Maths) -> Shape:
    """Rows are in ISO axes, and the curve in the model's."""
    slip, lean, _ = classic.SIGNS[structure.axes]
    factors = registry.family(structure).law(p, channel, row.Fz, lean * row.g, xp)
    return factors.at(row.k if channel == "fx" else slip * row.a, xp)


def signs(structure: Structure, channel: str) -> tuple[int, int]:
    """The sign that takes the model's channel to ISO, and that of its slope in the model's axes."""
    slip, _, force = classic.SIGNS[structure.axes]
    return (1, 1) if channel == "fx" else (force, slip * force * (-1 if channel == "fy" else 1))


def outcome(structure: Structure, channel: str, curve: Shape, row: Any, xp: Maths) -> Outcome:
    to_iso, slope = signs(structure, channel)
    size = row.Fz * (_TYPICAL_TRAIL if channel == "mz" else 1.0)
    peak = curve.D * (slope if channel == "mz" else 1) / size
    stiffness = slope * curve.stiffness / size
    value = to_iso * combining.stretched(curve, curve.B**2 * row.added, xp)
    figures = {"friction": peak, "stiffness": stiffness, **shape_figures(curve, row, xp)}
    return Outcome(value, [1 - curve.E, peak, 0.1 * stiffness], figures)


def shape_figures(curve: Shape, row: Any, xp: Maths) -> dict[str, Any]:
    z = curve.B * curve.u
    turn = combining.secant_angle(curve, z * z + curve.B**2 * row.added, xp)
    return {"angle": turn, "shape": curve.C, "curvature": curve.E}


def _trail(p: Coefficients, row: Any, xp: Maths) -> Outcome:
    square, reach = row.a * row.a + row.added, (p.Dt + p.Dt1 * row.Fz) / _TYPICAL_TRAIL
    figures = {
        "friction": reach / row.Fz,
        "stiffness": p.Bt,
        "angle": angle(p.Bt, p.Ct, p.Et, xp.sqrt(square + 1e-16), xp),
        "shape": p.Ct,
        "curvature": p.Et,
    }
    return Outcome(-classic.trail(p, row.Fz, square, p.Et, xp) * row.fy, [reach], figures)


@functools.cache
def _equation(structure: Structure, part: str) -> Equation:
    """`added` is the square of the slip by which the other slip moves a row along its curve."""

    def curve(p: Coefficients, row: Any, xp: Maths) -> Outcome:
        return outcome(structure, part, shape(structure, part, p, row, xp), row, xp)

    unknowns, defaults = classic_terms.names(structure.model, part), _defaults(structure)
    return Equation(
        evaluate=_trail if part == "trail" else curve,
        unknowns=unknowns,
        constants=tuple(name for name in defaults if name not in unknowns),
        columns=(*_POINT, "added", *["fy"] * (part == "trail")),
        defaults=defaults,
    )


class ClassicDraft(Draft):
    def __init__(self, data: Measurements, options: Options) -> None:
        model, axes, _, _ = options.structure()
        # A per-load fit begins as a simple one.
        self._plain = registry.structure_of("simple" if model == "per-load" else model, axes)
        self.structure = self._plain if options.initial is None else options.initial._structure
        super().__init__(data, options, _defaults(self._plain), inflatable=False)

    def equation(self, part: str) -> Equation:
        return _equation(self._plain, part)

    def columns(self, rows: Measurements, wanted: Iterable[str]) -> dict[str, np.ndarray]:
        return self._points(rows.fz, rows.kappa, rows.alpha, rows.gamma, None)

    def curve(self, channel: str, rows: dict[str, Any]) -> Shape:
        """As fitted so far."""
        p, row = SimpleNamespace(**self.values), SimpleNamespace(**rows)
        return shape(self.structure, channel, p, row, NUMPY)

    def _points(self, fz: Any, kappa: Any, alpha: Any, gamma: Any, pressure: Any) -> dict[str, Any]:
        return dict(zip(_POINT, (fz, kappa, alpha, gamma), strict=True))
