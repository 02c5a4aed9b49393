"""The order in which an MF tire is fitted, and the rows that each stage takes.

A plan is a generator: it yields a stage and is sent the solution. That lets many tires advance
together, one batched computation per step.
"""

from collections.abc import Callable, Generator

import numpy as np

from mfjax.errors import InputError
from mfjax.fitting import estimates, memory, mf_equations, mf_terms
from mfjax.fitting.estimates import Estimate
from mfjax.fitting.mf_draft import Draft
from mfjax.fitting.options import Options
from mfjax.fitting.screening import FEWEST_ROWS
from mfjax.fitting.stage import Equation, Solution, Stage
from mfjax.fitting.starts import stratified
from mfjax.fitting.terms import Family
from mfjax.measurements.container import Measurements
from mfjax.measurements.levels import levels
from mfjax.measurements.row_sets import row_sets
from mfjax.measurements.slopes import LEAST_RESPONSE, response

Steps = Generator[Stage, Solution, None]

_FEWEST_SLIPS = 4
_NOT_DETERMINED = "peak friction is not determined: the data stay in the linear range"
_SLIP = {"fy": ("alpha", "kappa", "slip angle", -1), "fx": ("kappa", "alpha", "slip ratio", 1)}


class _Unfit(Exception):
    """The data cannot inform a stage. The message says why."""


