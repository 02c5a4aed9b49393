"""Runs a model's equations on JAX, from a packed vector of coefficients, or on NumPy."""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp

from mfjax.models.elementwise import JAX, NUMPY, Value
from mfjax.models.interface import Coefficients, Forces, Inputs, Mode
from mfjax.models.registry import model_named, positions


class Unpacked:
    """Coefficients as attributes, each sliced from the vector when it is first used."""

    def __init__(self, values: jax.Array, index: Mapping[str, int]) -> None:
        self._values, self._index = values, index

    def __getattr__(self, name: str) -> Value:
        value = jax.lax.index_in_dim(self._values, self._index[name], axis=-1, keepdims=False)
        setattr(self, name, value)
        return value


@partial(jax.jit, static_argnums=(2, 3))
def forces(values: jax.Array, inputs: Inputs, model: str, mode: Mode) -> Forces:
    given = jax.tree.leaves(inputs)
    dtype = jnp.result_type(float, *given)
    dtype = jnp.promote_types(dtype, jnp.float32)
    shape = jnp.broadcast_shapes(values.shape[:-1], *map(jnp.shape, given))
    p = Unpacked(values.astype(dtype), positions(model))
    x = jax.tree.map(lambda value: jnp.asarray(value, dtype), inputs)
    outputs = model_named(model).forces(p, x, mode, JAX)
    return jax.tree.map(lambda output: jnp.broadcast_to(output, shape), outputs)


def on_host(tire: Coefficients, inputs: Inputs, mode: Mode) -> Forces:
    """The same in NumPy, for one-off work that a compilation would cost more than it saves."""
    return model_named(tire.model).forces(tire, inputs, mode, NUMPY)
