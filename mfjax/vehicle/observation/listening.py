"""What the observer keeps of each signal: its course without the noise, and that noise's size."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend.maths import Value

LEAST_NOISE = {"steer": 3e-4, "yaw_rate": 4e-3, "ay": 0.15, "ax": 0.15, "vx": 0.03, "vy": 0.03}
"""The signals, each with the standard deviation that its noise is taken to have at least."""
LEAST_NOISE |= {"front_speed": 0.02, "rear_speed": 0.02}
LONGEST_GAP = 0.25
"""A signal is held for up to this many seconds."""
_SAMPLES = 100
"""The noise is that of about so many of the last samples."""
_SMOOTHING, _SUDDEN = 0.06, 5.0
"""The course follows within these seconds, but at once if it misses by so many deviations."""
_SHAKING = 0.15
"""Noise beyond the least is the shaking of a rough road, whose slow part second differences miss.

It averages out as if so many seconds gave one sample.
"""
_GLITCH, _QUICKEST = 2.0, {"vx": 30.0, "front_speed": 250.0, "rear_speed": 250.0}
"""No speed leaves its course by so many m/s and m/s², so such a sample counts as missing."""


class Heard(NamedTuple):
    """Each field has a number for each of the signals."""

    last: jax.Array
    step: jax.Array
    """The difference between the last two samples."""
    samples: jax.Array
    age: jax.Array
    """The time since the last sample [s]."""
    variance: jax.Array
    course: jax.Array
    rate: jax.Array

    @classmethod
    def nothing(cls) -> "Heard":
        least = jnp.array(list(LEAST_NOISE.values()))
        zero = jnp.zeros_like(least)
        return cls(zero, zero, zero, zero + 2 * LONGEST_GAP, least**2, zero, zero)

    def after(self, signals: Mapping[str, Value], dt: Value) -> "Heard":
        """What is known after one more sample. White noise shows in the second differences."""
        sample = jnp.array([signals.get(name, jnp.nan) for name in LEAST_NOISE], self.last.dtype)
        least, age = np.array(list(LEAST_NOISE.values()), self.last.dtype), self.age + dt
        count = jnp.where(self.age > LONGEST_GAP, 0, self.samples) + 1
        # A spike or a step must not pass for noise.
        most = jnp.where(count > 10, 9 * self.variance, jnp.inf)
        own = jnp.minimum((sample - self.last - self.step) ** 2 / 6, most)
        share = (count > 2) / jnp.clip(count - 2, 1, _SAMPLES)
        variance = jnp.maximum(self.variance + share * (own - self.variance), least**2)
        # This is an alpha-beta filter, which follows a ramp without delay.
        miss = sample - self.course - self.rate * age
        gain = jnp.clip(miss**2 / (_SUDDEN**2 * variance), age / (age + _SMOOTHING), 1)
        gain = jnp.where(count > 2, gain, 1)
        rate = (count > 2) * (self.rate + gain**2 / (2 - gain) * miss / jnp.maximum(age, 1e-6))
        new = Heard(
            sample, sample - self.last, count, 0 * age, variance, sample - (1 - gain) * miss, rate
        )
        is_known = jnp.isfinite(sample + variance + rate)
        quickest = np.array([_QUICKEST.get(x, 1e9) for x in LEAST_NOISE], self.last.dtype)
        is_known &= ~((count > 2) & (jnp.abs(miss) > _GLITCH + quickest * age))
        return jax.tree.map(lambda x, old: jnp.where(is_known, x, old), new, self._replace(age=age))


def with_shaking(name: str, variance: Value, dt: Value) -> Value:
    """The variance of white noise whose slow part is as large as that of this signal's noise."""
    return variance + (variance - LEAST_NOISE[name] ** 2) * _SHAKING / jnp.maximum(dt, 1e-4)


def by_signal(field: jax.Array) -> dict[str, jax.Array]:
    return dict(zip(LEAST_NOISE, jnp.unstack(field), strict=True))
