"""Ten times the rows, starts, tires or curves: the time, and the memory against a small budget."""

import ctypes
import os
import platform
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest import mock

import jax

import mfjax
from benchmarks import report
from benchmarks.campaign import cornering_test
from benchmarks.curves import noisy_curves

BUDGET_MB = 256

Work = Callable[[], object]

CASES: dict[str, tuple[int, Callable[[int], Work]]] = {
    "rows": (25_000, lambda n: partial(mfjax.fit, cornering_test(0, n))),
    "starts": (1000, lambda n: partial(mfjax.fit, cornering_test(0), starts=n, all_starts=True)),
    "tires": (
        32,
        lambda n: partial(mfjax.fit_many, list(map(cornering_test, range(n))), starts=16),
    ),
    "curves": (100_000, lambda n: partial(mfjax.fit_curves, *noisy_curves(n), shifts=False)),
}


def run() -> Iterator[report.Row]:
    with mock.patch.dict(os.environ, MFJAX_MEMORY_MB=str(BUDGET_MB)):
        for name, (size, build) in CASES.items():
            small, large = build(size), build(10 * size)
            small(), large()
            memory = f"of a {BUDGET_MB} MB budget, {working_memory(large)}"
            # Equal spans of time, in turns, see the same load on the machine.
            tenfold = partial(report.timed, lambda small=small: [small() for _ in range(10)])
            turns = [(tenfold()[0] / 10, report.timed(large)[0]) for _ in range(3)]
            few, many = map(min, zip(*turns, strict=True))
            notes = f"{many / few:.1f} times the time; {memory}"
            yield report.Row(f"{10 * size:,} {name}", many, f"{size:,} {name}", few, None, notes)


def working_memory(work: Work) -> str:
    """How far resident memory rises above its level before, the results included."""
    if platform.libc_ver()[0] != "glibc":
        return "memory is measured only with glibc"
    ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    except OSError:
        return "this system cannot reset its record of peak memory"
    before = _status("VmRSS")
    work()
    text = f"{_status('VmHWM') - before:.0f} MB"
    if peak := (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use"):
        text += f"; {peak / 2**20:.0f} MB on the device at most, in this process so far"
    return text


def _status(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
