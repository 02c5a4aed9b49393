"""A stage on its way through the race."""

from dataclasses import replace

import numpy as np

from mfjax.fitting import identifiability, losses
from mfjax.fitting.batches import Problem
from mfjax.fitting.stage import MARGIN, Solution, Stage
from mfjax.fitting.starts import stratified
from mfjax.fitting.uncertainty import Covariance

_SAMPLE_ROWS = 4096
_GUESSED_NOISE = 0.02
_PENALTY = 0.1
_PRIOR_WIDTH = 0.25
"""In box widths. The prior weighs as much as one row, so it only settles what no row does."""


class Entrant:
    gram: np.ndarray
    """Of the polished winner."""

    def __init__(self, stage: Stage, loss: losses.Loss, points: np.ndarray) -> None:
        """`points` are the candidates. From the first round on, the best comes first."""
        self.stage, self.loss, self.points, self.rivals = stage, loss, points, points[:0]
        self.probes = stage.grid(stage.probes)
        self.sample = stratified(stage.order, _SAMPLE_ROWS - self.probes.shape[1])
        size = np.abs(stage.target[self.sample])
        self.peak = float(np.quantile(size, 0.9) or size.max() or 1.0)
        self.noise, self.penalty, self.plausible = _GUESSED_NOISE, _PENALTY, False
        self.start_costs = np.zeros(0)
        self.frozen: dict[str, str] = {}
        self.covariance = Covariance.none()

    def problem(self, rows: np.ndarray, *, mild: bool = False) -> Problem:
        stage, probes = self.stage, self.probes.shape[1]
        table = np.empty((len(stage.table) + 2, len(rows) + probes))
        measured, probed = table[:, : len(rows)], table[:, len(rows) :]
        weight = stage.weight[rows]
        measured[:-2], measured[-2] = stage.table[:, rows], 0
        measured[-1] = np.sqrt(weight / weight.sum())
        probed[:-2], probed[-2], probed[-1] = self.probes, 1, self.penalty
        shape = self.loss.shape(None if mild else self.noise)
        constants = np.array([*stage.constants, 1 / self.peak, *shape])
        lower, upper, anchor = map(stage.vector, ("low", "high", "guess"))
        return Problem(table, constants, lower, upper, self.points, anchor, self.pull(len(rows)))

    def pull(self, rows: int) -> float:
        return (self.noise / _PRIOR_WIDTH) ** 2 / rows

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

    def undetermined(self, gram: np.ndarray) -> dict[str, str]:
        stage = self.stage
        names = sorted(stage.free, key=lambda name: stage.free[name].rank)
        index = [stage.equation.unknowns.index(name) for name in names]
        if not np.isfinite(gram).all():
            return {}
        own = gram[np.ix_(index, index)]
        return identifiability.undetermined(own, names, self.noise, len(stage.target))

    def freeze(self, reasons: dict[str, str], points: np.ndarray) -> None:
        stage = self.stage
        free = {name: span for name, span in stage.free.items() if name not in reasons}
        values = {**stage.values, **{name: stage.free[name].guess for name in reasons}}
        self.stage = replace(stage, free=free, values=values)
        self.frozen, self.points = reasons, points

    def solution(self) -> Solution:
        pairs = zip(self.stage.equation.unknowns, self.points[0].tolist(), strict=True)
        return Solution(
            {
                name: value
                for name, value in pairs
                if name in self.stage.free or name in self.frozen
            },
            self.covariance,
            self.frozen,
            self.start_costs,
            self.loss.wild_from(self.noise) * self.peak,
            self.plausible,
        )
