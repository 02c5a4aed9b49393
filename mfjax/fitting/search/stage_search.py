"""The state of the search for one stage, and the least-squares problems that follow from it."""

import itertools
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mfjax.fitting.lsq import devices, losses
from mfjax.fitting.lsq.batches import Problem
from mfjax.fitting.search import covariance
from mfjax.fitting.search.equation import IMPLAUSIBILITY, MARGIN, MEASURED
from mfjax.fitting.search.expectations import PRIORS, Penalties, Weighting
from mfjax.fitting.search.stage import Stage
from mfjax.measurements.quantiles import quantile
from mfjax.measurements.sampling import stratified

_SAMPLE_ROWS = 8 * devices.TILE
_BY_CHANCE = 2.0
"""White noise seldom makes the square of the level's error this many times its expectation."""


@dataclass(frozen=True, eq=False)
class StageSearch:
    """The best points of one stage so far, and what is known of its noise.

    Errors and noise levels are shares of `peak`. Every step of the search returns a new one.
    """

    stage: Stage
    loss: losses.Loss
    points: np.ndarray
    """(starts, unknowns). Once they have been compared, the best comes first."""
    sample: np.ndarray
    """The rows on which points are compared."""
    sampled: np.ndarray
    """The table of those rows."""
    peak: float
    """The size of a large measured value."""
    weighting: Weighting
    probes: np.ndarray
    held: tuple[str, ...]
    """The coefficients that are fitted only if needed, while they are held at their guesses."""
    dtype: type
    """The precision of the steps that need no more, unless the noise is too low for it."""
    frozen: dict[str, str] = field(default_factory=dict)
    probe_weight: float = 0.1
    plausible: bool = False
    breaks_a_limit: bool = False
    """Whether the data alone would lead beyond a limit. Nothing else can."""
    noise: float = 0.02
    slip_error: float = 0.0
    residuals: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """The errors on the sample when the noise was last measured."""
    counted: np.ndarray = field(default_factory=lambda: np.zeros(0))
    """Their `factors` at that time."""
    evaluated: dict[bytes, np.ndarray] = field(default_factory=dict)
    """The errors at the points that were asked for, which all steps of one search share."""

    @classmethod
    def begin(
        cls, stage: Stage, loss: losses.Loss, starts: np.ndarray, dtype: type
    ) -> "StageSearch":
        sample = stratified(stage.order, _SAMPLE_ROWS - stage.probes.shape[1])
        sampled = stage.table.take(sample, axis=1)
        size = np.abs(sampled[-1])
        peak = float(quantile(size, 0.9) or size.max() or 1.0)
        held = tuple(n for n, span in stage.free.items() if span.only_if_needed and not stage.warm)
        weighting = Weighting(stage.expected)
        return cls(stage, loss, starts, sample, sampled, peak, weighting, stage.probes, held, dtype)

    @property
    def best(self) -> np.ndarray:
        return self.points[0]

    @property
    def precision(self) -> type:
        return self.dtype if self.noise > devices.BEYOND_FLOAT32 else np.float64

    def problem(
        self, rows: np.ndarray, *, mild: bool = False, alone: bool = False, stiffness: float = 1.0
    ) -> Problem:
        """The problem of these rows, with the expectations and the probes, from every point.

        Args:
            mild: Use a loss that ignores no row, as the noise is not yet known.
            alone: Leave out the expectations and the probes.
            stiffness: A factor on the weight of the limits.
        """
        stage, weighting = self.stage, self.weighting
        expected = Penalties.none(len(stage.table) - 1) if alone else weighting.penalties(stiffness)
        probes = self.probes[:, :0] if alone else self.probes
        edges = [0, *itertools.accumulate([len(expected.gain), len(rows), probes.shape[1]])]
        table = np.empty((len(stage.table) + 3, edges[-1]))
        threshold, kind = self.loss.thresholds(None if mild else self.scatter(rows))
        weight = self._weight(rows) / math.sqrt(len(rows))
        contents: tuple[tuple[Any, ...], ...] = (
            (expected.table, 1.0, expected.figure, expected.gain),
            (
                self.sampled if rows is self.sample else stage.table.take(rows, axis=1),
                threshold,
                MEASURED,
                weight,
            ),
            (probes, 1.0, IMPLAUSIBILITY, self.probe_weight),
        )
        for (first, last), fields in zip(itertools.pairwise(edges), contents, strict=True):
            part = table[:, first:last]
            part[:-3], part[-3], part[-2], part[-1] = fields
        lower, upper, guess = np.array(stage.vectors)
        for index in map(stage.equation.unknowns.index, self.held):
            lower[index] = upper[index] = guess[index]
        of_priors = (weighting.weight(PRIORS) / covariance.PRIOR_WIDTH) ** 2
        return Problem(
            table,
            np.array([*stage.constants, 1 / self.peak, kind]),
            lower,
            upper,
            self.points,
            prior_mean=guess,
            prior_weight=max(self.least_prior_weight(len(rows)), of_priors),
            paired=len(expected.gain),
            hinged=2 * int(expected.is_limit.sum()),
            huber_threshold=weighting.huber_threshold(),
        )

    def least_prior_weight(self, rows: int) -> float:
        return (self.noise / covariance.PRIOR_WIDTH) ** 2 / rows

    def scatter(self, rows: np.ndarray) -> np.ndarray | float:
        """The standard deviation of each row's error, unless the row is an outlier."""
        if not self.slip_error:
            return self.noise
        return np.sqrt(self.noise**2 + (self.slip_error * self.stage.steepness[rows]) ** 2)

    def errors(self, point: np.ndarray) -> np.ndarray:
        if (key := point.tobytes()) not in self.evaluated:
            self.evaluated[key] = self.stage.errors(point, self.sampled) / self.peak
        return self.evaluated[key]

    def factors(self, errors: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The weight on each error, or zero in the rows that these errors show to be outliers."""
        kept = np.abs(errors) <= self.loss.outlier_threshold(self.scatter(rows))
        return kept * self._weight(rows)

    def _weight(self, rows: np.ndarray) -> np.ndarray | float:
        """The factor on each row's error. Its mean square is 1."""
        if self.stage.is_unweighted:
            return 1.0
        weight = self.stage.weight[rows]
        return np.sqrt(weight * (len(rows) / weight.sum()))

    def cost(self, errors: np.ndarray) -> float:
        """The mean square on the rows that were no outliers when the noise was measured.

        Under a robust loss, a move away from the data would pass for more outliers.
        """
        weighted = np.where(self.counted, errors, 0) * self.counted
        return float(weighted @ weighted) / len(errors)

    def misfit(self) -> float:
        """How clearly the errors are more than noise that averages out, from 0 to 1."""
        ratio = self.weighting.level_error**2 * len(self.sample) / (self.cost(self.residuals) or 1)
        return float(np.clip(ratio / _BY_CHANCE - 1, 0, 1))

    def by_chance(self, coefficients: int) -> float:
        """The factor by which this many needless coefficients might lower the sample's cost."""
        return 1 + 4 * coefficients / len(self.sample)

    def data_allow(self, point: np.ndarray) -> bool:
        """Whether the data allow this point in place of the best, which follows them alone."""
        least, cost = self.cost(self.residuals), self.cost(self.errors(point))
        # With few rows to spare, a fit's own cost is far below the noise, and varies widely.
        freedom = 1 - len(self.stage.free) / len(self.sample)
        return cost - least <= self.weighting.allowance(least / freedom**2, len(self.sample))

    def departures(self) -> tuple[str, ...]:
        """The topics whose limits the best point breaks."""
        return self.weighting.broken(self.stage.violations(self.best, self.stage.expected))

    def at(self, points: np.ndarray) -> "StageSearch":
        """Move to these points, and measure the noise at the first of them."""
        errors, fitted = self.errors(points[0]), len(self.stage.free)
        sigma = losses.robust_sigma(errors) / np.sqrt(max(1 - fitted / len(errors), 0.1))
        slip_error = covariance.slip_error(errors, self.stage.steepness[self.sample], sigma)
        moved = replace(self, points=points, residuals=errors, noise=sigma, slip_error=slip_error)
        counted = moved.factors(errors, self.sample)
        inliers = np.where(counted, errors, 0) * counted
        level_error = covariance.level_error(inliers, np.sign(self.sampled[-1]), fitted)
        return replace(moved, counted=counted, weighting=self.weighting.observing(level_error))

    def with_weight_factors(self, factors: dict[str, float]) -> "StageSearch":
        return replace(self, weighting=replace(self.weighting, weight_factors=factors))

    def with_frozen(self, reasons: dict[str, str]) -> "StageSearch":
        """Hold these coefficients at their guesses from now on."""
        stage = self.stage
        free = {name: span for name, span in stage.free.items() if name not in reasons}
        values = {**stage.values, **{name: stage.free[name].guess for name in reasons}}
        undetermined = {n: x for n in reasons if not (x := stage.free[n]).only_if_needed}
        undetermined |= stage.undetermined
        stage = replace(stage, free=free, values=values, undetermined=undetermined)
        return replace(self, stage=stage, frozen=self.frozen | reasons)

    def checked(self) -> "StageSearch":
        """Check the best point on the fine grid. Where it fails, add probes and weigh them more."""
        margin = self.stage.least_margin(self.best, self.stage.checks)
        if np.all(margin > MARGIN / 10):
            return replace(self, plausible=True)
        probes = np.hstack([self.probes, self.stage.checks[:, np.argsort(margin)[:32]]])
        return replace(self, plausible=False, probes=probes, probe_weight=4 * self.probe_weight)
