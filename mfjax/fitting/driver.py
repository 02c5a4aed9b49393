"""Prepares one fit, and takes it through the parts of its recipe."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from mfjax.errors import InputError, joined, message_of
from mfjax.fitting import screening
from mfjax.fitting.carcass import spring
from mfjax.fitting.carcass.spring import Spring
from mfjax.fitting.lsq import devices
from mfjax.fitting.planning import estimates
from mfjax.fitting.planning.options import Task
from mfjax.fitting.planning.rows import CannotFit, of_pure_curve
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.state import State
from mfjax.fitting.recipes import recipe_for
from mfjax.fitting.recipes.recipe import Recipe
from mfjax.fitting.search.equation import Equation
from mfjax.measurements.container import Measurements
from mfjax.models.quantities import SLOPE

_NEAR = 0.05
"""After a shift of the data by less than this share of their spread, one start will do."""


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
    if task.is_repeat:
        usable = screening.Usable(task.data, np.ones(len(task.data), bool), (), {})
    else:
        usable = screening.usable(task.data, task.options, task.lags)
    setup = Setup.of(
        replace(task, data=usable.rows), recipe.first_values(task.options), recipe.conditions
    )
    measured = Spring()
    if task.options.fits_the_carcass() and not task.is_repeat:
        # A standing tire shows its spring too, so this takes the rows that were screened out.
        measured = spring.fit(task.data, recipe.model, setup.values)
    values = {**setup.values, **measured.values}
    sizes_known, on_size = spring.dimensions(
        task.options, task.data, values.get("UNLOADED_RADIUS", 0.0)
    )
    setup = replace(setup, values=values | sizes_known, stops=usable.stops)
    equations, most = recipe.equations(setup), devices.most_rows()
    remarks = [*usable.remarks, *measured.remarks, on_size, recipe.ruled_out(setup)[1]]
    if any(rows > most for rows in equations.values()):
        remarks.append(
            "to stay within the memory budget (MFJAX_MEMORY_MB), each stage fits an even sample of "
            f"{most:,} rows; the errors shown are those of all rows"
        )
    equations = {equation: min(rows, most) for equation, rows in equations.items()}
    return Job(task, recipe, setup, measured, equations, tuple(filter(None, remarks)))


def prepare_repeats(tasks: Iterable[Task]) -> Iterator[Job]:
    """Prepare repeats whose rows differ only in their weights and their measured values."""
    first = None
    for task in tasks:
        first = first or prepare(task)
        yield replace(first, task=task, setup=replace(first.setup, task=task))


def plan(job: Job) -> State:
    """Fit the stages. A part that the data cannot inform is skipped, and the rest go on."""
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
                state = part(setup, state)
                state = replace(state, fitted=state.fitted | {name})
            except CannotFit as reason:
                state = recipe.after_skipping(setup, state, name, message_of(reason))
        if initial is None and state.skipped.keys() >= SLOPE.keys() & recipe.parts.keys():
            raise InputError("no force can be fitted. " + joined("; ", _reasons(setup, state)))
    if initial is not None and not state.solved:
        why = joined("; ", _reasons(setup, state))
        raise InputError("the data inform none of the free coefficients. " + why)
    return state.with_frozen(recipe.never_fitted(setup, state))


def moments_again(job: Job, state: State, data: Measurements, channels: Iterable[str]) -> State:
    """Fit these moments once more, to other values in the same rows."""
    setup = replace(job.setup, task=replace(job.setup.task, data=data))
    for channel in channels:
        parts = [name for name in job.recipe.parts if name[:2] == channel and name in state.fitted]
        old, new = (
            getattr(x, channel)[of_pure_curve(setup, channel)] for x in (job.setup.data, data)
        )
        if abs(np.nanmean(old - new)) > _NEAR * np.nanstd(new):
            state = replace(state, history=tuple(x for x in state.history if x.name[:2] != channel))
        else:
            parts = parts[-1:] if np.nanmax(np.abs(old - new)) else parts[1:]
        for name in parts:
            state = job.recipe.parts[name](setup, state)
    return state


def _reasons(setup: Setup, state: State) -> Iterator[str]:
    """Why the coefficients that the user named were not fitted, or else why each part was not."""
    asked = {name: why for name, why in state.frozen.items() if name in setup.options.choices.asked}
    reasons = asked or {name.capitalize(): why for name, why in state.skipped.items()}
    return (f"{name}: " + why for name, why in reasons.items())
