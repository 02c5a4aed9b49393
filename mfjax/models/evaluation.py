"""Runs a model's equations on JAX, from a packed vector of coefficients, or on NumPy."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.arguments import elementwise, is_small, like_inputs, precision_of
from mfjax.models.backend import cache_blocks, pointwise
from mfjax.models.backend.compiler import WIDE_VECTORS
from mfjax.models.backend.maths import FLOATS, JAX, NUMPY, Maths, Value
from mfjax.models.backend.programs import program
from mfjax.models.batches import lined_up
from mfjax.models.formula import Shape
from mfjax.models.interface import Forces, Mode, Model, Properties, Structure
from mfjax.models.quantities import Inputs
from mfjax.models.registry import as_needed, definition, positions

Sizes = Mapping[str, float] | None
"""Coefficients to nudge, each with the size of a large change. `pointwise.evaluate` explains it."""


class Spliced(NamedTuple):
    """A batch of coefficients as a smaller one, and the columns that differ from that by position.

    The gradient of the whole batch would have a vector for each member, however few columns count.
    """

    base: Value
    changes: dict[int, Value]

    @property
    def shape(self) -> tuple[int, ...]:
        *batch, size = self.base.shape
        return *jnp.broadcast_shapes(tuple(batch), *map(jnp.shape, self.changes.values())), size


class Unpacked:
    """Coefficients as attributes, each sliced from the vector when it is first used."""

    def __init__(self, values: jax.Array | Spliced, index: Mapping[str, int]) -> None:
        base, changes = values if isinstance(values, Spliced) else Spliced(values, {})
        self._values, self._index = base, index
        vars(self).update({name: changes[i] for name, i in index.items() if i in changes})

    def __getattr__(self, name: str) -> Value:
        value = jax.lax.index_in_dim(self._values, self._index[name], axis=-1, keepdims=False)
        setattr(self, name, value)
        return value


class ByWheel(Unpacked):
    """One tire's coefficients, each repeated in the shape of some wheels.

    A gradient sums each coefficient's terms over the wheels. XLA would compile a loop for each sum,
    and takes at most eight into one.
    """

    def __init__(self, values: jax.Array, index: Mapping[str, int], wheels: Sequence[int]) -> None:
        super().__init__(values, index)
        self._wheels, self._groups = wheels, dict[int, Any]()

    def __getattr__(self, name: str) -> Value:
        group, place = divmod(self._index[name], 8)
        if group not in self._groups:
            own = self._values[8 * group : 8 * group + 8, *[None] * len(self._wheels)]
            self._groups[group] = jnp.unstack(jnp.broadcast_to(own, (len(own), *self._wheels)))
        return self._groups[group][place]


def in_one_precision(values: Value, inputs: Inputs) -> tuple[jax.Array, Inputs]:
    dtype = precision_of(jax.tree.leaves(inputs))
    return jax.tree.map(lambda x: jnp.asarray(x, dtype), (values, inputs))


def shape_of(values: jax.Array, inputs: Inputs) -> tuple[int, ...]:
    given = {name: jnp.shape(x) for name, x in vars(inputs).items() if x is not None}
    return lined_up({"tires": values.shape[:-1]} | given)


def _broadcast(function: Any, model: Structure, mode: Mode, values: jax.Array, x: Inputs) -> Any:
    shape = shape_of(values, x)
    outputs = function(Unpacked(values, positions(model)), x, mode, JAX)
    return jax.tree.map(lambda output: jnp.broadcast_to(output, shape), outputs)


def evaluate(what: str, values: Value, inputs: Inputs, model: Structure, mode: Mode) -> Any:
    """The "forces" or the "properties". Only a call that is not small is compiled."""
    given = vars(inputs).values()
    if isinstance(values, np.ndarray) and values.ndim == 1 and _are_finite_floats(given):
        equations, p = _in_floats(model, np.asarray(values, float).tobytes())
        x = Inputs(*(None if x is None else float(x) for x in given))
        with suppress(ArithmeticError, ValueError):
            if p is not None:
                result = getattr(equations, what)(p, x, mode, FLOATS)
                return type(result)(*map(np.float64, vars(result).values()))
    is_spliced = isinstance(values, Spliced)
    model = (
        as_needed(model, values.base, values.changes) if is_spliced else as_needed(model, values)
    )
    if is_spliced or not is_small(given, values):
        compiled = _forces if what == "forces" else _properties
        return elementwise(partial(compiled, model, mode), values, inputs)
    function = getattr(definition(model), what)
    with np.errstate(all="ignore"):
        return like_inputs(function(named(values, model), in_float64(inputs), mode, NUMPY), given)


@lru_cache(16)
def _in_floats(model: Structure, content: bytes) -> tuple[Model, SimpleNamespace | None]:
    """The equations of one tire, and its coefficients as Python's floats if all are finite."""
    values, p = np.frombuffer(content), SimpleNamespace()
    numbers = values.tolist()
    vars(p).update(zip(positions(model), numbers, strict=False))
    return definition(as_needed(model, values)), p if math.isfinite(sum(numbers)) else None


