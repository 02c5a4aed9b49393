"""The friction estimator and the observer on MF 6.1, against real time at 100 Hz."""

from collections.abc import Iterator
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

import mfjax
from benchmarks import report
from mfjax import vehicle

DT, SAMPLES, WHEELS, STEPS = 0.01, 60_000, 4, 200


def run() -> Iterator[report.Row]:
    tire, time = mfjax.example_tire(), DT * np.arange(SAMPLES)
    log = {
        "fz": 4000 + 1000 * np.sin(time),
        "kappa": 0.04 * np.sin(3 * time),
        "alpha": 0.04 * np.cos(2 * time),
    }
    forces = tire.forces(**log, mu_scale=0.7)
    log = jax.device_put(log | {"fx": forces.fx, "fy": forces.fy})
    estimator = jax.device_put(mfjax.FrictionEstimator(tire, DT))
    update = jax.jit(jax.vmap(lambda state, sample: estimator.update(state, **sample)))
    start = jax.tree.map(lambda x: jnp.stack([x] * WHEELS), estimator.init())
    sample = {name: x[100 : 100 + WHEELS] for name, x in log.items()}

    compiling, (state, _) = report.timed(partial(update, start, sample))
    times = []
    for _ in range(STEPS):
        seconds, (state, _) = report.timed(partial(update, state, sample))
        times.append(seconds)
    # The filter runs on every tenth sample, and that one must fit the time too.
    by_place = np.median(np.reshape(times, (-1, 10)), axis=0)
    work, notes = (
        f"The slowest `update` of {WHEELS} wheels",
        f"the others take {by_place.min() * 1e3:.2f} ms",
    )
    yield report.Row(work, by_place.max(), "one sample", DT, compiling, notes)
    seconds, compiling, _ = report.compiled(partial(estimator.run, **log), 2)
    yield report.Row(f"`run`, {SAMPLES:,} samples", seconds, "real time", SAMPLES * DT, compiling)
    yield from _observer()


def _observer() -> Iterator[report.Row]:
    model, steer = vehicle.SingleTrack(mfjax.example_tire()), 0.06 * np.sin(DT * np.arange(4095))
    run = vehicle.simulate(model, model.init(20.0), vehicle.Controls(steer=steer))
    log = {name: np.asarray(getattr(run, name)) for name in ("steer", "yaw_rate", "ay", "ax")}
    observer = jax.device_put(vehicle.Observer(model, DT))
    for name, speeds in (("the speed", ["vx"]), ("wheel speeds", ["front_speed", "rear_speed"])):
        given = log | dict.fromkeys(speeds, np.asarray(run.vx))
        seconds, compiling, _ = report.compiled(partial(observer.run, **given), 3)
        work = f"A sample of `Observer.run`, with {name}"
        yield report.Row(work, seconds / len(run.vx), "one sample", DT, compiling)
        one = partial(observer.update, observer.init(), **{n: x[99] for n, x in given.items()})
        seconds, compiling, _ = report.compiled(one, STEPS)
        yield report.Row(f"`Observer.update`, with {name}", seconds, "one sample", DT, compiling)
