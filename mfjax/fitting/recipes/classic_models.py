"""The recipes for Pacejka '89 and '94, for "simple" and for "per-load"."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mfjax.fitting.planning import ordinary, stages
from mfjax.fitting.planning.estimates import Estimate
from mfjax.fitting.planning.options import Options
from mfjax.fitting.planning.rows import CannotFit
from mfjax.fitting.planning.setup import Scope, Setup
from mfjax.fitting.planning.state import Solved, State
from mfjax.fitting.planning.terms import Coverage, TermGroup, main, ordered, surplus
from mfjax.fitting.recipes import classic
from mfjax.fitting.recipes.classic import (
    SHAPES,
    ClassicRecipe,
    CurveTerms,
    Scale,
    added_slip,
    curvature,
    leading,
    minor,
    shape,
)
from mfjax.fitting.search.equation import Equation, Prediction
from mfjax.fitting.search.expectations import Points
from mfjax.fitting.search.stage import Range
from mfjax.measurements.container import Measurements
from mfjax.measurements.design.levels import all_levels, nearest
from mfjax.measurements.sampling import evenly
from mfjax.models.axes import AXES
from mfjax.models.backend.maths import Maths
from mfjax.models.classic import model, per_load
from mfjax.models.classic.family import COMMON, CURVES, TRAIL, Family
from mfjax.models.classic.pacejka import DEGREES, FAMILIES, KILONEWTON, PERCENT
from mfjax.models.classic.simple import FAMILY
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.tire import Tire

_LETTERS = {"fx": "b", "fy": "a", "mz": "c"}


class PacejkaRecipe(ClassicRecipe):
    """Pacejka '89 and '94. Z is a load in kN, and G an inclination in degrees."""

    def __init__(self, model: str) -> None:
        super().__init__(model, FAMILIES[model])
        self.v94 = model == "pac94"
        if not self.v94:
            self.unusual = dict.fromkeys(("b11", "b12"), "not in the published model")

    def terms(self, channel: str, scale: Scale) -> CurveTerms:
        v94, letter = self.v94, _LETTERS[channel]
        Z, G = scale.load / KILONEWTON, scale.camber * DEGREES
        D, slip = scale.peak * KILONEWTON, scale.slip * (PERCENT if channel == "fx" else DEGREES)
        S, C = D / slip, [shape(f"{letter}0", channel)]
        peak = [leading(f"{letter}2", D), minor(f"{letter}1", "df", 4 * D / Z)]
        stiffness = [
            leading(f"{letter}4", S),
            minor(f"{letter}3", "df", 20 * S / Z),
            minor(f"{letter}5", "df df", 3 / Z),
        ]
        if channel == "fx":
            E = [
                curvature("b8", channel),
                minor("b7", "df", 30 / Z),
                minor("b6", "df df", 15 / Z**2),
            ]
            E += [minor("b13", "sk", 2)] * v94
            SH = [minor("b10", "", slip), minor("b9", "df", slip / Z)]
            SV = [minor("b11", "", 0.3 * D), minor("b12", "df", 0.3 * D * Z)]
            return CurveTerms(C, peak, stiffness, E, SH, SV)
        if channel == "fy":
            # With a4 = 2·Z, the stiffness at this load is 0.8·a3.
            stiffness = [
                leading("a3", 1.25 * S * Z, low=0.2),
                main("a4", 0.3 * Z, 12 * Z, 2 * Z, (Z, 3.5 * Z), "df"),
                minor("a5", "|g|", 0.8 / G),
            ]
            E = [curvature("a7", channel), minor("a6", "df", 15 / Z)]
            horizontal, vertical = (
                ("a9 a8 a10", "a11 a12 a14 a13") if v94 else ("a10 a9 a8", "a12 a13 a11")
            )
            added_in_94 = ("a15", "a17", "a16")
        else:
            stiffness.append(minor("c6", "|g|", 0.8 / G))
            E = [
                curvature("c9", channel),
                minor("c8", "df", 40 / Z),
                minor("c7", "df df", 20 / Z**2),
                main("c10", -2 / G, 0.8 / G, 0.0, (-0.05 / G, 0.05 / G), "|g|"),
            ]
            horizontal = "c12 c11 c13" if v94 else "c13 c12 c11"
            vertical = "c14 c15 c17 c16" if v94 else "c16 c17 c15 c14"
            added_in_94 = ("c18", "c20", "c19")
        if v94:
            peak.append(minor(added_in_94[0], "g g", 0.6 / G**2))
            E += [minor(added_in_94[1], "sa", 2), minor(added_in_94[2], "g sa", 3 / G)]
        size = D * (1.0 if channel == "mz" else 0.4)
        limits = (size, size * Z, 1.5 * size / G, 1.5 * size / (G * Z))
        SH = list(map(minor, horizontal.split(), ("", "df", "g"), (slip, slip / Z, slip / G)))
        SV = list(map(minor, vertical.split(), ("", "df", "g", "g df"), limits))
        return CurveTerms(C, peak, stiffness, E, SH, SV)


_OTHER_LAWS = ("B{}p", "D{}", "E{}2", "Sv{}")


class SimpleRecipe(ClassicRecipe):
    def __init__(self, model: str) -> None:
        super().__init__(model, FAMILY)
        names = (name.format(axis) for axis in CURVES.values() for name in _OTHER_LAWS)
        self.unusual = dict.fromkeys(names, "another load law; give it bounds to fit it")

    def terms(self, channel: str, scale: Scale) -> CurveTerms:
        axis, Fz, D = CURVES[channel], scale.load, scale.peak
        B = 1 / (SHAPES[channel][2] * scale.slip)
        SV = D * (1.0 if channel == "mz" else 0.3)
        thrust = [minor(f"Sv{axis}g", "g", 2 * SV / scale.camber)] * (channel != "fx")
        limits = (2.0, 6 * D * Fz, 15 / Fz**2, SV * Fz)
        return CurveTerms(
            shape=[shape(f"C{axis}", channel)],
            peak=[leading(f"D{axis}1", D), minor(f"D{axis}2", "df", 4 * D / Fz)],
            stiffness=[
                leading(f"B{axis}", B, low=0.0),
                minor(f"B{axis}1", "df", 6 * B / Fz),
                minor(f"B{axis}2", "df df", 3 * B / Fz**2),
            ],
            curvature=[curvature(f"E{axis}", channel), minor(f"E{axis}1", "df", 15 / Fz)],
            horizontal_shift=[minor(f"Sh{axis}", "", 0.5 * scale.slip)],
            vertical_shift=[minor(f"Sv{axis}1", "", SV), *thrust],
            others=[
                [minor(name.format(axis), "", x)]
                for name, x in zip(_OTHER_LAWS, limits, strict=True)
            ],
        )


_STEMS = per_load.STEMS[1:]
_SHARED = COMMON.keys() | TRAIL.keys()
"""The coefficients that mean the same in "simple" and in "per-load"."""
_FEWEST_ROWS = 5
_SHAPE_PLAY = 0.2
"""C trades against E, so curves with very different C would blend badly."""


def _one_curve(p: Coefficients, row: Any, xp: Maths) -> Prediction:
    B, D, SV = p.B * row.B_factor, p.D * row.D_factor, p.Sv * row.D_factor
    curve = Shape(B, p.C, D, p.E, row.slip + p.Sh, p.Sh, SV)
    value = row.sign * model.in_combined_slip(curve, row.added, xp)
    return Prediction(value, [], classic.shape_figures(curve, row.added, xp))


_EQUATION = Equation(_one_curve, _STEMS, (), ("slip", "D_factor", "B_factor", "added", "sign"), {})
"""The curve at one load, in ISO axes. The factors follow the load's scatter about its level."""


