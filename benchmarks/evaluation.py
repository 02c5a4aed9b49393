"""MF 6.1 combined Fx, Fy and Mz: at a million points, at one, and with the gradient."""

import timeit
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import mfjax
from benchmarks import report
from benchmarks.peers import c_model, numpy_model
from mfjax.models.backend.compiler import WIDE_VECTORS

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
    for dtype in (np.float32, np.float64):
        with jax.enable_x64(dtype == np.float64):
            yield from _many(points, dtype)
    with jax.enable_x64(True):
        yield from _single(points[:, 0])
    yield from _on_the_host(points)
    yield from _gradients(points.astype(np.float32))
    yield from _temperature(points.astype(np.float32))


def _many(exact: np.ndarray, dtype: type) -> Iterator[report.Row]:
    points, expected = exact.astype(dtype), numpy_forces(*exact)
    arguments = jax.device_put((TIRE, *points))
    work = f"at {POINTS:,} points, {points.dtype}"
    wide = jax.jit(combined, compiler_options=WIDE_VECTORS)
    ours = {
        f"`tire.forces`, all five outputs {work}": partial(combined, *arguments),
        f"Fx, Fy, Mz {work}, in a plain `jit`": partial(jax.jit(combined), *arguments),
        f"Fx, Fy, Mz {work}, in a `jit` with wide vectors": partial(wide, *arguments),
    }
    firsts = list(map(report.timed, ours.values()))
    in_c = c_model.build(COEFFICIENTS, points)
    peers = [partial(numpy_forces, *exact), in_c or (lambda: None)]
    *times, in_numpy, c_seconds = report.in_turns([*ours.values(), *peers], 15)
    for name, seconds, (first, found) in zip(ours, times, firsts, strict=True):
        error = _error(found, expected)
        yield report.Row(name, seconds, "NumPy float64", in_numpy, first - seconds, error)
    if in_c:
        error = f"C is {_error(in_c(), expected)}"
        yield report.Row("The same", times[-1], "vectorised C, all cores", c_seconds, None, error)


def _temperature(points: np.ndarray) -> Iterator[report.Row]:
    spans = {f"TEMP_{axis}_{end}": x for axis in "XY" for end, x in (("LOW", 310), ("HIGH", 360))}
    warm = TIRE.replace(TEMP_REF=330, TEMP_MUX1=-0.004, TEMP_MUY1=-0.005, **spans)
    *inputs, pressure, temperature = jax.device_put([*points, points[0] / 100 + 300])
    calls = [
        partial(tire.forces, *inputs, pressure=pressure, temperature=given)
        for tire, given in ((TIRE, None), (TIRE, temperature), (warm, temperature))
    ]
    # Least times scatter by more than these differ, so this takes medians over many turns.
    usual, *times = np.median([[report.timed(call)[0] for call in calls] for _ in range(151)], 0)
    for which, seconds in zip(("without", "with"), times, strict=True):
        name = f"`tire.forces` at {POINTS:,} temperatures, for a tire {which} such terms"
        yield report.Row(name, seconds, "no temperature", usual, None, "")


def _error(found: Any, expected: Any) -> str:
    worst = max(np.abs(a - b).max() / np.abs(b).max() for a, b in zip(found, expected, strict=True))
    return f"within {worst:.0e} of NumPy's peak"


def _single(point: np.ndarray) -> Iterator[report.Row]:
    def row(work: str, function: Any, idle: Any, *inputs: Any) -> report.Row:
        arguments = jax.device_put((TIRE, *inputs))
        calls = [
            lambda f=f: f(*arguments)[-1].block_until_ready()
            for f in map(jax.jit, (function, idle))
        ]
        compiling = report.timed(calls[0])[0]
        calls.append(partial(numpy_forces, *point.tolist()))
        loops = [partial(timeit.timeit, call, number=CALLS) for call in calls]
        ours, floor, theirs = np.divide(report.in_turns(loops, 15), CALLS)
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


def _on_the_host(points: np.ndarray) -> Iterator[report.Row]:
    """Calls that are too small to repay a compilation."""
    for work, given in (("floats", points[:, 0].tolist()), ("1,000 points", points[:, :1000])):
        calls = [partial(combined, TIRE, *given), partial(numpy_forces, *given)]
        loops = [partial(timeit.timeit, call, number=CALLS) for call in calls]
        ours, theirs = np.divide(report.in_turns(loops, 5), CALLS)
        name = f"`tire.forces`, all five outputs, for {work} outside `jit`"
        yield report.Row(name, ours, "NumPy, three outputs", theirs, None, "it compiles nothing")


def total(tire: mfjax.Tire, inputs: Any) -> jax.Array:
    return sum(force.sum() for force in combined(tire, *inputs))


def _gradients(points: np.ndarray) -> Iterator[report.Row]:
    arguments = jax.device_put((TIRE, tuple(points)))
    value = partial(jax.jit(total), *arguments)
    for position, by in enumerate(("all coefficients", "all inputs")):
        both = partial(jax.jit(jax.value_and_grad(total, position)), *arguments)
        first = report.timed(both)[0]
        seconds, alone = report.in_turns([both, value], 10)
        work = f"Value and gradient by {by}, {POINTS:,} points, float32"
        notes = f"{seconds / alone:.1f} times the value's time"
        yield report.Row(work, seconds, "the value alone", alone, first - seconds, notes)
