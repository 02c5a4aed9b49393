"""`fit_many` on the cornering tests of 100 different tires."""

from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import mfjax
from benchmarks import report
from benchmarks.peers import scipy_fit
from mfjax.fitting.lsq import devices
from mfjax.measurements.synthetic import simulate
from mfjax.models.example import random_tire

TIRES, STARTS, TIMED_IN_SCIPY = 100, 16, 20


def cornering_test(seed: int, rows: int = 2000) -> mfjax.Measurements:
    """Five loads by three cambers by three pressures, with 1 % noise."""
    data = simulate(random_tire(seed), kappa=0, points=-(-rows // 45), seed=seed)[:rows].columns()
    wanted = ("fz", "alpha", "gamma", "pressure", "fy", "sweep")
    return mfjax.Measurements(**{name: data[name] for name in wanted})


def on_the_host(tests: list[mfjax.Measurements]) -> float:
    """The time of `fit_many` with the device's results recorded, and then replayed at no cost."""
    recorded, on_device = [], devices.run

    def record(*arguments: Any) -> list[Any]:
        recorded.append(list(on_device(*arguments)))
        return recorded[-1]

    def replay() -> None:
        results = iter(recorded)

        def at_no_cost(program: Any, whole: Any, blocks: list[Any]) -> list[Any]:
            for block in blocks:
                block()
            return next(results)

        with mock.patch.object(devices, "run", at_no_cost):
            mfjax.fit_many(tests, starts=STARTS)

    # With one thread the calls come in the same order each time.
    with mock.patch.object(devices, "threads", lambda: 1):
        with mock.patch.object(devices, "run", record):
            mfjax.fit_many(tests, starts=STARTS)
        return report.best(replay, 2)


def run() -> list[report.Row | report.Count]:
    tests = [cornering_test(seed) for seed in range(TIRES)]
    ours = partial(mfjax.fit_many, tests, starts=STARTS)
    seconds, compiling, results = report.compiled(ours, 1)
    theirs, best = 0.0, []
    # In turns, since other load on the machine outlasts one of our runs.
    for index, data in enumerate(tests[:TIMED_IN_SCIPY]):
        taken, found = report.timed(partial(scipy_fit.fit, data, STARTS, 100))
        theirs += taken
        best.append(found["fy"].min())
        if index % 5 == 4:
            seconds = min(seconds, report.timed(ours)[0])
    excess = np.max([r.rmse["fy"] for r in results[:TIMED_IN_SCIPY]] / np.array(best)) - 1
    notes = f"{sum(r.ok for r in results)} ok; RMSE at most {excess:.2%} above SciPy's"
    work = f"`fit_many`, Fy of {TIRES} tires of 2,000 rows, {STARTS} starts"
    baseline = f"SciPy, scaled from {TIMED_IN_SCIPY} tires"
    return [
        report.Row(work, seconds, baseline, theirs * TIRES / TIMED_IN_SCIPY, compiling, notes),
        report.Count(
            "`fit_many`, with the device's results replayed",
            f"{1e3 * on_the_host(tests) / TIRES:.1f} ms a tire",
        ),
    ]
