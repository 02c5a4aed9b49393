"""A bank of Kalman filters, one for each friction that the road may have.

The filters lie along the last axis of every array. The road may change at any time, so each filter
keeps taking in a little of what all of them believe, as in the method of interacting multiple
models.
"""

import functools
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.compiler import product
from mfjax.models.backend.maths import Value
from mfjax.models.backend.primitives import stored

FRICTIONS = np.geomspace(0.05, 2.6, 32)
_STEP = math.log(FRICTIONS[1] / FRICTIONS[0])
USUAL = 0.12, 1.3
"""Between these frictions, all roads are equally likely before any sample."""
_PRIOR = np.minimum(np.minimum(FRICTIONS / USUAL[0], USUAL[1] / FRICTIONS), 1) ** 2
_PRIOR /= _PRIOR.sum()
_WILD = 4.0
"""An error of more than so many standard deviations moves a filter no further than one of that."""
_FREEDOM = 5.0
"""The degrees of freedom of Student's t, by which errors count against a road."""
_SHARPER = 3.0


class Roads(NamedTuple):
    mean: jax.Array
    """(states, roads)"""
    covariance: jax.Array
    """(states, states, roads)"""
    evidence: jax.Array
    """The logarithm of each road's probability, apart from a constant."""
    learnt: tuple[tuple[jax.Array, jax.Array], ...] = ()
    """Pairs of vectors whose outer products have yet to be taken off the covariance."""

    @classmethod
    def of(cls, covariance: jax.Array) -> "Roads":
        """Filters whose states are zero, with this covariance."""
        prior = jnp.asarray(np.log(_PRIOR), covariance.dtype)
        covariance = covariance[..., None] + 0 * prior
        return cls(0 * covariance[0], covariance, prior)

    @property
    def weights(self) -> jax.Array:
        return jax.nn.softmax(self.evidence)

    @property
    def belief(self) -> jax.Array:
        """The mean of each state over all roads."""
        return jnp.sum(self.weights * self.mean, -1)

    def mixed(self, chance: Value, changes: jax.Array) -> "Roads":
        """The bank after a change of road with this chance, which adds the covariance `changes`."""
        weights = self.weights
        new = chance * jnp.asarray(_PRIOR, weights.dtype)
        total = (1 - chance) * weights + new
        share, apart = new / total, self.belief[:, None] - self.mean
        spread = apart * apart[:, None]
        common = (product(self.covariance + spread, weights) + changes)[..., None]
        covariance = self.covariance + share * (common - self.covariance + (1 - share) * spread)
        return Roads(self.mean + share * apart, covariance, jnp.log(total))

    def moved(self, motion: Callable[[jax.Array], jax.Array], noise: jax.Array) -> "Roads":
        """The bank after one step of `motion`, during which each state gains this variance.

        It gains that evenly along the step, so half of the change acts, as in the trapezoid rule.
        """
        mean, linear = jax.linearize(motion, self.mean)
        quarter = 0.25 * jnp.diag(noise)[..., None]
        across = jax.vmap(linear)(self.covariance + quarter) + 2 * quarter
        covariance = jax.vmap(linear, 1, 1)(across) + quarter
        return self._replace(mean=mean, covariance=(covariance + covariance.swapaxes(0, 1)) / 2)

    def told(
        self, error: jax.Array, slopes: Mapping[int, Value], noise: Value
    ) -> tuple["Roads", jax.Array, jax.Array]:
        """The bank after one measurement, its error's square in variances, and the evidence of it.

        The evidence has two rows. One is of the error, and the other of the filter's own doubt.

        Args:
            error: The measurement less what each filter expects. NaN changes nothing.
            slopes: The derivative of that expectation by each state that has one.
            noise: The measurement's variance.
        """

        def along(rows: jax.Array) -> Value:
            return sum(rows[state] * slope for state, slope in slopes.items())

        known = jnp.isfinite(error)
        error = jnp.where(known, error, 0)
        moves = stored(along(self.covariance) - sum(x * along(gain) for x, gain in self.learnt))
        variance = noise + along(moves)
        squares = error**2 / variance
        gain = moves * (known / (variance * jnp.maximum(jnp.sqrt(squares) / _WILD, 1)))
        against = (_FREEDOM + 1) * jnp.log(1 + squares / _FREEDOM), known * jnp.log(variance)
        later = self._replace(
            mean=stored(self.mean + gain * error), learnt=(*self.learnt, (moves, gain))
        )
        return later, squares, -0.5 * jnp.stack(against)

    def settled(self, evidence: jax.Array) -> "Roads":
        """The bank with this further evidence, and with all that was `learnt` in its covariance."""
        covariance = self.covariance - sum(x * gain[:, None] for x, gain in self.learnt)
        return Roads(self.mean, covariance, self.evidence + evidence)

    def faded(self, share: Value) -> "Roads":
        """The bank once it has forgotten this share of its evidence."""
        prior = np.log(_PRIOR).astype(self.evidence.dtype)
        return self._replace(evidence=self.evidence + share * (prior - self.evidence))

    def within(self, most: Mapping[int, float]) -> "Roads":
        """The bank with each filter's furthest state taken back to the most size that it may have.

        The states that go with that one move too. Otherwise each sample would push them further,
        to make up for it, and the filter would run away.
        """
        excess = {i: self.mean[i] - jnp.clip(self.mean[i], -x, x) for i, x in most.items()}
        shares = {i: jnp.abs(x) * (1 / most[i]) for i, x in excess.items()}
        worst, moves = stored(functools.reduce(jnp.maximum, shares.values())), []
        for i, x in excess.items():
            variance = jnp.maximum(self.covariance[i, i], (1e-3 * most[i]) ** 2)
            moves.append(self.covariance[i] * jnp.where(shares[i] < worst, 0, x / variance))
        return self._replace(mean=self.mean - sum(moves))

    @property
    def likeliest(self) -> jax.Array:
        """The logarithm of the friction at the top of the distribution, or amid a level one."""
        return jnp.sum(
            jax.nn.softmax(_SHARPER * self.evidence) * np.log(FRICTIONS).astype(self.mean.dtype)
        )

    def quantiles(self, shares: tuple[float, ...]) -> jax.Array:
        """The logarithms of the frictions below which the road lies with these probabilities."""
        weights = self.weights
        below = jnp.cumsum(weights) - weights
        cells = jnp.clip((jnp.array(shares)[:, None] - below) / jnp.maximum(weights, 1e-20), 0, 1)
        return math.log(FRICTIONS[0]) + _STEP * (cells.sum(axis=1) - 0.5)
