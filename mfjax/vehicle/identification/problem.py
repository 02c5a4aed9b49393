"""The error of a log's rollouts as a least-squares problem in the unknowns."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.fitting.lsq import lm
from mfjax.models.backend.maths import Value
from mfjax.models.backend.programs import program
from mfjax.vehicle.identification import rollouts, unknowns
from mfjax.vehicle.identification.rollouts import TILE, Windows

_WILD = 8.0
"""A window counts less once its RMS error is this many times the typical one."""
_EXACT = 0.004
"""No model follows a real car closer than this share of its motion."""


@program(is_brief=True)
def _linearised(values: jax.Array, car: jax.Array, pieces: Windows, step: Value) -> jax.Array:
    """The predictions' derivative by each value, and then the predictions themselves."""

    def predicted(values: jax.Array) -> tuple[jax.Array, jax.Array]:
        p = unknowns.coefficients(values, spins=pieces.treads is not None)
        states = rollouts.predict(unknowns.body(values, car), unknowns.grip, p, pieces, step)
        return states, states

    def along(direction: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jax.jvp(predicted, (values,), (direction,), has_aux=True)[1:]  # type: ignore[return-value]

    slopes, states = jax.vmap(along, out_axes=(0, None))(jnp.eye(len(values), dtype=values.dtype))
    return jnp.concatenate([slopes, states[None]])


_begin, _advance = program()(lm.begin), program()(lm.advance)


class Fit(NamedTuple):
    point: np.ndarray
    cost: float
    """The cost with the prior, in units of χ²."""
    gram: np.ndarray


@dataclass(frozen=True)
class Problem:
    """The mean square error of both states, each over its variance, and a prior."""

    tiles: list[Windows]
    step: float
    car: np.ndarray
    measured: np.ndarray
    """The states at the marks, as (marks, 2, windows). The last tile is padded beyond these."""
    spread: np.ndarray
    doubt: np.ndarray
    """The prior's standard deviation of each unknown."""
    errors: int
    """The number of independent errors that the log counts as."""
    misfit: float = 0.01
    """The mean square error that the best fit leaves, which sets the scale of the cost."""

    @classmethod
    def of(
        cls, pieces: Windows, step: float, car: np.ndarray, doubt: np.ndarray, errors: int
    ) -> "Problem":
        tiles = jax.device_put(pieces.in_tiles())
        spread = pieces.states.std(axis=(0, 2))[:, None]
        return cls(tiles, step, car.astype(np.float32), pieces.states[1:], spread, doubt, errors)

    def first_tile(self) -> "Problem":
        errors = min(self.errors, 2 * TILE)
        return replace(
            self, tiles=self.tiles[:1], measured=self.measured[..., :TILE], errors=errors
        )

    def linearised(self, point: np.ndarray) -> np.ndarray:
        """[J r] as (unknowns + 1, errors, windows). A window's Σr² is its mean square error."""
        values, step = unknowns.values_at(point).astype(np.float32), np.float32(self.step)
        parts = [_linearised(values, self.car, tile, step) for tile in self.tiles]
        columns = np.concatenate([np.asarray(x) for x in parts], -1)[..., : self.measured.shape[-1]]
        columns[-1] -= self.measured
        columns /= self.spread * np.sqrt(2 * len(self.measured), dtype=np.float32)
        scales = np.append(unknowns.slopes_at(point), 1.0)[:, None, None]
        return scales * columns.reshape(len(columns), -1, columns.shape[-1])

    def squares(self, point: np.ndarray) -> np.ndarray:
        """The mean square error of each window."""
        return np.sum(self.linearised(point)[-1] ** 2, axis=0)

    def scaled_to(self, point: np.ndarray) -> "Problem":
        """The problem whose misfit is that at this point, the wild windows aside."""
        squares = self.squares(point)
        typical = np.minimum(squares, _WILD * np.quantile(squares, 0.75)).mean()
        return replace(self, misfit=float(typical) + _EXACT**2)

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
