"""Finds a stage's best plausible coefficients from many starts.

`_search` is the whole method, written for one stage. `solve` runs it for many stages in lockstep,
and puts their least-squares problems into shared calls of the device.

The host decides between those calls, so a fit is never one program on a GPU. Only `refit` is.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from mfjax.fitting.lsq import batches, devices
from mfjax.fitting.lsq.batches import Problem
from mfjax.fitting.lsq.kernel import End
from mfjax.fitting.lsq.losses import Loss, robust_sigma
from mfjax.fitting.search import covariance, custom_loss
from mfjax.fitting.search.equation import Equation
from mfjax.fitting.search.stage import Solution, Stage, starting_points
from mfjax.fitting.search.stage_search import StageSearch
from mfjax.measurements.sampling import stratified
from mfjax.models.backend import lockstep


class Starts(NamedTuple):
    first: int
    """So many are tried at first."""
    most: int
    seed: int


class _Round(NamedTuple):
    """The solver's settings for one step of the search. Steps run in the order of `number`."""

    number: int
    max_steps: int
    tolerance: float
    keep_gram: bool = False
    """Whether JᵀJ is wanted, which takes float64."""


_SCREEN = _Round(0, 60, 3e-4)
_REFINE = _Round(1, 60, 1e-4, keep_gram=True)
_SOFT_LIMITS = _Round(2, 100, 3e-4)
_EXPECT = _Round(3, 100, 1e-4)
_EMPHASISE = _Round(4, 100, 1e-4)
_FREEZE = _Round(5, 60, 1e-4)
_RELEASE = _Round(6, 60, 3e-5)
_APPROACH = _Round(7, 100, 3e-5)
_POLISH = _Round(8, 100, 2e-6, keep_gram=True)
_GRADIENTS = _Round(9, 0, 0.0, keep_gram=True)

_SAME_COST = 1.003
"""Two starts whose costs are within this factor have found the same minimum."""
_FEW_ROWS = 128
"""Fewer rows than this can have a narrow best minimum beside a wide one that draws most starts."""
_MOST_REFINED, _MOST_POLISHES, _MOST_RELAXATIONS = 6, 6, 8

_Request = tuple[_Round, type, tuple[Problem, ...]]


def compile_ahead(
    equation: Equation, loss: Loss, stages: int, starts: int, rows: int, dtype: type
) -> None:
    """Begin to compile in the background what `solve` will need. Warm stages have no `starts`."""
    residual = equation.residual(loss)
    steps = [(dtype, stages * starts, devices.TILE), (np.float64, stages, rows)]
    for precision, jobs, each in steps if starts else [(dtype, stages, rows)]:
        shape = devices.layout(residual, precision, jobs, jobs * each, each, dtype is np.float64)
        batches.program(residual, shape)


def solve(
    stages: Sequence[Stage], loss: Loss, starts: Starts, dtype: type, tables: batches.Tables
) -> list[Solution]:
    """Solve stages that share one equation. Steps that need no more are taken in `dtype`."""
    residual = stages[0].equation.residual(loss)

    def answer(requests: list[_Request]) -> list[list[End]]:
        (step, precision, *_), problems = requests[0], [x for *_, own in requests for x in own]
        ends = iter(
            batches.solve(
                residual,
                problems,
                precision,
                step.max_steps,
                step.tolerance,
                keep_gram=step.keep_gram,
                is_brief=dtype is np.float64,
                tables=tables,
            )
        )
        return [[next(ends) for _ in own] for *_, own in requests]

    def rank(request: _Request) -> tuple[int, bool]:
        return request[0].number, request[1] is np.float64

    return lockstep.run([partial(_search, x, loss, starts, dtype) for x in stages], rank, answer)


def _ask(search: StageSearch, step: _Round, *problems: Problem) -> list[End]:
    return lockstep.ask((step, np.float64 if step.keep_gram else search.precision, problems))


def _search(stage: Stage, loss: Loss, starts: Starts, dtype: type) -> Solution:
    one_will_do = stage.linear or stage.settled.issuperset(stage.free)
    points = starting_points(stage, 1 if one_will_do else starts.most, starts.seed)
    # A linear stage takes so few steps that a program in float32 would not repay its compilation.
    precision = np.float64 if stage.linear and not stage.warm else dtype
    search = StageSearch.begin(stage, loss, points, precision)
    if stage.warm:
        search = search.at(points).with_weight_factors(dict(stage.weight_factors))
        return _solution(_polish(search, rivals=points[:0]))
    search, start_costs = _screen_starts(search, starts.first)
    search, rivals, undetermined = _refine_best(search)
    power = search.misfit()
    search = _add_expectations(search)
    search = _emphasise(search, power)
    if undetermined:
        search = _try_freezing(search, undetermined)
    if search.held:
        search = _try_releasing(search)
    search = _polish(search, rivals)
    return _with_errors(search, replace(_solution(search), start_costs=start_costs))


