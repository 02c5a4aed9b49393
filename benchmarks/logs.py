"""`identify` on generated driving logs, against a SciPy script."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks import report
from benchmarks.peers import scipy_axles
from experiments import log_intervals
from mfjax import vehicle


def run() -> Iterator[report.Row]:
    log, car, _ = max(log_intervals.logs(8), key=lambda case: case[2]["use"])
    del log["time"]
    for minutes in (1, 5):
        own = {name: np.tile(x, minutes) for name, x in log.items()}
        runs = [log] * minutes
        work = partial(vehicle.identify, runs, car, dt=log_intervals.DT)
        seconds, compiling, _ = report.compiled(work, 3)
        peer = report.best(partial(scipy_axles.fit, own, car, log_intervals.DT), 2)
        yield report.Row(
            f"`identify`, {minutes} min at 100 Hz, 8 starts and intervals",
            seconds,
            "`least_squares`, one start, no intervals",
            peer,
            compiling,
        )
