"""Finds each stage's best plausible coefficients, for many stages at once.

Every start runs on a small sample with Huber's loss. The best few that differ run on a larger one
with Tukey's, and the winner is polished on all rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mfjax.fitting import batches, devices, losses, uncertainty
from mfjax.fitting.batches import Problem
from mfjax.fitting.kernel import End
from mfjax.fitting.stage import MARGIN, Equation, Solution, Stage
from mfjax.fitting.starts import starting_points, stratified

# Samples, probes included, fill whole tiles.
_HEAT_ROWS, _FINAL_ROWS = 512, 4096
_FINALISTS = 6
_POLISHES = 6

# These three are shares of the channel's peak.
_HUBER_THRESHOLD = 0.05
_LEAST_TUKEY_THRESHOLD = 0.03
_GUESSED_NOISE = 0.02

_NO_THRESHOLD = 1e3
_TUKEY_SIGMAS = 8.0
_PENALTY = 0.1
_PRIOR_WIDTH = 0.25
"""In box widths. The prior weighs as much as one row, so it only settles what no row does."""


@dataclass
class _Entrant:
    """A stage on its way through the race."""

    stage: Stage
    points: np.ndarray
    """Candidates, the best first."""
    noise: float = _GUESSED_NOISE
    penalty: float = _PENALTY
    plausible: bool = False
    start_costs: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def __post_init__(self) -> None:
        stage = self.stage
        self.probes = stage.grid(stage.probes)
        self.sample = stratified(stage.order, _FINAL_ROWS - self.probes.shape[1])
        size = np.abs(stage.target[self.sample])
        self.peak = float(np.quantile(size, 0.9) or size.max() or 1.0)

    def problem(self, rows: np.ndarray, loss: float) -> Problem:
        stage, probes = self.stage, self.probes.shape[1]
        table = np.empty((len(stage.table) + 2, len(rows) + probes))
        measured, probed = table[:, : len(rows)], table[:, len(rows) :]
        weight = stage.weight[rows]
        measured[:-2], measured[-2] = stage.table[:, rows], 0
        measured[-1] = np.sqrt(weight / weight.sum())
        probed[:-2], probed[-2], probed[-1] = self.probes, 1, self.penalty
        threshold = max(_TUKEY_SIGMAS * self.noise, _LEAST_TUKEY_THRESHOLD)
        threshold = threshold if loss == losses.TUKEY else _HUBER_THRESHOLD
        threshold = threshold if stage.robust else _NO_THRESHOLD
        constants = np.array([*stage.constants, 1 / self.peak, threshold, loss])
        lower, upper, anchor = map(stage.vector, ("low", "high", "guess"))
        pull = (self.noise / _PRIOR_WIDTH) ** 2 / len(rows)
        return Problem(table, constants, lower, upper, self.points, anchor, pull)

    def measure_noise(self) -> None:
        errors = self.stage.errors(self.points[0], self.stage.table[:, self.sample])
        self.noise = losses.robust_sigma(errors) / self.peak

    def inspect(self) -> None:
        """Check the leader on the fine grid, and probe harder where it fails."""
        grid = self.stage.grid(self.stage.checks)
        margin = self.stage.least_margin(self.points[0], grid)
        self.plausible = bool(np.all(margin > MARGIN / 10))
        if not self.plausible:
            self.probes = np.hstack([self.probes, grid[:, np.argsort(margin)[:32]]])
            self.penalty *= 4


def prepare(equation: Equation, stages: int, starts: int, rows: int) -> None:
    """Begin compiling in the background what `run` will need."""
    for dtype, jobs, longest in ((devices.search_dtype(), starts, 0), (np.float64, 1, rows)):
        shape = batches.layout(equation.residual, dtype, stages * jobs, longest)
        batches.program(equation.residual, shape)


def run(stages: Sequence[Stage], starts: int, seed: int) -> list[Solution]:
    """Solve stages that share one equation."""
    residual = stages[0].equation.residual
    entrants = []
    for stage in stages:
        searching = not stage.linear and not stage.settled.issuperset(stage.free)
        entrants.append(_Entrant(stage, starting_points(stage, starts if searching else 1, seed)))

    heats = [
        e.problem(stratified(e.stage.order, _HEAT_ROWS - e.probes.shape[1]), losses.HUBER)
        for e in entrants
    ]
    ends = batches.solve(residual, heats, devices.search_dtype(), 60, 3e-4)
    for entrant, end in zip(entrants, ends, strict=True):
        entrant.start_costs = np.sqrt(end.cost.astype(np.float64)) * entrant.peak
        entrant.points = _best_distinct(end)
        entrant.measure_noise()

    finals = [e.problem(e.sample, losses.TUKEY) for e in entrants]
    ends = batches.solve(residual, finals, np.float64, 60, 1e-4)
    for entrant, end in zip(entrants, ends, strict=True):
        entrant.points = _best_distinct(end)[:1]
        entrant.measure_noise()

    _polish(entrants)
    return [
        Solution(_named(e.stage, e.points[0]), _named(e.stage, error), e.start_costs, e.plausible)
        for e, error in zip(entrants, _standard_errors(entrants), strict=True)
    ]


def _best_distinct(end: End) -> np.ndarray:
    ranking = np.argsort(end.cost, kind="stable")
    cost = end.cost[ranking]
    # Equal costs mean the same minimum, and one at twice the best cost has lost for good.
    differs = np.concatenate([[True], (cost[1:] > cost[:-1] * 1.003) & (cost[1:] < 2 * cost[0])])
    return end.point[ranking[differs][:_FINALISTS]]


def _polish(entrants: list[_Entrant]) -> None:
    """Repeat while the winner is implausible, or the noise proves far lower than was thought."""
    residual = entrants[0].stage.equation.residual
    for _ in range(_POLISHES):
        problems = [e.problem(e.stage.order, losses.TUKEY) for e in entrants]
        ends = batches.solve(residual, problems, np.float64, 100, 2e-6)
        unfinished = []
        for entrant, end in zip(entrants, ends, strict=True):
            assumed, entrant.points = entrant.noise, end.point
            entrant.measure_noise()
            entrant.inspect()
            entrant.plausible &= bool(np.isfinite(end.cost[0]))
            if not entrant.plausible or 1e-9 < entrant.noise < assumed / 2:
                unfinished.append(entrant)
        entrants = unfinished


def _standard_errors(entrants: list[_Entrant]) -> list[np.ndarray]:
    """One pass without a step gives every sweep's gradient."""
    problems = []
    for entrant in entrants:
        rows, edges = uncertainty.clusters(entrant.stage.sweep)
        starts = np.repeat(entrant.points, len(edges) - 1, axis=0)
        problem = entrant.problem(rows, losses.TUKEY)
        problems.append(replace(problem, starts=starts, edges=edges, pull=0.0))
    ends = batches.solve(entrants[0].stage.equation.residual, problems, np.float64, 0, 0.0)
    return [
        uncertainty.standard_errors(end, len(e.stage.target), problem.upper - problem.lower)
        for e, problem, end in zip(entrants, problems, ends, strict=True)
    ]


def _named(stage: Stage, vector: np.ndarray) -> dict[str, float]:
    pairs = zip(stage.equation.unknowns, vector.tolist(), strict=True)
    return {name: value for name, value in pairs if name in stage.free}
