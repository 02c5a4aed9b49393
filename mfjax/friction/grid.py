"""Bayes' rule on a fixed grid of peak, slip stretch and curve shape."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.friction import road
from mfjax.friction.blocks import Block
from mfjax.friction.road import Belief, Offset, Settings
from mfjax.models.backend.compiler import product
from mfjax.models.tire import Tire

# The axes are shape, the stretch stiffness_scale/mu_scale, and mu_scale.
_BENDS = np.array([-0.38, -0.26, -0.12, 0.05, 0.3])
_BEND_SHARES = np.array([0.028, 0.045, 0.115, 0.472, 0.34])
_LOG_STRETCH = np.linspace(np.log(0.1), np.log(16), 72)
_LOG_MU = np.log(np.geomspace(*road.MU_SCALES, 80))

_LAW_SHARE, _LAW_WIDTH = 0.4, 0.25
_RARELY_ABOVE, _RARITY_WIDTH = 1.1, 0.25
_FORGETTING = 0.16
"""The rate at which the weights return to the prior, per second of excitation."""
_DEGREES_OF_FREEDOM = 7
"""Student's t has this many. The number is odd, so that the likelihood is a whole power."""
_LEAST_WEIGHT = 1e-30


@functools.cache
def _prior() -> np.ndarray:
    """The prior weights.

    A road may scale the whole curve, or only its peak, or do anything else.
    """

    def near_zero(x: np.ndarray) -> np.ndarray:
        density = np.exp(-0.5 * (x / _LAW_WIDTH) ** 2) + 1e-12
        return density / density.sum(axis=0)

    stretch = _LOG_STRETCH[:, None] + 0 * _LOG_MU
    laws = _LAW_SHARE * (near_zero(stretch) + near_zero(stretch + _LOG_MU))
    prior = _BEND_SHARES[:, None, None] * (laws + (1 - 2 * _LAW_SHARE) / len(_LOG_STRETCH))
    # Few roads grip much better than the surface that a tire was tested on.
    prior *= np.exp(-0.5 * (np.maximum(_LOG_MU - np.log(_RARELY_ABOVE), 0) / _RARITY_WIDTH) ** 2)
    return prior / prior.sum()


def start(dtype: np.dtype) -> jax.Array:
    return jnp.asarray(_prior(), dtype)


def step(
    tire: Tire,
    s: Settings,
    channels: tuple[int, ...],
    weights: jax.Array,
    offset: Offset,
    block: Block,
) -> tuple[jax.Array, Offset]:
    prior, mu, stretch, bend = (
        jnp.asarray(x, weights.dtype)
        for x in (_prior(), np.exp(_LOG_MU), np.exp(_LOG_STRETCH), _BENDS[:, None])
    )
    weights = weights + s.jump_rate * s.seconds * (prior - weights)
    forces, slopes = road.expected(tire, road.corrected(block, offset), stretch, bend)
    of_force, of_slip = road.variances(block, offset, s)
    misfit = jnp.zeros_like(weights)
    for c in channels:
        error = block.forces[c] - mu * forces[c, ..., None]
        variance = of_force[c] + (mu * slopes[c, ..., None]) ** 2 * of_slip[c]
        misfit += jnp.where(block.counts[c] > 0, error**2 / variance, 0)
    # Student's t, without the term in the variance, which would favour soft tires.
    evidence = (1 + misfit * (1 / _DEGREES_OF_FREEDOM)) ** -((_DEGREES_OF_FREEDOM + 1) // 2)
    faded = weights * jnp.exp(_FORGETTING * s.seconds * jnp.log(prior / weights))
    learnt = jnp.maximum(faded * evidence, _LEAST_WEIGHT)
    updated = jnp.where(road.is_excited(tire, block, offset, s), learnt / learnt.sum(), weights)

    by_mu, by_square = product(weights, mu), product(weights, mu**2)
    mean, slope = ((x[:2] * by_mu).sum((1, 2)) for x in (forces, slopes))
    predicted_variance = jnp.maximum((forces[:2] ** 2 * by_square).sum((1, 2)) - mean**2, 0)
    variance = of_force[:2] + slope**2 * (of_slip[:2] - offset.variance) + 4 * predicted_variance
    return updated, road.learn_offset(offset, block, block.forces[:2] - mean, slope, variance)


def belief(weights: jax.Array) -> Belief:
    log_mu, log_stretch = (jnp.asarray(x, weights.dtype) for x in (_LOG_MU, _LOG_STRETCH))
    joint = weights.sum(0)
    shares = joint.sum(0)
    # Each cell's share is spread evenly over its width, so the quantiles move smoothly.
    below = jnp.cumsum(shares) - shares
    levels = jnp.array([[0.05], [0.5], [0.95]], weights.dtype)
    cells = jnp.clip((levels - below) / (shares + 1e-30), 0, 1).sum(-1)
    low, median, high = log_mu[0] + (cells - 0.5) * (log_mu[1] - log_mu[0])
    return Belief(low, median, high, product(shares, log_mu) + product(joint.sum(1), log_stretch))