class PerLoadRecipe(SimpleRecipe):
    """It fits all loads together as a simple tire, and from there each load by itself."""

    conditions = ("fz",)
    bounds_model = "simple"
    can_warm_start = False

    def fit_curve(
        self,
        setup: Setup,
        state: State,
        channel: str,
        measured: Measurements,
        terms: CurveTerms,
        held: Mapping[str, str],
    ) -> State:
        axis = CURVES[channel]
        if setup.options.initial is None:
            # The simple tire is only the start for each load's curve, so it stays provisional.
            apart = replace(state, values=self.curves_so_far(setup, state)[1])
            upright = {**held, f"Sv{axis}g": "no camber"}
            joint = super().fit_curve(setup, apart, channel, measured, terms, upright)
            added = (replace(x, provisional=True) for x in joint.history[len(state.history) :])
            state = replace(state, provisional=joint.values, history=(*state.history, *added))
            loads = _measured_loads(measured.fz)
        else:
            loads = np.array([x for name, x in state.values.items() if name[:3] == f"Fz{axis}"])
            if not len(loads):
                raise CannotFit("the initial tire has no curves for it")
        scope = Scope.of(
            setup,
            state.estimates,
            channel,
            measured,
            Coverage(measured, setup.levels_in(measured), setup.values).levels,
        )
        shape_at = partial(self.shape_so_far, setup, state, channel)
        index = nearest(loads, measured.fz)
        for number, load in enumerate(loads.tolist()):
            if np.sum(index == number) >= _FEWEST_ROWS:
                own, suffix = measured[index == number], f"{axis}{number + 1}"
                state = _fit_load(setup, state, scope, shape_at, own, load, suffix, held)
        return state

    def curves_so_far(self, setup: Setup, state: State) -> tuple[Family, Mapping[str, float]]:
        if setup.options.initial is not None:
            return per_load.family(setup.options.structure().loads), state.values
        return self.family, state.provisional or {
            **super().first_values(setup.options),
            **setup.values,
        }

    def first_values(self, options: Options) -> dict[str, float]:
        shared = {name: x for name, x in super().first_values(options).items() if name in _SHARED}
        return shared if options.initial is None else {**shared, **options.choices.values}

    def fittable(self, initial: Tire | None) -> set[str]:
        if initial is not None:
            return {
                name for name in initial.coefficients() if not name.isupper() and name[0] != "F"
            }
        # A single load has no laws, so only C, E and the trail take bounds.
        return {stem + axis for stem in "CE" for axis in CURVES.values()} | TRAIL.keys()

    def equations(self, setup: Setup) -> dict[Equation, int]:
        joint = super().equations(setup)
        return joint | {_EQUATION: max(joint.values(), default=0)}

    def terms_near(
        self, structure: Structure, p: Coefficients, channel: str, force: Estimate
    ) -> list[TermGroup]:
        joint = super().terms_near(structure, p, channel, force)
        groups: list[TermGroup] = [
            [term] for group in joint for term in group if term.name in TRAIL
        ]
        for number in range(dict(zip(CURVES, structure.loads, strict=True)).get(channel, 0)):
            suffix = f"{CURVES[channel]}{number + 1}"
            values = {stem: getattr(p, stem + suffix) for stem in _STEMS}
            for stem, (low, high) in _spans(channel, values).items():
                x = values[stem]
                groups.append([main(stem + suffix, low, high, x, _starts(x, low, high))])
        return groups


