"""MF 6.1 as plain Python and as C with `cc -O2`, one call at a time."""

import ctypes
import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import mfjax
from benchmarks import evaluation, report

CALLS, GOAL = 100_000, 1e-6
CALLS_OF = {
    "tire_handling(in + i, out + i)": "Fx, Fy and Mz",
    "tire_forces(in + i, out + i)": "all five outputs",
    "tire_jacobian(in + i, out + i, slopes)": "all five and their Jacobian",
}


def run() -> Iterator[report.Row]:
    yield from _in_python()
    yield from _in_c()


def _in_python() -> Iterator[report.Row]:
    tire, count = evaluation.TIRE, 2000
    for slips, name in (((0.0, 0.05), "fy"), ((0.02, 0.05), "fy"), ((0.02, 0.05, 0.03), "mz")):

        def calls(function: Any, slips: Any = slips, name: str = name) -> list[float]:
            return [float(getattr(function(4000.0, *slips), name)) for _ in range(count)]

        works = [partial(calls, x) for x in (mfjax.export.to_python(tire), tire.forces)]
        ours, theirs = (seconds / count for seconds in report.in_turns(works, 8))
        yield report.Row(f"`to_python`: {name} at the slips {slips}", ours, "`forces`", theirs)


def _in_c() -> Iterator[report.Row]:
    loops = "".join(
        f"void loop{n}(tire_inputs *in, tire_outputs *out) {{\n"
        f"    for (int i = 0; i < {CALLS}; i++) {call};\n}}\n"
        for n, call in enumerate(CALLS_OF)
    )
    with tempfile.TemporaryDirectory() as folder:
        mfjax.export.to_c(evaluation.TIRE, Path(folder, "tire.c"))
        Path(folder, "loops.c").write_text(f'#include "tire.h"\ndouble slopes[5][8];\n{loops}')
        command = "cc -std=c99 -O2 -shared -fPIC tire.c loops.c -o tire.so -lm"
        compiling, _ = report.timed(partial(subprocess.check_call, command.split(), cwd=folder))
        library = ctypes.CDLL(f"{folder}/tire.so")
    rows = np.column_stack([*evaluation.operating_points(CALLS), np.tile([20.0, 1, 1], (CALLS, 1))])
    out = np.empty((CALLS, 5))
    for n, work in enumerate(CALLS_OF.values()):
        seconds = report.best(partial(library[f"loop{n}"], rows.ctypes, out.ctypes), 10) / CALLS
        yield report.Row(f"One call in C: {work}", seconds, "1 µs", GOAL, compiling)
