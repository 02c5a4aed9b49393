"""Users' numbers on their way into jitted functions."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_READY = (float, int, type(None), np.ndarray, jax.Array)


def as_argument(x: Any) -> Any:
    """Makes arrays of lists and pandas columns, which `jit` would take apart or refuse."""
    return x if isinstance(x, _READY) else np.asarray(x)


def precision_of(arguments: Iterable[Any]) -> np.dtype:
    return jnp.promote_types(jnp.result_type(float, *arguments), jnp.float32)
