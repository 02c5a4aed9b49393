"""Quasi-steady laps of many set-ups, and the gradient of one lap by every coefficient."""

from collections.abc import Iterator
from functools import partial

import jax
import numpy as np

import mfjax
from benchmarks import report
from benchmarks.peers import scipy_lap
from mfjax import vehicle
from mfjax.models.tire import without_idle_terms

SETUPS, TIMED_IN_SCIPY, POINTS = 1000, 4, 1000
ANGLE = np.linspace(0, 2 * np.pi, POINTS, endpoint=False)
DS = 3.0
CURVATURE = 2 * np.pi / (POINTS * DS) + 0.02 * np.cos(6 * ANGLE) + 0.015 * np.cos(10 * ANGLE)
SPANS = {"mass": (1200, 1800), "front_roll": (0.45, 0.7), "front_camber": (-0.05, 0)}


def run() -> Iterator[report.Row | report.Count]:
    random, tire, car = np.random.default_rng(0), mfjax.example_tire(), vehicle.example_car()
    cars = car.replace(**{name: random.uniform(*x, SETUPS) for name, x in SPANS.items()})
    models = vehicle.TwoTrack(tire.replace(PDY2=random.uniform(-0.2, 0, SETUPS)), cars)
    ours = partial(vehicle.lap, models, CURVATURE, DS)
    some = [without_idle_terms(models[i]) for i in range(TIMED_IN_SCIPY)]

    (first, found), seconds, loop = report.timed(ours), np.inf, np.inf
    for _ in range(2):
        times, spent = np.transpose([scipy_lap.lap_time(model, CURVATURE, DS) for model in some])
        seconds, loop = min(seconds, report.timed(ours)[0]), min(loop, spent.sum())
    gap = np.abs(found.time[:TIMED_IN_SCIPY] / times - 1).max()
    yield report.Row(
        f"{SETUPS:,} set-ups of a lap of {POINTS:,} points",
        seconds,
        f"SLSQP with a compiled Jacobian, scaled from {TIMED_IN_SCIPY}",
        loop * SETUPS / TIMED_IN_SCIPY,
        first - seconds,
        f"{found.ok.mean():.1%} ok; times within {gap:.2%}",
    )
    gradient = jax.jit(
        jax.grad(lambda x: vehicle.lap(vehicle.TwoTrack(x, car), CURVATURE, DS).time)
    )
    seconds, compiling, _ = report.compiled(partial(gradient, tire))
    notes = f"{report.duration(seconds)}, after {report.duration(compiling)} to compile"
    yield report.Count("The gradient of a lap by every coefficient", notes)
