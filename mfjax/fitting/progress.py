"""A progress bar on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Report = Callable[[str, float], None]
"""Takes what is being done, and the share of the work that is finished."""


@contextmanager
def bar(shown: bool) -> Iterator[Report]:
    if not shown:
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
    with progress.Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False
    ) as display:
        task = display.add_task("Starting", total=1.0)
        yield lambda doing, share: display.update(task, description=doing, completed=share)
        display.update(task, description="Done", completed=1.0)
