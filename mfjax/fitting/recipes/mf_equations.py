"""Each stage's share of the MF equations, with the margins that a plausible tire keeps.

What a stage takes from earlier ones arrives as columns, so it is computed once and not per step.
"""

import functools
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np

from mfjax.fitting.recipes import mf_terms
from mfjax.fitting.search.equation import Equation, Prediction
from mfjax.fitting.search.expectations import Points
from mfjax.models.backend.maths import NUMPY, Maths, Value
from mfjax.models.combining import OWN
from mfjax.models.interface import AS_FITTED, Coefficients, Structure
from mfjax.models.mf import factors, forces, model, moments, thermal
from mfjax.models.mf.coefficients import DEFAULTS, TABLE
from mfjax.models.mf.forces import Combined, Curve, Standard
from mfjax.models.mf.point import Point, operating_point
from mfjax.models.quantities import CONDITIONS, CORE_CONDITIONS, SLOPE, Inputs

_POINT = ("Fz", "df", "dp", "k", "a", "g")
LOOPS = ("loop", "loop by load")
"""Unknowns beside the temperature terms: the lag of the slip, and its rise with load."""
SPARE = "spare"
"""An unknown that is always zero."""
_WARMTH = ("dTx", "dTy")


def point(p: Coefficients, row: Any, v6: bool, xp: Maths) -> Point:
    given: dict[str, Any] = {name: getattr(row, name, None) for name in (*_POINT, *_WARMTH)}
    along, across = (factors.place(p, axis, row.df, row.g, xp) for axis in "XY")
    return Point(**given, heading=row.a, v6=v6, place_x=along, place_y=across)


def _pure(curve: Curve, slope: Value, s: Point, xp: Maths) -> Prediction:
    shape, stiffness = curve.shape, slope * curve.stiffness / s.Fz
    figures = {
        "friction": curve.mu,
        "stiffness": stiffness,
        "angle": xp.abs(curve.angle),
        "shape": shape.C,
        "curvature": curve.E,
    }
    return Prediction(curve.force, [1 - curve.E, curve.mu, 0.1 * stiffness], figures)


def _combined(pure: Prediction, combined: Combined, xp: Maths) -> Prediction:
    margins = [*pure.margins, 1 - combined.E, xp.where(combined.C == 0, 1.0, combined.B)]
    return Prediction(combined.force, margins, {**pure.figures, "weight": combined.G})


def _fy(p: Coefficients, s: Point, row: Any, xp: Maths) -> Prediction:
    return _pure(forces.lateral(p, s, xp), -1, s, xp)


def _fy_combined(p: Coefficients, s: Point, row: Any, xp: Maths) -> Prediction:
    combined = forces.combined_lateral(p, s, row.pure_fy, row.muy, xp)
    return _combined(Prediction(row.pure_fy, []), combined, xp)


def _fy_scattered(p: Coefficients, s: Point, row: Any, xp: Maths) -> Prediction:
    pure = _fy(p, s, row, xp)
    return _combined(
        pure, forces.combined_lateral(p, s, pure.value, pure.figures["friction"], xp), xp
    )


def _fx(p: Coefficients, s: Point, row: Any, xp: Maths) -> Prediction:
    pure = _pure(forces.longitudinal(p, s, xp), 1, s, xp)
    return _combined(pure, forces.combined_longitudinal(p, s, pure.value, xp), xp)


def _mz(p: Coefficients, s: Point, row: Any, xp: Maths) -> Prediction:
    BCy = getattr(row, "BCy", 0.0)
    tangential = moments.Tangential(row.fx, row.fy, row.fy_on_trail, row.ke, row.are, BCy)
    torque, trail = moments.aligning(p, s, s.Fz, tangential, row.cos_a, moments.Motion(), xp)
    length = trail.D / s.Fz * (10 * p.FNOMIN / p.UNLOADED_RADIUS)
    figures = {
        "friction": length,
        "stiffness": trail.B,
        "angle": trail.angle,
        "shape": p.QCZ1,
        "curvature": trail.E,
    }
    return Prediction(torque, [1 - trail.E, 0.1 * trail.B, length], figures)


def _mx(p: Coefficients, s: Point, row: Any, xp: Maths) -> Prediction:
    return Prediction(moments.overturning(p, s, row.fy, xp), [])


def _my(p: Coefficients, s: Point, row: Any, xp: Maths) -> Prediction:
    tread_speed = row.vx * (1 + s.k)
    return Prediction(moments.rolling_resistance(p, s, s.Fz, row.fx, row.vx, tread_speed, xp), [])


# The function, the parts of the model that it can fit, and its columns beside the point.
_EQUATIONS: dict[str, tuple[Callable[..., Prediction], str, str]] = {
    "fy": (_fy, "fy", ""),
    "fx": (_fx, "fx fx_combined", ""),
    "fy_combined": (_fy_combined, "fy_combined", "pure_fy muy"),
    "fy_scattered": (_fy_scattered, "fy fy_combined", ""),
    "mz": (_mz, "mz mz_combined", "fx fy fy_on_trail ke are cos_a"),
    "mx": (_mx, "mx", "fy"),
    "my": (_my, "my", "fx vx"),
}


