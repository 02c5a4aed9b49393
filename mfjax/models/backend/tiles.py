"""Evaluates an elementwise program on arrays of any size, in tiles of a few sizes.

A program serves one shape. So a loop over arrays of many lengths would compile for each of them.
"""

import itertools
import math
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

Shape = tuple[int, ...]

_POINTS_ON_CPU, _POINTS_ELSEWHERE = 2**15, 2**21
"""The most points in a tile. The values between the equations then stay in a CPU's cache."""
_FEWEST = 32


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cpu_threads() -> int:
    """Two for each core, so that it computes while the other waits for the interpreter."""
    return min(2 * cores(), 32)


def in_threads(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """The function of each item, side by side, since XLA runs a small program on one core."""
    if len(items) < 2:
        return list(map(function, items))
    in_float64 = jax.config.values["jax_enable_x64"]

    def in_this_precision(item: Any) -> Any:
        with jax.enable_x64(in_float64):
            return function(item)

    with ThreadPoolExecutor(cpu_threads()) as pool:
        return list(pool.map(in_this_precision, items))


def size_class(length: int) -> int:
    """The length, or up to a quarter more. Each doubling has four classes."""
    step = 1 << max(length.bit_length() - 3, 0)
    return -(-length // step) * step


def _tile(shape: Shape) -> Shape:
    """The longest axis has sizes a factor of four apart. Axes are then halved to fit."""
    most = _POINTS_ON_CPU if jax.default_backend() == "cpu" else _POINTS_ELSEWHERE
    tile, longest = [min(size_class(n), most) for n in shape], int(np.argmax(shape))
    tile[longest] = _FEWEST
    while tile[longest] < min(shape[longest], most):
        tile[longest] *= 4
    while math.prod(tile) > most:
        axis = max(range(len(tile)), key=lambda i: (tile[i] >= 2 * shape[i], tile[i]))
        tile[axis] = 1 << (tile[axis] - 1).bit_length() - 1
    return tuple(tile)


def apply(function: Callable[..., Any], shape: Shape, vectors: Any, *inputs: Any) -> Any:
    """`function(vectors, *inputs)` as NumPy arrays of this shape.

    The inputs are pytrees of NumPy arrays that broadcast to it. So do the `vectors`, apart from a
    last axis of their own.
    """
    leaves, tree = jax.tree.flatten(inputs)
    arrays = [vectors, *(x[..., None] for x in leaves)]
    grid = shape
    if all(math.prod(x.shape[:-1]) in (1, math.prod(shape)) for x in arrays):
        grid, arrays = (math.prod(shape),), [x.reshape(-1, x.shape[-1]) for x in arrays]
    arrays = [x.reshape(-1) if math.prod(x.shape[:-1]) == 1 else x for x in arrays]
    tile = _tile(grid)

    def cut(x: Any, place: tuple[slice, ...]) -> np.ndarray:
        """A tile at the edge is filled up with copies of its last point."""
        for axis in (axis for axis in range(-x.ndim, -1) if x.shape[axis] > 1):
            x, size = x[..., place[axis + 1], *[slice(None)] * (-axis - 1)], tile[axis + 1]
            if x.shape[axis] < size:
                x = x.take(np.arange(size), axis, mode="clip")
        return x

    def evaluate(place: tuple[slice, ...]) -> Any:
        own, *others = (cut(x, place) for x in arrays)
        return function(own, *jax.tree.unflatten(tree, [x[..., 0] for x in others]))

    def write(place: tuple[slice, ...], parts: Any) -> None:
        for whole, part in zip(outputs, jax.tree.leaves(parts), strict=True):
            whole[place] = np.broadcast_to(np.asarray(part), tile)[*map(slice, whole[place].shape)]

    spans = ([slice(i, i + t) for i in range(0, n, t)] for n, t in zip(grid, tile, strict=True))
    first, *later = itertools.product(*spans)
    parts, kind = jax.tree.flatten(evaluate(first))
    outputs = [np.empty(grid, x.dtype) for x in parts]
    write(first, parts)
    in_threads(lambda place: write(place, evaluate(place)), later)
    return jax.tree.unflatten(kind, [x.reshape(shape) for x in outputs])
