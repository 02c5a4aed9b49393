"""Evaluates equations for planning and judging, where each tire has its own few points.

One tire gets NumPy, which needs no compilation. Among many fits in `lockstep`, the points of all
tires go through one compiled program, which takes a tenth of the time.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from mfjax.models.backend import lockstep
from mfjax.models.backend.compiler import WIDE_VECTORS
from mfjax.models.backend.kernels import in_kernels
from mfjax.models.backend.maths import JAX, NUMPY, Value
from mfjax.models.backend.programs import program

NUDGE = 1e-7
"""The step of a finite difference, over the size of a large change."""
_FEWEST_TIRES = 12
_TILE, _TILES = 80, 192
"""The points in a tile are of one tire. A call takes a fixed number of tiles."""


class _Asked(NamedTuple):
    numbers: np.ndarray
    columns: Sequence[Value]
    nudged: Mapping[int, float] | None


def evaluate(
    function: Callable[..., Any],
    static: tuple[Hashable, ...],
    numbers: np.ndarray,
    columns: Sequence[Value],
    nudged: Mapping[int, float] | None = None,
) -> Any:
    """`function(*static, numbers, columns, xp)`, whose result is a pytree of elementwise values.

    Args:
        numbers: The tire's coefficients.
        columns: The points, in arrays that broadcast.
        nudged: The places of some coefficients, each with the size of a large change. The results
            then have a last axis, for the tire as it is and with each of them nudged in turn.
    """
    return lockstep.together(_of_all, function, static, own=_Asked(numbers, columns, nudged))


def _of_all(function: Callable[..., Any], static: tuple[Any, ...], asked: list[_Asked]) -> list:
    if len(asked) < _FEWEST_TIRES:
        return [_in_numpy(function, static, *own) for own in asked]
    shapes = [np.broadcast(*own.columns).shape for own in asked]
    tiles = np.array([-(-math.prod(shape) // _TILE) for shape in shapes])
    firsts = np.cumsum(tiles) - tiles
    table = np.ones((len(asked[0].columns), (tiles.sum() + 1) * _TILE))
    for own, shape, first in zip(asked, shapes, (firsts * _TILE).tolist(), strict=True):
        part = table[:, first : first + math.prod(shape)].reshape(len(table), *shape)
        for row, column in enumerate(own.columns):
            part[row] = column

    # A tire that is nudged counts as several, which have the same points.
    nudges = [own.nudged or {} for own in asked]
    counts = [len(own) + 1 for own in nudges]
    numbers = np.repeat([own.numbers for own in asked], counts, axis=0)
    places = [place for own in nudges for place in (0, *own)]
    sizes = [size for own in nudges for size in (0.0, *own.values())]
    numbers[np.arange(len(numbers)), places] += NUDGE * np.array(sizes)
    each = np.repeat(tiles, counts)
    owners = np.repeat(np.arange(len(numbers)), each)
    sources = np.arange(len(owners)) + (np.repeat(firsts, counts) - np.cumsum(each) + each)[owners]
    table = table.reshape(len(table), -1, _TILE)
    values, tree = _in_blocks(function, static, numbers, owners, table, sources)

    results, first = [], 0
    for own, shape, count, length in zip(asked, shapes, counts, tiles.tolist(), strict=True):
        part = values[:, first : first + count * length].reshape(len(values), count, -1)
        part = part[..., : math.prod(shape)].swapaxes(1, 2).reshape(len(part), *shape, count)
        results.append(tree.unflatten(part[..., 0] if own.nudged is None else part))
        first += count * length
    return results


def _in_blocks(
    function: Callable[..., Any],
    static: tuple[Any, ...],
    numbers: np.ndarray,
    owners: np.ndarray,
    table: np.ndarray,
    sources: np.ndarray,
) -> tuple[np.ndarray, Any]:
    """The values by result, tile and point, and the results' pytree.

    Each tile has its `owners` among the `numbers`, and its `sources` among the tiles of the table.
    """
    # The last block is filled up with copies of a tile.
    blocks = len(owners) // _TILES + 1
    chosen = np.arange(blocks * _TILES).reshape(blocks, _TILES)
    owners, sources = (np.append(x, 0).take(chosen, mode="clip") for x in (owners, sources))
    for block, (own, rows) in enumerate(zip(owners, sources, strict=True)):
        with jax.enable_x64(True):
            result = _compiled(function, static, numbers[own], table.take(rows, axis=1))
        leaves, tree = jax.tree.flatten(result)
        if not block:
            values = np.empty((len(leaves), blocks, _TILES, _TILE))
        for place, leaf in enumerate(leaves):
            values[place, block] = leaf
    return values.reshape(len(values), -1, _TILE), tree


@program(2, **WIDE_VECTORS)
def _compiled(function: Any, static: tuple[Any, ...], numbers: jax.Array, table: jax.Array) -> Any:
    def values() -> Any:
        own = function(*static, jnp.unstack(numbers[:, None], axis=2), jnp.unstack(table), JAX)
        return jax.tree.map(lambda x: jnp.broadcast_to(jnp.asarray(x, float), table.shape[1:]), own)

    return in_kernels(values)


def _in_numpy(
    function: Callable[..., Any],
    static: tuple[Any, ...],
    numbers: Any,
    columns: Sequence[Value],
    nudged: Mapping[int, float] | None,
) -> Any:
    if nudged is not None:
        # The batch is the last axis, as NumPy is slow along a short one.
        numbers, columns = list(numbers), [np.asarray(x)[..., None] for x in columns]
        steps = NUDGE * np.eye(len(nudged), len(nudged) + 1, 1)
        for (place, size), step in zip(nudged.items(), steps, strict=True):
            numbers[place] = numbers[place] + size * step
    with np.errstate(all="ignore"):
        return function(*static, numbers, columns, NUMPY)