def _fit_load(
    setup: Setup,
    state: State,
    whole: Scope,
    shape_at: Any,
    rows: Measurements,
    load: float,
    suffix: str,
    held: Mapping[str, str],
) -> State:
    """Fit the curve at one load, whose coefficients end in `suffix`.

    Args:
        whole: The scope of the channel's rows at all loads.
        shape_at: Gives the curve to start from, at some points.
    """
    channel, level = whole.channel, shape_at({"fz": np.float64(load)})
    values, free, frozen = _terms_at_load(setup, channel, level, suffix, held)
    frozen |= surplus(free, len(rows), ())
    free = {stem: span for stem, span in free.items() if stem not in frozen}
    state = state.with_values({stem + suffix: x for stem, x in {"Fz": load, **values}.items()})
    state = state.with_frozen({stem + suffix: reason for stem, reason in frozen.items()})
    if not free:
        return state
    sign = AXES[setup.options.structure().axes].sign(channel)

    def columns(points: Points, wanted: Collection[str]) -> dict[str, Any]:
        if not wanted:
            return {}
        there = shape_at(points)
        return {"slip": there.u - there.SH, "D_factor": 1.0, "B_factor": 1.0, "sign": sign}

    there = shape_at(rows.columns())
    scatter = {"D_factor": there.D / level.D, "B_factor": there.B / level.B}
    request = stages.Request(
        channel,
        _EQUATION,
        rows,
        columns,
        expect=[partial(ordinary.of_one_curve, channel)],
        row_columns=scatter | {"added": added_slip(setup, channel, rows)},
    )
    scope = Scope.of(setup, state.estimates, channel, rows, {"fz": np.array([load])})
    coverage = Coverage(rows, setup.levels_in(rows), setup.values)
    solution = stages.solved(stages.build(setup, state, request, coverage, scope, free, values))
    return state.with_solved(
        Solved(channel, whole, solution.renamed({x: x + suffix for x in _STEMS}))
    )