@functools.cache
def equation(name: str, v6: bool, general: bool = False, temperature: bool = False) -> Equation:
    """The equation of one stage.

    A `general` one takes every coefficient. The other takes only the usual ones, and is faster.
    With `temperature`, it has the temperature terms of its channel too.
    """
    function, parts, upstream = _EQUATIONS[name]
    terms = [term for part in parts.split() for term in mf_terms.names(part, general)]
    version = "mf61" if v6 else "mf52"
    unknowns = tuple(term for term in terms if version in TABLE[term].versions)
    warmth = tuple(thermal.terms_of(*parts.split())) * temperature
    unknowns += warmth + LOOPS * bool(warmth)
    others = tuple(term for term in TABLE if term not in unknowns)

    def evaluate(p: Coefficients, row: Any, xp: Maths) -> Prediction:
        steady = function(p, point(p, row, v6, xp), row, xp)
        if not warmth:
            return steady
        lag, by_load = (getattr(p, name) for name in LOOPS)
        return steady._replace(value=steady.value - (lag + by_load * row.df) * row.loop)

    return Equation(
        evaluate=evaluate,
        unknowns=unknowns,
        constants=others if general else ("FNOMIN", "UNLOADED_RADIUS", "LONGVL"),
        columns=(
            *_POINT,
            *upstream.split(),
            *["BCy"] * (general and name == "mz"),
            *["dTx" if name == "fx" else "dTy", "loop"] * bool(warmth),
        ),
        defaults=DEFAULTS,
        has_figures=name not in ("mx", "my"),
    )


@functools.cache
def of_corrections(channel: str) -> Equation:
    """The equation of a force's corrections. The standard tire's curve arrives as columns.

    Fx has the terms of Fy but for the last. With `SPARE` in its place, both share one program.
    """
    if channel == "fx":
        lateral = of_corrections("fy")
        return replace(lateral, unknowns=(*factors.TERMS["X"], SPARE), renames=lateral)

    def evaluate(p: Coefficients, row: Any, xp: Maths) -> Prediction:
        s = Point(Fz=row.Fz, k=0, a=0, g=0, heading=0, df=0, dp=0, v6=True)
        standard = Standard(*(getattr(row, name) for name in Standard._fields))
        place = factors.Place(*(getattr(row, name) for name in factors.Place._fields))
        pure = _pure(forces.curve(p, s, "Y", standard, place, xp), row.sign, s, xp)
        figures = {**pure.figures, "weight": row.G}
        return Prediction(row.G * pure.value + row.rest, pure.margins, figures)

    columns = ("Fz", *Standard._fields, *factors.Place._fields, "G", "rest", "sign")
    return Equation(evaluate, factors.TERMS["Y"], (), columns, DEFAULTS)


@functools.cache
def fitted_coefficients(v6: bool, general: bool = False) -> set[str]:
    return {unknown for name in _EQUATIONS for unknown in equation(name, v6, general).unknowns}


def needs_general(v6: bool, values: Mapping[str, float], asked: Collection[str]) -> bool:
    """Whether a coefficient that the usual equations hold at its default is off it, or free."""
    return any(
        name in asked or values.get(name, default) != default for name, default in _unusual(v6)
    )


@functools.cache
def _unusual(v6: bool) -> list[tuple[str, float]]:
    return [
        (name, coefficient.default)
        for name, coefficient in TABLE.items()
        if coefficient.section.endswith(("COEFFICIENTS", factors.SECTION))
        and name not in fitted_coefficients(v6)
        and not coefficient.is_nominal
    ]


class TireSoFar:
    """The fitted coefficients, as the stages that build on them see them."""

    def __init__(self, values: Mapping[str, float], structure: Structure) -> None:
        self._p, self._rule = SimpleNamespace(**values), structure.combining
        self._v6 = structure.model != "mf52"

    def columns(self, points: Points, wanted: Collection[str]) -> dict[str, np.ndarray]:
        """The columns of the equations: the operating points, and the `wanted` forces there."""
        p, s = self._p, self._point(points)
        columns = {name: x for name in _POINT + _WARMTH if (x := getattr(s, name)) is not None}
        if "muy" in wanted:
            curve = forces.lateral(p, s, NUMPY)
            columns |= {"pure_fy": curve.force, "muy": curve.mu}
        elif "fy" in wanted and "fx" not in wanted and self._rule == OWN:
            curve = forces.lateral(p, s, NUMPY)
            columns["fy"] = forces.combined_lateral(p, s, curve.force, curve.mu, NUMPY).force
        elif "fx" in wanted or "fy" in wanted:
            columns |= vars(model.tangential(p, s, NUMPY, self._rule))
            columns |= {"cos_a": np.cos(s.a), "vx": s.vx}
        return columns

    def uncorrected(
        self, channel: str, is_combined: bool, points: Points, _: Collection[str]
    ) -> dict[str, Any]:
        """The columns of `of_corrections`."""
        p, s = self._p, replace(self._point(points), place_x=None, place_y=None)
        curve = (forces.longitudinal if channel == "fx" else forces.lateral)(p, s, NUMPY)
        shape, G, rest = curve.shape, 1.0, 0.0
        if is_combined and channel == "fx":
            G = forces.combined_longitudinal(p, s, 0.0, NUMPY).G
        elif is_combined:
            combined = forces.combined_lateral(p, s, 0.0, curve.mu, NUMPY)
            G, rest = combined.G, combined.force
        own = Standard(curve.mu, curve.stiffness, shape.C, curve.E, shape.u, shape.SH, shape.SV)
        place = factors.in_spans(p, channel[1].upper(), s.df, s.g, NUMPY)
        others = {"Fz": s.Fz, "G": G, "rest": rest, "sign": SLOPE[channel]}
        return own._asdict() | place._asdict() | others

    def forces(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """Fx in combined slip and the pure Fy [N]."""
        s = self._point(points)
        return model.tangential(self._p, s, NUMPY).fx, forces.lateral(self._p, s, NUMPY).force

    def _point(self, points: Points) -> Point:
        names = CONDITIONS if self._p.TEMP_REF else CORE_CONDITIONS
        at = Inputs(**{name: points[name] for name in names if name in points})
        return operating_point(self._p, at.fz, at, AS_FITTED, self._v6, NUMPY)
