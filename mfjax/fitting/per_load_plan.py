"""A per-load fit: all loads together as a simple tire, and from there each load by itself."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.fitting import classic_draft
from mfjax.fitting.classic_draft import ClassicDraft
from mfjax.fitting.classic_plan import ClassicPlan
from mfjax.fitting.options import Options
from mfjax.fitting.plan import Steps, Unfit
from mfjax.fitting.screening import FEWEST_ROWS
from mfjax.fitting.stage import Equation, Range, Stage
from mfjax.fitting.terms import Family
from mfjax.measurements.container import Measurements
from mfjax.measurements.levels import levels, nearest
from mfjax.models import classic, combining, per_load
from mfjax.models.elementwise import Maths, Value
from mfjax.models.formula import Shape
from mfjax.models.interface import Coefficients

_STEMS = per_load.STEMS[1:]
_SHAPE_PLAY = 0.2
"""C trades against E, so curves with very different C would blend badly."""


@functools.cache
def _equation() -> Equation:
    """One curve in ISO's signs. `gain` and `pace` follow the load's scatter about its level."""

    def evaluate(p: Coefficients, row: Any, xp: Maths) -> tuple[Value, list[Value]]:
        curve = Shape(
            p.B * row.pace, p.C, p.D * row.gain, p.E, row.slip + p.Sh, p.Sh, p.Sv * row.gain
        )
        return row.sign * combining.stretched(curve, curve.B**2 * row.added, xp), []

    return Equation(evaluate, _STEMS, (), ("slip", "gain", "pace", "added", "sign"), {})


class _Draft(ClassicDraft):
    def __init__(self, data: Measurements, options: Options) -> None:
        super().__init__(data, options)
        self.curves: dict[str, float] = {}
        self.curve_errors: dict[str, float] = {}

    def _coefficients(self) -> dict[str, float]:
        kept = classic.COMMON.keys() | classic.TRAIL.keys()
        return {name: x for name, x in self.values.items() if name in kept} | self.curves


class PerLoadPlan(ClassicPlan):
    draft: _Draft
    Draft = _Draft

    def __init__(self, data: Measurements, options: Options, note: Callable[[str], None]) -> None:
        super().__init__(data, options, note)
        self._held_terms: dict[str, str] = {}

    def equations(self) -> dict[Equation, int]:
        return super().equations() | {_equation(): len(self.data)}

    def _explain(self) -> None:
        super()._explain()
        self._tell_if_pooled("gamma", "camber")
        draft = self.draft
        # The simple tire was only the way here.
        for record in (draft.stderr, draft.frozen, draft.on_bound):
            for name in record.keys() - classic.TRAIL.keys():
                del record[name]
        draft.stderr |= draft.curve_errors
        draft.frozen |= self._held_terms

    def _curve(
        self, channel: str, rows: Measurements, families: list[Family], held: dict[str, str]
    ) -> Steps:
        axis = classic.CURVES[channel]
        yield from super()._curve(channel, rows, families, held | {f"Sv{axis}g": "no camber"})
        loads = levels("fz", rows.fz).values
        loads = loads[np.bincount(nearest(loads, rows.fz), minlength=len(loads)) >= FEWEST_ROWS]
        if not len(loads):
            raise Unfit(f"no load has {FEWEST_ROWS} rows")
        loads = loads[
            np.unique(np.linspace(0, len(loads) - 1, per_load.MOST_LOADS).round().astype(int))
        ]
        index = nearest(loads, rows.fz)
        for number, load in enumerate(loads.tolist(), 1):
            stage = self._at_load(channel, rows[index == number - 1], load, held)
            solution = yield stage
            self.draft.curves[f"Fz{axis}{number}"] = load
            for stem in _STEMS:
                name = f"{stem}{axis}{number}"
                self.draft.curves[name] = solution.values.get(stem, stage.values[stem])
                if stem in stage.free:
                    self.draft.curve_errors[name] = solution.stderr[stem]
                else:
                    self._held_terms[name] = held.get(f"{stem}{axis}") or held.get(
                        f"{stem}{axis}1", "fixed by its bounds"
                    )

    def _at_load(
        self, channel: str, rows: Measurements, load: float, held: dict[str, str]
    ) -> Stage:
        axis, columns = classic.CURVES[channel], self._columns(channel, rows)
        there = self.draft.curve(channel, columns)
        level = self.draft.curve(channel, {"Fz": np.float64(load), "k": 0.0, "a": 0.0, "g": 0.0})
        values = dict(
            zip(
                _STEMS,
                map(float, (level.B, level.C, level.D, level.E, level.SH, level.SV)),
                strict=True,
            )
        )
        reach, peak = 1 / (values["B"] * values["C"]), abs(values["D"])
        spans = {
            "B": (0.2 * values["B"], 4 * values["B"]),
            "C": (
                max(values["C"] - _SHAPE_PLAY, 1.0),
                min(values["C"] + _SHAPE_PLAY, 3.0 if channel == "mz" else 2.0),
            ),
            "D": (
                min(0.4 * values["D"], 2.5 * values["D"]),
                max(0.4 * values["D"], 2.5 * values["D"]),
            ),
            "E": (min(values["E"], 0.0) - 10, 1.0),
            "Sh": (-reach, reach),
            "Sv": (-peak, peak),
        }
        spans |= {
            s: self.draft.options.bounds[s + axis]
            for s in "CE"
            if s + axis in self.draft.options.bounds
        }
        values = {stem: float(np.clip(values[stem], *spans[stem])) for stem in _STEMS}
        free = {
            stem: Range(low, high, x, (x + 0.3 * (low - x), x + 0.3 * (high - x)))
            for stem, x, (low, high) in ((stem, values[stem], spans[stem]) for stem in _STEMS)
            if low < high
            and not {f"{stem}{axis}", f"{stem}{axis}1"} & (held.keys() - {f"E{axis}1"})
        }
        sign = np.full(len(rows), classic_draft.signs(self.model, channel)[0])
        scatter = {"slip": there.u - there.SH, "gain": there.D / level.D, "pace": there.B / level.B}
        stage = self.draft.stage(channel, _equation(), rows, [])
        return replace(
            stage,
            free=free,
            values=values,
            settled=frozenset(),
            rows=columns | scatter | {"sign": sign},
        )