class Plan:
    def __init__(self, data: Measurements, options: Options, note: Callable[[str], None]) -> None:
        self.data, self.note = data, note
        self.draft = Draft(data, options)
        self.sets = row_sets(data)
        self.fitted: set[str] = set()
        self.reasons: dict[str, str] = {}
        self._estimates: dict[str, Estimate] = {}
        self._aligning: list[Family] = []
        self._thinned = False
        moments = [name.capitalize() for name in data.channels if name[0] == "m"]
        if moments and options.radius is None:
            note(
                f"{', '.join(moments)} cannot be fitted without the unloaded radius, so only the "
                "forces are; give it in metres with --radius (radius= in Python)"
            )

    def equations(self) -> dict[Equation, int]:
        """Those that the steps will probably use, with their rows, for compiling ahead."""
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
        counts = {name: min(x.sum(), memory.most_rows()) for name, x in rows.items()}
        return {mf_equations.equation(name, self.draft.v6): n for name, n in counts.items()}

    def steps(self) -> Steps:
        parts: dict[str, Callable[[], Steps]] = {
            "fy": self._fy,
            "fx": self._fx,
            "fx_combined": self._fx_combined,
            "fy_combined": self._fy_combined,
            "mz": self._mz,
            "mz_combined": self._mz_combined,
            "mx": self._mx,
            "my": self._my,
        }
        for name, part in parts.items():
            try:
                yield from part()
                self.fitted.add(name)
            except _Unfit as reason:
                self.reasons[name] = str(reason)
            if name == "fx" and not self.fitted:
                why = "; ".join(f"{n.capitalize()}: {text}" for n, text in self.reasons.items())
                raise InputError(f"no force can be fitted. {why}")
        self._explain()

    def _explain(self) -> None:
        draft = self.draft
        for name, reason in self.reasons.items():
            if name in self.data.channels and (name[0] == "f" or draft.options.radius):
                self.note(f"{name.capitalize()} was not fitted: {reason}")
            for term in mf_terms.names(name):
                if term in mf_equations.fitted_coefficients(draft.v6) and term not in draft.stderr:
                    draft.frozen[term] = f"not fitted: {reason}"
        draft.frozen |= mf_terms.HELD
        if names := [name for name, bound in draft.on_bound.items() if bound]:
            self.note(f"these ended on a bound, which --bound can move: {' '.join(names)}")
        pressure = None if draft.v6 else self.data.pressure
        if pressure is not None and len(levels("pressure", pressure).values) > 1:
            self.note("MF 5.2 has no pressure terms, so all pressures were fitted as one")
        if self.fitted >= {"fx", "fy"} and not self.fitted >= {"fx_combined", "fy_combined"}:
            self.note(
                "the data do not inform combined slip, so one force does not fall with the other "
                "slip, and their resultant can reach 1.4 times the peak"
            )

    def _rows(self, channel: str, chosen: np.ndarray) -> Measurements:
        measured = getattr(self.data, channel)
        if measured is None:
            raise _Unfit(f"{channel.capitalize()} was not measured")
        chosen = chosen & np.isfinite(measured)
        if chosen.sum() < FEWEST_ROWS:
            raise _Unfit(f"too few rows ({chosen.sum()})")
        if not measured[chosen].any():
            raise _Unfit("it is zero throughout")
        if chosen.sum() > (most := memory.most_rows()):
            if not self._thinned:
                self.note(
                    f"to stay within the memory budget (MFJAX_MEMORY_MB), each stage fits an even "
                    f"sample of {most:,} rows; the errors shown are those of all rows"
                )
            self._thinned = True
            return self.data[stratified(np.flatnonzero(chosen), most)]
        return self.data if chosen.all() else self.data[chosen]

    def _solve(self, stage: Stage) -> Steps:
        needed = len(stage.free) + 3
        if len(stage.target) < needed:
            raise _Unfit(f"too few rows ({len(stage.target)}) for {len(stage.free)} coefficients")
        if not stage.free:
            self.draft.values = dict(stage.values)
            return
        solution = yield stage
        if not solution.plausible:
            raise _Unfit(
                "no plausible tire (E ≤ 1, positive friction, stiffness of the right sign) was "
                "found within the bounds"
            )
        self.draft.accept(stage, solution)

    def _estimate(self, channel: str, rows: Measurements) -> Estimate:
        own, other, words, sign = _SLIP[channel]
        slip, force = getattr(rows, own), sign * getattr(rows, channel)
        answer = response(slip, force, rows.fz)
        if answer < -LEAST_RESPONSE:
            raise InputError(
                f"{channel.capitalize()} {'rises' if sign < 0 else 'falls'} with {words}, the "
                "opposite of ISO axes; check the signs, or let mfjax.read convert them (--axes)"
            )
        if answer <= LEAST_RESPONSE:
            raise _Unfit(f"not excited, as it does not follow the {words}")
        if (count := estimates.held_values(own, slip)) < _FEWEST_SLIPS:
            raise _Unfit(f"the {words} takes only {count} values")
        self._estimates[channel] = estimates.of_force(slip, getattr(rows, other), force, rows.fz)
        return self._estimates[channel]

    def _held(self, channel: str) -> dict[str, str]:
        estimate = self._estimates[channel]
        held: dict[str, str] = {}
        if estimate.one_sided:
            reason = f"the {_SLIP[channel][2]} has only one sign, so the other side mirrors it"
            held |= dict.fromkeys(mf_terms.VERTICAL_SHIFTS[channel], reason)
        if estimate.linear:
            held |= dict.fromkeys(mf_terms.BEYOND_STIFFNESS[channel], _NOT_DETERMINED)
        return held

    def _require(self, *parts: str) -> None:
        for part in parts:
            if part not in self.fitted:
                raise _Unfit(f"it needs {part.capitalize()}, which was not fitted")

    def _combined_rows(self, channel: str, chosen: np.ndarray) -> Measurements:
        if self.sets.combined.sum() < 3 * FEWEST_ROWS:
            raise _Unfit("the data have no combined slip")
        self._rows(channel, self.sets.combined)
        return self._rows(channel, chosen)

    def _fy(self) -> Steps:
        rows = self._rows("fy", self.sets.lateral)
        families = mf_terms.lateral(self._estimate("fy", rows))
        equation = "fy" if self.sets.cornering.any() else "fy_scattered"
        if equation == "fy_scattered":
            families += mf_terms.lateral_weight()
        yield from self._solve(
            self.draft.stage("fy", equation, rows, families, held=self._held("fy"))
        )

    def _fx(self) -> Steps:
        sets = self.sets
        if self.data.fx is not None and not sets.driven.any():
            raise _Unfit("not excited, as the slip ratio is not swept")
        pure = sets.straight.sum() >= 0.15 * sets.driven.sum()
        rows = self._rows("fx", sets.straight if pure else sets.driven)
        families = mf_terms.longitudinal(self._estimate("fx", rows))
        if not pure:
            families += mf_terms.longitudinal_weight()
        yield from self._solve(self.draft.stage("fx", "fx", rows, families, held=self._held("fx")))

    def _fx_combined(self) -> Steps:
        """Frees the pure terms again, which lowers the error over all slip-ratio sweeps."""
        self._require("fx")
        if "RBX1" in self.draft.stderr:
            return
        rows = self._combined_rows("fx", self.sets.driven)
        families = mf_terms.longitudinal(self._estimates["fx"]) + mf_terms.longitudinal_weight()
        stage = self.draft.stage("fx_combined", "fx", rows, families, held=self._held("fx"))
        yield from self._solve(stage)

    def _fy_combined(self) -> Steps:
        self._require("fy")
        if "RBY1" in self.draft.stderr:
            return
        rows = self._combined_rows("fy", self.sets.driven)
        families = mf_terms.lateral_weight()
        yield from self._solve(self.draft.stage("fy_combined", "fy_combined", rows, families))

    def _moment_rows(self, channel: str, chosen: np.ndarray) -> tuple[Measurements, float]:
        """The rows, and the size of a large moment over load and radius."""
        rows = self._rows(channel, chosen)
        radius = self.draft.options.radius
        if radius is None:
            raise _Unfit("the unloaded radius is not known; see --radius")
        lever = np.abs(getattr(rows, channel)) / (rows.fz * radius)
        return rows, float(np.quantile(lever, 0.9) or lever.max())

    def _mz(self) -> Steps:
        rows, size = self._moment_rows("mz", self.sets.lateral)
        self._require("fy")
        estimate, values = self._estimates["fy"], self.draft.values
        fy = self.draft.columns(rows, ["fy"])["fy"]
        trail = estimates.trail(rows.alpha, fy, rows.columns()["mz"], rows.fz, estimate)
        trail /= values["UNLOADED_RADIUS"]
        typical = size / np.quantile(np.abs(fy) / rows.fz, 0.9)
        if trail < -0.3 * typical and self.sets.cornering.any():
            raise _Unfit("it turns the wheel into the slide, so its sign contradicts that of Fy")
        self._aligning = mf_terms.aligning(np.clip(1.2 * trail, typical, 6 * typical), estimate)
        families = self._aligning if self.sets.cornering.any() else self._aligning + self._arm()
        yield from self._solve(self.draft.stage("mz", "mz", rows, families))

    def _arm(self) -> list[Family]:
        return mf_terms.arm() if "fx" in self.fitted else []

    def _mz_combined(self) -> Steps:
        self._require("mz", "fx")
        if "SSZ1" in self.draft.stderr:
            return
        rows = self._rows("mz", self.sets.driven)
        families = mf_terms.arm() if self.sets.combined.any() else mf_terms.arm()[:1]
        yield from self._solve(self.draft.stage("mz_combined", "mz", rows, families, linear=True))
        # A freely rolling tire has a little Fx too, so the new arm moves the cornering Mz.
        rows = self._rows("mz", self.sets.cornering)
        yield from self._solve(self.draft.stage("mz", "mz", rows, self._aligning))

    def _mx(self) -> Steps:
        rows, size = self._moment_rows("mx", self.sets.lateral)
        self._require("fy")
        yield from self._solve(self.draft.stage("mx", "mx", rows, mf_terms.overturning(size)))

    def _my(self) -> Steps:
        rows, size = self._moment_rows("my", np.ones(len(self.data), bool))
        rolling = rows.columns()["my"][np.abs(rows.kappa) <= np.quantile(np.abs(rows.kappa), 0.1)]
        if np.mean(rolling > 0) > 0.9:
            raise _Unfit("it drives the rolling wheel; in ISO axes rolling resistance is negative")
        held = {} if "fx" in self.fitted else {"QSY2": "it needs Fx, which was not fitted"}
        yield from self._solve(
            self.draft.stage("my", "my", rows, mf_terms.rolling(size), held=held)
        )
