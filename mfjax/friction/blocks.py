"""Samples, and their means over a tenth of a second.

Noise in the slip outweighs that in the force, and single samples would bias any fit through them.
"""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp

POINT = ("fz", "kappa", "alpha", "gamma")
FORCES = ("fx", "fy", "mz")
SECONDS = 0.1
_LEAST_SPEED, _LARGEST = 1.0, 1e9

Signals = dict[str, Any]
"""The measured signals by name."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Block:
    """The means of the samples in one block."""

    point: jax.Array
    """The mean of each condition."""
    forces: jax.Array
    counts: jax.Array
    """The number of samples in each force's mean. A force with none is not used."""
    temperature: jax.Array


def bridged(signals: Signals, last: jax.Array) -> Signals:
    """The signals with each gap in the temperature filled by the reading before, or `last`."""
    if "temperature" not in signals:
        return signals
    readings = jnp.append(last, signals["temperature"])
    latest = jax.lax.cummax(jnp.where(jnp.abs(readings) < _LARGEST, jnp.arange(len(readings)), 0))
    return signals | {"temperature": readings[latest[1:]].reshape(signals["temperature"].shape)}


def tally(signals: Signals, least_load: jax.Array) -> jax.Array:
    """What a sample adds to a block's sums. It is zero for one that cannot be used."""
    zero = jnp.zeros_like(signals["fz"])
    point = jnp.stack([signals.get(name, zero) for name in POINT], -1)
    forces = jnp.stack([signals.get(name, zero + jnp.nan) for name in FORCES], -1)
    measured = jnp.abs(forces) < _LARGEST
    usable = (jnp.abs(point) < _LARGEST).all(-1) & measured[..., :2].any(-1)
    usable &= signals["fz"] > least_load
    if "vx" in signals:
        usable &= jnp.abs(signals["vx"]) > _LEAST_SPEED
    last = jnp.stack([signals.get("temperature", zero), jnp.ones_like(zero)], -1)
    parts = [point, jnp.where(measured, forces, 0), measured, last]
    return jnp.where(usable[..., None], jnp.concatenate(parts, -1), 0)


def empty(dtype: Any) -> jax.Array:
    return jnp.zeros(len(POINT) + 2 * len(FORCES) + 2, dtype)


def mean(sums: jax.Array, nominal_load: jax.Array) -> Block:
    point, forces, counts, temperature, rows = jnp.split(sums, [4, 7, 10, 11])
    point = (point / jnp.maximum(rows, 1)).at[0].add(nominal_load * (rows[0] == 0))
    # A force with many gaps has its mean at other slips than the block's.
    used = jnp.where(counts >= 0.7 * rows, counts, 0)
    return Block(
        point, forces / jnp.maximum(counts, 1), used, (temperature / jnp.maximum(rows, 1))[0]
    )


def held(added: jax.Array) -> jax.Array:
    """The load and the temperature in what `tally` gave, which are all that the peak needs."""
    return added[..., [0, -2]]
