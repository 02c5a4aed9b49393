"""The stages of a Pacejka '89, '94 or simple fit: one for each of Fy, Fx and Mz."""

import functools
from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from mfjax.fitting import classic_draft, classic_terms, estimates, memory, ordinary
from mfjax.fitting.classic_draft import ClassicDraft
from mfjax.fitting.classic_terms import Scale
from mfjax.fitting.estimates import SLOPE
from mfjax.fitting.options import Options
from mfjax.fitting.plan import Plan, Steps
from mfjax.fitting.stage import Equation, Stage
from mfjax.fitting.terms import Family
from mfjax.measurements.container import Measurements
from mfjax.models.elementwise import NUMPY

_LEAST_CAMBER = 0.035


class ClassicPlan(Plan):
    draft: ClassicDraft
    Draft = ClassicDraft

    def __init__(self, data: Measurements, options: Options, note: Callable[[str], None]) -> None:
        super().__init__(data, self.Draft(data, options), note)
        self.model = options.model

    def equations(self) -> dict[Equation, int]:
        rows = {"fy": self.sets.lateral, "fx": self.sets.driven, "mz": self.sets.lateral}
        return {
            self.draft.equation(self._part(name)): min(x.sum(), memory.most_rows())
            for name, x in rows.items()
            if name in self.data.channels and x.any() and self._wanted(name)
        }

    def _part(self, channel: str) -> str:
        return "trail" if channel == "mz" and self.draft.options.trail else channel

    def _parts(self) -> dict[str, Callable[[], Steps]]:
        return {"fy": self._fy, "fx": self._fx, "mz": self._mz}

    def _explain(self) -> None:
        for name, reason in self.reasons.items():
            self._tell_unfitted(name)
            terms = classic_terms.names(self.model, self._part(name))
            self.draft.frozen |= dict.fromkeys(terms, reason)
        if others := [name.capitalize() for name in self.data.channels if name in ("mx", "my")]:
            self.note(f"{self.model} has no {' or '.join(others)}")
        self._tell_if_pooled("pressure", "pressure")

    def _fy(self) -> Steps:
        rows = self._rows("fy", self.sets.lateral)
        yield from self._force("fy", rows)

    def _fx(self) -> Steps:
        yield from self._force("fx", self._straight_rows()[0])

    def _force(self, channel: str, rows: Measurements) -> Steps:
        estimate = self._estimate(channel, rows)
        slope = classic_draft.signs(self.draft.structure, channel)[1]
        scale = self._scale(estimate.friction, slope * estimate.friction / estimate.stiffness)
        held = self._held(
            channel,
            classic_terms.vertical_shifts(self.model, channel),
            classic_terms.beyond_stiffness(self.model, channel),
        )
        families = classic_terms.families(self.model, channel, scale)
        yield from self._curve(channel, rows, families, held)

    def _mz(self) -> Steps:
        rows = self._rows("mz", self.sets.lateral)
        self._require("fy")
        lateral, mz = self.draft.estimates["fy"], rows.columns()["mz"]
        points = self._columns("fy", rows)
        curve = self.draft.curve("fy", points)
        fy = classic_draft.outcome(
            self.draft.structure, "fy", curve, SimpleNamespace(**points), NUMPY
        ).value
        lever = float(np.quantile(np.abs(mz / rows.fz), 0.9) or np.abs(mz / rows.fz).max())
        trail = self._trail(rows, fy, lever / lateral.friction)
        if self.draft.options.trail:
            scale = self._scale(lateral.friction, lateral.friction / lateral.stiffness)
            stage = self._stage("mz", rows, classic_terms.trail(trail, scale), {})
            if self.draft.options.initial is not None:
                # Its own curve of Mz stays, and the trail supplies the rest.
                own = self.draft.curve("mz", points)
                row = SimpleNamespace(**points)
                known = classic_draft.outcome(self.draft.structure, "mz", own, row, NUMPY).value
                stage = replace(stage, target=stage.target - known)
            yield from self._solve(replace(stage, rows={**stage.rows, "fy": fy}))
            return
        slope = classic_draft.signs(self.draft.structure, "mz")[1]
        scale = self._scale(slope * lever, lever / (trail * lateral.stiffness))
        yield from self._curve("mz", rows, classic_terms.families(self.model, "mz", scale), {})

    def _curve(
        self, channel: str, rows: Measurements, families: list[Family], held: dict[str, str]
    ) -> Steps:
        yield from self._solve(self._stage(channel, rows, families, held))

    def _scale(self, peak: float, reach: float) -> Scale:
        camber = max(*map(abs, self.draft.ranges["gamma"]), _LEAST_CAMBER)
        return Scale(self.draft.values["FNOMIN"], peak, reach, camber)

    def _stage(
        self, channel: str, rows: Measurements, families: list[Family], held: dict[str, str]
    ) -> Stage:
        optional = classic_terms.HELD.get("simple" if self.model == "per-load" else self.model, {})
        held = {
            n: why for n, why in optional.items() if n not in self.draft.options.choices.asked
        } | held
        equation = self.draft.equation(self._part(channel))
        expect = functools.partial(ordinary.of_curve, self._part(channel))
        stage = self.draft.stage(channel, equation, rows, families, expect, held=held)
        return replace(stage, rows=self._columns(channel, rows))

    def _columns(self, channel: str, rows: Measurements) -> dict[str, np.ndarray]:
        """Rows in combined slip count as further along their curve, by the equivalent slip."""
        other = rows.alpha if channel == "fx" else rows.kappa
        pure = not self.sets.combined.any() or (self.sets.cornering.any() and channel != "fx")
        rate = 0.0 if pure else self._exchange ** (-1 if channel == "fx" else 1)
        return self.draft.columns(rows, ()) | {"added": (rate * other) ** 2}

    @functools.cached_property
    def _exchange(self) -> float:
        """The slip angle that asks as much of the tire as a unit of slip ratio."""
        data, pace = self.data, {}
        for name, sign in SLOPE.items():
            force = getattr(data, name)
            if force is None or self._response(name, data).sign != sign:
                return 1.0
            pace[name] = 1 / estimates.of_force(name, data[np.isfinite(force)]).knee
        return pace["fx"] / pace["fy"]
