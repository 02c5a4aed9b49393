"""How `simulate` tells the time to the controllers and estimators in its memory."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from mfjax.models.backend.maths import Value


class Clock(NamedTuple):
    """A part of a memory that `simulate` keeps up to date. Elsewhere its time stays negative."""

    time: jax.Array
    """The time of the run [s]."""
    elapsed: jax.Array
    """The time since the memory's owner was last called [s]."""

    @classmethod
    def unset(cls) -> "Clock":
        return cls(jnp.full((), -1, float), jnp.zeros((), float))

    def read(self, time: Value, elapsed: Value) -> "Clock":
        """The true times inside `simulate`, and otherwise these, which the owner assumes."""
        runs = self.time >= 0
        return Clock(jnp.where(runs, self.time, time), jnp.where(runs, self.elapsed, elapsed))

    def restarted(self) -> "Clock":
        return self._replace(elapsed=jnp.zeros_like(self.elapsed))


def advanced(memory: Any, time: Value, dt: Value) -> Any:
    """A pytree with each of its clocks moved on by `dt`, to `time`."""

    def advance(x: Any) -> Any:
        if not isinstance(x, Clock):
            return x
        return Clock(jnp.full_like(x.time, time), x.elapsed + dt)

    return jax.tree.map(advance, memory, is_leaf=lambda x: isinstance(x, Clock))
