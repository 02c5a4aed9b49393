"""Where work runs, and in blocks of what size.

A block's program is compiled once, and blocks are spread over devices and hosts. Their sizes follow
from the device and the memory budget. Each distinct size is a compilation, so sizes come in few
classes.

`in_blocks` maps a function of vectors over a batch inside a JAX program. In a batch, an argument is
either a vector that all members share, or a matrix with a row for each member.
"""

import functools
import operator
import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mfjax.errors import InputError
from mfjax.fitting.lsq.kernel import Residual
from mfjax.models.backend import store
from mfjax.models.backend.compiler import FOLD, QUICK_TO_COMPILE, WIDE_VECTORS
from mfjax.models.backend.programs import remembered
from mfjax.models.backend.tiles import cpu_threads, size_class

_SPLIT, _WHOLE = PartitionSpec("blocks"), PartitionSpec()
_FITS_WORTH_COMPILING = 8
BEYOND_FLOAT32 = 1e-3
"""Below this relative error, float32's rounding would show in the cost."""

_LINE = 16
"""The float32 numbers in a line of a CPU's cache. Sizes are an odd number of lines, since arrays
that lie a power of two apart would all compete for the same places in the cache.
"""
TILE = 33 * _LINE
"""The rows that a job evaluates at once. They stay in a CPU's cache."""
_SHORT_TILE = 5 * _LINE
"""The same for the single sweeps of a fleet, whose gradients would hardly fill a `TILE`."""
_LANE, _FEWEST_LANES = 128, 64
"""The rows in one lane of an accelerator, and the lanes of its smallest program."""
_UNSPLIT_ALGEBRA = 2**15
"""JAX shares a batch of factorisations among its threads if they take far more operations than
this, and waits for them. Programs side by side can then hold all the threads, and wait for ever.
"""
_TABLE_ROWS = 2**18
_POINTS_IN_CACHE = 2**15

# These are upper estimates, which `python -m benchmarks scaling` checks.
_BYTES_PER_ROW = 1024
_BYTES_PER_START = 4096
_BYTES_PER_FIT = 2**18

_compilers = ThreadPoolExecutor(2, thread_name_prefix="mfjax-compile")
_callers = functools.cache(ThreadPoolExecutor)
"""Starting threads would take longer than a short call does."""
_lock = threading.Lock()
_has_one_core = False


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def search_dtype(fits: int) -> type:
    """The precision in which this many fits do most of their work.

    On a CPU, a few fits keep to the polish's program, as a second one takes too long to compile.
    """
    return np.float64 if on_cpu() and fits < _FITS_WORTH_COMPILING else np.float32


def count() -> int:
    return jax.device_count()


def keep_to_one_thread() -> None:
    """Other processes have the other cores."""
    global _has_one_core
    _has_one_core = True


def threads() -> int:
    """Calls in flight. Several devices get one, since collectives must start in the same order."""
    if jax.device_count() > 1 or _has_one_core:
        return 1
    return cpu_threads() if on_cpu() else 2


