"""Results for a batch of tires, and their spread over it."""

from dataclasses import dataclass, field, replace
from typing import Any, Generic, Self, TypeVar

import jax
import jax.numpy as jnp

from mfjax.errors import InputError
from mfjax.models.elementwise import Value
from mfjax.models.tire import Tire

T = TypeVar("T")


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Band(Generic[T]):
    """Three results of the same kind. A status in them holds only if it does for every tire."""

    low: T
    median: T
    high: T


@dataclass(frozen=True, kw_only=True)
class ByTire:
    """Each field has the axes of the batch of tires first, and then those of the conditions."""

    _batch_axes: int = field(metadata={"static": True}, repr=False)

    def band(self, level: float = 0.9) -> Band[Self]:
        """The central interval that holds this share of the tires, at each condition."""
        if not 0 < level <= 1:
            raise InputError(f"a band's level is a share, such as 0.9, not {level}")
        axes = tuple(range(self._batch_axes))

        def at(share: float) -> Any:
            def reduced(x: jax.Array) -> jax.Array:
                return x.all(axes) if x.dtype == bool else jnp.quantile(x, share, axes)

            return replace(jax.tree.map(reduced, self) if axes else self, _batch_axes=0)

        return Band(at((1 - level) / 2), at(0.5), at((1 + level) / 2))


def across(tire: Tire, *conditions: Value) -> Tire:
    """The batch with room for the conditions' axes behind its own."""
    room = (1,) * max(map(jnp.ndim, jax.tree.leaves(conditions))) if tire.shape else ()
    return Tire(tire._structure, tire._values.reshape(*tire.shape, *room, -1))
