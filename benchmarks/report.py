"""Timing, and the table of results."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import jax

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    work: str
    seconds: float
    baseline: str
    baseline_seconds: float
    compile_seconds: float | None = None
    notes: str = ""


@dataclass(frozen=True)
class Count:
    """A result that is no timing."""

    work: str
    notes: str


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = jax.block_until_ready(work())
    return time.perf_counter() - start, result


def best(work: Callable[[], object], repeats: int = 5) -> float:
    """The least of several timings, which other load on the machine disturbs least."""
    return min(timed(work)[0] for _ in range(repeats))


def in_turns(works: Sequence[Callable[[], object]], turns: int) -> list[float]:
    """Each one's least time. Taking turns lets all of them meet the machine's quiet moments."""
    times = [[timed(work)[0] for work in works] for _ in range(turns)]
    return [min(own) for own in zip(*times, strict=True)]


def compiled(work: Callable[[], T], repeats: int = 5) -> tuple[float, float, T]:
    """The time once compiled, what the first call took beyond that, and the result."""
    first, result = timed(work)
    later = best(work, repeats)
    return later, max(first - later, 0.0), result


def table(rows: Sequence[Row | Count]) -> str:
    lines = [
        "| Work | mfjax | Baseline | Its time | Ratio | Compilation | Notes |",
        "|---|---|---|---|---|---|---|",
    ]
    for row in rows:
        if isinstance(row, Count):
            lines.append(f"| {row.work} | | | | | | {row.notes} |")
            continue
        cells = (
            row.work,
            duration(row.seconds),
            row.baseline,
            duration(row.baseline_seconds),
            ratio(row.baseline_seconds / row.seconds),
            "" if row.compile_seconds is None else duration(row.compile_seconds),
            row.notes,
        )
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def ratio(factor: float) -> str:
    return f"{float(f'{factor:.3g}'):g}×"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.3g}'):g} {unit}"