def _terms_at_load(
    setup: Setup, channel: str, level: Shape, suffix: str, held: Mapping[str, str]
) -> tuple[dict[str, float], dict[str, Range], dict[str, str]]:
    """By stem: the values to start from, the ranges of the free ones, and why others are frozen."""
    choices, axis = setup.options.choices, suffix[0]
    factors = map(float, (level.B, level.C, level.D, level.E, level.SH, level.SV))
    values, free, frozen = dict(zip(_STEMS, factors, strict=True)), {}, {}
    for stem, span in _spans(channel, values).items():
        name, (low, high) = stem + suffix, choices.bounds.get(stem + axis, span)
        reason = held.get(stem + axis) or (stem != "E" and held.get(f"{stem}{axis}1"))
        reason = choices.held.get(name) or reason or (low == high and "fixed by its bounds")
        x = (
            values[stem]
            if setup.options.initial is None
            else choices.values.get(name, values[stem])
        )
        values[stem] = x = x if name in choices.held else float(np.clip(x, low, high))
        if reason:
            frozen[stem] = reason
        else:
            free[stem] = Range(low, high, x, _starts(x, low, high), rank=int(stem in ("Sh", "Sv")))
    return values, free, frozen


def _starts(value: float, low: float, high: float) -> tuple[float, float]:
    return value + 0.3 * (low - value), value + 0.3 * (high - value)


def _measured_loads(fz: np.ndarray) -> np.ndarray:
    loads = all_levels("fz", fz).values
    loads = loads[np.bincount(nearest(loads, fz), minlength=len(loads)) >= _FEWEST_ROWS]
    if not len(loads):
        raise CannotFit(f"no load has {_FEWEST_ROWS} rows")
    return loads[evenly(len(loads), per_load.MOST_LOADS)]


def _spans(channel: str, values: dict[str, float]) -> dict[str, tuple[float, float]]:
    B, C, D, E = (values[stem] for stem in "BCDE")
    sharpest = 3.0 if channel == "mz" else 2.0
    spans = {
        "B": (0.2 * B, 4 * B),
        "C": (ordered(C - _SHAPE_PLAY, 1.0)[1], ordered(C + _SHAPE_PLAY, sharpest)[0]),
        "D": (0.4 * D, 2.5 * D),
        "E": (ordered(E, 0.0)[0] - 10, 1.0),
        "Sh": (-1 / (B * C), 1 / (B * C)),
        "Sv": (-D, D),
    }
    return {stem: ordered(*ends) for stem, ends in spans.items()}


RECIPES = [*map(PacejkaRecipe, FAMILIES), SimpleRecipe("simple"), PerLoadRecipe("per-load")]
