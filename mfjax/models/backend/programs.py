"""`jax.jit` for our own functions, with their programs bounded in memory and kept on disk."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, Generic, TypeVar

import jax
import jax.extend
import numpy as np

from mfjax.models.backend import store
from mfjax.models.backend.compiler import QUICK_TO_COMPILE

T = TypeVar("T")

MOST_PROGRAMS = 96
"""Each takes about 10 MB and some hundred memory maps, of which Linux allows a process 65,530."""
_DEBUGGING = ("jax_disable_jit", "jax_debug_nans", "jax_debug_infs", "jax_default_device")
_NUMBERS = (np.ndarray, np.generic, float, int)

with jax.core.eval_context():
    _NO_TRANSFORMATION = jax.extend.core.find_top_trace(())

_in_memory: OrderedDict[Hashable, Any] = OrderedDict()
_lock = threading.Lock()


def remembered(key: Hashable, make: Callable[[], T]) -> T:
    """What `make` gave for this key, unless so many others were used since that it was dropped."""
    with _lock:
        if key in _in_memory:
            _in_memory.move_to_end(key)
            return _in_memory[key]
    made = make()
    with _lock:
        made = _in_memory.setdefault(key, made)
        if len(_in_memory) > MOST_PROGRAMS:
            _in_memory.popitem(last=False)
    return made


def forget() -> None:
    with _lock:
        _in_memory.clear()


def is_plain(leaves: list[Any]) -> bool:
    """Whether a call with these arrays runs at once, on the first device and with no debugging."""
    return (
        jax.extend.core.find_top_trace(()) is _NO_TRANSFORMATION
        and not any(getattr(jax.config, name) for name in _DEBUGGING)
        and all(isinstance(x, _NUMBERS) or _is_uncommitted(x) for x in leaves)
        and jax.sharding.get_abstract_mesh().empty
    )


def _is_uncommitted(x: Any) -> bool:
    return isinstance(x, jax.Array) and not isinstance(x, jax.core.Tracer) and not x.committed


class Program(Generic[T]):
    """A function whose leading `static` arguments are not arrays. Any call that is not plain is
    left to `jax.jit`. Only plain calls get the compiler's `options`, as an inner `jit` takes none.
    """

    def __init__(self, function: Callable[..., T], static: int = 0, **options: Any) -> None:
        self._function, self._static, self._options = function, static, options
        self._jitted = jax.jit(function, static_argnums=range(static))

    def __call__(self, *arguments: Any) -> T:
        static = arguments[: self._static]
        leaves, tree = jax.tree.flatten(arguments[self._static :])
        if not is_plain(leaves):
            return self._jitted(*arguments)
        config: Any = jax.config
        key = self, static, tree, *map(_kind, leaves), config.jax_enable_x64
        key += config.jax_default_matmul_precision, config.jax_numpy_dtype_promotion
        # A program runs on after the call returns, and would see the caller refill its arrays.
        leaves = [x.copy() if isinstance(x, np.ndarray) else x for x in leaves]
        return remembered(key, partial(self._compiled, static, tree, leaves))(*leaves)

    def _compiled(self, static: tuple[Any, ...], tree: Any, leaves: list[Any]) -> Callable[..., T]:
        # JAX's own caches hold on to a program for as long as this function lives.
        def flat(*leaves: Any) -> T:
            return self._function(*static, *jax.tree.unflatten(tree, leaves))

        flat.__name__ = self._function.__name__
        jitted = jax.jit(flat, compiler_options=self._options or None)
        what = self._function, self._options, static, tree, list(map(_kind, leaves))
        return store.fetched(what, partial(jitted.lower, *leaves), jax.local_devices()[:1])


def _kind(x: Any) -> Hashable:
    """Arrays of one type share a program, whether they are NumPy's or JAX's."""
    if isinstance(x, np.ndarray | np.generic):
        return x.shape, jax.dtypes.canonicalize_dtype(x.dtype), False
    own = jax.typeof(x)
    return own.shape, own.dtype, own.weak_type


def program(
    static: int = 0, *, is_brief: bool = False, **options: Any
) -> Callable[[Callable[..., T]], Program[T]]:
    """A decorator that makes a `Program`. A brief one has no long loop, so it compiles quickly."""
    options |= QUICK_TO_COMPILE if is_brief else {}
    return lambda function: Program(function, static, **options)
