"""`fit`: measurements in, tires out.

Every fit goes through `_together`, which solves the stages of its fits in shared batches. `fit`
gives it one data set. `stream` gives it any number, in waves that each fit the memory budget.
"""

import threading
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mfjax import blas
from mfjax.analysis import typical
from mfjax.errors import InputError, remark
from mfjax.fitting import driver, nuisances, screening, summary, workers
from mfjax.fitting import progress as progress_bar
from mfjax.fitting.arguments import checked_options
from mfjax.fitting.carcass import lag
from mfjax.fitting.carcass.lag import Lag
from mfjax.fitting.driver import Job
from mfjax.fitting.lsq import batches, devices
from mfjax.fitting.nuisances import MOMENTS, Nuisances
from mfjax.fitting.planning.options import Keywords, Task, takes
from mfjax.fitting.planning.rows import CannotFit
from mfjax.fitting.planning.state import State
from mfjax.fitting.quality import friction_bands
from mfjax.fitting.result import FitResult, failure
from mfjax.fitting.search import multistart
from mfjax.fitting.search.equation import Equation
from mfjax.fitting.search.stage import Solution, Stage
from mfjax.fitting.workers import Crew
from mfjax.measurements.container import Measurements
from mfjax.models.backend import lockstep

Wave = list[Task | Job | InputError]
"""An error stands for data that could not be read, and becomes a failed result."""
Finish = Callable[[Job, State, Nuisances], FitResult]

_MOST_TURNS = 3
_SETTLED = 0.02
"""A lag has settled once its lengths change by less than this share."""


@takes(Keywords)
def fit(data: Measurements, **keywords: Any) -> FitResult:
    """Fit a tire to measurements, over all their loads, cambers and pressures at once.

    Every channel that the data inform is fitted. No starting values are needed, outliers are
    ignored, and what the data leave open comes out like an ordinary tire. The radii and relaxation
    lengths are fitted too where the data show them. The fit runs in stages, each of which fits one
    force or moment.

    Args:
        data: The rows in SI units and ISO axes, from `mfjax.read` or `mfjax.Measurements`.
        {keywords}

    Returns:
        A `FitResult` with the `tire` and its errors. Its `trust` says where each channel rests on
        data, and its `carcass` lists what was only estimated.

    Raises:
        InputError: An argument cannot be used, or neither force can be fitted.

    Examples:
        >>> data = mfjax.example_measurements()
        >>> result = mfjax.fit(data, stages=["fy"])
        >>> tire, error = result.tire, result.rmse["fy"]
    """
    options = checked_options(**keywords)
    return run(Task(data, options), options.progress)


@blas.one_thread()
def run(
    task: Task,
    progress: bool | None,
    remarks: Callable[[FitResult], Iterable[str]] = lambda result: result.remarks,
) -> FitResult:
    """Do one fit. These `remarks` become warnings, and its failure an `InputError`."""
    job = driver.prepare(task)
    for message in job.remarks:
        remark(message)
    with progress_bar.bar(progress) as report:
        (result,) = _together([job], report, summary.result_of, devices.search_dtype(1))
    if not result.ok:
        raise InputError(result.message)
    if task.is_measured:
        friction_bands.keep(result)
    for message in remarks(result):
        if message not in job.remarks:
            remark(message)
    return result


