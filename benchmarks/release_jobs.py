"""The jobs of `release`. It runs each in a process of its own, on either version of mfjax.

A job reads its inputs from the working folder. It gives its seconds, and a figure of its result.
"""

import json
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import mfjax

Outcome = tuple[float, float]


def _inputs(name: str) -> Any:
    return pickle.loads(Path(f"{name}.pickle").read_bytes())


def _timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = jax.block_until_ready(work())
        times.append(time.perf_counter() - start)
    return min(times), result


def fleet() -> Outcome:
    """The figure is the mean RMSE over the peak."""
    tests = [mfjax.Measurements(**columns) for columns in _inputs("fleet")]
    mfjax.fit_many(tests[:64])
    seconds, results = _timed(lambda: mfjax.fit_many(tests))
    shares = [x.rmse["fy"] / np.abs(data.fy).max() for x, data in zip(results, tests, strict=True)]
    return seconds, np.mean(shares)


def logs() -> Outcome:
    """The figure is the share of the axles whose interval holds their true peak friction."""
    vehicle = mfjax.vehicle

    def one(log: Any, car: Any) -> Any:
        with suppress(mfjax.InputError):
            return vehicle.identify(log, car)

    many = getattr(vehicle, "identify_many", lambda *both: list(map(one, *both)))
    drives, cars, truths = zip(*_inputs("logs"), strict=True)
    cars = [vehicle.Car(**car) for car in cars]
    many(drives[:16], cars[:16])
    seconds, results = _timed(lambda: many(drives, cars))
    held = [
        axle.mu_low <= mu <= axle.mu_high
        for found, true in zip(results, truths, strict=True)
        if isinstance(found, vehicle.Identification)
        for axle, mu in zip((found.front_axle, found.rear_axle), true["mu"], strict=True)
    ]
    return seconds, sum(held) / (2 * len(drives))


def first_fit() -> Outcome:
    data, fit = mfjax.example_measurements(), mfjax.fit
    seconds, result = _timed(lambda: fit(data, radius=0.315))
    return seconds, result.rmse["fy"]


def _refit() -> Callable[..., mfjax.Refit]:
    free, design, _ = _inputs("refit")
    return partial(mfjax.refit, mfjax.example_tire(), free, **design)


def first_refit(tires: int | None = None) -> Outcome:
    seconds, found = _timed(partial(_refit(), fy=_inputs("refit")[2][:tires]))
    return seconds, np.mean(found.rmse["fy"])


def few_refits() -> Outcome:
    return first_refit(100)


def refit_in_jit() -> Outcome:
    seconds, found = _timed(partial(jax.jit(_refit()), fy=_inputs("refit")[2]), 4)
    return seconds, np.mean(found.rmse["fy"])


def abs_gradient() -> Outcome:
    """The figure is the slope of the stopping distance by the friction."""
    tire, car = mfjax.example_tire(), mfjax.vehicle.example_car()

    def distance(tire: mfjax.Tire) -> jax.Array:
        model = mfjax.vehicle.TwoTrack(tire, car)
        return mfjax.vehicle.manoeuvres.brake(model, duration=4.0, anti_lock=True).x[-1]

    seconds, program = _timed(lambda: jax.jit(jax.grad(distance)).lower(tire).compile())
    return seconds, program(tire).PDX1


def long_table(names: tuple[str, ...] = ("PDY1",)) -> Outcome:
    """The gradient of a likelihood in which each row takes coefficients of its own tire."""
    tire, (owner, fz, alpha, fy) = mfjax.example_tire(), _inputs("table")

    def cost(theta: jax.Array, owner: jax.Array, *rows: jax.Array) -> jax.Array:
        fz, alpha, fy = rows
        own = tire.replace(**{name: getattr(tire, name) * theta[owner] for name in names})
        return jnp.sum((own.forces(fz, alpha=alpha).fy - fy) ** 2)

    given = jax.device_put((np.ones(owner.max() + 1), owner, fz, alpha, fy))
    seconds, slopes = _timed(partial(jax.jit(jax.grad(cost)), *given), 20)
    return seconds, np.abs(slopes).mean()


def long_table_of_two() -> Outcome:
    return long_table(("PDY1", "PKY1"))


if __name__ == "__main__":
    warnings.simplefilter("ignore", mfjax.Remark)
    print(json.dumps([float(x) for x in globals()[sys.argv[1]]()]))
