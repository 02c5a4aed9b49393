"""A progress bar on stderr."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[str, float | None], None]
"""Takes what is being done, and the share of the work that is finished if that is known."""

_LONG_RUN = 2.0


@contextmanager
def bar(shown: bool | None) -> Iterator[Report]:
    """A bar that appears with the first report. With None it waits for a long, watched run."""
    watched = (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
    if not (watched if shown is None else shown):
        yield lambda doing, share: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<24}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    console = Console(stderr=True)
    # The cursor is never hidden, as Ctrl-C leaves a command no time to show it again.
    console.show_cursor = lambda show=True: False  # type: ignore[method-assign]
    display = progress.Progress(*columns, console=console, redirect_stdout=False)
    task = display.add_task("Starting", total=None)
    due = time.monotonic() + (0 if shown else _LONG_RUN)

    def report(doing: str, share: float | None) -> None:
        display.update(task, description=doing, completed=share, total=None if share is None else 1)
        if time.monotonic() >= due and not display.live.is_started:
            display.start()

    try:
        yield report
        display.update(task, description="Done", completed=1, total=1)
    finally:
        if display.live.is_started:
            display.stop()


def of(total: int | None, report: Report, things: str = "tires") -> Callable[[float], None]:
    """A counter that any thread may advance."""
    done, lock = 0.0, threading.Lock()

    def advance(amount: float) -> None:
        nonlocal done
        with lock:
            done += amount
            report(f"{done:,.0f} {things} fitted", done / total if total else None)

    advance(0)
    return advance
