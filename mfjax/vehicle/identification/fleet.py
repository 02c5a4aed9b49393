"""`identify_many`: the tires of a whole fleet, from a log of each car."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import jax
import numpy as np

from mfjax.errors import InputError, message_of, remark
from mfjax.fitting.lsq import devices
from mfjax.vehicle.car import Car
from mfjax.vehicle.identification import kernel
from mfjax.vehicle.identification.identify import Options, identified
from mfjax.vehicle.identification.result import Identification
from mfjax.vehicle.logs.motion import DrivingLog
from mfjax.vehicle.logs.reading import log_of

_IN_MEMORY = 256
"""So many logs are read ahead, and an accelerator fits them side by side."""

_Result = tuple[Identification | InputError, list[str]]


def identify_many(
    logs: Iterable[Any],
    cars: Car | Sequence[Car],
    *,
    dt: float | None = None,
    horizon: float = 1.0,
    free: Sequence[str] = ("steer_delay",),
    starts: int = 8,
    seed: int = 0,
) -> list[Identification | InputError]:
    """Identify the tires of many cars, each from its own log, with the results of `identify`.

    An accelerator fits the logs side by side, and a CPU fits one on each of its cores. The logs may
    differ in their length, their sampling rate and their signals. A warning names its log's place.

    Args:
        logs: One log for each car, each in any form that `identify` takes.
        cars: A list with the car of each log, a batch of cars of that length, or one car for all.
        dt: The time between samples [s]. Only logs without a time column need it.
        horizon: The length of each short run [s].
        free: What to fit besides the tires, as in `identify`.
        starts: The number of starting points for each log.
        seed: The seed that draws them.

    Returns:
        A list with the `Identification` of each log. In place of one that cannot be used, it has
        the `InputError` that says why, so that one bad log does not end the others.
    """
    options = Options.of(horizon, free, starts, seed)
    if isinstance(logs, str) or hasattr(logs, "keys") or not isinstance(logs, Iterable):
        raise InputError("identify_many takes a list of logs; use identify for one log")
    logs = list(logs)
    pairs = enumerate(zip(logs, _one_each(cars, len(logs)), strict=True))

    def work(log: DrivingLog | InputError, car: Car) -> _Result:
        try:
            if isinstance(log, InputError):
                raise log
            return identified(log, car, options)[:2]
        except InputError as error:
            return error, ["it cannot be used: " + message_of(error)]

    def waves() -> Iterator[list[Callable[[], _Result]]]:
        size, ahead = 1 if devices.on_cpu() else _IN_MEMORY, itertools.islice(pairs, _IN_MEMORY)
        while wave := list(itertools.islice(ahead, size)):
            yield [partial(work, _read(log, car, dt, place), car) for place, (log, car) in wave]

    results: list[Identification | InputError] = []
    pool = ThreadPoolExecutor(devices.threads() + 1)
    try:
        while len(results) < len(logs):
            for found, remarks in itertools.chain(*pool.map(kernel.together, [*waves()])):
                for text in remarks:
                    remark(f"log {len(results)}: " + text)
                results.append(found)
    finally:
        pool.shutdown(cancel_futures=True)
    return results


def _one_each(cars: Car | Sequence[Car], count: int) -> list[Car]:
    if isinstance(cars, Car):
        size, batch = cars.shape[0] if cars.shape else count, cars
        cars = [jax.tree.map(lambda x, i=i: x[i] if np.ndim(x) else x, batch) for i in range(size)]
    if len(cars := list(cars)) != count:
        raise InputError(f"there are {count} logs and {len(cars)} cars; give one car for each log")
    return cars


def _read(log: Any, car: Car, dt: float | None, place: int) -> DrivingLog | InputError:
    try:
        return log_of(log, car, dt, f"log {place}: ")
    except InputError as error:
        return error
