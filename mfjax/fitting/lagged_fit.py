"""Runs fits, and repeats on the lagged slips each one whose forces lag.

A lag is found with the steady curves, and those are right only once it is known. So the two take
turns until the lengths settle.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mfjax.analysis import typical
from mfjax.errors import InputError
from mfjax.fitting import driver, screening, summary
from mfjax.fitting.carcass import lag
from mfjax.fitting.carcass.lag import Lag
from mfjax.fitting.driver import Job
from mfjax.fitting.planning.state import State

_MOST_ROUNDS, _SETTLED = 3, 0.02


def run(
    jobs: Sequence[Job], report: Callable[[str, float], None], dtype: type | None = None
) -> list[tuple[Job, State | InputError]]:
    """Like `driver.run`, but it gives each state with the job that it came from."""
    done = list(zip(jobs, driver.run(jobs, report, dtype), strict=True))
    waiting = list(range(len(jobs)))
    for _ in range(_MOST_ROUNDS):
        again = {i: job for i in waiting if (job := _with_new_lags(*done[i]))}
        states = driver.run(list(again.values()), lambda part, _: report(part, 1.0), dtype)
        pairs = zip(again, zip(again.values(), states, strict=True), strict=True)
        waiting = []
        for index, (job, state) in pairs:
            if not isinstance(state, InputError):
                done[index] = job, state
                waiting.append(index)
    return done


def _with_new_lags(job: Job, state: State | InputError) -> Job | None:
    task = job.task
    if isinstance(state, InputError) or task.is_repeat or not task.options.fits_the_carcass():
        return None
    if task.data.time is None or task.data.vx is None:
        return None
    tire = summary.bare_tire(job, state)
    radius = float(tire.UNLOADED_RADIUS) or typical.radius_for(float(tire.FNOMIN))
    lags = lag.find(tire, screening.usable(task.data, task.options).rows, radius)
    settled = len(lags) == len(task.lags) and all(map(_is_close, lags, task.lags))
    return None if settled else driver.prepare(replace(task, lags=lags))


def _is_close(new: Lag, old: Lag) -> bool:
    alike = new.force == old.force and new.lengths.shape == old.lengths.shape
    return alike and np.allclose(new.lengths, old.lengths, rtol=_SETTLED)
