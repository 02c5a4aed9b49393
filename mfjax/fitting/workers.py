"""Further processes for a large fleet, since one Python interpreter plans and judges on one core.

They are plain child processes. Those of `multiprocessing` would run the user's script again.
"""

import gc
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any

import jax

from mfjax import source
from mfjax.errors import InputError
from mfjax.fitting.lsq import devices
from mfjax.models.backend import store, tiles

FEWEST_FITS = 400
"""A worker takes as long to start as a hundred small fits take."""
_MOST_BY_DEFAULT = 8
_START = (
    "import gc, pickle, signal, sys; gc.disable(); signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); import mfjax.fitting.fit; "
    "mfjax.fitting.workers.serve()"
)
_loading = threading.Lock()


def _size() -> int:
    """The number of workers: $MFJAX_PROCESSES, or else one for each core up to eight."""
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


class Crew:
    """Processes that each call one function at a time, on one core of the CPU.

    They start at the first call, and end when they are dismissed or this process ends.
    """

    def __init__(self) -> None:
        self.size, self._hired = _size(), list[Any]()
        self._free: SimpleQueue[tuple[Any, bool]] = SimpleQueue()
        self._lock, self._is_open = threading.Lock(), True

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """The result, or None if a worker fails. The caller then does the work, and sees why."""
        with self._lock:
            for _ in range(self.size * self._is_open):
                with suppress(OSError):
                    self._hired.append(_started())
                    self._free.put((self._hired[-1], True))
            self._is_open = False
        if not self._hired:
            return None
        worker, is_new = self._free.get()
        try:
            with suppress(Exception):
                if not is_new or _exchange(worker, sys.path) == source.checksum():
                    return _exchange(worker, (function, arguments))
            worker.kill()
            worker.wait()
            return None
        finally:
            self._free.put((worker, False))

    def dismiss(self) -> None:
        with self._lock:
            self._is_open = False
        for worker in self._hired:
            with suppress(OSError), worker:
                worker.kill()


def _started() -> Any:
    own = dict.fromkeys(("PJRT_NPROC", "OPENBLAS_NUM_THREADS", "MFJAX_PROCESSES"), "1")
    own |= {"JAX_PLATFORMS": "cpu", "JAX_CPU_ENABLE_ASYNC_DISPATCH": "0"}
    own["MFJAX_MEMORY_MB"] = str(max(devices.budget() >> 20, 16))
    for name in ("jax_compilation_cache_dir", "jax_enable_compilation_cache"):
        if (setting := jax.config.values[name]) is not None:
            own[name.upper()] = str(setting)
    pipe, command = subprocess.PIPE, [sys.executable, "-P", "-c", _START]
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | own
    )


def _exchange(worker: Any, request: Any) -> Any:
    worker.stdin.write(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
    worker.stdin.flush()
    worker.stdout.peek()
    # The collector would go through all earlier results again and again, and find nothing.
    with _loading, ExitStack() as afterwards:
        if gc.isenabled():
            afterwards.callback(gc.enable)
        gc.disable()
        return pickle.load(worker.stdout)


def serve() -> None:
    """Answer requests until the parent goes."""
    answers, answer = os.fdopen(os.dup(1), "wb"), source.checksum()
    os.dup2(2, 1)  # Nothing that is printed may get among the answers.
    devices.keep_to_one_thread()
    gc.enable()
    gc.freeze()
    gc.set_threshold(200_000)
    requests: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        """The pipe closes when the parent ends, however it does, and then no work goes on."""
        try:
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        answers.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
        answers.flush()
        function, arguments = requests.get()
        answer = function(*arguments)
