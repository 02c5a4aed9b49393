"""The error of a log's rollouts as a least-squares problem, and the search for its best point."""

from dataclasses import dataclass, replace
from typing import Any

import jax
import numpy as np

from mfjax.errors import InputError
from mfjax.measurements.sampling import evenly
from mfjax.vehicle.car import Car
from mfjax.vehicle.identification import kernel, rollouts, unknowns
from mfjax.vehicle.identification.kernel import TILES, WILD, Fit, Job
from mfjax.vehicle.identification.rollouts import TILE, Windows
from mfjax.vehicle.identification.unknowns import AXLES, EXTRAS, NAMES, among
from mfjax.vehicle.logs.motion import MOTION, DrivingLog, is_moving
from mfjax.vehicle.logs.signals import smoothed

_MOST_ERRORS = 1600
"""A window counts as one error in each state. The misfit is mostly the model's own, and does not
average out, so no log counts as more errors than this.
"""
_SAY = {0: 1.0, 2: 0.3}
"""The errors in the integrals of ay and of ax count this much beside those in the yaw rate."""
_AT_FIRST = 3.0
"""Until its errors are known, an integral counts this many times less than another state."""
_OF_NOISE = 6.0
"""The errors of vy are measured against at least this many times its noise."""
_EXACT = 0.004
"""No model follows a real car closer than this share of its motion."""
_SCATTER = 0.15
"""The starts scatter by this share of each unknown's range."""
_STRETCHES = 12
"""Errors are taken as correlated within each of this many stretches of the log."""


