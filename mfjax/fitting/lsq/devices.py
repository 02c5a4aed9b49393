"""Where work runs: compiles a block's program once, and spreads blocks over devices and hosts."""

import os
import threading
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from mfjax.models.backend.compiler import WIDE_VECTORS

_SPLIT, _WHOLE = PartitionSpec("blocks"), PartitionSpec()
_FITS_WORTH_COMPILING = 8
BEYOND_FLOAT32 = 1e-3
"""Below this relative error, float32's rounding would show in the cost."""

_compilers = ThreadPoolExecutor(2, thread_name_prefix="mfjax-compile")
_programs: dict[Hashable, Future[Any]] = {}
_lock = threading.Lock()


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def search_dtype(fits: int) -> type:
    """The precision in which this many fits do most of their work.

    On a CPU, a few fits keep to the polish's program, as a second one takes too long to compile.
    """
    return np.float64 if on_cpu() and fits < _FITS_WORTH_COMPILING else np.float32


def count() -> int:
    return jax.device_count()


def threads() -> int:
    """Calls in flight. Several devices get one, since collectives must start in the same order."""
    if jax.device_count() > 1:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Two for each core, so that it computes while the other waits for the interpreter.
    return min(2 * (cores or 1), 32) if on_cpu() else 2


def compiled(key: Hashable, function: Callable[..., Any], whole: Any, *split: Any) -> Future[Any]:
    """Start compiling `function(whole, *split)` for arguments shaped like these.

    Every device sees `whole` and its own part of the first axis of each of `split`.
    """
    with _lock:
        if key not in _programs:
            _programs[key] = _compilers.submit(_compile, function, whole, split)
        program = _programs[key]
    if jax.process_count() > 1:
        program.result()  # hosts may consult each other while compiling, so keep one order
    return program


def _compile(function: Callable[..., Any], whole: Any, split: tuple[Any, ...]) -> Any:
    mesh = _mesh()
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
        compiler_options=WIDE_VECTORS if on_cpu() else None,
    )
    with jax.enable_x64(any(x.dtype == np.float64 for x in jax.tree.leaves((whole, split)))):
        return jitted.lower(whole, *split).compile()


def run(program: Any, whole: Any, blocks: Iterable[Callable[[], tuple[Any, ...]]]) -> Iterator[Any]:
    """Each block's result on the host, in order. A block makes its arguments only when run."""
    with jax.enable_x64(True):
        shared = _placed(whole, _WHOLE)

    def call(block: Callable[[], tuple[Any, ...]]) -> Any:
        with jax.enable_x64(True):
            arguments = block() if jax.process_count() == 1 else _placed(block(), _SPLIT)
            return jax.tree.map(np.asarray, program(shared, *arguments))

    pool, pending = ThreadPoolExecutor(threads()), deque[Future[Any]]()
    try:
        for block in blocks:
            pending.append(pool.submit(call, block))
            if len(pending) > 4 * threads():
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _mesh() -> Mesh:
    return Mesh(np.array(jax.devices()), ("blocks",))


def _placed(tree: Any, spec: PartitionSpec) -> Any:
    sharding = NamedSharding(_mesh(), spec)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, sharding, x.__getitem__), tree
    )
