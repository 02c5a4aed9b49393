"""Further processes for a large fleet, since one Python interpreter plans and judges on one core.

They are plain child processes. Those of `multiprocessing` would run the user's script again.
"""

import multiprocessing
import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import jax

from mfjax import source
from mfjax.errors import InputError
from mfjax.fitting.lsq import devices
from mfjax.models.backend import store, tiles

FEWEST_FITS = 400
"""A worker takes as long to start as 200 small fits do."""
_MOST_BY_DEFAULT = 8
_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); import mfjax.fitting.fit; "
    "mfjax.fitting.workers.serve()"
)


class Lost(Exception):
    """A worker has ended, or could not do its work. That is then done here, where errors show."""


def processes() -> int:
    """How many may fit side by side: $MFJAX_PROCESSES, or else one for each core up to eight."""
    stated = os.environ.get("MFJAX_PROCESSES")
    if stated and not (stated.isdecimal() and 1 <= int(stated) <= 256):
        raise InputError(f"MFJAX_PROCESSES must be a whole number from 1 to 256, not {stated!r}")
    # A worker must run the same code, and whoever has spread the work already needs none.
    if store.is_closed() or not source.checksum() or jax.process_count() > 1:
        return 1
    if stated:
        return int(stated)
    is_spread = multiprocessing.parent_process() is not None or devices.count() > 1
    return 1 if is_spread else min(tiles.cores(), _MOST_BY_DEFAULT)


class Worker:
    """A process that calls functions on one core of the CPU. It ends with this process."""

    def __init__(self) -> None:
        own = dict.fromkeys(("PJRT_NPROC", "OPENBLAS_NUM_THREADS", "MFJAX_PROCESSES"), "1")
        own |= {"JAX_PLATFORMS": "cpu", "MFJAX_MEMORY_MB": str(devices.budget() >> 20)}
        for name in ("jax_compilation_cache_dir", "jax_enable_compilation_cache"):
            if (setting := jax.config.values[name]) is not None:
                own[name.upper()] = str(setting)
        self._process: Any = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | own,
        )

    def greet(self) -> None:
        """Wait until it is ready."""
        if self._exchange(sys.path) != source.checksum():
            raise Lost

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._exchange((function, arguments))

    def _exchange(self, request: Any) -> Any:
        try:
            self._process.stdin.write(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
            self._process.stdin.flush()
            return pickle.load(self._process.stdout)
        except Exception as error:
            raise Lost from error

    def end(self) -> None:
        with suppress(OSError), self._process:
            self._process.kill()


def serve() -> None:
    """Answer requests until the parent goes."""
    answers, answer = os.fdopen(os.dup(1), "wb"), source.checksum()
    os.dup2(2, 1)  # Nothing that is printed may get among the answers.
    while True:
        answers.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
        answers.flush()
        function, arguments = pickle.load(sys.stdin.buffer)
        answer = function(*arguments)
