"""Prepares users' numbers for jitted functions."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_READY = (float, int, type(None), np.ndarray, jax.Array)


def as_argument(x: Any) -> Any:
    """Turn lists and pandas columns into arrays, as `jit` would take them apart or refuse them."""
    return x if isinstance(x, _READY) else np.asarray(x)


def precision_of(arguments: Iterable[Any]) -> np.dtype:
    """The floating-point type that these arguments compute in, which is at least float32."""
    return jnp.promote_types(jnp.result_type(float, *arguments), jnp.float32)
