"""Solves many bounded least-squares problems of unequal length, each from many starts.

NumPy hands Python's lock over at nearly every operation. Two threads that both compute would spend
much of their time on those handovers.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from mfjax.fitting.lsq import devices, kernel, lm
from mfjax.fitting.lsq.devices import Layout, layout
from mfjax.fitting.lsq.kernel import End, Job, Residual
from mfjax.models.backend.compiler import aligned_zeros


class Problem(NamedTuple):
    """Minimise Σ (weight · residual)² + prior_weight · |unknowns - prior_mean|².

    The distance from the prior's mean is measured in widths of the bounds.
    """

    rows: np.ndarray
    """(columns + 1, n). The last column is the weight."""
    constants: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    """Equal bounds freeze an unknown."""
    starts: np.ndarray
    prior_mean: np.ndarray
    prior_weight: float = 0.0
    edges: np.ndarray | None = None
    """If given, start i sees only the rows from edges[i] to edges[i + 1]."""
    paired: int = 0
    hinged: int = 0
    huber_threshold: float = np.inf
    """`Job` explains these three."""


class Tables:
    """Memory for the rows of one `solve` after another. New pages take longer than the copy."""

    def __init__(self) -> None:
        self._memory: dict[type, np.ndarray] = {}

    def of(self, columns: int, rows: int, dtype: type) -> np.ndarray:
        if len(self._memory.get(dtype, ())) < columns * rows:
            self._memory[dtype] = aligned_zeros((2 * columns * rows,), dtype)
        return self._memory[dtype][: columns * rows].reshape(columns, rows)


def arguments(residual: Residual, shape: Layout) -> tuple[Any, Job, Any]:
    """Shapes of the table, the jobs and the count of jobs per device."""
    jobs = shape.block * jax.device_count()
    whole = jax.ShapeDtypeStruct((jobs,), np.int32)
    real = jax.ShapeDtypeStruct((jobs,), shape.dtype)
    constants = jax.ShapeDtypeStruct((jobs, residual.constants), shape.dtype)
    point = jax.ShapeDtypeStruct((jobs, residual.unknowns), shape.dtype)
    return (
        jax.ShapeDtypeStruct((residual.columns + 1, shape.capacity), shape.dtype),
        Job._make([*[whole] * 4, constants, *[point] * 4, real, real, whole, real]),
        jax.ShapeDtypeStruct((jax.device_count(),), np.int32),
    )


def function(residual: Residual, shape: Layout) -> Callable[..., End]:
    if shape.lanes == 1:
        return partial(kernel.run_in_turn, residual, shape.tile)
    return partial(kernel.run_side_by_side, residual, shape.tile, shape.lanes)


def program(residual: Residual, shape: Layout) -> Future[Any]:
    return devices.compiled(
        (residual, shape),
        function(residual, shape),
        *arguments(residual, shape),
        is_brief=shape.is_brief,
    )


def solve(
    residual: Residual,
    problems: Sequence[Problem],
    dtype: type,
    max_steps: int,
    tolerance: float,
    *,
    keep_gram: bool = False,
    is_brief: bool = False,
    tables: Tables | None = None,
) -> list[End]:
    """Where each start of each problem ended.

    Gradient and Gram matrix are per box width. The latter is kept only with `keep_gram`.
    """
    if not problems:
        return []
    jobs = sum(len(problem.starts) for problem in problems)
    lengths = [problem.rows.shape[1] for problem in problems]
    work = sum(
        n * (len(p.starts) if p.edges is None else 1)
        for n, p in zip(lengths, problems, strict=True)
    )
    shape = layout(residual, dtype, jobs, work, max(lengths), is_brief)
    ends = []
    for group in _groups(problems, shape):
        table = (tables or Tables()).of(residual.columns + 1, shape.capacity, dtype)
        queue = _packed(group, table, shape, max_steps, tolerance)
        with waiting():
            run = partial(_run, program(residual, shape).result(), table, shape)
            parts = devices.parts_of_job(work) if jobs == 1 and dtype is np.float64 else 1
            merged = (
                run(queue, keep_gram) if parts == 1 else _in_parts(run, queue, parts, shape.tile)
            )
        edges = np.cumsum([0, *(len(problem.starts) for problem in group)])
        for problem, first, last in zip(group, edges, edges[1:], strict=False):
            end = End(*(None if field is None else field[first:last] for field in merged))
            point = problem.lower + end.point * (problem.upper - problem.lower)
            ends.append(end._replace(point=np.minimum(point, problem.upper)))
    return ends


def _padded_length(problem: Problem, tile: int) -> int:
    """A job reads whole tiles, and must never see another problem's rows, which may be NaN."""
    length = problem.rows.shape[1]
    return length + (-length % tile if problem.edges is None else tile)


def _groups(problems: Sequence[Problem], shape: Layout) -> Iterator[list[Problem]]:
    group: list[Problem] = []
    filled = 0
    for problem in problems:
        length = _padded_length(problem, shape.tile)
        if filled + length > shape.capacity:
            yield group
            group, filled = [], 0
        group.append(problem)
        filled += length
    yield group