@dataclass(frozen=True)
class Problem:
    """The mean square error of the states, each over its variance, and a prior.

    An accelerometer's integral counts no more than the fit's errors in it allow.
    """

    tiles: Windows
    step: float
    car: np.ndarray
    rows: np.ndarray
    """The first row of each window."""
    weights: np.ndarray
    """The number of independent errors that each window counts as."""
    scales: np.ndarray
    """One over the spread of each state."""
    possible: np.ndarray
    """A mask of the unknowns that the log may tell something of."""
    free: tuple[str, ...] = ()
    """The figures that are fitted besides the tires, and have no stated value to keep near.

    With "steer_lead" among them, the steering's delay may be negative.
    """
    misfit: float = 0.01
    """The mean square error that the best fit leaves, which sets the scale of the cost."""
    yaw_error: float = np.inf
    """That fit's RMS error in the yaw rate, over the spread of the yaw rate."""

    @classmethod
    def of(
        cls,
        log: DrivingLog,
        bank: np.ndarray,
        car: Car,
        horizon: float,
        free: tuple[str, ...],
        tiles: int = TILES,
    ) -> "Problem":
        """The problem of a whole log, in so many tiles. The first one is spread over it too."""
        rows = rollouts.first_rows(log, is_moving(log, car), horizon, 0.5 * horizon)
        errors = min(2 * len(rows), _MOST_ERRORS, 4 * tiles * TILE)
        rows = np.random.default_rng(0).permutation(rows[evenly(len(rows), tiles * TILE)])
        # The rollouts read only some rows of a fast log, so those take the mean of the others.
        cutoff = 20.0 if log.dt < 0.008 else None
        smooth: dict[str, Any] = {k: smoothed(x, cutoff, log.dt) for k, x in log.signals().items()}
        for name in filter(smooth.__contains__, MOTION[1:]):
            if not np.ptp(rollouts.at_marks(log, smooth[name], rows, horizon)) > 0:
                start = "; without vy, the first moments only let the model settle"
                raise InputError(f"{name} must vary while the car moves" + start * (log.vy is None))
        own = cls.at_rows(replace(log, **smooth), bank, car, horizon, rows)
        return replace(own, weights=own.weights * errors / len(rows), free=free)

    @classmethod
    def at_rows(
        cls, log: DrivingLog, bank: np.ndarray, car: Car, horizon: float, rows: np.ndarray
    ) -> "Problem":
        pieces, step = rollouts.windows(log, bank, car, rows, horizon)
        spread = pieces.states.std(axis=(0, 2)) * np.where(pieces.is_integral, _AT_FIRST, 1)
        if log.vy is not None:
            # At one speed a car turns without vy though its tires slip, and noise is no misfit.
            noise = np.nanmedian(np.abs(np.diff(log.vy, 2))) / 1.65
            spread[0] = max(spread[0], 0.7 * car.lr * spread[1], _OF_NOISE * noise)
        unmeasured = [f"{x} x_stiffness" for x in AXLES if vars(log)[f"{x}_speed"] is None]
        possible = unknowns.acting(pieces) & ~among(*unmeasured)
        # Without vy, nothing tells the car's axis from the one along which its rear wheels roll.
        possible &= ~among("rear offset") | (log.vy is not None)
        tiles, scales = jax.device_put(pieces.in_tiles(TILES)), 1 / np.where(spread, spread, np.inf)
        return cls(tiles, step, unknowns.of_car(car), rows, np.ones(len(rows)), scales, possible)

    @property
    def fitted(self) -> np.ndarray:
        """A mask of the unknowns that move while the car and the road are as stated."""
        return self.possible & ~among(*{"banking", "ay_lead", *EXTRAS} - set(self.free))

    def stretches(self) -> list[np.ndarray]:
        """The windows of each stretch of the log."""
        count = max(min(_STRETCHES, len(self.rows) // 4), 2)
        return np.array_split(np.argsort(self.rows), count)

    def job(self, start: np.ndarray, free: np.ndarray, steps: int, tolerance: float) -> Job:
        weights = np.zeros(TILES * TILE)
        weights[: len(self.weights)] = self.weights
        least = among("steer_delay") * unknowns.USUAL * ("steer_lead" not in self.free)
        return Job(
            self.tiles,
            np.float32(self.step),
            self.car.astype(np.float32),
            self.scales.astype(np.float32),
            weights.reshape(TILES, TILE),
            np.float64(self.misfit),
            np.where(among(*self.free), 1.0, unknowns.DOUBT),
            np.where(free, np.clip(start, least + 1e-3, 1 - 1e-3), start),
            free,
            least,
            np.int32(steps),
            np.float64(tolerance),
        )

    def solve(self, start: np.ndarray, free: np.ndarray, steps: int, tolerance: float) -> Fit:
        """Levenberg-Marquardt on the `free` unknowns, until χ² falls by less than `tolerance`."""
        return kernel.solve([self.job(start, free, steps, tolerance)])[0]

    def at(self, *points: np.ndarray) -> list[Fit]:
        """The windows' figures at each of these points."""
        fits = kernel.solve([self.job(point, among(), 0, 0.0) for point in points])
        count = len(self.weights)
        return [
            Fit(point, *fit[1:3], *(x[:, :count] for x in fit[3:]))
            for point, fit in zip(points, fits, strict=True)
        ]

    def scaled_to(self, point: np.ndarray) -> "Problem":
        """The problem whose misfit is that at this point."""
        (fit,) = self.at(point)
        squares, scales = fit.squares[:, self.weights > 0], self.scales.copy()
        of_yaw = typical(squares[1]) + _EXACT**2
        for state in np.flatnonzero(self.tiles.is_integral).tolist():
            excess = max(typical(squares[state]) / of_yaw, 0.01) / _SAY[state]
            scales[state], squares[state] = scales[state] / excess**0.5, squares[state] / excess
        misfit = typical(squares.sum(axis=0)) + _EXACT**2
        return replace(self, scales=scales, misfit=misfit, yaw_error=(2 * of_yaw) ** 0.5)

    def search(self, starts: int, seed: int) -> tuple["Problem", np.ndarray, np.ndarray]:
        """The problem at the scale of its best fit, that fit's point, and the cost of each start.

        The starts take a few steps on the first tile alone. The first of them is the usual tire.
        """
        moves = np.random.default_rng(seed).normal(0, _SCATTER, (starts, len(NAMES)))
        # Axles that differ much make a car that spins, and derivatives that say nothing.
        moves[:, 1 : unknowns.OF_AXLES : 2] = moves[:, : unknowns.OF_AXLES : 2]
        moves *= self.fitted & among("stiffness", "mu", "C", "E", "x_stiffness", *EXTRAS)
        moves[0] = 0
        first = replace(self, weights=np.full(min(len(self.rows), TILE), 2.0))
        ends = kernel.solve([first.job(unknowns.USUAL + x, self.fitted, 3, 0.5) for x in moves])
        costs = np.array([fit.cost for fit in ends]) * self.misfit / first.weights.sum()
        if not np.isfinite(costs).any():
            raise InputError(
                "no start gives a finite rollout; check the units of the log and the car"
            )
        return (*self.refined(ends[np.nanargmin(costs)].point), costs)

    def refined(self, point: np.ndarray) -> tuple["Problem", np.ndarray]:
        """The problem at the scale of its best fit near this point, and that fit's point."""
        problem = self
        for tolerance in (1.0, 0.01):
            problem = problem.scaled_to(point)
            point = problem.solve(point, self.fitted, 30, tolerance).point
        return problem, point


def typical(squares: np.ndarray) -> float:
    """The mean of the windows' square errors, the wild ones aside."""
    return float(np.minimum(squares, WILD * np.quantile(squares, 0.75)).mean())
