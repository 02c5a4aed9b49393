"""Adds the temperature terms to a stage, and says what they do or would do for a fitted tire.

The terms are kept only if the data show an effect, so the stage is fitted without them first. The
fit with them also allows for a loop between the two directions of a sweep, which the terms would
otherwise absorb. The loop is no part of the tire.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from mfjax.errors import keyword
from mfjax.fitting.planning import temperatures
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.stages import Request, fit_stage
from mfjax.fitting.planning.state import State
from mfjax.fitting.planning.terms import TermGroup, effect
from mfjax.fitting.recipes import mf_terms
from mfjax.fitting.recipes.mf_equations import LOOPS
from mfjax.fitting.search.equation import MEASURED
from mfjax.fitting.search.stage import Solution
from mfjax.measurements.container import Measurements
from mfjax.measurements.sampling import stratified
from mfjax.measurements.units import shown
from mfjax.models import evaluation, ranges
from mfjax.models.mf import factors, thermal
from mfjax.models.quantities import CORE_CONDITIONS, SLIP_OF, Inputs
from mfjax.models.tire import Tire

NO_EFFECT = (
    "the data show no effect of temperature that a misfit or a lag would not explain as well"
)
_WIDEST_LOOP = 0.05
"""A slip [-, rad]."""


def fit_with_terms(
    setup: Setup,
    state: State,
    request: Request,
    groups: list[TermGroup],
    held: Mapping[str, str] | None = None,
) -> State:
    """`fit_stage` with the temperature terms of its channel, if the fit has them."""
    held, names = dict(held or {}), thermal.terms_of(request.channel)
    choices, warm = setup.options.choices, setup.task.warm_start
    if setup.options.temperature:
        groups = groups + mf_terms.of_temperature(request.channel)
        if reason := temperatures.why_uninformative(request.rows):
            held |= dict.fromkeys(names, reason)
    idle = {*held, *choices.held, *(warm.frozen if warm else ())}
    if not setup.options.temperature or idle.issuperset(names):
        return fit_stage(setup, state, request, groups, held)

    without = dict.fromkeys(names, NO_EFFECT) | held
    plain = fit_stage(setup, state, request, groups, without)
    residuals = _residuals(plain, request)
    # Terms that the user, an earlier stage or an earlier fit has settled on need no test.
    settled = choices.asked | state.solved | {name for name in names if state.values[name]}
    is_settled = bool(warm or settled & set(names))
    if not is_settled and not _sampled(residuals).follow_temperature():
        return plain

    columns = {**request.row_columns, "loop": residuals.slope * residuals.travel}
    loops = [effect(LOOPS[0], "", _WIDEST_LOOP), effect(LOOPS[1], "df", _WIDEST_LOOP)]
    request = replace(request, row_columns=columns)
    fitted = _without_loops(fit_stage(setup, state, request, [*groups, loops], held))
    free = [name for name in names if name in fitted.solved and name not in fitted.frozen]
    if is_settled or (free and _is_significant(fitted.history[-1].solution, free)):
        return fitted
    return plain


def _residuals(state: State, request: Request) -> temperatures.Residuals:
    rows, equation, slip = request.rows, request.equation, SLIP_OF[request.channel]
    unknowns, constants = (
        [state.values[n] for n in x] for x in (equation.unknowns, equation.constants)
    )

    def curve(columns: dict[str, np.ndarray]) -> np.ndarray:
        table = request.table(columns, equation.columns)
        return equation.on_host(unknowns, constants, table[:-1], MEASURED)

    return temperatures.Residuals.of(rows, request.channel, curve, temperatures.travel(rows, slip))


def _sampled(residuals: temperatures.Residuals) -> temperatures.Residuals:
    chosen = stratified(np.arange(len(residuals.rows)), temperatures.SAMPLE)
    return replace(residuals, **{n: x[chosen] for n, x in vars(residuals).items() if n != "slip"})


def _without_loops(state: State) -> State:
    """The state as if the loop had not been fitted. The standard errors still allow for it."""

    def rest(by_name: Mapping[str, Any]) -> dict[str, Any]:
        return {name: x for name, x in by_name.items() if name not in LOOPS}

    *earlier, last = state.history
    solution = replace(
        last.solution,
        values=rest(last.solution.values),
        frozen=rest(last.solution.frozen),
        covariance=last.solution.covariance.without(LOOPS),
        left_open=last.solution.left_open.without(LOOPS),
    )
    history = (*earlier, replace(last, solution=solution))
    state = replace(state, frozen=rest(state.frozen), history=history)
    return state.with_values(dict.fromkeys(LOOPS, 0.0))


def _is_significant(solution: Solution, names: list[str]) -> bool:
    """Wald's test of all the terms together, which both estimates of the covariance must pass."""
    from scipy.special import chdtri

    covariance = solution.covariance.without(set(solution.covariance.names) - set(names))
    size = np.array(list(covariance.errors().values())) + 1e-150
    values = np.array([solution.values[name] for name in covariance.names]) / size
    return all(
        values @ np.linalg.solve(matrix / size / size[:, None] + 1e-9 * np.eye(len(size)), values)
        > chdtri(len(size), temperatures.FALSE_ALARMS)
        for matrix in (covariance.white, covariance.clustered)
    )


