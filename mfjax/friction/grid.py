"""Bayes' rule on a fixed grid of peak, slip stretch and curve shape.

The grid keeps mixing its prior back in, so that it follows a change of road. Its settings were
tuned on the roads of `experiments/road_friction.py`, with another seed than that script's.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.friction import road
from mfjax.friction.blocks import Block
from mfjax.friction.road import Belief, Residual, Settings
from mfjax.friction.sensors import Sensors
from mfjax.models.backend.compiler import product
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.tire import Tire

# The axes are shape, the stretch stiffness_scale/mu_scale, and mu_scale.
_BENDS = np.array([-0.38, -0.26, -0.12, 0.05, 0.3])
_BEND_SHARES = np.array([0.028, 0.045, 0.115, 0.472, 0.34])
_LOG_STRETCH = np.linspace(np.log(0.1), np.log(16), 72)
_LOG_MU = np.log(np.geomspace(*road.MU_SCALES, 80))

_LAW_SHARE, _LAW_WIDTH = 0.4, 0.25
"""The prior's share for each of the two usual laws of a road, and their width in logarithms."""
_RARELY_ABOVE, _RARITY_WIDTH = 1.1, 0.25
"""The prior fades above this multiple of `Settings.unit`, with this width in logarithms."""
_DEGREES_OF_FREEDOM = 7
"""Student's t has this many. The number is odd, so that the likelihood is a whole power."""
_LEAST_WEIGHT = 1e-30


def _prior(unit: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The prior weights, and the factor by which the roads' usual laws shape them.

    A road may scale the whole curve, or only its peak, or do anything else.
    """

    def near_zero(x: jax.Array) -> jax.Array:
        density = jnp.exp(-0.5 * (x / _LAW_WIDTH) ** 2) + 1e-12
        return density / density.sum(axis=0)

    stretch, log_mu, bends = (
        jnp.asarray(x, unit.dtype) for x in (_LOG_STRETCH, _LOG_MU, _BEND_SHARES)
    )
    stretch = stretch[:, None]
    laws = _LAW_SHARE * (near_zero(stretch) + near_zero(stretch + log_mu + jnp.log(unit)))
    laws += (1 - 2 * _LAW_SHARE) / len(_LOG_STRETCH)
    # Few roads grip much better than the surface that a tire was tested on.
    rarity = jnp.exp(-0.5 * (jnp.maximum(log_mu - math.log(_RARELY_ABOVE), 0) / _RARITY_WIDTH) ** 2)
    return bends[:, None, None] * (laws * rarity / rarity.sum()), laws


def start(s: Settings, dtype: np.dtype) -> jax.Array:
    return _prior(jnp.asarray(s.unit, dtype))[0]


def step(
    tire: Tire,
    s: Settings,
    channels: tuple[int, ...],
    weights: jax.Array,
    sensors: Sensors,
    block: Block,
    is_excited: jax.Array,
) -> tuple[jax.Array, Residual]:
    mu, stretch, bend = (
        jnp.asarray(x, weights.dtype)
        for x in (np.exp(_LOG_MU), np.exp(_LOG_STRETCH), _BENDS[:, None])
    )
    mu, prior, offset = s.unit * mu, start(s, weights.dtype), sensors.offset
    point = road.corrected(block, offset)
    forces, slopes = in_kernels(lambda: road.expected(tire, point, stretch, bend))
    by_mu, by_square = product(weights, mu), product(weights, mu**2)
    mean, slope = ((x[:2] * by_mu).sum((1, 2)) for x in (forces, slopes))
    predicted_variance = jnp.maximum((forces[:2] ** 2 * by_square).sum((1, 2)) - mean**2, 0)

    weights = weights + s.jump_rate * s.seconds * (prior - weights)
    of_force, of_slip = road.variances(block, offset, s)
    misfit = jnp.zeros_like(weights)
    for c in channels:
        error = block.forces[c] - mu * forces[c, ..., None]
        variance = of_force[c] + (mu * slopes[c, ..., None]) ** 2 * of_slip[c]
        misfit += jnp.where(block.counts[c] > 0, error**2 / variance, 0)
    # Student's t, without the term in the variance, which would favour soft tires.
    misfit *= is_excited / _DEGREES_OF_FREEDOM
    evidence = (1 + misfit) ** -((_DEGREES_OF_FREEDOM + 1) // 2)
    forgotten = is_excited * road.FORGETTING * s.seconds + sensors.rise
    faded = weights * jnp.exp(forgotten * jnp.log(prior / weights))
    learnt = jnp.maximum(faded * evidence, _LEAST_WEIGHT)
    return learnt / learnt.sum(), Residual(block.forces[:2] - mean, slope, predicted_variance)


def belief(s: Settings, weights: jax.Array) -> Belief:
    """The laws sharpen the estimate. The interval also holds if the tire's stiffness is wrong."""
    log_mu, log_stretch = (jnp.asarray(x, weights.dtype) for x in (_LOG_MU, _LOG_STRETCH))
    log_mu += jnp.log(s.unit)
    joint = functools.reduce(jnp.add, jnp.unstack(weights))  # A `sum` takes four times as long.
    lawless = (joint / _prior(jnp.asarray(s.unit, weights.dtype))[1]).sum(0)
    shares = jnp.stack([joint.sum(0), lawless / lawless.sum()])
    # Each cell's share is spread evenly over its width, so the quantiles move smoothly.
    below = jnp.cumsum(shares, axis=1) - shares
    levels = jnp.array([0.05, 0.5, 0.95], weights.dtype)[:, None, None]
    cells = jnp.clip((levels - below) / (shares + 1e-30), 0, 1).sum(-1)
    low, median, high = log_mu[0] + (cells - 0.5) * (log_mu[1] - log_mu[0])
    stiffness = product(shares[0], log_mu) + product(joint.sum(1), log_stretch)
    return Belief(low.min(), median[0], high.max(), stiffness)
