"""The order in which a tire is fitted, and the rows that each stage takes.

A plan is a generator: it yields a stage and is sent the solution. That lets many tires advance
together, one batched computation per step.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator

import numpy as np

from mfjax.errors import InputError
from mfjax.fitting import estimates, memory
from mfjax.fitting.draft import Draft
from mfjax.fitting.estimates import SLOPE, Estimate
from mfjax.fitting.stage import Equation, Solution, Stage
from mfjax.fitting.starts import stratified
from mfjax.measurements import slopes, units
from mfjax.measurements.container import Measurements
from mfjax.measurements.levels import levels
from mfjax.measurements.row_sets import row_sets
from mfjax.models.interface import SLIP_OF

Steps = Generator[Stage, Solution, None]

_FEWEST_SLIPS, _LEAST_SPAN = 4, 1.5
_NOT_ASKED = "its stage was not asked for"
_NOT_DETERMINED = "peak friction is not determined: the data stay in the linear range"
_WORDS = {"fy": "slip angle", "fx": "slip ratio"}
LEAST_EXPLAINED = 0.5
"""A curve that explains less of the square of its data is no tire's."""


class Unfit(Exception):
    """The data cannot inform a stage. The message says why."""


class Plan(ABC):
    def __init__(self, data: Measurements, draft: Draft, note: Callable[[str], None]) -> None:
        self.data, self.draft, self.note = data, draft, note
        self.sets = row_sets(data)
        self.fitted: set[str] = set()
        self.reasons: dict[str, str] = {}
        self._thinned = False

    @abstractmethod
    def equations(self) -> dict[Equation, int]:
        """Those that the steps will probably use, with their rows, for compiling ahead."""

    @abstractmethod
    def _parts(self) -> dict[str, Callable[[], Steps]]:
        """In the order of fitting, beginning with "fy" and "fx"."""

    @abstractmethod
    def _explain(self) -> None:
        """Tell what was not fitted, and why."""

    def steps(self) -> Steps:
        for name, part in self._parts().items():
            try:
                if not self._wanted(name):
                    raise Unfit(_NOT_ASKED)
                yield from part()
                self.fitted.add(name)
            except Unfit as reason:
                self.reasons[name] = str(reason)
            if name == "fx" and not self.fitted and self.draft.options.initial is None:
                raise InputError(f"no force can be fitted. {self._why()}")
        if self.draft.options.initial is not None and not self.draft.solved:
            raise InputError(f"the data inform none of the free coefficients. {self._why()}")
        self._explain()
        if names := [name for name, bound in self.draft.on_bound.items() if bound]:
            self.note(f"these ended on a bound, which --bound can move: {' '.join(names)}")

    def _wanted(self, part: str) -> bool:
        stages = self.draft.options.stages
        return stages is None or part.removesuffix("_scattered") in stages

    def _why(self) -> str:
        asked = {
            n: why for n, why in self.draft.frozen.items() if n in self.draft.options.choices.asked
        }
        reasons = asked or {name.capitalize(): why for name, why in self.reasons.items()}
        return "; ".join(f"{name}: {why}" for name, why in reasons.items())

    def _tell_unfitted(self, part: str) -> None:
        if part in self.data.channels and self._wanted(part):
            self.note(f"{part.capitalize()} was not fitted: {self.reasons[part]}")

    def _tell_if_pooled(self, name: str, words: str) -> None:
        """For a condition that the model has no terms for."""
        column = getattr(self.data, name)
        if column is not None and len(levels(name, column).values) > 1:
            model = self.draft.options.model
            self.note(f"{model} has no {words} terms, so all {words}s were fitted as one")

    def _straight_rows(self) -> tuple[Measurements, bool]:
        """Those for pure Fx, and whether they are free of slip angle."""
        sets = self.sets
        if self.data.fx is not None and not sets.driven.any():
            raise Unfit("not excited, as the slip ratio is not swept")
        pure = bool(sets.straight.sum() >= 0.15 * sets.driven.sum())
        return self._rows("fx", sets.straight if pure else sets.driven), pure

    def _rows(self, channel: str, chosen: np.ndarray) -> Measurements:
        measured = getattr(self.data, channel)
        if measured is None:
            raise Unfit(f"{channel.capitalize()} was not measured")
        chosen = chosen & np.isfinite(measured)
        if chosen.sum() < 2:
            raise Unfit(f"too few rows ({chosen.sum()})")
        if not measured[chosen].any():
            raise Unfit("it is zero throughout")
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
        if len(stage.target) <= len(stage.free):
            raise Unfit(
                f"too few rows: {len(stage.free)} coefficients need {len(stage.free) + 1}, and "
                f"there are {len(stage.target)}"
            )
        if not stage.free:
            self.draft.values = dict(stage.values)
            return
        if self.draft.options.keeps_a_tire():
            stage = stage.excusing_its_guess()
        solution = yield stage
        if not solution.plausible:
            raise Unfit(
                "no plausible tire (E ≤ 1, positive friction, stiffness of the right sign) was "
                "found within the bounds; plausible=False lifts that demand"
            )
        options = self.draft.options
        is_new_force = stage.name in _WORDS and options.initial is None
        if is_new_force and options.plausible and solution.explained < LEAST_EXPLAINED:
            raise Unfit(
                f"the data are unusable, as the best curve explains only "
                f"{max(solution.explained, 0):.0%} of their scatter. The {_WORDS[stage.name]} may "
                "be too small, too noisy or out of step with the force"
            )
        self.draft.accept(stage, solution)

    def _estimate(self, channel: str, rows: Measurements) -> Estimate:
        slip, words = getattr(rows, SLIP_OF[channel]), _WORDS[channel]
        least, most = np.abs(slip).min(), np.abs(slip).max()
        if least > 0.01 and most < _LEAST_SPAN * least:
            ends = units.shown(SLIP_OF[channel], least, most).replace(", ", " to ")
            raise Unfit(f"too few rows at other slips: a {words} of {ends} shows no curve")
        answer = self._response(channel, rows)
        if not answer.sign:
            raise Unfit(f"not excited, as it does not follow the {words}")
        if answer.sign != SLOPE[channel]:
            trend = f"{'rises' if answer.sign > 0 else 'falls'} with {words}"
            remedy = "check the signs, or let mfjax.read convert them (--axes)"
            if channel == "fx":
                names = " or ".join(slopes.likely_reversed(slip))
                remedy = f"both are negative in braking, so reverse the sign of {names}"
            if not answer.clear:
                raise Unfit(f"it {trend}, unlike in ISO axes, but too weakly to show a curve")
            raise InputError(f"{channel.capitalize()} {trend}, the opposite of ISO axes; {remedy}")
        count = estimates.held_values(SLIP_OF[channel], slip)
        # A short table needs no more than one row to spare, which `_solve` sees to.
        if count < min(_FEWEST_SLIPS, len(slip)):
            raise Unfit(f"the {words} takes only {count} values")
        self.draft.estimates[channel] = estimates.of_force(channel, rows)
        return self.draft.estimates[channel]

    def _response(self, channel: str, rows: Measurements) -> slopes.Response:
        slip, lean = getattr(rows, SLIP_OF[channel]), rows.gamma if channel == "fy" else None
        return slopes.response(slip, getattr(rows, channel), rows.fz, lean)

    def _require(self, *parts: str) -> None:
        for part in parts:
            if not self._has(part):
                raise Unfit(f"it needs {part.capitalize()}, which was not fitted")
            if part in _WORDS and part not in self.draft.estimates:
                self.draft.estimates[part] = estimates.of_tire(self.draft.options.initial, part)

    def _has(self, channel: str) -> bool:
        initial = self.draft.options.initial
        return channel in self.fitted or (initial is not None and channel in initial.channels)

    def _held(
        self, channel: str, vertical: list[str], beyond_stiffness: list[str]
    ) -> dict[str, str]:
        """Of these shifts and terms of the peak, those that the range of slips cannot inform."""
        estimate = self.draft.estimates[channel]
        held: dict[str, str] = {}
        if estimate.one_sided:
            reason = f"the {_WORDS[channel]} has only one sign, so the other side mirrors it"
            held |= dict.fromkeys(vertical, reason)
        if estimate.linear:
            held |= dict.fromkeys(beyond_stiffness, _NOT_DETERMINED)
        return held

    def _trail(self, rows: Measurements, fy: np.ndarray, typical: float) -> float:
        """A first guess [m], from the fitted `fy` and a typical size of Mz over it."""
        found = slopes.trail(slopes.sample(rows.columns() | {"fy": fy}))
        if found.sign < 0 and self.sets.cornering.any():
            raise Unfit(
                "it turns the wheel into the slide, so its sign contradicts that of Fy; reverse it"
            )
        return float(np.clip(1.2 * found.size, typical, 6 * typical))