def parts_of_job(rows: int) -> int:
    """How many cores share a job that runs alone. A part must repay its call in every step."""
    return max(min(threads() // 2, rows // (24 * TILE)), 1)


def budget() -> int:
    """Bytes of working memory: $MFJAX_MEMORY_MB, or a quarter of an accelerator's, or 1 GiB."""
    if stated := os.environ.get("MFJAX_MEMORY_MB"):
        if not stated.isdecimal() or int(stated) < 16:
            raise InputError(f"MFJAX_MEMORY_MB must be a whole number from 16 up, not {stated!r}")
        return int(stated) * 2**20
    statistics = jax.local_devices()[0].memory_stats() or {}
    return statistics.get("bytes_limit", 2**32) // 4


def most_rows() -> int:
    """A stage with more rows than this fits an even sample of them."""
    return budget() // _BYTES_PER_ROW


def bytes_of_fit(rows: int, starts: int) -> int:
    return _BYTES_PER_FIT + rows * _BYTES_PER_ROW + starts * _BYTES_PER_START


def most_fits_at_once(for_a_cpu: bool) -> int:
    """A CPU gains nothing from many, and loses less of few when it is interrupted."""
    return (64 if for_a_cpu else 1024) * count()


def tiles_of_member(rows: int) -> int:
    """Into how many tiles a refit cuts its rows."""
    return -(-rows // (2 * TILE if on_cpu() else 128 * TILE))


def members_at_once(tile: int, rows: int, unknowns: int, members: int) -> int:
    """How many of a refit's members run side by side. The blocks are of one size."""
    most = budget() // (2 * threads() * (tile * 8 * (4 * unknowns + 32) + rows * 128))
    if on_cpu():
        most = min(most, 16 * TILE // tile, _UNSPLIT_ALGEBRA // unknowns**3)
    most = max(most, 1) * count()
    blocks = -(-members // most)
    return -(-members // (blocks * count())) * count()


def members_per_call(rows: int) -> int:
    """The members that one of a CPU's threads takes at a time, if each has this many rows."""
    return max(2**16 // rows, 1)


@dataclass(frozen=True)
class Layout:
    """The sizes of the program that runs one block of jobs."""

    dtype: type
    tile: int
    lanes: int
    """The number of tiles that are evaluated at once. It is 1 on a CPU."""
    block: int
    """The number of jobs for each device and call."""
    capacity: int
    """The number of rows in the table that the jobs share."""
    is_brief: bool = False
    """Whether it will run for less time than it takes to compile."""


def layout(
    residual: Residual, dtype: type, jobs: int, work: int, longest: int, is_brief: bool = False
) -> Layout:
    """The sizes for jobs that have `work` rows in all, and of which one has `longest`."""
    tile, lanes, block, capacity = TILE, 1, 64 if is_brief else 256, _TABLE_ROWS
    if dtype is np.float64 and not is_brief and jobs > max(3 * block, work / (2 * _SHORT_TILE)):
        tile = _SHORT_TILE
    if not on_cpu():
        tile, lanes = _LANE, _FEWEST_LANES
        room, word, size = budget(), np.dtype(dtype).itemsize, residual.unknowns + 1
        # The reverse pass keeps a few values per row and unknown, and a job a few matrices.
        per_lane, per_job = tile * word * (6 * size + 2 * residual.columns), 8 * word * size**2
        # Jobs end at different steps, so the lanes stay full only if there are far fewer of them.
        while 32 * lanes * tile * count() <= work and 8 * lanes * per_lane <= room // 4:
            lanes *= 8
        while lanes > 2 and lanes * per_lane > room // 4:
            lanes //= 2
        while block * count() < jobs and 8 * block * per_job <= room // 8:
            block *= 8
        most = room // (8 * word * residual.columns)
        while capacity < 16 * lanes * tile and 4 * capacity <= most:
            capacity *= 4
    while capacity < longest + 2 * tile:
        capacity *= 4
    return Layout(dtype, tile, lanes, block, capacity, is_brief)


@dataclass(frozen=True)
class CurveLayout:
    """The sizes for many small problems of one length, which lie side by side."""

    points: int
    """The length to which each curve is padded."""
    fewest: int
    most: int
    """The limits on the number of curves for each device and call."""
    chunk: int
    """The number of curves that the host works on at once."""

    def lanes(self, curves: int) -> int:
        """The curves for each device and call. Two calls or more leave few lanes empty."""
        lanes = self.fewest
        while lanes < self.most and 2 * min(16 * lanes, self.most) * count() <= curves:
            lanes = min(16 * lanes, self.most)
        return lanes


def curve_layout(points: int) -> CurveLayout:
    padded = -(-size_class(points) // FOLD) * FOLD or FOLD
    # On the host a curve has sorted copies, and its state between rounds.
    on_device, on_host = 256 * padded + 1024, 32 * points + 2048
    fitting, fewest = budget() // (2 * threads() * on_device), _POINTS_IN_CACHE // padded
    spans = (fewest, fewest) if on_cpu() else (fewest // 4, 2**15)
    fewest, most = (2 ** (max(min(lanes, fitting), 1).bit_length() - 1) for lanes in spans)
    if on_cpu() and most > 4 * _LINE:
        fewest = most = most - _LINE
    chunk = min(max(budget() // (2 * on_host), 1), 128 * most * count())
    return CurveLayout(padded, fewest, most, chunk)


def compiled(
    key: Hashable, function: Callable[..., Any], whole: Any, *split: Any, is_brief: bool = False
) -> Future[Any]:
    """Start compiling `function(whole, *split)` for arguments shaped like these.

    Every device sees `whole` and its own part of the first axis of each of `split`.
    """
    options = WIDE_VECTORS | (QUICK_TO_COMPILE if is_brief else {}) if on_cpu() else None
    with _lock:
        program = remembered(
            key, lambda: _compilers.submit(_compile, function, whole, split, options)
        )
    if jax.process_count() > 1:
        program.result()  # hosts may consult each other while compiling, so keep one order
    return program


def _compile(function: Callable[..., Any], whole: Any, split: tuple[Any, ...], options: Any) -> Any:
    mesh, (leaves, tree) = _mesh(), jax.tree.flatten((whole, split))
    what = "in blocks", function, options, tree, [(x.shape, np.dtype(x.dtype)) for x in leaves]
    if mesh.size > 1:
        specs = (_WHOLE, *[_SPLIT] * len(split))
        function = jax.shard_map(
            function, mesh=mesh, in_specs=specs, out_specs=_SPLIT, check_vma=False
        )
    everywhere, parted = NamedSharding(mesh, _WHOLE), NamedSharding(mesh, _SPLIT)
    jitted = jax.jit(
        function,
        in_shardings=(everywhere, *[parted] * len(split)),
        out_shardings=everywhere if jax.process_count() > 1 else parted,
        compiler_options=options,
    )
    with jax.enable_x64(any(x.dtype == np.float64 for x in leaves)):
        return store.fetched(what, lambda: jitted.lower(whole, *split), jax.devices())


def run(program: Any, whole: Any, blocks: Iterable[Callable[[], tuple[Any, ...]]]) -> Iterator[Any]:
    """Each block's result on the host, in order. A block makes its arguments only when run."""
    with jax.enable_x64(True):
        shared = _placed(whole, _WHOLE)

    def call(block: Callable[[], tuple[Any, ...]]) -> Any:
        with jax.enable_x64(True):
            arguments = block() if jax.process_count() == 1 else _placed(block(), _SPLIT)
            return jax.tree.map(np.asarray, program(shared, *arguments))

    if threads() == 1 or operator.length_hint(blocks) == 1:
        yield from map(call, blocks)
        return
    pool, pending = _callers(threads()), deque[Future[Any]]()
    try:
        for block in blocks:
            pending.append(pool.submit(call, block))
            if len(pending) > 4 * threads():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait([call for call in pending if not call.cancel()])


def _mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), ("blocks",))


def _placed(tree: Any, spec: PartitionSpec) -> Any:
    sharding = NamedSharding(_mesh(), spec)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, sharding, x.__getitem__), tree
    )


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

    # Neighbours share a lane, so that each stays on its device if the batch is sharded.
    axis = int(jax.device_count() > 1)

    def dealt(x: jax.Array) -> jax.Array:
        padded = jnp.pad(x, ((0, blocks * lanes - count), (0, 0)), "edge")
        return padded.reshape(*((blocks, lanes), (lanes, blocks))[axis], -1).swapaxes(0, axis)

    results = jax.lax.map(of_block, jax.tree.map(dealt, batched))
    return jax.tree.map(lambda x: x.swapaxes(0, axis).reshape(-1, *x.shape[2:])[:count], results)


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
