"""MF 6.1 combined Fx, Fy and Mz: at a million points, at one, and with the gradient."""

import timeit
from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import mfjax
from benchmarks import report
from benchmarks.peers import c_model, numpy_model
from mfjax.models.evaluation import CPU_OPTIONS

POINTS = 1_000_000
CALLS = 500
TIRE = mfjax.example_tire()
COEFFICIENTS = {name: float(value) for name, value in TIRE.coefficients().items()}
numpy_forces = partial(numpy_model.combined, SimpleNamespace(**COEFFICIENTS))


def operating_points(count: int) -> np.ndarray:
    low, high = (1000, -0.3, -0.3, -0.1, 1.8e5), (8000, 0.3, 0.3, 0.1, 2.6e5)
    return np.random.default_rng(0).uniform(low, high, (count, 5)).T.copy()


def combined(tire: mfjax.Tire, fz: Any, kappa: Any, alpha: Any, gamma: Any, pressure: Any) -> Any:
    f = tire.forces(fz, kappa, alpha, gamma, pressure=pressure)
    return f.fx, f.fy, f.mz


def run() -> Iterator[report.Row]:
    points = operating_points(POINTS)
    theirs, _, expected = report.compiled(lambda: numpy_forces(*points), 3)
    for dtype in (np.float32, np.float64):
        with jax.enable_x64(dtype == np.float64):
            yield from _many(points.astype(dtype), expected, theirs)
    with jax.enable_x64(True):
        yield from _single(points[:, 0])
    yield from _gradients(points.astype(np.float32))


def _many(points: np.ndarray, expected: Any, numpy_seconds: float) -> Iterator[report.Row]:
    arguments = jax.device_put((TIRE, *points))
    work = f"at {POINTS:,} points, {points.dtype}"
    calls = {
        f"`tire.forces`, all five outputs {work}": combined,
        f"Fx, Fy, Mz {work}, in a plain `jit`": jax.jit(combined),
        f"Fx, Fy, Mz {work}, in a `jit` with wide vectors": jax.jit(
            combined, compiler_options=CPU_OPTIONS
        ),
    }
    for name, call in calls.items():
        ours, compiling, found = report.compiled(partial(call, *arguments), 15)
        error = _error(found, expected)
        yield report.Row(name, ours, "NumPy float64", numpy_seconds, compiling, error)
    if in_c := c_model.build(COEFFICIENTS, points):
        theirs, _, found = report.compiled(in_c, 15)
        error = f"C is {_error(found, expected)}"
        yield report.Row("The same", ours, "vectorised C, all cores", theirs, None, error)


def _error(found: Any, expected: Any) -> str:
    worst = max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(found, expected, strict=True))
    return f"within {worst:.0e} of NumPy's peak"


def _single(point: np.ndarray) -> Iterator[report.Row]:
    """In turns with NumPy, since other load on the machine outlasts either timing."""

    def repeated(call: Callable[[], object]) -> float:
        return timeit.timeit(call, number=CALLS) / CALLS

    def row(work: str, function: Any, idle: Any, *inputs: Any) -> report.Row:
        arguments = jax.device_put((TIRE, *inputs))
        calls = [
            lambda f=f: f(*arguments)[-1].block_until_ready()
            for f in map(jax.jit, (function, idle))
        ]
        compiling = report.timed(calls[0])[0]
        calls.append(partial(numpy_forces, *point.tolist()))
        ours, floor, theirs = np.min([list(map(repeated, calls)) for _ in range(15)], axis=0)
        notes = f"a call that only adds takes {floor * 1e6:.1f} µs"
        return report.Row(f"One point, {work}", ours, "NumPy scalars", theirs, compiling, notes)

    yield row(
        "a vector in and out",
        lambda tire, x: [jnp.stack(combined(tire, *x))],
        lambda tire, x: [x[:3] + tire.PDY1],
        point,
    )
    yield row(
        "five scalars in and three out",
        combined,
        lambda tire, a, b, c, d, e: (tire.PDY1 + a, b + c, d + e),
        *point,
    )


def _gradients(points: np.ndarray) -> Iterator[report.Row]:
    def total(tire: mfjax.Tire, inputs: Any) -> jax.Array:
        return sum(force.sum() for force in combined(tire, *inputs))

    arguments = jax.device_put((TIRE, tuple(points)))
    value = report.best(partial(jax.jit(total), *arguments), 10)
    for position, by in enumerate(("all coefficients", "all inputs")):
        both = jax.jit(jax.value_and_grad(total, position))
        seconds, compiling, _ = report.compiled(partial(both, *arguments))
        work = f"Value and gradient by {by}, {POINTS:,} points, float32"
        notes = f"{seconds / value:.1f} times the value's time"
        yield report.Row(work, seconds, "the value alone", value, compiling, notes)
