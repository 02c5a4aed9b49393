"""A stage on its way through the race."""

from dataclasses import replace
from functools import partial

import numpy as np

from mfjax.fitting import identifiability, losses, noise, ordinary
from mfjax.fitting.balance import Balance
from mfjax.fitting.batches import Problem
from mfjax.fitting.expectations import IMPLAUSIBILITY, MEASURED, Pairs
from mfjax.fitting.stage import MARGIN, Solution, Stage
from mfjax.fitting.starts import stratified
from mfjax.fitting.uncertainty import Covariance

_SAMPLE_ROWS = 4096
_GUESSED_NOISE = 0.02
_PENALTY = 0.1
_PRIOR_WIDTH = 0.25
"""In box widths. This prior only settles the directions that nothing else does."""


class Entrant:
    gram: np.ndarray
    """Of the polished winner."""
    residuals: np.ndarray
    """On the sample, when the noise was last measured. Like the noise, they are over the peak."""

    def __init__(self, stage: Stage, loss: losses.Loss, points: np.ndarray) -> None:
        """`points` are the candidates. From the first round on, the best comes first."""
        self.stage, self.loss, self.points, self.rivals = stage, loss, points, points[:0]
        self.probes = stage.grid(stage.probes)
        self.sample = stratified(stage.order, _SAMPLE_ROWS - self.probes.shape[1])
        self.sampled = stage.table[:, self.sample]
        size = np.abs(self.sampled[-1])
        self.peak = float(np.quantile(size, 0.9) or size.max() or 1.0)
        self.noise, self.penalty, self.plausible = _GUESSED_NOISE, _PENALTY, False
        self.slip_error, self.balance = 0.0, Balance(stage.expected)
        self.customary = [n for n, span in stage.free.items() if span.customary and not stage.refit]
        """These are held at their guesses until the search has a winner."""
        self.start_costs = np.zeros(0)
        self.frozen: dict[str, str] = {}
        self.covariance = Covariance.none()
        self.serial: noise.Noise | None = None

    def problem(
        self, rows: np.ndarray, *, mild: bool = False, alone: bool = False, stiffness: float = 1.0
    ) -> Problem:
        """Expectations, these rows and the probes of plausibility; or the rows `alone`."""
        stage = self.stage
        pairs = Pairs.none(len(stage.table) - 1) if alone else self.balance.pairs(stiffness)
        probes = self.probes[:, :0] if alone else self.probes
        edges = np.cumsum([len(pairs.gain), len(rows), probes.shape[1]])
        table = np.empty((len(stage.table) + 3, edges[-1]))
        expected, measured, probed = np.split(table, edges[:-1], axis=1)
        threshold, kind = self.loss.shape(None if mild else self.scatter(rows))
        weight = np.sqrt(stage.weight[rows] / stage.weight[rows].sum())
        for part, fields in (
            (expected, (pairs.table, 1.0, pairs.figure, pairs.gain)),
            (measured, (stage.table[:, rows], threshold, MEASURED, weight)),
            (probed, (probes, 1.0, IMPLAUSIBILITY, self.penalty)),
        ):
            part[:-3], part[-3], part[-2], part[-1] = fields
        constants = np.array([*stage.constants, 1 / self.peak, kind])
        lower, upper, anchor = map(stage.vector, ("low", "high", "guess"))
        for index in map(stage.equation.unknowns.index, self.customary):
            lower[index] = upper[index] = anchor[index]
        pull = max(self.pull(len(rows)), (self.balance.weight(ordinary.PRIORS) / _PRIOR_WIDTH) ** 2)
        problem = Problem(table, constants, lower, upper, self.points, anchor, pull)
        hinged = 2 * int(pairs.limit.sum())
        return replace(problem, paired=len(pairs.gain), hinged=hinged, knee=self.balance.knee())

    def pull(self, rows: int) -> float:
        return (self.noise / _PRIOR_WIDTH) ** 2 / rows

    def scatter(self, rows: np.ndarray) -> np.ndarray:
        """The size of each row's error, unless it is wild."""
        return np.hypot(self.noise, self.slip_error * self.stage.steepness[rows])

    def errors(self, point: np.ndarray) -> np.ndarray:
        return self.stage.errors(point, self.sampled) / self.peak

    def tame(self, errors: np.ndarray, rows: np.ndarray, judged: np.ndarray) -> np.ndarray:
        """Weighted errors, with zero where the errors `judged` are those of wild rows."""
        weight = self.stage.weight[rows]
        kept = np.abs(judged) <= self.loss.wild_from(self.scatter(rows))
        return np.where(kept, errors, 0) * np.sqrt(weight / weight.mean())

    def measure_noise(self) -> None:
        errors, fitted = self.errors(self.points[0]), len(self.stage.free)
        self.residuals = errors
        self.noise = losses.robust_sigma(errors) / np.sqrt(max(1 - fitted / len(errors), 0.1))
        self.slip_error = noise.slip_error(errors, self.stage.steepness[self.sample], self.noise)
        side = np.sign(self.sampled[-1])
        self.balance.observe(
            noise.level_error(self.tame(errors, self.sample, errors), side, fitted)
        )

    def cost(self, errors: np.ndarray) -> float:
        """The mean square on the rows that were not wild when the noise was measured.

        A robust loss would let a move away from the data pass for more wild rows.
        """
        return float(np.mean(self.tame(errors, self.sample, self.residuals) ** 2))

    def can_afford(self, point: np.ndarray) -> bool:
        """Whether the data bear this point in place of the leader, which followed them alone."""
        best, cost = self.cost(self.residuals), self.cost(self.errors(point))
        # With few rows to spare, a fit's own cost is far below the noise, and varies widely.
        freedom = 1 - len(self.stage.free) / len(self.sample)
        return cost - best <= self.balance.allowance(best / freedom**2, len(self.sample))

    def relax(self, point: np.ndarray) -> None:
        self.balance.relax(*(partial(self.stage.misses, x) for x in (self.points[0], point)))

    def inspect(self) -> None:
        """Check the leader on the fine grid, and probe harder where it fails."""
        grid = self.stage.grid(self.stage.checks)
        margin = self.stage.least_margin(self.points[0], grid)
        self.plausible = bool(np.all(margin > MARGIN / 10))
        if not self.plausible:
            self.probes = np.hstack([self.probes, grid[:, np.argsort(margin)[:32]]])
            self.penalty *= 4

    def undetermined(self, gram: np.ndarray) -> dict[str, str]:
        stage = self.stage
        names = [name for name in stage.free if name not in self.customary]
        names.sort(key=lambda name: stage.free[name].rank)
        index = [stage.equation.unknowns.index(name) for name in names]
        if not np.isfinite(gram).all():
            return {}
        own = gram[np.ix_(index, index)]
        return identifiability.undetermined(own, names, self.noise, len(stage.target))

    def by_chance(self, coefficients: int) -> float:
        """The factor by which this many needless coefficients might lower the sample's cost."""
        return 1 + 4 * coefficients / len(self.sample)

    def release(self) -> list[str]:
        names, self.customary = self.customary, []
        return names

    def freeze(self, reasons: dict[str, str]) -> None:
        stage = self.stage
        free = {name: span for name, span in stage.free.items() if name not in reasons}
        values = {**stage.values, **{name: stage.free[name].guess for name in reasons}}
        self.stage = replace(stage, free=free, values=values)
        self.frozen |= reasons

    def solution(self) -> Solution:
        pairs = zip(self.stage.equation.unknowns, self.points[0].tolist(), strict=True)
        measured = self.sampled[-1] / self.peak
        # The curve's own height counts where most rows dwell near zero slip.
        size = max(losses.robust_sigma(measured), 0.5 * np.abs(measured + self.residuals).max())
        return Solution(
            {
                name: value
                for name, value in pairs
                if name in self.stage.free or name in self.frozen
            },
            self.covariance,
            self.frozen,
            self.start_costs,
            float(np.max(self.loss.wild_from(self.scatter(self.sample)))) * self.peak,
            self.plausible,
            explained=1 - (losses.robust_sigma(self.residuals) / (size or 1)) ** 2,
            relaxed={name: share for name, share in self.balance.shares.items() if share < 1},
            departures=self.departures(),
            noise=self.serial,
        )

    def departures(self) -> tuple[str, ...]:
        """The topics whose limits the leader breaks."""
        return self.balance.broken(self.stage.misses(self.points[0], self.stage.expected))
