"""Maps a function over a batch inside a JAX program, in blocks that fit the memory budget.

The function takes vectors. In a batch, an argument is either a vector that all members share, or a
matrix with a row for each member.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec

Function = Callable[..., Any]


def in_blocks(function: Function, lanes: int, *arguments: Any) -> Any:
    """The results of all members, stacked. At most `lanes` members run side by side."""
    leaves, structure = jax.tree.flatten(arguments)
    if any(axis for x in leaves for axis in jax.typeof(x).sharding.spec):
        return _by_shard(function, lanes, arguments)
    batched = {index: x for index, x in enumerate(leaves) if x.ndim == 2}

    def of_member(own: dict[int, jax.Array]) -> Any:
        return function(
            *jax.tree.unflatten(structure, [own.get(i, x) for i, x in enumerate(leaves)])
        )

    count = _count(arguments)
    if count == 1:
        return jax.tree.map(lambda x: x[None], of_member({i: x[0] for i, x in batched.items()}))
    if count <= lanes:
        return jax.vmap(of_member)(batched)
    # A reverse pass computes each block anew, since it cannot store them all either.
    of_block = jax.checkpoint(of_member if lanes == 1 else jax.vmap(of_member), prevent_cse=False)
    if lanes == 1:
        return jax.lax.map(of_block, batched)
    blocks = -(-count // lanes)

    def dealt(x: jax.Array) -> jax.Array:
        """Neighbours share a lane, so that each stays on its device if the batch is sharded."""
        padded = jnp.pad(x, ((0, blocks * lanes - count), (0, 0)), "edge")
        return padded.reshape(lanes, blocks, -1).swapaxes(0, 1)

    results = jax.lax.map(of_block, jax.tree.map(dealt, batched))
    return jax.tree.map(lambda x: x.swapaxes(0, 1).reshape(-1, *x.shape[2:])[:count], results)


def _by_shard(function: Function, lanes: int, arguments: Any) -> Any:
    """`in_blocks` on each device's own members, for arrays whose type states their sharding."""
    types = [jax.typeof(x) for x in jax.tree.leaves(arguments)]
    mesh = next(x.sharding.mesh for x in types if any(x.sharding.spec))
    axes = next((x.sharding.spec[0] for x in types if x.ndim == 2 and x.sharding.spec[0]), None)
    specs = jax.tree.map(lambda x: PartitionSpec(axes if x.ndim == 2 else None), arguments)
    placed = jax.sharding.reshard(arguments, jax.tree.map(lambda x: NamedSharding(mesh, x), specs))
    own = functools.partial(in_blocks, function, max(lanes // mesh.size, 1))
    return jax.shard_map(
        own, mesh=mesh, in_specs=specs, out_specs=PartitionSpec(axes), check_vma=False
    )(*placed)


def mapped(lanes: Callable[[int], int], *functions: Function) -> Function:
    """`in_blocks` as a function of the arguments, which takes a `vmap` as more members.

    It returns a list with each function's results. `lanes` gives the members that may run side by
    side, from the number of all.
    """

    def together(*arguments: Any) -> list[Any]:
        return in_blocks(
            lambda *x: [f(*x) for f in functions], lanes(_count(arguments)), *arguments
        )

    def apart(*arguments: Any) -> list[Any]:
        return [in_blocks(f, lanes(_count(arguments)), *arguments) for f in functions]

    merging = jax.custom_batching.custom_vmap(together)

    @merging.def_vmap
    def _(outer: int, is_mapped: Any, *arguments: Any) -> tuple[Any, Any]:
        flags, (leaves, structure) = jax.tree.leaves(is_mapped), jax.tree.flatten(arguments)
        pairs = list(zip(leaves, flags, strict=True))
        inner = max(x.shape[-2] if x.ndim - flag == 2 else 1 for x, flag in pairs)

        def merged(x: jax.Array, flag: bool) -> jax.Array:
            if x.ndim == 1:
                return x
            x = x.reshape(outer if flag else 1, -1, x.shape[-1])
            return jnp.broadcast_to(x, (outer, inner, x.shape[-1])).reshape(-1, x.shape[-1])

        results = merging(*jax.tree.unflatten(structure, [merged(*pair) for pair in pairs]))
        results = jax.tree.map(lambda x: x.reshape(outer, inner, *x.shape[1:]), results)
        return results, jax.tree.map(lambda _: True, results)

    # JAX cannot reverse a `custom_vmap`, and should skip results that nobody differentiates.
    differentiable = jax.custom_jvp(merging)
    differentiable.defjvp(functools.partial(jax.jvp, apart))
    return differentiable


def _count(arguments: Any) -> int:
    return max((len(x) for x in jax.tree.leaves(arguments) if x.ndim == 2), default=1)
