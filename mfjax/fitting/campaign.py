"""Advances the fits of several data sets together, one batched race per equation and step."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from mfjax.errors import InputError
from mfjax.fitting import race, reach, scores, screening, trust
from mfjax.fitting.classic_plan import ClassicPlan
from mfjax.fitting.mf_plan import MfPlan
from mfjax.fitting.options import Options
from mfjax.fitting.per_load_plan import PerLoadPlan
from mfjax.fitting.plan import Plan
from mfjax.fitting.result import FitResult, Labels, Record
from mfjax.fitting.stage import Equation, Solution, Stage
from mfjax.measurements.container import Measurements
from mfjax.models.interface import CHANNELS
from mfjax.models.registry import MF_MODELS


def plan_for(data: Measurements, options: Options, note: Callable[[str], None]) -> Plan:
    if options.model in MF_MODELS:
        return MfPlan(data, options, note)
    return (PerLoadPlan if options.model == "per-load" else ClassicPlan)(data, options, note)


class Member:
    """One data set's fit. An `InputError` ends it alone, and becomes its result."""

    def __init__(
        self, data: Measurements | InputError, options: Options, tell: Callable[[str], None]
    ) -> None:
        self._tell = tell
        self._remarks: list[str] = []
        self.plan: Plan | None = None
        self.stage: Stage | None = None
        self.result: FitResult
        try:
            if isinstance(data, InputError):
                raise data
            rows = screening.usable(data, options.weights, self._note)
            self.plan = plan_for(rows, options, self._note)
        except InputError as error:
            self._fail(error)
        else:
            self._steps = self.plan.steps()
            self.advance(None)

    def advance(self, solution: Solution | None) -> None:
        try:
            self.stage = next(self._steps) if solution is None else self._steps.send(solution)
        except StopIteration:
            self._finish()
        except InputError as error:
            self._fail(error)

    def _note(self, message: str) -> None:
        self._remarks.append(message)
        self._tell(message)

    def _fail(self, error: InputError) -> None:
        self.stage = self.plan = None
        remarks = tuple(self._remarks)
        self.result = FitResult(tire=None, ok=False, message=str(error), remarks=remarks)  # type: ignore[arg-type]

    def _finish(self) -> None:
        assert self.plan is not None
        plan, draft = self.plan, self.plan.draft
        self.stage = self.plan = None
        tire = draft.tire(_provenance(plan.data, draft.options))
        if draft.options._earlier is not None:
            self.result = FitResult(tire=tire)
            return
        table = scores.scores(tire, plan.data, plan.sets, self._note)
        reach.remark_on_camber(tire, draft.ranges["gamma"], self._note)
        rising = reach.rising_loads(tire, plan.data, plan.sets, plan.fitted, self._note)
        reach.remark_on_expectations(tire, draft, self._note)
        lines = trust.lines(tire, plan, rising, self._note)
        fitted = [name.capitalize() for name in tire.channels if name in plan.fitted]
        outcome = [f"fitted {', '.join(fitted or sorted(plan.fitted))}"] + [
            f"{name.capitalize()} not fitted ({plan.reasons[name]})"
            for name in CHANNELS
            if name in plan.reasons
        ]
        self.result = FitResult(
            tire=tire,
            rmse={key: score.rmse for key, score in table.items()},
            stderr={name: x for block in draft.covariances for name, x in block.errors().items()},
            start_costs=draft.start_costs,
            frozen=Labels(draft.frozen),
            at_bound=tuple(name for name, bound in draft.on_bound.items() if bound),
            peak_not_reached=Labels(rising),
            scores=Labels(table),
            trust=Labels(lines),
            remarks=tuple(self._remarks),
            message="; ".join(outcome),
            _record=Record(
                draft.options, draft.covariances, draft.wild_from, draft.last_solutions()
            ),
        )


def _provenance(data: Measurements, options: Options) -> dict[str, Any]:
    names = data.info.get("sources", ["measurements"])
    sources = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
    found = {
        "source": f"fitted by mfjax ({options.starts} starts, seed {options.seed}) to {sources}"
    }
    for key, stated in (("name", "tire"), ("rim", "rim")):
        texts = dict.fromkeys(record["about"].get(stated) for record in data.info.get("files", []))
        if text := "; ".join(filter(None, texts)):
            found[key] = text
    if options.initial is None:
        return found
    origin = options.initial.info.get("source", "another tire")
    return found | options.initial.info | {"source": f"{found['source']}, starting from {origin}"}


def run(members: Sequence[Member], options: Options, report: Callable[[str, float], None]) -> None:
    """Finish every member. `report` hears the stage's name and the share of the work done."""
    loss = options.cost()
    users: dict[Equation, list[int]] = defaultdict(list)
    for plan in (member.plan for member in members if member.plan):
        for equation, rows in plan.equations().items():
            users[equation].append(rows)
    for equation, lengths in users.items():
        race.prepare(equation, loss, len(lengths), options.starts, max(lengths))
    expected = list(users)
    begun: set[Equation] = set()
    while waiting := [(member, member.stage) for member in members if member.stage]:
        # The earliest equation goes first, so that members which skipped it are caught up with.
        leader = min(
            (stage for _, stage in waiting),
            key=lambda stage: expected.index(stage.equation) if stage.equation in users else -1,
        )
        report(leader.name, len(begun - {leader.equation}) / (len(expected) + 0.5))
        begun.add(leader.equation)
        group = [(member, stage) for member, stage in waiting if stage.equation is leader.equation]
        solutions = race.run([stage for _, stage in group], loss, options.starts, options.seed)
        for (member, _), solution in zip(group, solutions, strict=True):
            member.advance(solution)