def _packed(
    problems: list[Problem], table: np.ndarray, shape: Layout, max_steps: int, tolerance: float
) -> Job:
    """Write the rows into the table, and give the jobs."""
    counts = [len(problem.starts) for problem in problems]
    firsts, lengths, first = list[int](), list[int](), 0
    for problem, count in zip(problems, counts, strict=True):
        length, end = problem.rows.shape[1], first + _padded_length(problem, shape.tile)
        table[:, first : first + length] = problem.rows
        table[:, first + length : end] = problem.rows[:, -1:]
        edges = problem.edges
        firsts += [first] * count if edges is None else (first + edges[:-1]).tolist()
        lengths += [length] * count if edges is None else np.diff(edges).tolist()
        first = end

    def of_each(name: str) -> np.ndarray:
        return np.repeat([getattr(problem, name) for problem in problems], counts, axis=0)

    lower = of_each("lower")
    width = of_each("upper") - lower
    start, prior_mean = (
        np.clip((x - lower) / np.where(width > 0, width, np.inf), 0, 1)
        for x in (np.concatenate([problem.starts for problem in problems]), of_each("prior_mean"))
    )
    whole = (firsts, lengths, of_each("paired"), of_each("hinged"))
    real = [of_each("constants"), lower, width, start, prior_mean]
    real += [of_each("prior_weight"), of_each("huber_threshold")]
    jobs = [np.asarray(x, np.int32) for x in whole] + [np.asarray(x, shape.dtype) for x in real]
    jobs += [np.full(len(lower), max_steps, np.int32), np.full(len(lower), tolerance, shape.dtype)]
    return Job._make(jobs)


def _in_parts(run: Callable[[Job, bool], End], job: Job, parts: int, tile: int) -> End:
    """One long job, whose rows the cores share. The host adds up their sums and takes the steps."""
    # Each part begins at a whole tile, as only the last is padded. The first has all the pairs.
    tiles = np.linspace(job.paired[0], job.count[0], parts + 1)[1:-1] // tile + 1
    edges = np.minimum([0, *tiles * tile, np.inf], job.count).astype(np.int32)
    is_first = np.arange(parts) == 0
    split = Job(*(x.repeat(parts, axis=0) for x in job))._replace(
        first=job.first + edges[:-1],
        count=np.diff(edges),
        paired=job.paired * is_first,
        prior_weight=job.prior_weight * is_first,
        max_steps=np.zeros(parts, np.int32),
    )

    def quadratic(point: np.ndarray) -> lm.Quadratic:
        end = run(split._replace(start=np.tile(point, (parts, 1))), True)
        return lm.Quadratic(*(x.sum(axis=0) for x in (end.cost, end.gradient, end.gram)))

    state = lm.minimise_on_host(quadratic, job.start[0], job.max_steps[0], job.tolerance[0])
    return End(*(x[None] for x in kernel.end_of(state)))


def _run(compiled: Any, table: np.ndarray, shape: Layout, queue: Job, keep_gram: bool) -> End:
    total, count = len(queue.first), jax.device_count()
    # More calls than cores would only keep the host from its work.
    calls = max(devices.threads() // 2, 1)
    share = shape.block if shape.lanes > 1 else -(-total // (calls * count))
    size = min(share, shape.block) * count
    spans = [np.arange(first, min(first + size, total)) for first in range(0, total, size)]

    def slots(span: np.ndarray) -> np.ndarray:
        """Jobs are dealt to the devices in turn."""
        turn = np.arange(len(span))
        return turn % count * shape.block + turn // count

    def block(span: np.ndarray) -> tuple[Job, np.ndarray]:
        jobs = Job(*(np.zeros((shape.block * count, *x.shape[1:]), x.dtype) for x in queue))
        jobs.max_steps[:] = -1
        for field, source in zip(jobs, queue, strict=True):
            field[slots(span)] = source[span]
        used = np.bincount(slots(span) // shape.block, minlength=count)
        return jobs, used.astype(np.int32)

    kept = []
    ends = devices.run(compiled, table, [partial(block, span) for span in spans])
    for end, span in zip(ends, spans, strict=True):
        end = end if keep_gram else end._replace(gram=None)
        kept.append(End(*(None if field is None else field[slots(span)] for field in end)))
    return jax.tree.map(lambda *parts: np.concatenate(parts), *kept)


_own = threading.local()


@contextmanager
def taking(turn: Any) -> Iterator[None]:
    """Hold the lock `turn`, except while this thread is `waiting`."""
    with turn:
        _own.turn = turn
        try:
            yield
        finally:
            del _own.turn


@contextmanager
def waiting() -> Iterator[None]:
    """Give up this thread's turn for a while, if it has one."""
    if (turn := getattr(_own, "turn", None)) is not None:
        turn.release()
    try:
        yield
    finally:
        if turn is not None:
            turn.acquire()
