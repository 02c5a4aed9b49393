"""Advances the fits of several data sets together, one batched race per equation and step."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from mfjax.errors import InputError
from mfjax.fitting import race, scores, screening
from mfjax.fitting.classic_plan import ClassicPlan
from mfjax.fitting.mf_plan import MfPlan
from mfjax.fitting.options import Options
from mfjax.fitting.per_load_plan import PerLoadPlan
from mfjax.fitting.plan import Plan
from mfjax.fitting.result import FitResult, Labels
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
            self.plan = plan_for(screening.usable(data, self._note), options, self._note)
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
        table = scores.scores(tire, plan.data, plan.sets, self._note)
        scores.remark_on_shape(tire, self._note)
        outcome = [f"fitted {', '.join(name.capitalize() for name in tire.channels)}"] + [
            f"{name.capitalize()} not fitted ({plan.reasons[name]})"
            for name in CHANNELS
            if name in plan.reasons
        ]
        self.result = FitResult(
            tire=tire,
            rmse={key: score.rmse for key, score in table.items()},
            stderr=draft.stderr,
            start_costs=draft.start_costs,
            frozen=Labels(draft.frozen),
            scores=Labels(table),
            remarks=tuple(self._remarks),
            message="; ".join(outcome),
        )


def _provenance(data: Measurements, options: Options) -> dict[str, str]:
    names = data.info.get("sources", ["measurements"])
    sources = ", ".join(names[:8]) + (f" and {len(names) - 8} more" if names[8:] else "")
    found = {
        "source": f"fitted by mfjax ({options.starts} starts, seed {options.seed}) to {sources}"
    }
    for key, stated in (("name", "tire"), ("rim", "rim")):
        texts = dict.fromkeys(record["about"].get(stated) for record in data.info.get("files", []))
        if text := "; ".join(filter(None, texts)):
            found[key] = text
    return found


def run(members: Sequence[Member], options: Options, report: Callable[[str, float], None]) -> None:
    """Finish every member. `report` hears the stage's name and the share of the work done."""
    users: dict[Equation, list[int]] = defaultdict(list)
    for plan in (member.plan for member in members if member.plan):
        for equation, rows in plan.equations().items():
            users[equation].append(rows)
    for equation, lengths in users.items():
        race.prepare(equation, len(lengths), options.starts, max(lengths))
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
        solutions = race.run([stage for _, stage in group], options.starts, options.seed)
        for (member, _), solution in zip(group, solutions, strict=True):
            member.advance(solution)
