"""A per-load fit: all loads together as a simple tire, and from there each load by itself."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.fitting import classic_draft, ordinary, terms
from mfjax.fitting.classic_draft import ClassicDraft
from mfjax.fitting.classic_plan import ClassicPlan
from mfjax.fitting.expectations import Place
from mfjax.fitting.options import Options
from mfjax.fitting.plan import Steps, Unfit
from mfjax.fitting.stage import Equation, Outcome, Range, Stage
from mfjax.fitting.terms import Family
from mfjax.measurements.container import Measurements
from mfjax.measurements.levels import levels, nearest
from mfjax.models import classic, combining, per_load
from mfjax.models.elementwise import Maths
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients

_STEMS = per_load.STEMS[1:]
_SHARED = classic.COMMON.keys() | classic.TRAIL.keys()
_FEWEST_ROWS = 5
_SHAPE_PLAY = 0.2
"""C trades against E, so curves with very different C would blend badly."""


@functools.cache
def _equation() -> Equation:
    """One curve in ISO's signs. `gain` and `pace` follow the load's scatter about its level."""

    def evaluate(p: Coefficients, row: Any, xp: Maths) -> Outcome:
        curve = Shape(
            p.B * row.pace, p.C, p.D * row.gain, p.E, row.slip + p.Sh, p.Sh, p.Sv * row.gain
        )
        value = row.sign * combining.stretched(curve, curve.B**2 * row.added, xp)
        return Outcome(value, [], classic_draft.shape_figures(curve, row, xp))

    return Equation(evaluate, _STEMS, (), ("slip", "gain", "pace", "added", "sign"), {})


class _Draft(ClassicDraft):
    def __init__(self, data: Measurements, options: Options) -> None:
        super().__init__(data, options)
        given = options.choices.values if options.initial is not None else {}
        self.curves = {n: x for n, x in given.items() if n not in _SHARED}

    def _coefficients(self) -> dict[str, float]:
        return {name: x for name, x in self.values.items() if name in _SHARED} | self.curves


class PerLoadPlan(ClassicPlan):
    draft: _Draft
    Draft = _Draft

    def equations(self) -> dict[Equation, int]:
        return super().equations() | {_equation(): len(self.data)}

    def _explain(self) -> None:
        super()._explain()
        self._tell_if_pooled("gamma", "camber")

    def _curve(
        self, channel: str, rows: Measurements, families: list[Family], held: dict[str, str]
    ) -> Steps:
        draft, axis = self.draft, classic.CURVES[channel]
        if draft.options.initial is None:
            yield from self._as_simple(channel, rows, families, held | {f"Sv{axis}g": "no camber"})
            loads = _measured_loads(rows.fz)
        else:
            loads = np.array([x for name, x in draft.curves.items() if name[:3] == f"Fz{axis}"])
            if not len(loads):
                raise Unfit("the initial tire has no curves for it")
        index = nearest(loads, rows.fz)
        found: dict[Any, Any] = {}
        for number, load in enumerate(loads.tolist(), 1):
            if np.sum(index == number - 1) < _FEWEST_ROWS:
                continue
            suffix = f"{axis}{number}"
            stage = self._at_load(channel, rows[index == number - 1], load, suffix, held)
            values = {"Fz": load, **stage.values}
            if stage.free:
                solution = yield stage
                draft.record(stage, solution, suffix)
                values |= solution.values
            found |= {stem + suffix: value for stem, value in values.items()}
        draft.curves |= found
        if draft.options.initial is not None:
            draft.values |= found

    def _as_simple(
        self, channel: str, rows: Measurements, families: list[Family], held: dict[str, str]
    ) -> Steps:
        """This is only the way to each load's curve, so nothing but its values is kept."""
        draft = self.draft
        kept = draft.frozen.copy(), draft.on_bound.copy(), draft.covariances.copy()
        yield from super()._curve(channel, rows, families, held)
        draft.frozen, draft.on_bound, draft.covariances = kept

    def _at_load(
        self, channel: str, rows: Measurements, load: float, suffix: str, held: dict[str, str]
    ) -> Stage:
        draft, axis, columns = self.draft, suffix[0], self._columns(channel, rows)
        choices, there = draft.options.choices, draft.curve(channel, columns)
        level = draft.curve(channel, {"Fz": np.float64(load), "k": 0.0, "a": 0.0, "g": 0.0})
        factors = map(float, (level.B, level.C, level.D, level.E, level.SH, level.SV))
        values, free = dict(zip(_STEMS, factors, strict=True)), {}
        for stem, span in _spans(channel, values).items():
            name, (low, high) = stem + suffix, choices.bounds.get(stem + axis, span)
            reason = held.get(stem + axis) or (stem != "E" and held.get(f"{stem}{axis}1"))
            reason = choices.held.get(name) or reason or (low == high and "fixed by its bounds")
            x = choices.values.get(name, values[stem]) if draft.options.initial else values[stem]
            values[stem] = x = x if name in choices.held else float(np.clip(x, low, high))
            if reason:
                draft.frozen[name] = reason
            else:
                starts = x + 0.3 * (low - x), x + 0.3 * (high - x)
                free[stem] = Range(low, high, x, starts, rank=int(stem in ("Sh", "Sv")))
        for stem, reason in terms.beyond_the_rows(free, len(rows), ()).items():
            draft.frozen[stem + suffix] = reason
            del free[stem]
        sign = classic_draft.signs(draft.structure, channel)[0]

        def at(places: Place) -> dict[str, np.ndarray]:
            there = draft.curve(channel, draft.columns(Measurements._of(places._asdict(), {}), ()))
            ones = np.ones(len(places.fz))
            return {"slip": there.u - there.SH, "gain": ones, "pace": ones, "sign": sign * ones}

        scatter = {"slip": there.u - there.SH, "gain": there.D / level.D, "pace": there.B / level.B}
        own = columns | scatter | {"sign": np.full(len(rows), sign)}
        stage = draft.stage(channel, _equation(), rows, [])
        stage = replace(stage, free=free, values=values, settled=frozenset(), rows=own)
        held_at = {"fz": np.array([load]), "gamma": np.zeros(1), "pressure": np.zeros(1)}
        scope = draft.scope(channel, rows, held_at)
        stage = draft.expecting(stage, list(ordinary.of_one_curve(channel, scope)), at)
        return stage.excusing_its_guess() if draft.options.keeps_a_tire() else stage


def _measured_loads(fz: np.ndarray) -> np.ndarray:
    loads = levels("fz", fz).values
    loads = loads[np.bincount(nearest(loads, fz), minlength=len(loads)) >= _FEWEST_ROWS]
    if not len(loads):
        raise Unfit(f"no load has {_FEWEST_ROWS} rows")
    return loads[np.unique(np.linspace(0, len(loads) - 1, per_load.MOST_LOADS).round().astype(int))]


def _spans(channel: str, values: dict[str, float]) -> dict[str, tuple[float, float]]:
    B, C, D, E = (values[stem] for stem in "BCDE")
    spans = {
        "B": (0.2 * B, 4 * B),
        "C": (max(C - _SHAPE_PLAY, 1.0), min(C + _SHAPE_PLAY, 3.0 if channel == "mz" else 2.0)),
        "D": (0.4 * D, 2.5 * D),
        "E": (min(E, 0.0) - 10, 1.0),
        "Sh": (-1 / (B * C), 1 / (B * C)),
        "Sv": (-D, D),
    }
    return {stem: (min(ends), max(ends)) for stem, ends in spans.items()}
