"""The stages of an MF 5.2 or 6.x fit."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mfjax.fitting import memory, mf_equations, mf_terms, ordinary
from mfjax.fitting.draft import Expect
from mfjax.fitting.mf_draft import MfDraft
from mfjax.fitting.options import Options
from mfjax.fitting.plan import Plan, Steps, Unfit
from mfjax.fitting.stage import Equation
from mfjax.fitting.terms import Family
from mfjax.measurements.container import Measurements
from mfjax.models.combining import OWN

_FEWEST_COMBINED = 30
_FX, _FY, _TRAIL = (partial(ordinary.of_curve, kind) for kind in ("fx", "fy", "trail"))


class MfPlan(Plan):
    draft: MfDraft

    def __init__(self, data: Measurements, options: Options, note: Callable[[str], None]) -> None:
        super().__init__(data, MfDraft(data, options), note)
        self._aligning: list[Family] = []
        self._assumed: list[str] = []
        self._covered: set[str] = set()
        """Parts that an earlier stage took along, as the slips are scattered."""
        moments = [n.capitalize() for n in data.channels if n[0] == "m" and self._wanted(n)]
        if moments and options.radius is None:
            note(
                f"{', '.join(moments)} cannot be fitted without the unloaded radius, so only the "
                "forces are; give it in metres with --radius (radius= in Python)"
            )

    def equations(self) -> dict[Equation, int]:
        data, sets = self.data, self.sets
        rows = {}
        if data.fy is not None and sets.cornering.any():
            rows["fy"] = sets.cornering
        if data.fx is not None and sets.driven.any():
            rows["fx"] = sets.driven
        if data.fy is not None and sets.combined.any():
            rows["fy_combined" if sets.cornering.any() else "fy_scattered"] = sets.driven
        if self.draft.options.radius:
            moments = {"mz": sets.lateral, "mx": sets.lateral, "my": sets.cornering | sets.driven}
            rows |= {name: moments[name] for name in data.channels if name in moments}
        counts = {n: min(x.sum(), memory.most_rows()) for n, x in rows.items() if self._wanted(n)}
        return {self._equation(name): n for name, n in counts.items()}

    def _parts(self) -> dict[str, Callable[[], Steps]]:
        return {
            "fy": self._fy,
            "fx": self._fx,
            "fx_combined": partial(self._otherwise_ordinary, "fx", self._fx_combined),
            "fy_combined": partial(self._otherwise_ordinary, "fy", self._fy_combined),
            "mz": self._mz,
            "mz_combined": self._mz_combined,
            "mx": self._mx,
            "my": self._my,
        }

    def _explain(self) -> None:
        draft = self.draft
        wanted = mf_equations.fitted_coefficients(draft.v6) | draft.options.choices.asked
        for name, reason in self.reasons.items():
            if name[0] == "f" or draft.options.radius:
                self._tell_unfitted(name)
            for term in mf_terms.names(name, optional=True):
                if term in wanted and term not in draft.solved:
                    draft.frozen[term] = reason
        if draft.options.initial is None:
            untouched = mf_terms.HELD.keys() - draft.solved - draft.options.choices.held.keys()
            draft.frozen |= {name: mf_terms.HELD[name] for name in sorted(untouched)}
        if not draft.v6:
            self._tell_if_pooled("pressure", "pressure")
        if self._assumed:
            self.note(
                f"the data do not show {' or '.join(self._assumed)} in combined slip, so it falls "
                "with the other slip as in an ordinary tire"
            )
        elif self._combines() and not (draft.values["RBX1"] and draft.values["RBY1"]):
            self.note(
                "the data do not inform combined slip, so one force does not fall with the other "
                "slip, and their resultant can reach 1.4 times the peak"
            )

    def _combines(self) -> bool:
        return self.fitted >= {"fx", "fy"} and self.draft.options.structure().combining == OWN

    def _otherwise_ordinary(self, channel: str, part: Callable[[], Steps]) -> Steps:
        """A force whose combined terms cannot be fitted gets those of an ordinary tire."""
        try:
            yield from part()
        except Unfit as reason:
            draft, name = self.draft, f"{channel}_combined"
            lacking = not draft.values[f"RB{channel[1].upper()}1"]
            untouched = not draft.options.choices.held.keys() & set(mf_terms.names(name))
            if not (self._combines() and draft.options.plausible and lacking and untouched):
                raise
            draft.values |= draft.usual_weight(channel)
            self._assumed.append(channel.capitalize())
            raise Unfit(f"{reason}, so it is that of an ordinary tire") from None

    def _equation(self, name: str) -> Equation:
        return mf_equations.equation(name, self.draft.v6, self.draft.general)

    def _unmeasured(self, channel: str) -> dict[str, str]:
        return self._held(
            channel, mf_terms.VERTICAL_SHIFTS[channel], mf_terms.BEYOND_STIFFNESS[channel]
        )

    def _combined_rows(self, channel: str, chosen: np.ndarray) -> Measurements:
        if self.sets.combined.sum() < _FEWEST_COMBINED:
            raise Unfit("the data have no combined slip")
        self._require_own_combining()
        self._rows(channel, self.sets.combined)
        return self._rows(channel, chosen)

    def _require_own_combining(self) -> None:
        if (rule := self.draft.options.structure().combining) != OWN:
            raise Unfit(
                f"the initial tire combines the slips by the rule {rule!r}, not by its terms"
            )

    def _fy(self) -> Steps:
        rows = self._rows("fy", self.sets.lateral)
        families = mf_terms.lateral(self._estimate("fy", rows))
        expect: list[Expect] = [_FY]
        equation = "fy" if self.sets.cornering.any() else "fy_scattered"
        if equation == "fy_scattered":
            self._require_own_combining()
            self._covered.add("fy_combined")
            families += mf_terms.lateral_weight()
            expect.append(ordinary.of_weight)
        yield from self._force("fy", equation, rows, families, expect)

    def _fx(self) -> Steps:
        rows, pure = self._straight_rows()
        families = mf_terms.longitudinal(self._estimate("fx", rows))
        expect: list[Expect] = [_FX]
        if not pure:
            self._require_own_combining()
            self._covered.add("fx_combined")
            families += mf_terms.longitudinal_weight()
            expect.append(ordinary.of_weight)
        yield from self._force("fx", "fx", rows, families, expect)

    def _force(
        self,
        name: str,
        equation: str,
        rows: Measurements,
        families: list[Family],
        expect: list[Expect],
    ) -> Steps:
        held = self._unmeasured(name[:2])
        yield from self._solve(
            self.draft.stage(name, self._equation(equation), rows, families, *expect, held=held)
        )

    def _fx_combined(self) -> Steps:
        """Frees the pure terms again, which lowers the error over all slip-ratio sweeps."""
        self._require("fx")
        if "fx_combined" in self._covered:
            return
        rows = self._combined_rows("fx", self.sets.driven)
        families = mf_terms.longitudinal_weight()
        expect: list[Expect] = [ordinary.of_weight]
        if "fx" in self.fitted:
            families = mf_terms.longitudinal(self.draft.estimates["fx"]) + families
            expect.append(_FX)
        yield from self._force("fx_combined", "fx", rows, families, expect)

    def _fy_combined(self) -> Steps:
        self._require("fy")
        if "fy_combined" in self._covered:
            return
        rows, draft = self._combined_rows("fy", self.sets.driven), self.draft
        side_force = partial(ordinary.of_side_force, forces=draft.forces, peaks=draft.peaks)
        equation, families = self._equation("fy_combined"), mf_terms.lateral_weight()
        yield from self._solve(
            draft.stage("fy_combined", equation, rows, families, ordinary.of_weight, side_force)
        )

    def _moment_rows(self, channel: str, chosen: np.ndarray) -> tuple[Measurements, float]:
        """The rows, and the size of a large moment over load and radius."""
        rows = self._rows(channel, chosen)
        radius = self.draft.options.radius
        if radius is None:
            raise Unfit("the unloaded radius is not known; see --radius")
        lever = np.abs(getattr(rows, channel)) / (rows.fz * radius)
        return rows, float(np.quantile(lever, 0.9) or lever.max())

    def _mz(self) -> Steps:
        rows, size = self._moment_rows("mz", self.sets.lateral)
        self._require("fy")
        radius, fy = self.draft.values["UNLOADED_RADIUS"], self.draft.columns(rows, ["fy"])["fy"]
        trail = self._trail(rows, fy, size * radius / np.quantile(np.abs(fy) / rows.fz, 0.9))
        self._aligning = mf_terms.aligning(trail / radius, self.draft.estimates["fy"])
        families = self._aligning
        if not self.sets.cornering.any() and self._has("fx"):
            self._covered.add("mz_combined")
            families = families + mf_terms.arm()
        yield from self._solve(self.draft.stage("mz", self._equation("mz"), rows, families, _TRAIL))

    def _mz_combined(self) -> Steps:
        self._require("mz", "fx")
        if "mz_combined" in self._covered:
            return
        rows = self._rows("mz", self.sets.driven)
        families = mf_terms.arm() if self.sets.combined.any() else mf_terms.arm()[::2]
        yield from self._solve(
            self.draft.stage("mz_combined", self._equation("mz"), rows, families, linear=True)
        )
        # A freely rolling tire has a little Fx too, so the new arm moves the cornering Mz.
        rows = self._rows("mz", self.sets.cornering)
        yield from self._solve(
            self.draft.stage("mz", self._equation("mz"), rows, self._aligning, _TRAIL)
        )

    def _mx(self) -> Steps:
        rows, size = self._moment_rows("mx", self.sets.lateral)
        self._require("fy")
        yield from self._solve(
            self.draft.stage("mx", self._equation("mx"), rows, mf_terms.overturning(size))
        )

    def _my(self) -> Steps:
        rows, size = self._moment_rows("my", np.ones(len(self.data), bool))
        rolling = rows.columns()["my"][np.abs(rows.kappa) <= np.quantile(np.abs(rows.kappa), 0.1)]
        if np.mean(rolling > 0) > 0.9:
            raise Unfit("it drives the rolling wheel; in ISO axes rolling resistance is negative")
        held = {} if self._has("fx") else {"QSY2": "it needs Fx, which was not fitted"}
        yield from self._solve(
            self.draft.stage("my", self._equation("my"), rows, mf_terms.rolling(size), held=held)
        )
