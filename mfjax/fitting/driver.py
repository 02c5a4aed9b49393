"""Takes fits through the parts of their recipes. The stages of many fits are solved in batches."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, replace

from mfjax.errors import InputError, joined, message_of
from mfjax.fitting import screening
from mfjax.fitting.carcass import dimensions, spring
from mfjax.fitting.carcass.spring import Spring
from mfjax.fitting.lsq import devices, sizes
from mfjax.fitting.planning import estimates
from mfjax.fitting.planning.options import Task
from mfjax.fitting.planning.rows import CannotFit
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import Plan, State
from mfjax.fitting.recipes import recipe_for
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.fitting.search import multistart
from mfjax.fitting.search.equation import Equation
from mfjax.fitting.search.stage import Solution, Stage
from mfjax.models.quantities import SLOPE


@dataclass(frozen=True, eq=False)
class Job:
    """A fit that is ready to run."""

    task: Task
    """As it was given. That of `setup` has the usable rows."""
    recipe: Recipe
    setup: Setup
    spring: Spring
    equations: dict[Equation, int]
    """The equations that it will probably use, each with its number of rows."""
    remarks: tuple[str, ...]
    """What the user should hear before waiting for it."""


def prepare(task: Task) -> Job:
    """Screen the rows and look up the recipe. Raises `InputError` if no row can be used."""
    recipe = recipe_for(task.options.model)
    usable = screening.usable(task.data, task.options, task.lags)
    setup = Setup.of(
        replace(task, data=usable.rows), recipe.first_values(task.options), recipe.conditions
    )
    measured = Spring()
    if task.options.fits_the_carcass() and not task.is_repeat:
        # A standing tire shows its spring too, so this takes the rows that were screened out.
        measured = spring.fit(task.data, recipe.model, setup.values)
    values = {**setup.values, **measured.values}
    sizes_known, on_size = dimensions.of(
        task.options, task.data.info, values.get("UNLOADED_RADIUS", 0.0)
    )
    setup = replace(setup, values=values | sizes_known, stops=usable.stops)
    equations, most = recipe.equations(setup), sizes.most_rows()
    remarks = [*usable.remarks, *measured.remarks, on_size, recipe.ruled_out(setup)[1]]
    if any(rows > most for rows in equations.values()):
        remarks.append(
            "to stay within the memory budget (MFJAX_MEMORY_MB), each stage fits an even sample of "
            f"{most:,} rows; the errors shown are those of all rows"
        )
    equations = {equation: min(rows, most) for equation, rows in equations.items()}
    return Job(task, recipe, setup, measured, equations, tuple(filter(None, remarks)))


def plan(job: Job) -> Plan:
    """One whole fit. A part that the data cannot inform is skipped, and the rest go on."""
    recipe, setup, initial = job.recipe, job.setup, job.setup.options.initial
    state = State(setup.values, {})
    if initial is not None:
        for force in (name for name in SLOPE if name in initial.channels):
            state = state.with_estimate(force, estimates.of_tire(initial, force))
    for name, part in recipe.parts.items():
        if not setup.options.asks_for(name):
            state = state.with_skipped(name, "its stage was not asked for")
        else:
            try:
                state = yield from part(setup, state)
                state = replace(state, fitted=state.fitted | {name})
            except CannotFit as reason:
                state = recipe.after_skipping(setup, state, name, message_of(reason))
        if initial is None and state.skipped.keys() >= SLOPE.keys() & recipe.parts.keys():
            raise InputError("no force can be fitted. " + joined("; ", _reasons(setup, state)))
    if initial is not None and not state.solved:
        why = joined("; ", _reasons(setup, state))
        raise InputError("the data inform none of the free coefficients. " + why)
    return state.with_frozen(recipe.never_fitted(setup, state))


def run(
    jobs: Sequence[Job], report: Callable[[str, float], None], dtype: type | None = None
) -> list[State | InputError]:
    """The last state of each fit, or the error that ended that fit alone.

    The jobs must agree in their starts, seed and loss. `report` is told the name of each stage and
    the share of the work that is done. `dtype` is the precision of the search.
    """
    if not jobs:
        return []
    options, dtype = jobs[0].setup.options, dtype or devices.search_dtype(len(jobs))
    starts = 0 if jobs[0].setup.task.warm_start else options.starts
    loss, lengths = options.cost(), defaultdict(list)
    for job in jobs:
        for equation, rows in job.equations.items():
            lengths[equation].append(rows)
    for equation, own in lengths.items():
        multistart.compile_ahead(equation, loss, len(own), starts, max(own), dtype)
    order = {equation: index for index, equation in enumerate(lengths)}
    begun: set[Equation] = set()

    def solve(stages: list[Stage]) -> list[Solution]:
        report(stages[0].name, len(begun - {stages[0].equation}) / (len(order) + 0.5))
        begun.add(stages[0].equation)
        return multistart.solve(stages, loss, options.starts, options.seed, dtype)

    def rank(stage: Stage) -> tuple[int, int]:
        return order.get(stage.equation, -1), id(stage.equation)

    return multistart.run([_caught(plan(job)) for job in jobs], rank, solve)


def _caught(steps: Plan) -> Generator[Stage, Solution, State | InputError]:
    try:
        return (yield from steps)
    except InputError as error:
        return error


def _reasons(setup: Setup, state: State) -> Iterator[str]:
    """Why the coefficients that the user named were not fitted, or else why each part was not."""
    asked = {name: why for name, why in state.frozen.items() if name in setup.options.choices.asked}
    reasons = asked or {name.capitalize(): why for name, why in state.skipped.items()}
    return (f"{name}: " + why for name, why in reasons.items())
