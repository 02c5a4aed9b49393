"""Adds the temperature terms to a stage, and keeps them only if the data show an effect."""

from collections.abc import Mapping

import numpy as np

from mfjax.fitting.planning import temperatures
from mfjax.fitting.planning.setup import Setup
from mfjax.fitting.planning.stages import Request, fit_stage
from mfjax.fitting.planning.state import Plan, State
from mfjax.fitting.planning.terms import TermGroup
from mfjax.fitting.recipes import mf_terms
from mfjax.fitting.search.stage import Solution
from mfjax.models.mf import thermal

_FALSE_ALARMS = 1e-3
"""How often data without an effect would pass for data with one."""


def fit_with_terms(
    setup: Setup,
    state: State,
    request: Request,
    groups: list[TermGroup],
    held: Mapping[str, str] | None = None,
) -> Plan:
    """`fit_stage` with the temperature terms of its channel, if the fit has them."""
    held, names = dict(held or {}), thermal.terms_of(request.channel)
    if not setup.options.temperature:
        return (yield from fit_stage(setup, state, request, groups, held))
    groups = groups + mf_terms.of_temperature(request.channel)
    if reason := temperatures.why_uninformative(request.rows):
        return (
            yield from fit_stage(setup, state, request, groups, held | dict.fromkeys(names, reason))
        )
    fitted = yield from fit_stage(setup, state, request, groups, held)
    # Terms that the user, an earlier stage or an earlier fit has settled on need no test.
    known = setup.options.choices.asked | state.solved | {n for n in names if state.values[n]}
    free = [name for name in names if name in fitted.solved and name not in fitted.frozen]
    if not free or known & set(names) or setup.task.warm_start:
        return fitted
    if _is_significant(fitted.history[-1].solution, free):
        return fitted
    none = dict.fromkeys(names, "the data show no effect of temperature")
    return (yield from fit_stage(setup, state, request, groups, none | held))


def _is_significant(solution: Solution, names: list[str]) -> bool:
    """Wald's test of all the terms together, which both estimates of the covariance must pass."""
    from scipy.special import chdtri

    covariance = solution.covariance.without(set(solution.covariance.names) - set(names))
    size = np.array(list(covariance.errors().values())) + 1e-150
    values = np.array([solution.values[name] for name in covariance.names]) / size
    return all(
        values @ np.linalg.solve(matrix / size / size[:, None] + 1e-9 * np.eye(len(size)), values)
        > chdtri(len(size), _FALSE_ALARMS)
        for matrix in (covariance.white, covariance.clustered)
    )
