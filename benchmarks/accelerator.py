"""Counts the work of an accelerator's programs, by running their layout on the device at hand."""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import mfjax
from benchmarks import campaign, curves, report, rig
from mfjax.fitting.curves import kernel as curve_kernel
from mfjax.fitting.lsq import batches, devices


@dataclass
class Tally:
    """Evaluations of one row with its Jacobian."""

    useful: int = 0
    executed: int = 0
    in_float32: int = 0
    trips: int = 0

    def add(self, useful: int, trips: int, rows_per_trip: int, dtype: Any) -> None:
        self.useful += int(useful)
        self.trips += trips
        self.executed += trips * rows_per_trip
        self.in_float32 += trips * rows_per_trip * (np.dtype(dtype) == np.float32)


def _trips(tile: int, lanes: int, counts: np.ndarray, steps: np.ndarray) -> int:
    """How often one call dealt out its lanes, from the rows and the steps of its jobs."""
    tiles = -(-counts // tile)
    return sum(-(-int(tiles[steps > step].sum()) // lanes) for step in range(steps.max()))


def counted(work: Callable[[], Any]) -> tuple[Tally, Any]:
    """The tally and the result of some fits in the layout of one accelerator with 80 GB."""
    tally, layouts, program, run = Tally(), {}, batches.program, devices.run

    def noting(residual: Any, shape: Any) -> Any:
        future = program(residual, shape)
        layouts[future] = shape
        return future

    def counting(compiled: Any, whole: Any, blocks: list[Callable[[], Any]]) -> Iterator[Any]:
        for block, end in zip(blocks, run(compiled, whole, blocks), strict=True):
            given = block()[0]
            if isinstance(end, curve_kernel.End):
                tally.add(end.steps @ end.count, int(end.steps.max()), given.size, given.dtype)
            else:
                known = list(layouts.items())
                shape = next(x for own, x in known if own.done() and own.result() is compiled)
                trips = _trips(shape.tile, shape.lanes, given.count, end.steps)
                useful = end.steps.astype(int) @ given.count
                tally.add(useful, trips, shape.lanes * shape.tile, shape.dtype)
            yield end

    with (
        mock.patch.dict("os.environ", MFJAX_MEMORY_MB="20000"),
        mock.patch.object(devices, "on_cpu", lambda: False),
        mock.patch.object(devices, "run", counting),
        mock.patch.object(batches, "program", noting),
    ):
        return tally, work()


def run() -> list[report.Count]:
    with tempfile.TemporaryDirectory() as scratch:
        source = rig.find(Path(scratch))
        data = mfjax.read([source.cornering, source.drive_brake])
    tests = [campaign.cornering_test(seed) for seed in range(campaign.TIRES)]
    x, y = curves.noisy_curves(curves.CURVES)
    works = {
        f"`fit`, all {source.label}": lambda: mfjax.fit(data, radius=source.radius),
        f"`fit_many`, {len(tests)} tires": lambda: mfjax.fit_many(tests, starts=campaign.STARTS),
        f"`fit_curves`, {len(y):,} curves": lambda: mfjax.fit_curves(x, y, shifts=False),
    }
    tallies = {name: counted(work)[0] for name, work in works.items()}
    return [
        report.Count(
            f"{name}, in an accelerator's layout",
            f"{tally.executed / tally.useful:.2f} rows executed for each useful one; "
            f"{tally.in_float32 / tally.executed:.0%} in float32; {tally.trips:,} trips",
        )
        for name, tally in tallies.items()
    ]
