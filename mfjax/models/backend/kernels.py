"""A function as one JAX primitive, whose operations are arranged for the CPU when it is lowered.

Only then are its derivatives and the sizes of its batches known. The rules for those wrap the
function and trace nothing, where JAX would go through a loop's body again for each enclosing loop.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from mfjax.models.backend.arranging import arranged

Flat = Callable[..., Sequence[Any]]

_kernels = Primitive("mfjax_kernels")
_kernels.multiple_results = True


def in_kernels(function: Callable[[], Any], *, is_brief: bool = False) -> Any:
    """The result of `function`. A derivative computes it again, as under `jax.checkpoint`.

    A function `is_brief` if it runs for far less time than it takes to compile.
    """
    traced, shapes = jax.make_jaxpr(function, return_shape=True)()

    def flat(*operands: Any) -> Sequence[Any]:
        return jax.core.eval_jaxpr(traced.jaxpr, operands)

    # Our rules know nothing of effects or of sharding.
    if traced.effects or jax.device_count() > 1 or not jax.sharding.get_abstract_mesh().empty:
        results = jax.checkpoint(flat, prevent_cse=False)(*traced.consts)
    else:
        results = _bound(traced.consts, flat, is_brief, tuple(traced.out_avals))
    return jax.tree.unflatten(jax.tree.structure(shapes), results)


def _bound(operands: Sequence[Any], function: Flat, is_brief: bool, types: Any) -> Any:
    """`types` are those of the results."""
    return _kernels.bind(*operands, function=function, types=types, is_brief=is_brief)


def _called(*operands: Any, function: Flat, types: Any, is_brief: bool) -> Sequence[Any]:
    return function(*operands)


def _on_cpu(*operands: Any, function: Flat, types: Any, is_brief: bool) -> Sequence[Any]:
    return arranged(jax.make_jaxpr(function)(*operands), *operands, is_brief=is_brief)


def _with(operands: Sequence[Any], places: Sequence[int], others: Sequence[Any]) -> list[Any]:
    changed = dict(zip(places, others, strict=True))
    return [changed.get(index, x) for index, x in enumerate(operands)]


def _is_real(x: Any) -> bool:
    return jnp.issubdtype(x.dtype, jnp.inexact)


def _jvp(
    primals: Any, tangents: Any, *, function: Flat, types: Any, is_brief: bool
) -> tuple[Any, Any]:
    places, count = [i for i, x in enumerate(tangents) if type(x) is not ad.Zero], len(primals)

    def linear(*both: Any) -> list[Any]:
        def of(*moving: Any) -> list[Any]:
            return list(filter(_is_real, function(*_with(both[:count], places, moving))))

        return jax.jvp(of, tuple(both[i] for i in places), both[count:])[1]

    given = *primals, *(tangents[i] for i in places)
    changes = iter(_bound(given, linear, is_brief, tuple(filter(_is_real, types))))
    values = _bound(primals, function, is_brief, types)
    return values, [next(changes) if _is_real(x) else ad.Zero(x.to_tangent_aval()) for x in types]


def _transposed(
    cotangents: Any, *operands: Any, function: Flat, types: Any, is_brief: bool
) -> list[Any]:
    unknown = {i: x.aval for i, x in enumerate(operands) if ad.is_undefined_primal(x)}
    known = [None if i in unknown else x for i, x in enumerate(operands)]
    live = {i: x for i, x in enumerate(cotangents) if type(x) is not ad.Zero}
    given, tree = jax.tree.flatten((known, live))

    def pulled_back(*given: Any) -> Sequence[Any]:
        known, live = jax.tree.unflatten(tree, given)

        def of(*linear: Any) -> dict[int, Any]:
            changes = function(*_with(known, list(unknown), linear))
            return {i: changes[i] for i in live}

        return jax.linear_transpose(of, *unknown.values())(live)

    pulled = _bound(given, pulled_back, is_brief, tuple(unknown.values()))
    return _with([None] * len(operands), list(unknown), pulled)


def _batched(
    operands: Any, axes: Any, *, function: Flat, types: Any, is_brief: bool
) -> tuple[Any, list[int]]:
    size = next(x.shape[axis] for x, axis in zip(operands, axes, strict=True) if axis is not None)
    types = tuple(jax.core.ShapedArray((size, *x.shape), x.dtype, x.weak_type) for x in types)
    each = jax.vmap(function, tuple(axes))
    return _bound(operands, each, is_brief, types), [0] * len(types)


_kernels.def_impl(_called)
_kernels.def_abstract_eval(lambda *_, types, **__: types)
ad.primitive_jvps[_kernels] = _jvp
ad.primitive_transposes[_kernels] = _transposed
batching.primitive_batchers[_kernels] = _batched
mlir.register_lowering(_kernels, mlir.lower_fun(_called, multiple_results=True))
mlir.register_lowering(_kernels, mlir.lower_fun(_on_cpu, multiple_results=True), "cpu")
