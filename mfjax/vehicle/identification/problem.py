"""The error of a log's rollouts as a least-squares problem in the unknowns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.fitting.lsq import lm
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle.identification import rollouts, unknowns
from mfjax.vehicle.identification.rollouts import TILE, Windows
from mfjax.vehicle.logs.reading import DrivingLog

_WILD = 8.0
"""A window counts less once its RMS error is this many times the typical one."""
_SAY = {0: 1.0, 2: 0.3}
"""The errors in the integrals of ay and of ax count this much beside those in the yaw rate."""
_AT_FIRST = 3.0
"""Until its errors are known, an integral counts this many times less than another state."""
_EXACT = 0.004
"""No model follows a real car closer than this share of its motion."""


@program(is_brief=True)
def _linearised(values: jax.Array, car: jax.Array, pieces: Windows, step: Value) -> jax.Array:
    """The predictions' derivative by each acting value, and then the predictions themselves."""

    def predicted(values: jax.Array) -> tuple[jax.Array, jax.Array]:
        p = unknowns.coefficients(values, spins=pieces.treads is not None)
        states = rollouts.predict(unknowns.body(values, car), unknowns.grip, p, pieces, step)
        return states, states

    def along(direction: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jax.jvp(predicted, (values,), (direction,), has_aux=True)[1:]  # type: ignore[return-value]

    directions = np.eye(len(values), dtype=values.dtype)[unknowns.acting(pieces.treads is not None)]
    slopes, states = jax.vmap(along, out_axes=(0, None))(directions)
    return jnp.concatenate([slopes, states[None]])


_begin, _advance = program()(lm.begin), program()(lm.advance)


class Fit(NamedTuple):
    point: np.ndarray
    cost: float
    """The cost with the prior, in units of χ²."""
    gram: np.ndarray


@dataclass(frozen=True)
class Problem:
    """The mean square error of the states, each over its variance, and a prior.

    An accelerometer's integral is known only as a change, and apart from its `faults`. It counts
    no more than the fit's errors in it allow.
    """

    tiles: list[Windows]
    step: float
    car: np.ndarray
    measured: np.ndarray
    """The states as (marks, states, windows). The last tile is padded beyond these."""
    faults: dict[int, np.ndarray]
    """By state: what each fault of its sensor would add to it, as (faults, marks, windows)."""
    spread: np.ndarray
    doubt: np.ndarray
    """The prior's standard deviation of each unknown."""
    errors: int
    """The number of independent errors that the log counts as."""
    misfit: float = 0.01
    """The mean square error that the best fit leaves, which sets the scale of the cost."""

    @classmethod
    def of(
        cls,
        log: DrivingLog,
        rows: np.ndarray,
        horizon: float,
        car: np.ndarray,
        doubt: np.ndarray,
        errors: int,
    ) -> "Problem":
        """The problem of the windows that begin at these rows."""

        def faults(*rates: np.ndarray) -> np.ndarray:
            totals = (rollouts.integral(x, log.dt) for x in (np.ones(len(log.vx)), *rates))
            at_marks = np.array([rollouts.at_marks(log, x, rows, horizon) for x in totals])
            return at_marks[:, 1:] - at_marks[:, :1]

        pieces, step = rollouts.windows(log, rows, horizon)
        # These are a bias, and then the body's roll or the air's drag.
        known = {0: faults(log.vx * log.yaw_rate)} if log.vy is None else {}
        known |= {} if pieces.treads is None else {2: faults(log.vx**2)}
        spread = pieces.states.std(axis=(0, 2))[:, None]
        for state in known:
            spread[state] = _AT_FIRST * spread[state] or np.inf
        tiles, measured = jax.device_put(pieces.in_tiles()), pieces.states[1:]
        return cls(tiles, step, car.astype(np.float32), measured, known, spread, doubt, errors)

    def first_tile(self) -> "Problem":
        return replace(
            self,
            tiles=self.tiles[:1],
            measured=self.measured[..., :TILE],
            faults={state: x[..., :TILE] for state, x in self.faults.items()},
            errors=min(self.errors, 2 * TILE),
        )

    def predicted(self, point: np.ndarray) -> np.ndarray:
        """The states' derivative by each value and then the states, at the start and each mark."""
        values, step = unknowns.values_at(point).astype(np.float32), np.float32(self.step)
        parts = [_linearised(values, self.car, tile, step) for tile in self.tiles]
        own = np.concatenate([np.asarray(x) for x in parts], -1)[..., : self.measured.shape[-1]]
        whole = np.zeros((len(point) + 1, *own.shape[1:]), own.dtype)
        whole[np.append(unknowns.acting(self.tiles[0].treads is not None), True)] = own
        return whole

    def linearised(self, point: np.ndarray) -> np.ndarray:
        """[J r] as (unknowns + 1, errors, windows). A window's Σr² is its mean square error."""
        predicted = self.predicted(point)
        columns = predicted[:, 1:]
        columns[-1] -= self.measured
        for state, basis in self._bases.items():
            own = (columns[:, :, state] - predicted[:, :1, state]).reshape(len(columns), -1)
            columns[:, :, state] = (own - own @ basis @ basis.T).reshape(-1, *columns.shape[1::2])
        columns /= self.spread * np.sqrt(2 * len(self.measured), dtype=np.float32)
        scales = np.append(unknowns.slopes_at(point), 1.0)[:, None, None]
        return scales * columns.reshape(len(columns), -1, columns.shape[-1])

    @cached_property
    def _bases(self) -> dict[int, np.ndarray]:
        return {k: np.linalg.qr(x.reshape(len(x), -1).T)[0] for k, x in self.faults.items()}

    def squares(self, point: np.ndarray) -> np.ndarray:
        """The mean square error of each window."""
        return np.sum(self.linearised(point)[-1] ** 2, axis=0)

    def scaled_to(self, point: np.ndarray) -> "Problem":
        """The problem whose misfit is that at this point, the wild windows aside."""

        def typical(squares: np.ndarray) -> float:
            return float(np.minimum(squares, _WILD * np.quantile(squares, 0.75)).mean())

        squares = (self.linearised(point)[-1].reshape(self.measured.shape) ** 2).sum(axis=0)
        spread, of_yaw = self.spread.copy(), typical(squares[1]) + _EXACT**2
        for state in self.faults:
            excess = max(typical(squares[state]) / of_yaw, 0.01) / _SAY[state]
            spread[state], squares[state] = spread[state] * excess**0.5, squares[state] / excess
        return replace(self, spread=spread, misfit=typical(squares.sum(axis=0)) + _EXACT**2)

    def weighted(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """The windows' cost in units of χ², and `linearised` with the weights that give it."""
        columns = self.linearised(point)
        if not np.isfinite(columns).all():
            return np.inf, np.zeros_like(columns)
        # A spin or a crash must not outweigh the rest of the log, so the loss is Cauchy's.
        wildness = np.sum(columns[-1] ** 2, axis=0) / (_WILD**2 * self.misfit)
        columns *= np.sqrt(self.errors / (self.misfit * len(wildness) * (1 + wildness)))
        return self.errors * _WILD**2 * float(np.log1p(wildness).mean()), columns

    def solve(self, start: np.ndarray, free: np.ndarray, steps: int, tolerance: float) -> Fit:
        """Levenberg-Marquardt on the `free` unknowns, until χ² falls by less than `tolerance`."""
        start = np.where(free, np.clip(start, 1e-3, 1 - 1e-3), start)
        with jax.enable_x64(True):
            state: Any = jax.device_get(_begin(start))._replace(damping=np.float64(0.01))
            while state.steps <= steps and not state.settled:
                cost, columns = self.weighted(state.trial)
                columns = columns.reshape(len(columns), -1)
                moments, prior = columns @ columns.T, (state.trial - unknowns.USUAL) / self.doubt
                tried = lm.Quadratic(
                    cost + prior @ prior,
                    free * (moments[-1, :-1] + prior / self.doubt),
                    np.outer(free, free) * (moments[:-1, :-1] + np.diag(self.doubt**-2.0)),
                )
                state = jax.device_get(_advance(state, tried, tolerance / (tried.cost + 1e-9)))
        return Fit(state.point, float(state.there.cost), state.there.gram)
