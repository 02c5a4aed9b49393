"""The process that a command runs in: Ctrl-C, the standard streams and JAX's settings."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def managed() -> Iterator[None]:
    """Take over Ctrl-C and the standard streams, for the rest of the process's life.

    Ctrl-C ends the process at once. A `KeyboardInterrupt` would wait for the compiler, and would
    be lost if it landed in JAX's callback of the garbage collector.
    """
    # A shell starts a background job with Ctrl-C ignored, and that must stay so.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    output, _ = _reopened("stdout"), _reopened("stderr")
    # Imports leave a million objects that live to the end. The collector would go through them
    # again and again, and once more at the exit, which together takes a fifth of a short command.
    gc.set_threshold(200_000, 20, 20)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # `mfjax.blas` gives the reason.
    try:
        yield
    except SystemExit as end:
        if output and output.failure and not isinstance(end.code, str):
            sys.exit(f"error: the standard output could not be written: {output.failure}")
        raise
    finally:
        gc.freeze()


def as_all_of_it(command: Callable[[], None]) -> None:
    """Run a command that is the whole process. Taking the modules apart would add 0.1 s to it."""
    status = 1

    @atexit.register
    def end_at_once() -> None:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(status)

    try:
        command()
        status = 0
    except SystemExit as end:
        status = end.code if isinstance(end.code, int) else int(end.code is not None)
        raise


class _Redirected(io.FileIO):
    """A failed write does not end the command, which may still have files to write."""

    failure: str | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # A reader such as `head` closes the pipe when it has had enough, which is no fault.
            self.failure = None if isinstance(error, BrokenPipeError) else error.strerror
            return len(data)


def _reopened(name: str) -> _Redirected | None:
    """Let a standard stream take any character, and pass on each line before Ctrl-C can lose it."""
    stream, raw = getattr(sys, name), None
    if stream is None:  # It was closed from the start.
        return None
    if not stream.isatty():
        raw = _Redirected(stream.fileno(), "w", closefd=False)
        setattr(sys, name, stream := io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding))
    stream.reconfigure(errors="backslashreplace", line_buffering=True)
    return raw


def configure_jax() -> None:
    """Commands work in float64."""
    import jax

    jax.config.update("jax_enable_x64", True)
    gc.freeze()