_FEWEST_ROWS = 60
_MUCH = 0.2
"""A fit is told of temperature if that would take this share off an RMSE."""


def remarks(tire: Tire, setup: Setup, frozen: Mapping[str, str], has_terms: bool) -> Iterator[str]:
    """`has_terms` is whether the model can have temperature terms."""
    data, options = setup.data, setup.options
    if options.temperature and not ranges.nominal_temperature(tire):
        reasons = (
            frozen[name] for name in (*factors.MU_Y.warmth, *thermal.TERMS) if name in frozen
        )
        yield "the tire has no temperature terms: " + next(reasons, NO_EFFECT)
    if options.temperature or data.temperature is None:
        return
    for force, chosen in (("fy", setup.sets.lateral), ("fx", setup.sets.driven)):
        if force in tire.channels and force in data.channels:
            rows = chosen & np.isfinite(data.temperature) & np.isfinite(getattr(data, force))
            gain = _gain(tire, data, rows, force)
            if gain:
                yield (
                    f"the tread's temperature would explain {5 * int(20 * gain)} % or more of the "
                    f"RMSE of {force.capitalize()}; see "
                    + keyword("temperature", True)
                    + ("" if has_terms else " with " + keyword("model", "mf61"))
                )


def _gain(tire: Tire, data: Measurements, chosen: np.ndarray, force: str) -> float:
    """The share of the RMSE in the chosen rows that the temperature terms would remove."""
    slip, sample = SLIP_OF[force], stratified(np.arange(chosen.sum()), temperatures.SAMPLE)
    if len(sample) < _FEWEST_ROWS:
        return 0.0
    every = Measurements._of({name: x[chosen] for name, x in data.columns().items()})
    if temperatures.why_uninformative(rows := every[sample]):
        return 0.0

    def curve(columns: dict[str, np.ndarray]) -> np.ndarray:
        at = Inputs(**{name: x for name, x in columns.items() if name in CORE_CONDITIONS})
        return getattr(evaluation.on_host(tire, at, "capped"), force)

    own = temperatures.Residuals.of(rows, force, curve, temperatures.travel(every, slip)[sample])
    gain = own.gain()
    return gain if gain > _MUCH and own.follow_temperature() else 0.0


def effects(tire: Tire) -> Iterator[tuple[str, str]]:
    """By force: how its friction and stiffness change over its tested temperatures."""
    for force, (low, high) in (("fy", thermal.SPANS["Y"]), ("fx", thermal.SPANS["X"])):
        if any(tire.coefficients(thermal.terms_of(force)).values()):
            ends = np.array([getattr(tire, low), getattr(tire, high)])
            cold_and_hot, usual = (
                evaluation.shape_on_host(tire, Inputs(tire.FNOMIN, temperature=x), force)
                for x in (ends, None)
            )
            friction, stiffness = (
                "{:+.0%} and {:+.0%}".format(*(getattr(cold_and_hot, x) / getattr(usual, x) - 1))
                for x in ("D", "stiffness")
            )
            cold, hot, reference = (shown("temperature", x) for x in (*ends, tire.TEMP_REF))
            yield (
                f"temperature in {force.capitalize()}",
                f"at {cold} and {hot}, friction differs from that at {reference} by {friction}, "
                f"and stiffness by {stiffness}; beyond those the effect levels off",
            )
