"""Results for a batch of tires, and their spread over it."""

import math
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any, Generic, Self, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend.maths import Value
from mfjax.models.tire import Tire

T = TypeVar("T")
LEVEL = 0.9
"""The default probability of every band."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Band(Generic[T]):
    """The lower end, the middle and the upper end of an interval.

    Each field has the type, units and shape of the result that the band describes. A flag in them
    is true only if it is true for every tire.

    Attributes:
        low: The lower end.
        median: The median over a batch of tires. In a band from standard errors, it is the value of
            the fitted tire.
        high: The upper end.
    """

    low: T
    median: T
    high: T


def require_level(level: float, *, may_be_all: bool = False) -> None:
    if not (0 < level < 1 or (may_be_all and level == 1)):
        raise InputError(f"a band's level is a share, such as {LEVEL}, not {level}")


def highest_level(count: int) -> float:
    """The probability that one more sample lies between the extremes of `count` samples."""
    return (count - 1) / (count + 1)


def central_quantiles(samples: Value, level: float, xp: ModuleType) -> Band:
    """The central interval of the samples along their first axis, in NumPy or `jax.numpy`.

    It holds one more sample with the probability `level`, by Weibull's plotting positions. The
    level 1 stands for the extremes.
    """
    most = highest_level(len(samples))
    if most < level < 1:
        fewest = math.ceil(round((1 + level) / (1 - level), 6))
        raise InputError(
            f"a {100 * level:g} % band needs at least {fewest} tires, and this batch has "
            f"{len(samples)}; draw more samples, or lower the level"
        )
    half = 0.5 if level == 1 else level / most / 2
    shares = 0.5 - half, 0.5, 0.5 + half
    return Band(*(xp.quantile(samples, share, axis=0) for share in shares))


@dataclass(frozen=True, kw_only=True)
class ByTire:
    """Each field has the axes of the batch of tires first, and then those of the conditions."""

    _batch_axes: int = field(metadata={"static": True}, repr=False)

    def band(self, level: float = LEVEL) -> Band[Self]:
        """Find the central interval over the batch of tires, at each condition.

        Args:
            level: The probability that the interval holds one more tire that is drawn like these.
                A 90 % band needs 19 tires. The level 1 gives the extremes of any batch.

        Returns:
            A `Band` of three results like this one, which have only the axes of the conditions.
        """
        require_level(level, may_be_all=True)
        if not self._batch_axes:
            return Band(self, self, self)

        def band_of(x: jax.Array) -> Band:
            x = x.reshape(-1, *x.shape[self._batch_axes :])
            xp = jnp if isinstance(x, jax.Array) else np
            return Band(*[x.all(0)] * 3) if x.dtype == bool else central_quantiles(x, level, xp)

        leaves, structure = jax.tree.flatten(replace(self, _batch_axes=0))
        ends: Any = zip(*(vars(band_of(x)).values() for x in leaves), strict=True)
        return Band(*(jax.tree.unflatten(structure, end) for end in ends))


def across(tire: Tire, *conditions: Value) -> Tire:
    """The batch of tires, reshaped so that the axes of the conditions come after its own."""
    room = (1,) * max(map(jnp.ndim, jax.tree.leaves(conditions))) if tire.shape else ()
    return Tire(tire._structure, tire._values.reshape(*tire.shape, *room, -1))
