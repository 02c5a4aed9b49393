"""`refit` on many small tests at once, and on one sliding window.

The peers of the batch know more than `refit` does, since their model has only the fitted terms.
They also do less, since they keep no bounds and give no standard errors.
"""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import jax
import numpy as np

import mfjax
from benchmarks import report
from benchmarks.peers import jax_loop, lateral, numpy_model

TIRES, TIMED_IN_SCIPY, TIMED_IN_TRIAL, WINDOW = 10_000, 500, 2048, 200
BLOCKS = (8, 32, 64)
"""The JAX peers try these sizes of block on a CPU. An accelerator gets all tires at once.

Larger blocks can hang, as `mfjax.fitting.lsq.devices` explains.
"""
SAME_COST = 1.01
FREE = lateral.NAMES
ONLINE = ["PDY1", "PDY2", "PKY1", "PKY2"]
START = mfjax.example_tire()
_HOW = ("", ", in your own `jit`")
_SCIPY = "Tuned SciPy"

Fitter = Callable[[np.ndarray], np.ndarray]


def noisy_tests(count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """One design of 512 rows, and Fy with 1 % noise for tires up to 20 % off the start."""
    random = np.random.default_rng(0)
    axes = np.linspace(1600, 6400, 4), [0.0, 0.06], np.linspace(-0.25, 0.25, 64)
    grid = (x.ravel() for x in np.meshgrid(*axes, indexing="ij"))
    design = dict(zip(("fz", "gamma", "alpha"), grid, strict=True))
    changes = {name: getattr(START, name) * random.uniform(0.8, 1.2, (count, 1)) for name in FREE}
    # One call for all the tires would take gigabytes.
    parts = ({name: x[i : i + 2000] for name, x in changes.items()} for i in range(0, count, 2000))
    fy = np.concatenate([np.asarray(START.replace(**own).forces(**design).fy) for own in parts])
    return design, fy + random.normal(0, 0.01, fy.shape) * fy.max(axis=1, keepdims=True)


def costs(design: dict[str, np.ndarray], fy: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The cost of each row of coefficients, by one judge for all: the full Fy in NumPy float64."""
    columns = np.asarray(fitted, float).T[..., None]
    p = SimpleNamespace(**START.coefficients() | dict(zip(FREE, columns, strict=True)))
    point = design["fz"], design["fz"] / p.FNOMIN - 1, 0.0, design["alpha"], design["gamma"]
    return np.sum((numpy_model.pure_fy(p, *point)[0] - fy[: len(fitted)]) ** 2, axis=1)


def coefficients_of(tire: mfjax.Tire) -> np.ndarray:
    """The free coefficients, along a last axis."""
    return np.stack([np.asarray(getattr(tire, name), float) for name in FREE], axis=-1)


def peers(design: dict[str, np.ndarray], blocks: Sequence[int]) -> dict[str, dict[str, Fitter]]:
    """The variants of each peer. They all take Fy in units of FNOMIN, with a row for each tire."""
    # Other benchmarks import this module, and must run without optimistix.
    from benchmarks.peers import optimistix_fit

    rows, start = lateral.rows_of(START, **design), coefficients_of(START)
    batched = partial(jax_loop.batched, rows=rows, start=start)
    return {
        f"{jax_loop.STEPS} Gauss-Newton steps by hand in JAX": {
            f"{mode}, blocks of {block:,}": batched(
                partial(jax_loop.gauss_newton, reverse=reverse), block=block
            )
            for mode, reverse in (("`grad` by row", True), ("`jacfwd`", False))
            for block in blocks
        },
        "optimistix's Gauss-Newton under `vmap`": {
            f"blocks of {block:,}": batched(optimistix_fit.least_squares, block=block)
            for block in blocks
        },
        _SCIPY: {"one core": partial(lateral.in_scipy, rows, start)},
    }


class _Way(NamedTuple):
    """A call that has been made once."""

    name: str
    call: Callable[[], Any]
    compile_seconds: float


def _fastest(variants: dict[str, Fitter], measured: np.ndarray) -> _Way:
    """The variant that takes the least time on a trial, and what it took to compile."""
    trials = [partial(fit, measured[:TIMED_IN_TRIAL]) for fit in variants.values()]
    firsts = [report.timed(trial)[0] for trial in trials]
    seconds = report.in_turns(trials, 3)
    index = int(np.argmin(seconds))
    name, fit = list(variants.items())[index]
    return _Way(name, partial(fit, measured), max(firsts[index] - seconds[index], 0.0))


def run() -> list[report.Row]:
    return _batch() + _window()


def _batch() -> list[report.Row]:
    design, fy = noisy_tests(TIRES)
    ours = partial(mfjax.refit, START, FREE, **design)
    calls = [partial(ours, fy=fy), partial(jax.jit(ours), fy=fy)]
    firsts, results = zip(*map(report.timed, calls), strict=True)
    measured = fy / START.FNOMIN
    blocks = BLOCKS if jax.default_backend() == "cpu" else (TIRES,)
    ways = {
        peer: _fastest(variants, measured[:TIMED_IN_SCIPY] if peer == _SCIPY else measured)
        for peer, variants in peers(design, blocks).items()
    }
    times = report.in_turns([*calls, *(way.call for way in ways.values())], 3)
    own_costs = [costs(design, fy, coefficients_of(found.tire)) for found in results]
    rows = []
    for (peer, way), seconds in zip(ways.items(), times[len(calls) :], strict=True):
        cost = costs(design, fy, way.call())
        baseline = f"{peer}, {way.name}"
        compiling = f"it compiles in {report.duration(way.compile_seconds)}"
        if peer == _SCIPY:
            baseline, compiling = f"{baseline}, scaled from {len(cost)}", "it compiles nothing"
        for own, how in enumerate(_HOW):
            notes = f"{np.mean(results[own].ok):.2%} ok; {_quality(own_costs[own], cost)}"
            rows.append(
                report.Row(
                    f"`refit`, {TIRES:,} tires, {len(FREE)} coefficients, 512 rows{how}",
                    times[own],
                    baseline,
                    seconds * TIRES / len(cost),
                    firsts[own] - times[own],
                    f"{notes}; {compiling}",
                )
            )
    # The call in your own `jit` stands only beside the fastest peer.
    return [*rows[:: len(_HOW)], min(rows[1 :: len(_HOW)], key=lambda row: row.baseline_seconds)]


def _quality(ours: np.ndarray, theirs: np.ndarray) -> str:
    """The share of each side's fits whose cost is within 1 % of the lower of the two."""
    ours = ours[: len(theirs)]
    limit = SAME_COST * np.fmin(ours, theirs)
    shares = np.mean(ours <= limit), np.mean(theirs <= limit)
    return "{:.1%} of ours and {:.1%} of its fits reach the same cost".format(*shares)


def windows(count: int) -> list[dict[str, np.ndarray]]:
    """A window that moves along a weave by ten samples at a time, on a road that loses grip."""
    time = np.arange(WINDOW + 10 * count) / 100
    fz, alpha = 4000 + 1800 * np.sin(5 * time), 0.2 * np.sin(7 * time)
    fy = np.asarray(START.forces(fz, alpha=alpha, mu_scale=1 - 0.01 * time).fy)
    log = {"fz": fz, "alpha": alpha, "fy": fy + np.random.default_rng(0).normal(0, 50, len(fy))}
    return [{name: x[10 * i : 10 * i + WINDOW] for name, x in log.items()} for i in range(count)]


def _window() -> list[report.Row]:
    moving = windows(100)

    def follow(step: Callable[..., mfjax.Tire]) -> None:
        tire = START
        for rows in moving:
            tire = jax.block_until_ready(step(tire, rows))

    def with_refit(tire: mfjax.Tire, rows: dict[str, np.ndarray]) -> mfjax.Tire:
        return mfjax.refit(tire, ONLINE, **rows).tire

    def with_fit(tire: mfjax.Tire, rows: dict[str, np.ndarray]) -> mfjax.Tire:
        return mfjax.fit(mfjax.Measurements(**rows), initial=tire, free=ONLINE, starts=1).tire

    works = [partial(follow, step) for step in (with_refit, jax.jit(with_refit), with_fit)]
    firsts = [report.timed(work)[0] for work in works]
    *ours, theirs = report.in_turns(works, 3)
    return [
        report.Row(
            f"One warm `refit` of {len(ONLINE)} coefficients on {WINDOW} rows{how}",
            seconds / len(moving),
            "`fit(initial=, free=, starts=1)`",
            theirs / len(moving),
            first - seconds,
        )
        for how, seconds, first in zip(_HOW, ours, firsts, strict=False)
    ]
