"""Keeps compiled programs on disk, so that a later process neither traces nor compiles them.

JAX's own cache finds a program by its traced form, and tracing takes a third as long as compiling.
This store names a program by all that tracing could depend on. That is known only for our own code,
so a program that holds a function or a class of the user's is never stored.
"""

import copyreg
import dataclasses
import functools
import hashlib
import importlib
import os
import pickle
import re
import sys
import threading
import uuid
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

import jax
import jaxlib
import numpy as np
from jax.experimental import serialize_executable
from jaxlib import xla_client

from mfjax import source
from mfjax.errors import InputError

_MEGABYTES = 512
_IDLE_SETTINGS = re.compile("cache|platform|async|_log")
"""These settings of JAX change no program."""
_PLAIN = (bool, int, float, str, bytes, type(None), np.generic, np.dtype)
_OURS = ("mfjax", "jax", "numpy", "builtins")
"""The packages whose versions are part of every name."""

_LARGE = 2**18
imports_to_come: list[str] = []
"""Modules that a command will need. One is imported whenever a `_LARGE` program is loaded."""

_is_closed = False
_compiling = threading.local()


class Foreign(Exception):
    """A program depends on something that cannot be told from one process to the next."""


def close() -> None:
    """Keep to memory from now on, since equations from outside the package have joined ours."""
    global _is_closed
    _is_closed = True


def is_closed() -> bool:
    return _is_closed


def described(x: Any) -> Any:
    """Plain data whose `repr` is the same in every process for the same `x`, and only for that."""
    if isinstance(x, _PLAIN):
        return x
    if isinstance(x, type):
        return _own(x.__module__), x.__qualname__
    if isinstance(x, FunctionType):
        held = [cell.cell_contents for cell in x.__closure__ or ()], x.__defaults__
        place = _own(x.__globals__.get("__name__", "")), x.__qualname__, x.__code__.co_firstlineno
        return place, described((held, x.__kwdefaults__))
    if isinstance(x, functools.partial):
        return "partial", described((x.func, x.args, x.keywords))
    if isinstance(x, jax.tree_util.PyTreeDef):
        # A `Partial` wraps its function.
        kind, static = x.node_data() or (None, None)
        return "tree", described((kind, getattr(static, "fun", static), x.children()))
    if isinstance(x, np.ndarray):
        parts = [x.dtype, x.shape, x.tolist()]
    elif dataclasses.is_dataclass(x):
        parts = [getattr(x, field.name) for field in dataclasses.fields(x)]
    elif isinstance(x, Mapping | tuple | list):
        parts = list(x.items() if isinstance(x, Mapping) else x)
    elif isinstance(x, set | frozenset):
        parts = sorted(x, key=repr)
    else:
        raise Foreign
    return described(type(x)), list(map(described, parts))


def _own(module: str) -> str:
    if module.partition(".")[0] not in _OURS:
        raise Foreign
    return module


def folder() -> Path:
    stated = jax.config.values["jax_compilation_cache_dir"]
    if stated and "://" not in str(stated):
        return Path(stated) / "mfjax"
    return Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "mfjax"


def _limit() -> int:
    stated = os.environ.get("MFJAX_CACHE_MB") or str(_MEGABYTES)
    if not stated.isdecimal():
        raise InputError(f"MFJAX_CACHE_MB must be a whole number from 0 up, not {stated!r}")
    return int(stated) * 2**20 * jax.config.values["jax_enable_compilation_cache"]


def fetched(
    what: Any, lower: Callable[[], jax.stages.Lowered], devices: Sequence[Any]
) -> jax.stages.Compiled:
    """The program for these devices, from the store or else compiled and put there.

    Args:
        what: The function and all that is static in its arguments, as `described` takes them.
        lower: Traces the function.
    """
    limit, path = _limit(), None
    if limit and not _is_closed and jax.process_count() == 1:
        with suppress(Foreign, OSError):
            path = folder() / f"{_name(what, devices)}.program"
    if path is not None:
        with suppress(Exception):  # Whatever is wrong with an entry, a new one replaces it.
            return _loaded(path, devices)
    lowered = lower()
    _compiling.is_fresh = True
    program = lowered.compile()
    if path is not None and _compiling.is_fresh:
        with suppress(Exception):  # A store that cannot be written only costs time.
            # Tracing may have imported a module that was edited in the meantime.
            if source.checksum():
                _save(path, program, limit)
    return program


def _note_origin(event: str, **_: Any) -> None:
    """A program that comes from JAX's own cache lacks its machine code if it is saved again."""
    if event == "/jax/compilation_cache/cache_hits":
        _compiling.is_fresh = False


jax.monitoring.register_event_listener(_note_origin)


def _name(what: Any, devices: Sequence[Any]) -> str:
    if not (code := source.checksum()):
        raise Foreign
    versions = sys.version, np.__version__, jax.__version__, jaxlib.__version__
    # The fingerprint covers the processor's instructions, as computers may share a home folder.
    hardware = xla_client.get_topology_for_devices(list(devices)).fingerprint()
    machine = hardware, str(devices), devices[0].client.platform_version, os.cpu_count()
    settings = sorted(x for x in jax.config.values.items() if not _IDLE_SETTINGS.search(x[0]))
    parts = code, versions, machine, os.environ.get("XLA_FLAGS"), settings
    return hashlib.sha256(repr((parts, described(what))).encode()).hexdigest()


def _usual_layout() -> Any:
    return getattr(jax.core.ShapedArray((), np.float32), "layout", None)


# JAX 0.12 compares this part of an array's type by identity. With an unpickled copy in its type,
# the result of a stored program would be refused as the carry of a scan.
if pickle.loads(pickle.dumps(_usual_layout())) != _usual_layout():
    copyreg.pickle(type(_usual_layout()), lambda _: (_usual_layout, ()))


def _loaded(path: Path, devices: Sequence[Any]) -> jax.stages.Compiled:
    # The compression has a checksum, so no damaged entry gets any further.
    content = zlib.decompress(path.read_bytes())
    with suppress(OSError):
        os.utime(path)
    code, takes, gives = pickle.loads(content)
    # Loading leaves the interpreter idle, so its own work goes on meanwhile.
    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(_start_lapack) if b"lapack" in content else None
        if imports_to_come and len(content) > _LARGE:
            pool.submit(importlib.import_module, imports_to_come.pop())
        client = devices[0].client
        program = serialize_executable.deserialize_and_load(code, takes, gives, client, devices)
    if started:
        started.result()
    return program


@functools.cache
def _start_lapack() -> None:
    """JAX does this when it lowers a factorisation. Without it, a stored one would crash."""
    jax.jit(jax.lax.linalg.cholesky).lower(np.eye(2, dtype=np.float32))


def _save(path: Path, program: jax.stages.Compiled, limit: int) -> None:
    """Write the entry whole or not at all, and remove those that were used longest ago."""
    content = zlib.compress(pickle.dumps(serialize_executable.serialize(program)), 1)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # If the process ends here, this file is never used, and so is removed in its turn.
    part = path.with_stem(uuid.uuid4().hex)
    part.write_bytes(content)
    part.replace(path)
    entries = [(x.stat(), x) for x in path.parent.glob("*.program")]
    for stat, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime_ns):
        limit -= stat.st_size
        if limit < 0:
            entry.unlink(missing_ok=True)