def stream(
    tasks: Iterable[Task | Job | InputError],
    advance: Callable[[float], None],
    finish: Finish = summary.result_of,
    dtype: type | None = None,
    total: int | None = None,
) -> Iterator[FitResult]:
    """The results in order, a wave at a time. The tasks must agree in starts, seed and loss.

    Args:
        tasks: They are drawn from only as needed.
        advance: It is told how many more fits' work is done.
        finish: It makes the result of each fit that succeeds.
        dtype: The precision of the search. By default the size of the first wave decides for all.
        total: The number of tasks, if it is known.
    """
    # Other waves keep the device busy while the host prepares one wave's next step.
    in_flight, turn, telling = min(3, devices.threads()), threading.Lock(), threading.Lock()
    pending: deque[Future[list[FitResult]]] = deque()
    crew, drawn, abandoned = Crew(), 0, False

    def fit_wave(wave: Wave, dtype: type, by_crew: bool) -> list[FitResult]:
        told = 0.0

        def report(doing: str, share: float) -> None:
            nonlocal told
            if abandoned:
                raise InterruptedError
            with telling:
                advance((share - told) * len(wave))
            told = share

        results = crew.call(_of_wave, wave, finish, dtype) if by_crew else None
        if results is None:
            with batches.taking(turn):
                results = _of_wave(wave, finish, dtype, report)
        report("", 1.0)
        return results

    def is_large() -> bool:
        return crew.size > 1 and max(total or 0, drawn) >= workers.FEWEST_FITS

    def most() -> int:
        return devices.most_fits_at_once(devices.on_cpu() or is_large())

    with ThreadPoolExecutor(in_flight + 2 * crew.size) as pool:
        try:
            for wave in _waves(tasks, devices.budget() // in_flight, most):
                dtype = dtype or devices.search_dtype(len(wave))
                by_crew = is_large() and all(map(_can_travel, wave))
                pending.append(pool.submit(fit_wave, wave, dtype, by_crew))
                drawn += len(wave)
                while len(pending) >= (2 * crew.size if by_crew else in_flight):
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
        finally:
            abandoned = True
            crew.dismiss()


def _can_travel(task: Task | Job | InputError) -> bool:
    """Another process has neither a prepared job's equations nor the user's own functions."""
    return isinstance(task, InputError) or (isinstance(task, Task) and not task.options.cost().own)


@blas.one_thread()
def _of_wave(
    wave: Wave, finish: Finish, dtype: type, report: Callable[[str, float], None] = lambda *_: None
) -> list[FitResult]:
    return _together(list(map(_prepared, wave)), report, finish, dtype)


def _waves(
    tasks: Iterable[Task | Job | InputError], budget: int, most: Callable[[], int]
) -> Iterator[Wave]:
    wave: Wave = []
    filled = 0
    for task in tasks:
        size, own = 0, task.task if isinstance(task, Job) else task
        if isinstance(own, Task) and isinstance(own.data, Measurements):
            size = devices.bytes_of_fit(len(own.data), own.options.starts)
        if wave and (filled + size > budget or len(wave) >= most()):
            yield wave
            wave, filled = [], 0
        wave.append(task)
        filled += size
    if wave:
        yield wave


def _prepared(task: Task | Job | InputError) -> Job | InputError:
    try:
        return driver.prepare(task) if isinstance(task, Task) else task
    except InputError as error:
        return error


def _together(
    wave: Sequence[Job | InputError],
    report: Callable[[str, float], None],
    finish: Finish,
    dtype: type,
) -> list[FitResult]:
    """The result of each fit. `report` is told what is being done, and the share that is done."""
    jobs = [job for job in wave if isinstance(job, Job)]
    rows: dict[Equation, list[int]] = defaultdict(list)
    for job in jobs:
        for equation, count in job.equations.items():
            rows[equation].append(count)
    for equation, own in rows.items():
        options = jobs[0].task.options
        starts = 0 if jobs[0].task.warm_start else options.first_starts()
        multistart.compile_ahead(equation, options.cost(), len(own), starts, max(own), dtype)
    order = {equation: index for index, equation in enumerate(rows)}
    begun, tables = set[Equation](), batches.Tables()

    def rank(stage: Stage) -> tuple[int, int]:
        return order.get(stage.equation, -1), id(stage.equation)

    def solve(stages: list[Stage]) -> list[Solution]:
        first, options = stages[0], jobs[0].task.options
        report(f"Fitting {first.name}", len(begun - {first.equation}) / (len(order) + 0.5))
        begun.add(first.equation)
        starts = multistart.Starts(options.first_starts(), options.starts, options.seed)
        return multistart.solve(stages, options.cost(), starts, dtype, tables)

    return lockstep.run([partial(_whole_fit, job, finish) for job in wave], rank, solve)


def _whole_fit(job: Job | InputError, finish: Finish) -> FitResult:
    """One fit from its first stage to its result. An error in its data ends this fit alone."""
    if isinstance(job, InputError):
        return failure(job)
    try:
        state = driver.plan(job)
        # A lag is found with the steady curves, and those are right only once it is known. So the
        # two take turns until the lengths settle.
        for _ in range(_MOST_TURNS):
            lags = _lags(job, state)
            if len(lags) == len(job.task.lags) and all(map(_is_close, lags, job.task.lags)):
                break
            try:
                lagged = driver.prepare(replace(job.task, lags=lags))
                state = driver.plan(lagged)
            except InputError:
                break  # the fit before this one stands
            job = lagged
        return finish(job, *_without_nuisances(job, state))
    except InputError as error:
        return failure(error, job.remarks)


def _without_nuisances(job: Job, state: State) -> tuple[State, Nuisances]:
    """What the rig has added to the moments is found to first order, so it takes turns too."""
    found, data, task = Nuisances(), job.setup.data, job.task
    if task.is_measured and not task.is_repeat and state.first().keys() & MOMENTS:
        for _ in range(_MOST_TURNS):
            new = nuisances.find(summary.bare_tire(job, state), job.setup, state)
            if not (channels := new.differences(found, data)):
                break
            searched = state.first()
            with suppress(CannotFit):  # the fit before this one stands
                state = driver.moments_again(job, state, new.removed_from(data), channels)
                found = new
            if all(state.first()[name] is searched[name] for name in channels):
                break  # a small change needed no new search, so the first order holds
    return state, found


def _lags(job: Job, state: State) -> tuple[Lag, ...]:
    """How the measured forces lag behind the curves that were fitted."""
    data, options = job.task.data, job.task.options
    if job.task.is_repeat or not options.fits_the_carcass() or data.time is None or data.vx is None:
        return job.task.lags
    tire = summary.bare_tire(job, state)
    radius = float(tire.UNLOADED_RADIUS) or typical.radius_for(float(tire.FNOMIN))
    as_measured = screening.usable(data, options).rows if job.task.lags else job.setup.data
    return lag.find(tire, as_measured, radius)


def _is_close(new: Lag, old: Lag) -> bool:
    alike = new.force == old.force and new.lengths.shape == old.lengths.shape
    return alike and np.allclose(new.lengths, old.lengths, rtol=_SETTLED)
