"""What the estimator learns of the sensors as it goes: the slips' offsets, and the true noise."""

from dataclasses import dataclass, replace

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.friction import road
from mfjax.friction.blocks import Block
from mfjax.friction.road import Offset, Residual, Settings

_DRIFT = 2e-3
"""The share of its first variance that an offset regains each second."""
_SMOOTHING = 0.2
"""The share of each block in the running mean of the errors, which shows their correlation."""
_LASTING = (2 - _SMOOTHING) / _SMOOTHING
"""In that mean, an error that lasts has this many times the variance of white noise."""
_ADAPTING = 0.02
"""The share of each block in the estimate of the noise."""
_TOLERATED, _WILDEST = 1.3, 3.0
"""The noise rises if the errors' mean square passes the first. Each is cut at the second."""
_MOST_EXCESS = np.log(1e8)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sensors:
    offset: Offset
    trend: jax.Array
    """The running mean of the errors of Fx and Fy, each over its standard deviation."""
    excess: jax.Array
    """The logarithm of the noise's variance over the stated one."""
    allowed: jax.Array
    """The excess that the earlier blocks were weighed with. It follows a fall only as they fade."""
    rise: jax.Array
    """By how much `excess` passed that in the last block. They were trusted too much by it."""


def start(s: Settings, dtype: np.dtype) -> Sensors:
    zero, zeros = jnp.zeros((), dtype), jnp.zeros(2, dtype)
    return Sensors(Offset(zeros, zeros + jnp.square(s.slip_offset)), zeros, zero, zero, zero)


def in_use(s: Settings, sensors: Sensors) -> Settings:
    """The settings with the noise that the errors so far have shown."""
    more = jnp.exp(0.5 * sensors.excess)
    return replace(s, **{name: more * x for name, x in vars(s).items() if name.endswith("_noise")})


def learn(
    sensors: Sensors, s: Settings, block: Block, residual: Residual, is_excited: jax.Array
) -> Sensors:
    """Learn from one block. `s` has the settings in use."""
    offset, measured = sensors.offset, block.counts[:2] > 0
    error, slope, of_road = residual
    of_force, of_slip = (x[:2] for x in road.variances(block, offset, s))
    noise = of_force + slope**2 * of_slip
    # A Kalman step. A jump in the road must not pass for an offset.
    whole = noise + _LASTING * of_road
    gain = jnp.where(measured & (error**2 < 9 * whole), offset.variance * slope / whole, 0)
    variance = offset.variance * (1 - gain * slope)
    variance += _DRIFT * s.seconds * (s.slip_offset**2 - variance)

    # An error that lasts does not average out, so it counts as that much more white noise.
    # Where the method cannot learn the road, the road's own error lasts too, and is no noise.
    expected = noise + jnp.where(is_excited, 1, _LASTING) * of_road
    scaled = jnp.clip(error * jax.lax.rsqrt(expected), -_WILDEST, _WILDEST)
    trend = sensors.trend + jnp.where(measured, _SMOOTHING * (scaled - sensors.trend), 0)
    square = jnp.maximum(_LASTING * trend**2, 0.5 * scaled**2)
    mean = jnp.where(measured, square - _TOLERATED, 0).sum() / jnp.maximum(measured.sum(), 1)
    excess = jnp.clip(sensors.excess + jnp.log1p(_ADAPTING * mean), 0, _MOST_EXCESS)
    rise = jnp.maximum(excess - sensors.allowed, 0)
    fading = is_excited * road.FORGETTING * s.seconds
    allowed = jnp.maximum(excess, sensors.allowed + fading * (excess - sensors.allowed))
    # A wrong offset is the likeliest cause of an error that lasts, so it is doubted anew.
    variance = jnp.minimum(variance * jnp.exp(2 * rise), s.slip_offset**2)
    return Sensors(Offset(offset.mean - gain * error, variance), trend, excess, allowed, rise)
