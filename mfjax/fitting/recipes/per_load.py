"""The recipe for "per-load": all loads together as a simple tire, and from there each by itself."""

import re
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
from mfjax.fitting.planning.state import Plan, Solved, State
from mfjax.fitting.planning.terms import TermGroup, coverage_of, main, ordered, surplus
from mfjax.fitting.recipes import classic_terms
from mfjax.fitting.recipes.classic import added_slip
from mfjax.fitting.recipes.classic_terms import CurveTerms
from mfjax.fitting.recipes.simple import SimpleRecipe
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
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients, Structure
from mfjax.models.tire import Tire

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
    return Prediction(value, [], classic_terms.shape_figures(curve, row.added, xp))


_EQUATION = Equation(_one_curve, _STEMS, (), ("slip", "D_factor", "B_factor", "added", "sign"), {})
"""The curve at one load, in ISO axes. The factors follow the load's scatter about its level."""


class PerLoadRecipe(SimpleRecipe):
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
    ) -> Plan:
        axis = CURVES[channel]
        if setup.options.initial is None:
            # The simple tire is only the start for each load's curve, so it stays provisional.
            apart = replace(state, values=self.curves_so_far(setup, state)[1])
            upright = {**held, f"Sv{axis}g": "no camber"}
            joint = yield from super().fit_curve(setup, apart, channel, measured, terms, upright)
            added = (replace(x, provisional=True) for x in joint.history[len(state.history) :])
            state = replace(state, provisional=joint.values, history=(*state.history, *added))
            loads = _measured_loads(measured.fz)
        else:
            loads = np.array([x for name, x in state.values.items() if name[:3] == f"Fz{axis}"])
            if not len(loads):
                raise CannotFit("the initial tire has no curves for it")
        scope = Scope.of(
            setup, state.estimates, channel, measured, coverage_of(measured, setup.values).levels
        )
        shape_at = partial(self.shape_so_far, setup, state, channel)
        index = nearest(loads, measured.fz)
        for number, load in enumerate(loads.tolist()):
            if np.sum(index == number) >= _FEWEST_ROWS:
                own, suffix = measured[index == number], f"{axis}{number + 1}"
                state = yield from _fit_load(setup, state, scope, shape_at, own, load, suffix, held)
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

    def main_names(self, tire: Tire, channel: str) -> list[str]:
        return [name for name in tire.coefficients() if re.match(rf"[BD]{CURVES[channel]}\d", name)]


def _fit_load(
    setup: Setup,
    state: State,
    whole: Scope,
    shape_at: Any,
    rows: Measurements,
    load: float,
    suffix: str,
    held: Mapping[str, str],
) -> Plan:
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
    solution = yield stages.build(
        setup, state, request, coverage_of(rows, setup.values), scope, free, values
    )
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


RECIPE = PerLoadRecipe("per-load")
