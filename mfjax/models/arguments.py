"""Prepares users' numbers for the equations, and gives results in their precision."""

import math
from collections.abc import Callable, Iterable
from contextlib import nullcontext, suppress
from numbers import Integral
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.errors import InputError
from mfjax.models.backend import tiles
from mfjax.models.backend.compiler import is_traced
from mfjax.models.backend.programs import is_plain
from mfjax.models.quantities import INPUTS, Inputs

Result = TypeVar("Result")

_READY = (float, int, type(None), np.ndarray, jax.Array)
_WHEELS = 4
"""So few points keep their shape, as tiles would only slow a car's call down."""
_WORTH_COMPILING = 2**15
"""NumPy takes a few milliseconds for this many points, and a compilation a second or two."""


def as_argument(x: Any) -> Any:
    """Turn lists and pandas columns into arrays, and a masked value into NaN."""
    if isinstance(x, np.ma.MaskedArray):
        return np.ma.filled(x.astype(np.result_type(x, 0.0)), np.nan)
    return x if isinstance(x, _READY) else np.asarray(x)


def as_input(name: str, x: Any) -> Any:
    """One input of `Tire.forces` as an argument. A value that no wheel can have is in another unit.

    Tracers pass, so this costs nothing under `jit`. So does a large JAX array, since reading it
    would wait for its device.
    """
    x, possible = as_argument(x), INPUTS[name].possible
    if isinstance(x, np.ndarray) and x.dtype == object:  # as in a pandas column of mixed origin
        with suppress(TypeError, ValueError):
            x = x.astype(float)
    if isinstance(x, np.ndarray) and x.dtype.kind not in "biuf":
        advice = f": it is {possible[2]}" if possible else ""
        raise InputError(f"{name} takes real numbers, not {repr(x.tolist())[:60]}{advice}")
    if possible is None or x is None or isinstance(x, jax.core.Tracer):
        return x
    low, high, advice = possible
    if isinstance(x, float | int) and low <= x <= high:
        return x
    if isinstance(x, jax.Array) and not (x.size < _WORTH_COMPILING and x.is_fully_addressable):
        return x
    values = np.asarray(x)
    # What has diverged is in no other unit, and gives NaN.
    if len(wrong := values[is_impossible(name, values) & np.isfinite(values)]):
        raise InputError(f"{name} cannot be {wrong[0]:g}: it is {advice}")
    return x


def is_impossible(name: str, x: Any) -> Any:
    """Where an input has a value that no wheel can have. It takes NumPy and JAX arrays."""
    low, high, _ = INPUTS[name].possible or (-np.inf, np.inf, "")
    # A tire that states no pressure has the pressure 0, which is the same in any unit.
    return ((x < low) & (x != 0 if name == "pressure" else True)) | (x > high)


def as_inputs(*given: Any) -> Inputs:
    """The leading arguments of `Tire.forces`, each by `as_input`."""
    return Inputs(*map(as_input, INPUTS, given))


def precision_of(arguments: Iterable[Any]) -> np.dtype:
    """The floating-point type that these arguments compute in, which is at least float32."""
    return jnp.promote_types(jnp.result_type(float, *arguments), jnp.float32)


def is_small(inputs: Iterable[Any], values: Any = None) -> bool:
    """Whether the inputs are on the host, and too few to repay a compilation for these tires."""
    arrays = [x for x in inputs if not isinstance(x, float | int | None)]
    if isinstance(values, jax.core.Tracer) or not all(isinstance(x, np.ndarray) for x in arrays):
        return False
    tires = np.empty(np.shape(values)[:-1], bool)
    try:
        return np.broadcast(tires, *arrays).size < _WORTH_COMPILING
    except ValueError:
        return False  # The compiled path names the shapes.


def like_inputs(result: Result, inputs: Iterable[Any]) -> Result:
    """A dataclass of results from NumPy, with the shape and the precision of the inputs."""
    given = [x for x in inputs if isinstance(x, np.ndarray | np.generic)]
    floats = [x.dtype for x in given if x.dtype.kind == "f"]
    dtype = np.result_type(np.float32, *floats) if floats else np.dtype(float)
    fields = vars(result).values()
    shape = np.broadcast(*given, *fields).shape

    def finished(x: Any) -> Any:
        own = np.dtype(bool) if isinstance(x, bool) or getattr(x, "dtype", 0) == "bool" else dtype
        return np.full(shape, x, own) if shape else own.type(x)

    return type(result)(*map(finished, fields))


def compiled_like_inputs(function: Callable[..., Result], tire: Any, *inputs: Any) -> Result:
    """Call a jitted function. Inputs from the host keep their float64, and give NumPy arrays.

    Without that, JAX would round them to float32, and finite differences would see no slope.
    """
    if any(isinstance(x, jax.Array) for x in jax.tree.leaves(inputs)) or is_traced(tire):
        return function(tire, *inputs)
    with jax.enable_x64(True):
        return jax.tree.map(lambda x: np.array(x)[()], function(*unseen((tire, *inputs))))


def elementwise(function: Callable[..., Result], tires: Any, *inputs: Any) -> Result:
    """`compiled_like_inputs` for a function of vectors of coefficients and of single points."""
    leaves = jax.tree.leaves(inputs)
    in_jax = any(isinstance(x, jax.Array) for x in leaves)
    shape: tuple[int, ...] = ()
    # Arrays on an accelerator must stay there. The compiled path names shapes that do not fit.
    if is_plain([tires, *leaves]) and not (in_jax and jax.default_backend() != "cpu"):
        with suppress(ValueError):
            shape = np.broadcast_shapes(tires.shape[:-1], *map(np.shape, leaves))
    if math.prod(shape) <= _WHEELS:
        return compiled_like_inputs(function, tires, *inputs)
    with nullcontext() if in_jax else jax.enable_x64(True):
        dtype = precision_of(leaves)
        on_host = jax.tree.map(lambda x: np.asarray(x, dtype), (tires, *inputs))
        result = tiles.apply(function, shape, *on_host)
    return jax.device_put(result) if in_jax else result


def unseen(arguments: Any) -> Any:
    """A pytree with new views of its NumPy arrays, for a call in another precision than the user's.

    JAX remembers each array that a live jitted function has captured in the precision of that time,
    and would pass that copy to the wrong program.
    """
    return jax.tree.map(lambda x: x.view() if isinstance(x, np.ndarray) else x, arguments)


def as_key(key: Any) -> jax.Array:
    """A key of `jax.random`, from a key or a seed."""
    if not np.ndim(key) and jnp.issubdtype(getattr(key, "dtype", type(key)), jnp.integer):
        return jax.random.key(key)
    if not isinstance(key, jax.Array):
        raise InputError(f"give a key of jax.random, or a whole number as a seed: not {key!r}")
    return key


def as_names(option: str, names: Any, fewest: int = 1) -> list[str]:
    """One name or several as a list, which unlike an iterator can be read more than once."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise InputError(f"{option} takes a list of names, not {names!r}")
    if len(listed) < fewest:
        raise InputError(f"{option} is empty, which leaves nothing to fit")
    return listed


def require_seed(seed: int) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"the seed must be a whole number from 0 up, not {seed!r}")


def require_bounds(name: str, pair: tuple[float, float]) -> None:
    try:
        low, high = pair
        sound = -math.inf < low <= high < math.inf
    except (TypeError, ValueError):
        sound = False
    if not sound:
        raise InputError(
            f"the bounds of {name} must be finite and in order, as (low, high): not {pair}"
        )