def _screen_starts(search: StageSearch, first: int) -> tuple[StageSearch, np.ndarray]:
    """Run starts on one tile of rows with a mild loss. Also return each one's RMS error."""
    rows = stratified(search.stage.order, devices.TILE - search.probes.shape[1])
    problem = search.problem(rows, mild=True)
    (end,) = _ask(search, _SCREEN, problem._replace(starts=problem.starts[:first]))
    agree = len(rows) >= _FEW_ROWS and end.cost.max() < _SAME_COST * end.cost.min()
    if first < len(problem.starts) and not agree:
        (more,) = _ask(search, _SCREEN, problem._replace(starts=problem.starts[first:]))
        end = end._replace(
            point=np.vstack([end.point, more.point]), cost=np.append(end.cost, more.cost)
        )
    return search.at(_best_distinct(end)), np.sqrt(end.cost.astype(np.float64)) * search.peak


def _refine_best(search: StageSearch) -> tuple[StageSearch, np.ndarray, dict[str, str]]:
    """Run the best few on a larger sample with the chosen loss, and keep the best of them.

    Also return the other minima, and the coefficients that the best one leaves undetermined.
    """
    problem = search.problem(search.sample)
    (end,) = _ask(search, _REFINE, problem)
    minima, stage = _best_distinct(end), search.stage
    search = search.at(minima[:1])
    gram = end.gram[np.argmin(end.cost)] - problem.prior_weight * np.eye(minima.shape[1])
    if not np.isfinite(gram).all():
        return search, minima[1:], {}
    names = [name for name in stage.free if name not in search.held]
    names.sort(key=lambda name: stage.free[name].rank)
    index = [stage.equation.unknowns.index(name) for name in names]
    gram, rows = gram[np.ix_(index, index)], len(stage.target)
    return search, minima[1:], covariance.undetermined(gram, names, search.noise, rows)


def _best_distinct(end: End) -> np.ndarray:
    ranking = np.argsort(end.cost, kind="stable")
    cost = end.cost[ranking]
    # A start at twice the best cost will not catch up.
    differs = np.concatenate(
        [[True], (cost[1:] > cost[:-1] * _SAME_COST) & (cost[1:] < 2 * cost[0])]
    )
    return end.point[ranking[differs][:_MOST_REFINED]]


def _emphasise(search: StageSearch, power: float) -> StageSearch:
    """Weigh the rows by what engineers read, as far as the formula cannot follow them all.

    Where it can, any weights aim at the same tire, and equal ones find it most precisely. They
    also decide which limits the data overrule, or a miss near zero slip could bend the far end.
    """
    if search.stage.emphasis is None or not power:
        return search
    search = replace(search, stage=search.stage.with_emphasis(power))
    (end,) = _ask(search, _EMPHASISE, search.problem(search.sample))
    return search.at(end.point)


def _add_expectations(search: StageSearch) -> StageSearch:
    """Add the priors and limits, and relax them topic by topic until the data allow them."""
    search = search.with_weight_factors(dict(search.stage.weight_factors))
    search = replace(search, breaks_a_limit=bool(search.departures()))
    for _ in range(_MOST_RELAXATIONS):
        points = search.points
        if search.breaks_a_limit:
            # A stiff limit strands a search that starts beyond it, so it is soft at first.
            # Without this step, a sliding ratio far below that of the data alone is not reached.
            (end,) = _ask(search, _SOFT_LIMITS, search.problem(search.sample, stiffness=0.03))
            points = end.point
        (end,) = _ask(search, _EXPECT, search.problem(search.sample)._replace(starts=points))
        if search.data_allow(end.point[0]):
            return replace(search, points=end.point)
        penalties = search.weighting.penalties()
        before, after = (search.stage.violations(x, penalties) for x in (search.best, end.point[0]))
        search = replace(search, weighting=search.weighting.relaxed(before, after))
    return search.with_weight_factors(dict.fromkeys(search.stage.weight_factors, 0.0))


def _try_freezing(search: StageSearch, reasons: dict[str, str]) -> StageSearch:
    """Freeze these coefficients, unless that raises the cost by more than chance would."""
    free = search.problem(search.sample)
    chosen = np.isin(search.stage.equation.unknowns, list(reasons))
    lower, upper = (np.where(chosen, free.prior_mean, x) for x in (free.lower, free.upper))
    with_them, without = _ask(search, _FREEZE, free, free._replace(lower=lower, upper=upper))
    if without.cost[0] <= with_them.cost[0] * search.by_chance(len(reasons)):
        return replace(search.with_frozen(reasons), points=without.point)
    return search


def _try_releasing(search: StageSearch) -> StageSearch:
    """Free the coefficients that are fitted only if needed, and freeze them if they are not."""
    names, search = search.held, replace(search, held=())
    (end,) = _ask(search, _RELEASE, search.problem(search.sample))
    freed = search.cost(search.errors(end.point[0])) * search.by_chance(len(names))
    if freed < search.cost(search.errors(search.best)):
        return replace(search, points=end.point)
    return search.with_frozen(dict.fromkeys(names, "the data fit as well with its usual value"))


