"""`fit_many`: any number of data sets, fitted in waves that each fit the memory budget."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from mfjax.errors import InputError, remark
from mfjax.fitting import campaign, devices, memory
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.options import Options
from mfjax.fitting.result import FitResult
from mfjax.measurements.container import Measurements

Task = tuple[Measurements | InputError, Options]
"""An error stands for data that could not be read, and becomes their result."""


def fit_many(
    datasets: Iterable[Measurements],
    *,
    radius: float | Iterable[float | None] | None = None,
    progress: bool | None = None,
    **options: Any,
) -> list[FitResult]:
    """Fit one tire to each data set, as `fit` would, in batched computations on all devices.

    Data sets may differ in length and channels, and a generator is drawn from only as needed. One
    that cannot be fitted gets a result with `ok` false and a `message`; the rest go on.

    Args:
        radius: One unloaded radius [m] for all, or one for each.
        progress: Show a progress bar on stderr. By default, a long run on a terminal does.
        options: Any keyword of `fit`, for all data sets alike.
    """
    if isinstance(datasets, Measurements | str) or not isinstance(datasets, Iterable):
        raise InputError("fit_many takes a list of Measurements; for one data set use fit")
    common = Options(**options)
    total = len(datasets) if isinstance(datasets, Sized) else None
    with progress_bar.bar(progress) as report:
        results = list(stream(_tasks(datasets, common, radius), progress_bar.of(total, report)))
    if failed := [index for index, result in enumerate(results) if not result.ok]:
        first = f"data set {failed[0]}: {results[failed[0]].message}"
        remark(f"{len(failed)} of {len(results)} fits failed; the first is {first}")
    if noted := [result for result in results if result.ok and result.remarks]:
        remark(f"{len(noted)} fits have .remarks, such as: {noted[0].remarks[0]}")
    return results


def _tasks(
    datasets: Iterable[Measurements], common: Options, radius: float | Iterable[float | None] | None
) -> Iterator[Task]:
    if not isinstance(radius, Iterable) or getattr(radius, "ndim", 1) == 0:
        yield from zip(datasets, itertools.repeat(replace(common, radius=radius)))  # type: ignore[arg-type]
        return
    each = [replace(common, radius=own) for own in radius]
    uneven = InputError(f"there are {len(each)} radii; give one for each data set, or one for all")
    if isinstance(datasets, Sized) and len(datasets) != len(each):
        raise uneven
    for data, options in itertools.zip_longest(datasets, each, fillvalue=uneven):
        if data is uneven or options is uneven:
            raise uneven
        yield data, options  # type: ignore[misc]


def stream(tasks: Iterable[Task], advance: Callable[[float], None]) -> Iterator[FitResult]:
    """Results in order, a wave at a time. `advance` hears how many more fits' work is done.

    The tasks' options must agree in starts, seed and loss.
    """
    # Two waves in flight keep the device busy while the host prepares the other's next stage.
    in_flight = min(2, devices.threads())
    pending: deque[Future[list[FitResult]]] = deque()
    abandoned = False

    def fit_wave(wave: list[Task]) -> list[FitResult]:
        told = 0.0

        def report(stage: str, share: float) -> None:
            nonlocal told
            if abandoned:
                raise InterruptedError
            advance((share - told) * len(wave))
            told = share

        members = [campaign.Member(data, options, lambda remark: None) for data, options in wave]
        campaign.run(members, wave[0][1], report)
        report("", 1.0)
        return [member.result for member in members]

    with ThreadPoolExecutor(in_flight) as pool:
        try:
            for wave in _waves(tasks, memory.budget() // in_flight):
                pending.append(pool.submit(fit_wave, wave))
                while len(pending) >= in_flight:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            abandoned = True


def _waves(tasks: Iterable[Task], budget: int) -> Iterator[list[Task]]:
    # A CPU gains nothing from large waves, and small ones lose less when interrupted.
    most = (16 if devices.on_cpu() else 1024) * devices.count()
    wave: list[Task] = []
    filled = 0
    for data, options in tasks:
        size = memory.of_fit(len(data) if isinstance(data, Measurements) else 0, options.starts)
        if wave and (filled + size > budget or len(wave) == most):
            yield wave
            wave, filled = [], 0
        wave.append((data, options))
        filled += size
    if wave:
        yield wave
