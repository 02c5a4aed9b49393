"""`fit_many`: any number of data sets, fitted in waves that each fit the memory budget."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from mfjax.errors import InputError, remark
from mfjax.fitting import driver, lagged_fit, summary
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import changed, checked_options
from mfjax.fitting.lsq import batches, devices, sizes
from mfjax.fitting.planning.options import Options, Task
from mfjax.fitting.planning.state import State
from mfjax.fitting.result import FitResult, failure
from mfjax.measurements.container import Measurements

Wave = list[Task | InputError]


def fit_many(
    datasets: Iterable[Measurements],
    *,
    radius: float | Iterable[float | None] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> list[FitResult]:
    """Fit one tire to each data set, as `fit` would, in batched computations on all devices.

    Args:
        datasets: Any number of `Measurements`, which may differ in length and channels. A generator
            is drawn from only as needed.
        radius: One unloaded radius [m] for all data sets, or one for each. None has the meaning
            that it has in `fit`.
        progress: Whether to show a progress bar on stderr. By default a long run shows one on a
            terminal or in a notebook.
        **options: Any other keywords of `fit`, for all data sets alike.

    Returns:
        A list with one `FitResult` for each data set, in their order. A data set that cannot be
        fitted has `ok` false and a `message`, and does not stop the others.
    """
    if isinstance(datasets, Measurements | str) or not isinstance(datasets, Iterable):
        raise InputError("fit_many takes a list of Measurements; for one data set use fit")
    common = checked_options(**options)
    total = len(datasets) if isinstance(datasets, Sized) else None
    with progress_bar.bar(progress) as report:
        results = list(stream(_tasks(datasets, common, radius), progress_bar.of(total, report)))
    if failed := [index for index, result in enumerate(results) if not result.ok]:
        first = f"data set {failed[0]}: " + results[failed[0]].message
        remark(f"{len(failed)} of {len(results)} fits failed; the first is " + first)
    if noted := [result for result in results if result.ok and result.remarks]:
        remark(f"{len(noted)} fits have .remarks, such as: " + noted[0].remarks[0])
    return results


def _tasks(
    datasets: Iterable[Measurements], common: Options, radius: float | Iterable[float | None] | None
) -> Iterator[Task]:
    if not isinstance(radius, Iterable) or getattr(radius, "ndim", 1) == 0:
        options = changed(common, radius=radius)
        yield from (Task(data, options) for data in datasets)
        return
    each = [changed(common, radius=x) for x in radius]
    uneven = InputError(f"there are {len(each)} radii; give one for each data set, or one for all")
    if isinstance(datasets, Sized) and len(datasets) != len(each):
        raise uneven
    remaining = iter(each)
    for data in datasets:
        if (own := next(remaining, None)) is None:
            raise uneven
        yield Task(data, own)
    if next(remaining, None) is not None:
        raise uneven


def stream(
    tasks: Iterable[Task | InputError],
    advance: Callable[[float], None],
    finish: Callable[[driver.Job, State], FitResult] = summary.result_of,
    dtype: type | None = None,
) -> Iterator[FitResult]:
    """The results in order, a wave at a time. The tasks must agree in starts, seed and loss.

    Args:
        tasks: An error among them stands for data that could not be read, and becomes a result.
        advance: It is told how many more fits' work is done.
        finish: It makes the result of each fit that succeeds.
        dtype: The precision of the search. By default the size of the first wave decides for all.
    """
    # Other waves keep the device busy while the host prepares one wave's next step.
    in_flight, turn = min(3, devices.threads()), threading.Lock()
    pending: deque[Future[list[FitResult]]] = deque()
    abandoned = False

    @batches.taking(turn)
    def fit_wave(wave: Wave) -> list[FitResult]:
        told = 0.0

        def report(stage: str, share: float) -> None:
            nonlocal told
            if abandoned:
                raise InterruptedError
            advance((share - told) * len(wave))
            told = share

        prepared = list(map(_prepared, wave))
        jobs = [job for job in prepared if isinstance(job, driver.Job)]
        results = (
            failure(state, job.remarks) if isinstance(state, InputError) else finish(job, state)
            for job, state in lagged_fit.run(jobs, report, dtype)
        )
        done = [failure(x) if isinstance(x, InputError) else next(results) for x in prepared]
        report("", 1.0)
        return done

    with ThreadPoolExecutor(in_flight) as pool:
        try:
            for wave in _waves(tasks, sizes.budget() // in_flight):
                dtype = dtype or devices.search_dtype(len(wave))
                pending.append(pool.submit(fit_wave, wave))
                while len(pending) >= in_flight:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            abandoned = True


def _prepared(task: Task | InputError) -> driver.Job | InputError:
    try:
        return task if isinstance(task, InputError) else driver.prepare(task)
    except InputError as error:
        return error


def _waves(tasks: Iterable[Task | InputError], budget: int) -> Iterator[Wave]:
    wave: Wave = []
    filled, most = 0, sizes.most_fits_at_once()
    for task in tasks:
        size = 0
        if isinstance(task, Task) and isinstance(task.data, Measurements):
            size = sizes.bytes_of_fit(len(task.data), task.options.starts)
        if wave and (filled + size > budget or len(wave) == most):
            yield wave
            wave, filled = [], 0
        wave.append(task)
        filled += size
    if wave:
        yield wave