def _polish(search: StageSearch, rivals: np.ndarray) -> StageSearch:
    """Run the best point on all rows, and then under the user's own loss if there is one.

    It runs again while it is implausible, or if the noise proves far lower than was thought.
    """
    stage = search.stage
    # A resampled fit needs no last digits. Any other gets near them first in a cheaper way, which
    # is in float32 or else on a quarter of the rows.
    is_float32, last = search.precision is np.float32, _POLISH
    every = np.arange(len(stage.order))
    rows = every if is_float32 else stratified(stage.order, len(every) // 4 + 1)
    if stage.warm and not search.loss.own:
        last = _APPROACH
    elif len(rows) > len(search.sample) and (is_float32 or not stage.linear):
        (end,) = _ask(search, _APPROACH, search.problem(rows))
        search = replace(search, points=end.point)
    for _ in range(_MOST_POLISHES):
        (end,) = _ask(search, last, search.problem(every))
        assumed, search = search.noise, search.at(end.point).checked()
        search = replace(search, plausible=search.plausible and bool(np.isfinite(end.cost[0])))
        if search.plausible and not 1e-9 < search.noise < assumed / 2:
            break
    for _ in range(_MOST_POLISHES if search.loss.own and search.plausible else 0):
        best = custom_loss.best(search, np.vstack([search.points, rivals]), end.gram[0])
        search = replace(search, points=best[None]).checked()
        if search.plausible:
            break
    return search


def _with_errors(search: StageSearch, solution: Solution) -> Solution:
    """One pass without a step gives each sweep's gradient, from which the covariance follows."""
    stage, names, serial = search.stage, search.stage.equation.unknowns, None
    every, stress = np.arange(len(stage.target)), np.ones(len(stage.target))
    if covariance.has_few_sweeps(stage.sweep):
        errors = stage.errors(search.best, stage.table) / search.peak
        counted = search.factors(errors, every)
        errors = np.where(counted, errors, 0)
        # The curve runs through the middle of a loop, so the loop is no error of its coefficients.
        loop = covariance.loop(errors, stage.slip, stage.load)
        stress = stress if stage.stress is None else stage.stress
        serial = covariance.serial((errors - loop) * counted * search.peak, len(stage.free))
        table = np.vstack([stage.table[:-1], stage.target + loop * search.peak])
        search = replace(search, stage=replace(stage, table=table))
    rows, edges = covariance.clusters(stage.sweep)
    problem = search.problem(rows, alone=True)
    room = np.array(
        [(x.high - x.low) / 2 if (x := stage.undetermined.get(n)) else 0 for n in names]
    )
    lower, upper = problem.lower - room, problem.upper + room
    starts = np.repeat(search.points, len(edges) - 1, axis=0)
    at_optimum = problem._replace(lower=lower, upper=upper, starts=starts, edges=edges)
    (by_cluster,) = _ask(search, _GRADIENTS, at_optimum._replace(prior_weight=0.0))
    fitted, left_open = covariance.estimate(
        names,
        by_cluster,
        rows=len(every),
        width=upper - lower,
        is_free=problem.upper > problem.lower,
        prior_weight=search.least_prior_weight(len(every)),
        least_variance=serial.slow / search.peak**2 if serial else 0.0,
        stress=np.divide(*np.add.reduceat([stress[rows] ** 2, stress[rows]], edges[:-1], axis=1)),
        has_expectations=len(search.weighting.penalties().gain) > 0,
    )
    return replace(solution, covariance=fitted, left_open=left_open, noise=serial)


def _solution(search: StageSearch) -> Solution:
    stage = search.stage
    point = dict(zip(stage.equation.unknowns, search.best.tolist(), strict=True))
    measured = search.sampled[-1] / search.peak
    # Where most rows dwell near zero slip, the curve's own height gives the size of the data.
    size = max(robust_sigma(measured), 0.5 * np.abs(measured + search.residuals).max())
    threshold = float(np.max(search.loss.outlier_threshold(search.scatter(search.sample))))
    return Solution(
        values={
            name: x for name, x in point.items() if name in stage.free or name in search.frozen
        },
        plausible=search.plausible,
        frozen=search.frozen,
        on_bound=frozenset(
            name
            for name, span in stage.free.items()
            if min(point[name] - span.low, span.high - point[name]) < 1e-3 * (span.high - span.low)
        ),
        outlier_threshold=threshold * search.peak,
        explained=1 - (robust_sigma(search.residuals) / (size or 1)) ** 2,
        weight_factors=search.weighting.weight_factors,
        departures=search.departures() if search.breaks_a_limit else (),
        emphasised=stage.emphasised,
    )
