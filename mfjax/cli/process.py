"""The process that a command runs in: Ctrl-C, the standard streams and JAX's settings."""

import codecs
import io
import os
import signal
import socket
import sys
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn, TextIO

from mfjax import cleanup
from mfjax.errors import legible

_INTERRUPTED = 130
_PATIENCE = 0.5
"""How long [s] the main thread has to answer Ctrl-C, before another thread does."""
_SPELL_OUT = "mfjax-spell-out"
_IN_ASCII = {"·": "*", "⋅": "*", "×": "x", "°": "deg", "±": "+/-", "≤": "<=", "≥": ">=", "∂": "d"}
_IN_ASCII |= {"−": "-", "–": "-", "—": "-", "’": "'", "′": "'", "²": "^2", "→": "->"}

_ending = threading.RLock()


@contextmanager
def managed() -> Iterator[None]:
    """Take over Ctrl-C and the standard streams, for the rest of the process's life.

    A command goes on if its output cannot be written, so that it still writes its files.
    """
    # A shell starts a background job with Ctrl-C ignored, and that must stay so.
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        _end_on_interrupt()
    codecs.register_error(_SPELL_OUT, _spell_out)
    sys.stdout, output = _tolerant(sys.stdout)
    sys.stderr, _ = _tolerant(sys.stderr)
    try:
        with cleanup.afterwards(sys.stdout.flush):
            yield
    except SystemExit as end:
        # A reader such as `head` closes the pipe when it has had enough, which is no fault.
        failure, has_message = output.failure, isinstance(end.code, str)
        if failure is None or isinstance(failure, BrokenPipeError) or has_message:
            raise
        sys.exit(f"error: the standard output could not be written: {failure.strerror}")


def configure_jax() -> None:
    """Work in float64, and keep compilations for the next run."""
    import jax

    jax.config.update("jax_enable_x64", True)
    if jax.config.values["jax_compilation_cache_dir"] is None:
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        jax.config.update("jax_compilation_cache_dir", str(root / "mfjax"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    # Ctrl-C or a full disk can leave an entry empty. JAX would warn of it ever after.
    with suppress(OSError):
        for entry in Path(jax.config.values["jax_compilation_cache_dir"]).glob("jit_*-cache"):
            if not entry.stat().st_size:
                entry.unlink()


def _end_on_interrupt() -> None:
    """Let Ctrl-C end the process without an exception.

    Python drops a `KeyboardInterrupt` that lands in a garbage collector's callback, which JAX has,
    or in a finaliser. One that does get through still waits for every compiling thread.
    """
    signal.signal(signal.SIGINT, _end)
    # Python runs that handler only when the main thread is back from compiled code.
    listener, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)

    def watch() -> None:
        while signal.SIGINT not in listener.recv(64):
            pass
        time.sleep(_PATIENCE)
        # Tidying up may itself be stuck, as on a pipe that nobody reads.
        threading.Timer(2 * _PATIENCE, os._exit, [_INTERRUPTED]).start()
        _end()

    threading.Thread(target=watch, name="mfjax-interrupt", daemon=True).start()


def _end(*_: object) -> NoReturn:
    with _ending:
        cleanup.run_pending()
        os._exit(_INTERRUPTED)


class _Sink(io.RawIOBase):
    """Passes bytes on until a write fails. It then keeps the error, and discards the rest."""

    def __init__(self, target: Any) -> None:
        self._target = target
        self.failure: OSError | None = None

    def write(self, data: Any) -> int:
        if self.failure is None:
            try:
                return self._target.write(data)
            except OSError as error:
                self.failure = error
        return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._target.fileno()

    def isatty(self) -> bool:
        return self._target.isatty()


def _tolerant(stream: Any) -> tuple[TextIO, _Sink]:
    """The stream, made to take any character and to outlast a failed write."""
    if stream is None:  # It was closed from the start.
        sink = _Sink(io.FileIO(os.devnull, "w"))
        return io.TextIOWrapper(io.BufferedWriter(sink), "utf-8", _SPELL_OUT), sink
    sink = _Sink(getattr(stream.buffer, "raw", stream.buffer))
    by_line = stream.line_buffering or stream.write_through
    buffer = io.BufferedWriter(sink)
    return io.TextIOWrapper(buffer, stream.encoding, _SPELL_OUT, line_buffering=by_line), sink


def _spell_out(error: Any) -> tuple[str, int]:
    """Replace a character that the encoding lacks, such as μ in code page 1252, by plain text."""
    character = error.object[error.start]
    match unicodedata.name(character, "").split():
        case ["GREEK", _, "LETTER", letter]:
            spelt = letter.lower() if character.islower() else letter.title()
        case _:
            spelt = _IN_ASCII.get(character, legible(character))
    return spelt.encode("ascii", "backslashreplace").decode(), error.start + 1
