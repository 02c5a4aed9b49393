"""Prepares users' numbers for jitted functions."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError

_READY = (float, int, type(None), np.ndarray, jax.Array)


def as_argument(x: Any) -> Any:
    """Turn lists and pandas columns into arrays, as `jit` would take them apart or refuse them."""
    return x if isinstance(x, _READY) else np.asarray(x)


def precision_of(arguments: Iterable[Any]) -> np.dtype:
    """The floating-point type that these arguments compute in, which is at least float32."""
    return jnp.promote_types(jnp.result_type(float, *arguments), jnp.float32)


def as_key(key: Any) -> jax.Array:
    """A key of `jax.random`, from a key or a seed."""
    if not np.ndim(key) and jnp.issubdtype(getattr(key, "dtype", type(key)), jnp.integer):
        return jax.random.key(key)
    if not isinstance(key, jax.Array):
        raise InputError(f"give a key of jax.random, or a whole number as a seed: not {key!r}")
    return key
