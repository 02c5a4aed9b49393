"""Finds each stage's best plausible coefficients, for many stages at once.

Every start runs on a small sample with a mild loss. The best few that differ run on a larger one
with the chosen loss. The winner is drawn towards an ordinary tire as far as the data allow, and
then polished on all rows.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mfjax.fitting import batches, descent, devices, noise, uncertainty
from mfjax.fitting.entrant import Entrant
from mfjax.fitting.kernel import End, Residual
from mfjax.fitting.losses import Loss
from mfjax.fitting.stage import Equation, Solution, Stage
from mfjax.fitting.starts import starting_points, stratified

_HEAT_ROWS = 512
"""With its probes, a sample fills whole tiles."""
_FINALISTS = 6
_POLISHES, _RELAXATIONS = 6, 8


def prepare(equation: Equation, loss: Loss, stages: int, starts: int, rows: int) -> None:
    """Begin compiling in the background what `run` will need."""
    residual = equation.residual(loss)
    for dtype, jobs, longest in ((devices.search_dtype(), starts, 0), (np.float64, 1, rows)):
        batches.program(residual, batches.layout(residual, dtype, stages * jobs, longest))


def run(stages: Sequence[Stage], loss: Loss, starts: int, seed: int) -> list[Solution]:
    """Solve stages that share one equation."""
    residual = stages[0].equation.residual(loss)
    entrants = []
    for stage in stages:
        searching = not stage.linear and not stage.settled.issuperset(stage.free)
        points = starting_points(stage, starts if searching else 1, seed)
        entrants.append(Entrant(stage, loss, points))
        if stage.refit:
            entrants[-1].measure_noise()
            entrants[-1].balance.begin(stage.relaxed)
    fresh = [entrant for entrant in entrants if not entrant.stage.refit]
    _heats(residual, fresh)
    undetermined = _finals(residual, fresh)
    _towards_ordinary(residual, fresh)
    _freeze(residual, [pair for pair in zip(fresh, undetermined, strict=True) if pair[1]])
    _beyond_custom(residual, [e for e in fresh if e.customary])
    _polish(residual, entrants)
    for entrant in entrants if loss.own else ():
        _descend(entrant)
    _measure_uncertainty(residual, fresh)
    return [entrant.solution() for entrant in entrants]


def _heats(residual: Residual, entrants: list[Entrant]) -> None:
    problems = [
        e.problem(stratified(e.stage.order, _HEAT_ROWS - e.probes.shape[1]), mild=True)
        for e in entrants
    ]
    ends = batches.solve(residual, problems, devices.search_dtype(), 60, 3e-4)
    for entrant, end in zip(entrants, ends, strict=True):
        entrant.start_costs = np.sqrt(end.cost.astype(np.float64)) * entrant.peak
        entrant.points = _best_distinct(end)
        entrant.measure_noise()


def _finals(residual: Residual, entrants: list[Entrant]) -> list[dict[str, str]]:
    """Returns for each the coefficients that its winner leaves undetermined, with the reasons."""
    problems = [e.problem(e.sample) for e in entrants]
    ends = batches.solve(residual, problems, np.float64, 60, 1e-4, grams=True)
    undetermined = []
    for entrant, problem, end in zip(entrants, problems, ends, strict=True):
        finalists, winner = _best_distinct(end), np.argmin(end.cost)
        entrant.points, entrant.rivals = finalists[:1], finalists[1:]
        entrant.measure_noise()
        gram = end.gram[winner] - problem.pull * np.eye(residual.unknowns)
        undetermined.append(entrant.undetermined(gram))
    return undetermined


def _towards_ordinary(residual: Residual, entrants: list[Entrant]) -> None:
    """Add the expectations, and relax them topic by topic until the data can afford them."""
    for entrant in entrants:
        entrant.balance.begin(entrant.stage.relaxed)
    for _ in range(_RELAXATIONS):
        points = {entrant: entrant.points for entrant in entrants}
        # A stiff limit strands a search that starts beyond it, so it is soft at first.
        beyond = [entrant for entrant in entrants if entrant.departures()]
        for group, stiffness, tolerance in ((beyond, 0.03, 3e-4), (entrants, 1.0, 1e-4)):
            problems = [
                replace(e.problem(e.sample, stiffness=stiffness), starts=points[e]) for e in group
            ]
            ends = batches.solve(residual, problems, np.float64, 100, tolerance)
            points |= {entrant: end.point for entrant, end in zip(group, ends, strict=True)}
        unsettled = []
        for entrant, point in points.items():
            if entrant.can_afford(point[0]):
                entrant.points = point
            else:
                entrant.relax(point[0])
                unsettled.append(entrant)
        entrants = unsettled
    for entrant in entrants:
        entrant.balance.give_up()


def _freeze(residual: Residual, doubtful: list[tuple[Entrant, dict[str, str]]]) -> None:
    """The winner runs again without these coefficients, and stays so unless that costs much."""
    problems = []
    for entrant, reasons in doubtful:
        free = entrant.problem(entrant.sample)
        held = np.isin(entrant.stage.equation.unknowns, list(reasons))
        lower, upper = (np.where(held, free.anchor, x) for x in (free.lower, free.upper))
        problems += [free, replace(free, lower=lower, upper=upper)]
    ends = batches.solve(residual, problems, np.float64, 60, 1e-4)
    for (entrant, reasons), with_them, without in zip(doubtful, ends[::2], ends[1::2], strict=True):
        if without.cost[0] <= with_them.cost[0] * entrant.by_chance(len(reasons)):
            entrant.freeze(reasons)
            entrant.points = without.point


def _beyond_custom(residual: Residual, entrants: list[Entrant]) -> None:
    """Free the terms that were held at their customary values, and keep them free if that pays."""
    held = [entrant.release() for entrant in entrants]
    ends = batches.solve(residual, [e.problem(e.sample) for e in entrants], np.float64, 60, 3e-5)
    for entrant, names, end in zip(entrants, held, ends, strict=True):
        freed = entrant.cost(entrant.errors(end.point[0])) * entrant.by_chance(len(names))
        if freed < entrant.cost(entrant.errors(entrant.points[0])):
            entrant.points = end.point
        else:
            entrant.freeze(dict.fromkeys(names, "the data fit as well with its usual value"))


def _best_distinct(end: End) -> np.ndarray:
    ranking = np.argsort(end.cost, kind="stable")
    cost = end.cost[ranking]
    # Equal costs mean the same minimum, and one at twice the best cost has lost for good.
    differs = np.concatenate([[True], (cost[1:] > cost[:-1] * 1.003) & (cost[1:] < 2 * cost[0])])
    return end.point[ranking[differs][:_FINALISTS]]


def _polish(residual: Residual, entrants: list[Entrant]) -> None:
    """Repeat while the winner is implausible, or the noise proves far lower than was thought."""
    for _ in range(_POLISHES):
        problems = [e.problem(e.stage.order) for e in entrants]
        ends = batches.solve(residual, problems, np.float64, 100, 2e-6, grams=True)
        unfinished = []
        for entrant, end in zip(entrants, ends, strict=True):
            assumed, entrant.points, entrant.gram = entrant.noise, end.point, end.gram[0]
            entrant.measure_noise()
            entrant.inspect()
            entrant.plausible &= bool(np.isfinite(end.cost[0]))
            if not entrant.plausible or 1e-9 < entrant.noise < assumed / 2:
                unfinished.append(entrant)
        entrants = unfinished


def _descend(e: Entrant) -> None:
    for _ in range(_POLISHES if e.plausible else 0):
        starts = np.vstack([e.points, *e.rivals])
        limits = e.probes, e.penalty, e.balance.pairs()
        e.points = descent.best(e.stage, e.loss, starts, e.gram, *limits, e.peak)[None]
        e.inspect()
        if e.plausible:
            return


def _measure_uncertainty(residual: Residual, entrants: list[Entrant]) -> None:
    """One pass without a step gives every sweep's gradient."""
    problems = []
    for entrant in entrants:
        rows, edges = uncertainty.clusters(entrant.stage.sweep)
        starts = np.repeat(entrant.points, len(edges) - 1, axis=0)
        problems.append(
            replace(entrant.problem(rows, alone=True), starts=starts, edges=edges, pull=0.0)
        )
    ends = batches.solve(residual, problems, np.float64, 0, 0.0, grams=True)
    for e, problem, end in zip(entrants, problems, ends, strict=True):
        stage, width = e.stage, problem.upper - problem.lower
        count, slow = len(stage.target), 0.0
        if uncertainty.has_few_sweeps(stage.sweep):
            errors = stage.errors(e.points[0], stage.table) / e.peak
            e.serial = noise.serial(
                e.tame(errors, np.arange(count), errors) * e.peak, len(stage.free)
            )
            slow = e.serial.slow / e.peak**2
        names = stage.equation.unknowns
        e.covariance = uncertainty.covariance(
            names, end, count, width, e.pull(count), slow, len(e.balance.pairs().gain) > 0
        )