def _are_finite_floats(given: Iterable[Any]) -> bool:
    return all(x is None or (isinstance(x, float | int) and math.isfinite(x)) for x in given)


def in_float64(inputs: Inputs) -> Inputs:
    """The inputs as NumPy's numbers, which raise nothing where Python's would."""
    given = vars(inputs).values()
    return Inputs(*(None if x is None else np.asarray(x, np.float64)[()] for x in given))


@program(2)
def _properties(model: Structure, mode: Mode, values: Value, inputs: Inputs) -> Properties:
    return _broadcast(definition(model).properties, model, mode, *in_one_precision(values, inputs))


@program(2, **WIDE_VECTORS)
def _forces(model: Structure, mode: Mode, values: Value, inputs: Inputs) -> Forces:
    """The five outputs for a packed vector of coefficients, in compiled code."""
    values, inputs = in_one_precision(values, inputs)
    evaluate = partial(_broadcast, definition(model).forces, model, mode)
    # On a grid, terms of one input alone are computed once per row, which blocks would undo.
    shapes = {jnp.shape(x) for x in jax.tree.leaves(inputs)} - {()}
    if len(values.shape) == 1 and len(shapes) == 1 and cache_blocks.pays(*shapes):
        return cache_blocks.apply(evaluate, values, inputs)
    return evaluate(values, inputs)


def named(values: Any, structure: Structure) -> SimpleNamespace:
    """The coefficients as attributes that are NumPy numbers, or arrays for a batch of tires."""
    p = SimpleNamespace(_values=np.asarray(values, float))
    # The marks are left over.
    vars(p).update(zip(positions(structure), _by_name(p._values), strict=False))
    return p


def _by_name(values: Any) -> np.ndarray:
    values = np.asarray(values, float)
    return values if values.ndim == 1 else np.moveaxis(values, -1, 0)


def on_host(tire: Any, inputs: Inputs, mode: Mode, nudged: Sizes = None) -> Forces:
    """One tire's forces, for work that is done once and alone would not repay a compilation."""
    return _at_points(_all_forces, tire, inputs, (mode,), nudged)


def shape_on_host(tire: Any, inputs: Inputs, channel: str, mode: Mode = "capped") -> Shape:
    return Shape(*_at_points(_factors, tire, inputs, (mode, channel)))


def pure_on_host(tire: Any, inputs: Inputs, channel: str, mode: Mode) -> Value:
    """Fx or Fy of a loaded wheel that rolls forward without the other slip. This is much faster."""
    return curve_on_host(tire, inputs, channel, mode)[0]


def curve_on_host(
    tire: Any, inputs: Inputs, channel: str, mode: Mode, nudged: Sizes = None
) -> tuple[Value, Value]:
    """The force of `pure_on_host`, and the stiffness."""
    return _at_points(_force_and_stiffness, tire, inputs, (mode, channel), nudged)


def _all_forces(model: Model, *given: Any) -> Forces:
    return model.forces(*given)


def _factors(model: Model, *given: Any) -> tuple[Value, ...]:
    return tuple(vars(model.shape(*given)).values())


def _force_and_stiffness(model: Model, *given: Any) -> tuple[Value, Value]:
    shape = model.shape(*given)
    return shape.force(given[-1]), shape.stiffness


def _at_points(
    function: Callable[..., Any], tire: Any, x: Inputs, more: tuple[str, ...], nudged: Sizes = None
) -> Any:
    """`function(model, p, x, *more, xp)`."""
    given, index = {n: x for n, x in vars(x).items() if x is not None}, positions(tire._structure)
    static, values = (function, tire._structure, tuple(given), more), _by_name(tire._values)
    places = None if nudged is None else {index[name]: size for name, size in nudged.items()}
    return pointwise.evaluate(_with_names, static, values, [*given.values()], places)


def _with_names(
    function: Callable[..., Any],
    structure: Structure,
    names: tuple[str, ...],
    more: tuple[str, ...],
    numbers: Iterable[Value],
    columns: Iterable[Value],
    xp: Maths,
) -> Any:
    p, inputs = SimpleNamespace(), Inputs(**dict(zip(names, columns, strict=True)))
    vars(p).update(zip(positions(structure), numbers, strict=False))
    return function(definition(structure), p, inputs, *more, xp)


def properties_on_host(tire: Any, inputs: Inputs, mode: Mode) -> Properties:
    p = named(tire._values, tire._structure)
    return definition(tire._structure).properties(p, inputs, mode, NUMPY)


def curvatures_on_host(tire: Any, inputs: Inputs) -> dict[str, Value]:
    return definition(tire._structure).curvatures(
        named(tire._values, tire._structure), inputs, NUMPY
    )
